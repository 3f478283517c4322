"""Runs a seeded series of reviews of one project, through the real command, and breaks things. POSIX only."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.fake_api import FakeApi
from tests.faults.oracle import Seen, Truth, violations
from tests.faults.project import LENSES, REPLY_FAULTS, Model, Project

HANG_SECONDS, ORPHAN_SECONDS, SHORT_DEADLINE_SECONDS = 300, 30, 4
GATES = {
    None: "true",
    "failed gate": "exit 1",
    "killed gate": "sleep 3600 & kill -9 $$",
    "stuck gate": "sleep 3600 & wait",
    "gate leaves a child": "sleep 3600 &",
}
SIGNALS = {
    "killed engine": [signal.SIGKILL, signal.SIGTERM],
    "killed pytest": [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP],
    "Ctrl-C": [signal.SIGINT],
}
FULL_DISKS = {"full report folder": "out", "full store": "store", "full temporary folder": "tmp"}
SIZE_LIMIT, DAMAGE, TWINS = "file size limit", "damaged store", "two runs at once"
DEADLINE = "short deadline"  # set for each stall, and may pass by itself
FAULTS = (*REPLY_FAULTS, *filter(None, GATES), *SIGNALS, *FULL_DISKS, SIZE_LIMIT, DAMAGE, TWINS)
# A review must reach the right verdict in spite of these.
HARMLESS = {"failed gate", "stuck gate", "gate leaves a child", "full store", DAMAGE, TWINS}


@dataclass(frozen=True)
class Judged:
    faults: list  # those that really struck
    seen: Seen
    truth: Truth
    violations: list


def random_plan(seed, length, *, mount):
    """The faults of each step. A third of the steps have none."""
    chance = random.Random(seed)
    faults = [*REPLY_FAULTS, *REPLY_FAULTS, DAMAGE, *(f for f in FAULTS if mount or f not in FULL_DISKS)]
    return [set(chance.sample(faults, chance.choice([0, 0, 1, 1, 1, 2, 3]))) for _ in range(length)]


def run_series(seed, plan, *, mount=False):
    """Yields each review, judged. All share one store, and the project is edited between the steps."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="faults-"))).resolve()
        for name in FULL_DISKS.values():
            (folder / name).mkdir()
            if mount:
                stack.enter_context(_small_disk(folder / name))
        project, model = Project(folder / "project", random.Random(seed)), Model()
        for number, faults in enumerate(plan):
            if number:
                project.edit()
            yield from _step(folder, project, model, faults, random.Random(f"{seed}.{number}"))


def _step(folder, project, model, faults, chance):
    faults = sorted(faults)
    gate = next((fault for fault in faults if fault in GATES), None)
    stop = next((fault for fault in faults if fault in SIGNALS), None)
    model.prepare(chance, faults)
    _configure(folder, gate, faults)
    outs = [folder / "out" / name for name in ("one", "two")[: 1 + (TWINS in faults)]]
    before = {out: _read(out) for out in outs}
    if DAMAGE in faults:
        _damage(folder / "store/store.sqlite3", chance)
    with ExitStack() as stack:
        api = stack.enter_context(FakeApi(model, delay=chance.choice([0, 0, 0.1])))
        for fault in filter(FULL_DISKS.get, faults):
            stack.enter_context(_filled(folder / FULL_DISKS[fault], chance.choice([0, 4, 8, 16, 24, 48])))
        runs = [_start(folder, out, api, faults, chance) for out in outs]
        was_signalled = stop and _signal(runs[0], stop, chance)
        ended = [_finish(run) for run in runs]
        leftovers = list(_leftovers(folder, may_litter=stop == "killed pytest"))
    struck = [f for f in faults if f not in (*REPLY_FAULTS, *GATES, *SIGNALS)]
    struck += [*model.served, *filter(None, [gate, was_signalled and stop])]
    struck += [DEADLINE] * ("stall" in faults)
    truth = Truth(
        is_flawed=any(function.is_flawed for function in project.changed),
        gate_passes=gate in (None, "gate leaves a child"),
        is_read=model.read >= {(lens, function) for lens in LENSES for function in project.changed},
        is_healthy=HARMLESS.issuperset(struck),
        is_signalled=bool(was_signalled) and stop != "killed engine",
        lacks_room=bool({SIZE_LIMIT, *FULL_DISKS} & set(faults)),
    )
    for out, (status, output) in zip(outs, ended, strict=True):
        files = _read(out)
        # A run that never began has not touched the last one's reports.
        never_began = files == before[out] and status != 0 and "test session starts" not in output
        seen = Seen(status=status, output=output, files={} if never_began else files)
        yield Judged(struck, seen, truth, [*violations(seen, truth), *leftovers])


