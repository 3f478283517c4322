"""Times whole reviews through both ways in, against the fake API with instant replies.

python -m benchmarks.review features REPO BASE HEAD   each feature, on a real change
python -m benchmarks.review scale                     1,000 to 1,000,000 lines
python -m benchmarks.review beside REPO BASE HEAD     the time added to a 30 s test suite
python -m benchmarks.review idle                      what the plugin adds without --review
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests import fake_api
from tests.repositories import Repo

RUN = [sys.executable, "-P", "-m", "pytest_codereview", "run"]
PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Bench"), ("EMAIL", "bench@example.invalid"))
}
REPEATS = 3


def measure(argv, repo, api, *, watch_memory=False):
    """Seconds, requests, and the peak memory of all our processes together."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ANTHROPIC_")}
    api.requests, peak, started = [], 0, time.monotonic()
    process = psutil.Popen(argv, cwd=repo.root, env=inherited | api.environment, stdout=subprocess.DEVNULL)
    while watch_memory and process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
        time.sleep(0.02)
    assert process.wait() in (0, 1, 10), argv
    return time.monotonic() - started, len(api.requests), peak // 1_000_000


@contextmanager
def checkout(source, base, head):
    with tempfile.TemporaryDirectory() as folder:
        repo, origin = Repo(folder), Repo(source)
        repo.git("clone", "-q", "--shared", "--no-checkout", Path(source).resolve(), ".")
        repo.git("checkout", "-qB", "base", origin.git("rev-parse", base))
        repo.git("checkout", "-qB", "feature", origin.git("rev-parse", head))
        yield repo


def features(api, source, base, head):
    with checkout(source, base, head) as repo:
        edited = repo.root / next(
            f.path for f in repo.change(base="base").reviewable if f.kind == "source" and f.new
        )
        repo.close()

        def push():
            with edited.open("a") as file:
                file.write(f"\n\ndef added_{time.time_ns()}(value):\n    return value + 1\n")

        steps = {
            "preview": (["--collect-only", "--review-fresh"], None),
            "offline": (["--review-offline", "--review-fresh"], None),
            **{d: ([f"--review-depth={d}", "--review-fresh"], None) for d in ("light", "standard", "deep")},
            "ultra": (["--review-depth=ultra", "--review-budget=99usd", "--review-fresh"], None),
            "unchanged": ([], None),
            "one edit": ([], push),
        }
        # --noconftest and an id: the project's own tests and dependencies are not what is timed.
        ways = [RUN, [*PYTEST, "--noconftest", "-c", os.devnull, "--rootdir=.", "--review", "review::"]]
        print("| Feature | Requests | `pytest-codereview run` | `pytest --review` |\n|---|---|---|---|")
        for name, (options, prepare) in steps.items():
            medians = []
            for way in ways:
                runs = []
                for _ in range(REPEATS):
                    if prepare:
                        prepare()
                    runs.append(measure([*way, "--review-base=base", *options], repo, api))
                medians.append(statistics.median(seconds for seconds, _, _ in runs))
            print(f"| {name} | {runs[-1][1]} | {medians[0]:.2f} s | {medians[1]:.2f} s |", flush=True)


def module(number, lines):
    """Functions of ten lines that differ, and that call each other."""
    body = (
        "def step_{m}_{n}(items, limit={n}):\n    kept = []\n    for item in items:\n"
        "        if item.weight > limit + {m}:\n            kept.append(item.name * {n})\n"
        "    if not kept:\n        return step_{m}_0(items[1:])\n    return sorted(kept)\n\n\n"
    )
    return "".join(body.format(m=number, n=n) for n in range(lines // 10))


def scale(api):
    changes = {
        f"{count * lines:,} lines": {f"app/m{n}.py": module(n, lines) for n in range(count)}
        for count, lines in ((4, 250), (40, 250), (400, 2500))
    } | {"one 50 MB line": {"app/data.py": "DATA = [" + "123456789, " * 4_600_000 + "]\n"}}
    print("| Change | Verdict | Requests | Time | Memory |\n|---|---|---|---|---|")
    for name, files in changes.items():
        with tempfile.TemporaryDirectory() as folder:
            repo = Repo.create(folder).branch({"README.md": "App"}, files)
            runs = [measure([*RUN, "--review-fresh"], repo, api, watch_memory=True) for _ in range(REPEATS)]
            seconds, requests, megabytes = sorted(runs)[REPEATS // 2]
            result = json.loads((repo.root / "review-report/review.json").read_bytes())
            verdict = result["rule"] or result["verdict"]
            print(f"| {name} | {verdict} | {requests} | {seconds:.2f} s | {megabytes} MB |", flush=True)


def beside(api, source, base, head):
    """The suite does a fixed amount of work on one core, and each reply takes 10 s."""
    api.delay = 10
    started = time.monotonic()
    sum(range(50_000_000))
    rounds = round(30 / (time.monotonic() - started))
    with checkout(source, base, head) as repo, tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "test_suite.py")
        suite.write_text(
            "import pathlib, time\n\ndef test_work():\n    started = time.monotonic()\n"
            f"    assert all(sum(range(50_000_000)) for _ in range({rounds}))\n"
            "    pathlib.Path(__file__).with_name('seconds').write_text(str(time.monotonic() - started))\n"
        )
        alone = [*PYTEST, "-c", os.devnull, "--rootdir=.", "--noconftest", suite]
        for name, options in {"alone": [], "with a review": ["--review-base=base", "--review-fresh"]}.items():
            seconds, requests, _ = measure([*alone, *options], repo, api)
            inside = float(Path(folder, "seconds").read_text())
            print(
                f"{name}: {seconds:.2f} s, of which {inside:.2f} s in the test; {requests} requests",
                flush=True,
            )


def idle(_):
    probe = (
        "import time, pytest; from _pytest.config import get_config; config = get_config([]); "
        "started = time.perf_counter(); config.pluginmanager.import_plugin('pytest_codereview.plugin'); "
        "print(time.perf_counter() - started)"
    )
    runs = [float(subprocess.check_output([sys.executable, "-c", probe])) for _ in range(15)]
    print(f"importing the plugin and adding its options: {statistics.median(runs) * 1000:.1f} ms")


if __name__ == "__main__":
    os.environ.update(IDENTITY)
    benchmarks = {function.__name__: function for function in (features, scale, beside, idle)}
    if len(sys.argv) < 2 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    with fake_api.FakeApi() as server:
        benchmarks[sys.argv[1]](server, *sys.argv[2:])