def _configure(folder, gate, faults):
    timeout = 0.3 if gate == "stuck gate" else 600
    config = {
        "profile": "four",
        "profiles": {"four": {"lenses": LENSES}},
        "gates": [{"id": "check", "run": ["sh", "-c", GATES[gate]], "timeout": timeout}],
        "limits": {"deadline-seconds": SHORT_DEADLINE_SECONDS if "stall" in faults else 900},
    }
    (folder / "config.yml").write_text(json.dumps(config))


def _start(folder, out, api, faults, chance):
    under_pytest = ["pytest", "-p", "pytest_codereview.plugin", "-p", "no:cacheprovider", "--review"]
    argv = [sys.executable, "-P", "-m", *chance.choice([["pytest_codereview", "run"], under_pytest])]
    argv += [f"--review-depth={chance.choice(['auto', 'auto', 'light', 'standard', 'deep', 'ultra'])}"]
    argv += [f"--review-out={out}", f"--review-cache={folder / 'store'}", "--review-budget=100usd"]
    argv += [f"--review-config={folder / 'config.yml'}"]
    if SIZE_LIMIT in faults:
        argv = ["sh", "-c", f'ulimit -f {chance.choice([0, 1, 4, 16, 24, 40])}; exec "$@"', "sh", *argv]
    settings = {
        "TMPDIR": str(folder / "tmp"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONDONTWRITEBYTECODE": "1",  # under a size limit, Python would leave half a .pyc
    }
    return subprocess.Popen(
        argv,
        cwd=folder / "project",
        env=os.environ | api.environment | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def _signal(run, fault, chance):
    """The moment is measured in the engine's CPU time, so that a busy machine does not shift it."""
    moment, number = chance.uniform(0, 0.9), chance.choice(SIGNALS[fault])
    until, parent, engine = time.monotonic() + HANG_SECONDS, psutil.Process(run.pid), None
    while run.poll() is None and time.monotonic() < until:
        with suppress(psutil.NoSuchProcess):
            engine = engine or next((c for c in parent.children() if "-P" in c.cmdline()), None)
            if engine and sum(engine.cpu_times()[:2]) >= moment:
                (engine if fault == "killed engine" else parent).send_signal(number)
                return True
        time.sleep(0.03)
    return False


def _finish(run):
    with run:
        try:
            output = run.communicate(timeout=HANG_SECONDS)[0]
        except subprocess.TimeoutExpired as hang:
            run.kill()
            return None, (hang.output or b"").decode(errors="replace")
    return run.returncode, output


def _leftovers(folder, *, may_litter):
    """Everything that a review starts works in the project's folder, which is how it is found."""
    until = time.monotonic() + ORPHAN_SECONDS
    while True:
        processes = psutil.process_iter(["cwd"])
        orphans = [p for p in processes if p.info["cwd"] and Path(p.info["cwd"]).is_relative_to(folder)]
        if not orphans or time.monotonic() > until:
            break
        time.sleep(0.1)
    for orphan in orphans:
        with suppress(psutil.NoSuchProcess):
            yield "orphan", " ".join(orphan.cmdline())
            orphan.kill()
    for path in (folder / "tmp").iterdir():
        if path.name != "ballast":
            if not may_litter:
                yield "litter", path.name
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _read(out):
    return {str(p.relative_to(out)): p.read_text(errors="replace") for p in out.rglob("*") if p.is_file()}


def _damage(path, chance):
    content = bytearray(path.read_bytes() if path.exists() else b"x")
    statements = [
        "UPDATE results SET value = CAST('{}' AS BLOB) WHERE rowid % 2",
        "UPDATE results SET value = CAST(replace(value, 'findings', 'windings') AS BLOB)",
        "UPDATE results SET value = 7, used = 'never' WHERE rowid % 3",
        "DELETE FROM results WHERE rowid % 2",
        "ALTER TABLE results DROP COLUMN checksum",
    ]
    how = chance.choice(["cut", "flip", "flip", "noise", *statements])
    if how == "cut":
        path.write_bytes(content[: chance.randrange(len(content) + 1)])
    elif how == "noise":
        path.write_bytes(chance.randbytes(5000))
    elif how == "flip":
        for _ in range(chance.choice([1, 10, 100]) if content else 0):
            content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
        path.write_bytes(content)
    else:
        with suppress(sqlite3.Error), closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute(how)


@contextmanager
def _small_disk(folder):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def _filled(folder, free_kilobytes):
    ballast = folder / "ballast"
    ballast.write_bytes(bytes(max(0, shutil.disk_usage(folder).free - free_kilobytes * 1024)))
    try:
        yield
    finally:
        ballast.unlink()
