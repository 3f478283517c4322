"""Runs one gate: a command that the repository declared."""

from __future__ import annotations

import os
import signal
import sysconfig
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO

from pytest_codereview.config import Gate
from pytest_codereview.errors import ReviewError
from pytest_codereview.evidence.measurements import GateRun
from pytest_codereview.evidence.report_files import LARGEST_REPORT_BYTES, is_coverage
from pytest_codereview.evidence.sarif import read_sarif
from pytest_codereview.evidence.tool_output import (
    clean,
    clean_line,
    clean_pieces,
    credential_values,
    head_and_tail,
)
from pytest_codereview.judgement.result import GateOutcome, GateResult
from pytest_codereview.processes import Exit, run_process, untrusted_environment

STDOUT = "stdout"
# Any other signal, such as SIGSEGV, is the program's own crash, and so a failure.
OUTSIDE_SIGNALS = {
    getattr(signal, name): name
    for name in ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT")
    if hasattr(signal, name)
}
MOST_ROWS = 500

# Given a gate's argv and its folder, returns the argv that runs it in a sandbox.
Wrap = Callable[[Sequence[str], Path], Sequence[str]]


def run_gate(
    gate: Gate,
    *,
    root: Path,
    environment: Mapping[str, str],
    out: Path,
    wrap: Wrap | None = None,
    withheld: Sequence[str] = (),
) -> GateRun:
    """Run `gate` to its end. Whatever goes wrong is in the result. `withheld` is masked in its output."""
    credentials = tuple(sorted({*credential_values(environment), *withheld}, key=len, reverse=True))
    argv = tuple(clean(word, credentials) for word in gate.run)
    unfinished = GateRun(
        result=GateResult(id=gate.id, outcome="error", blocking=gate.blocking, argv=argv),
        cwd=root / gate.cwd,
        declares_report=gate.report is not None,
        report_problem="the gate did not run" if gate.report else None,
        credentials=credentials,
    )
    if wrap:
        gate = gate.model_copy(update={"run": tuple(wrap(gate.run, root / gate.cwd))})
    try:
        return _run(gate, unfinished, root, environment, out)
    except ReviewError as error:
        reason = str(error)
    except OSError as error:
        reason = (
            f"could not run: {error}. Check that {out} and the temporary folder have room and are writable"
        )
    return replace(unfinished, result=replace(unfinished.result, reason=clean_line(reason, credentials)))


def _run(gate: Gate, run: GateRun, root: Path, environment: Mapping[str, str], out: Path) -> GateRun:
    if not run.cwd.is_dir():
        raise ReviewError(f"its folder '{gate.cwd}' does not exist. Fix `cwd`, which starts from the root")
    log = f"logs/gate-{gate.id}.log"
    (out / log).parent.mkdir(parents=True, exist_ok=True)
    (out / log).unlink(missing_ok=True)  # a link there would redirect the log
    before = _stamp(run.cwd / gate.report) if gate.report else None
    with ExitStack() as files:
        stdout = files.enter_context(tempfile.TemporaryFile())
        stderr = files.enter_context(tempfile.TemporaryFile()) if gate.report == STDOUT else stdout
        ended = _start(gate, run.cwd, environment, stdout, stderr)
        outcome, reason = _outcome(gate, ended)
        report, problem = None, None
        try:
            report = _report(gate, run.cwd, stdout, before, finished=outcome in ("pass", "fail"))
        except ReviewError as error:
            problem = str(error)
        rows = _readable(report, run.cwd, root, run.credentials) if report else None
        with (out / log).open("w", encoding="utf-8", newline="\n") as log_file:
            shown = head_and_tail(_logged(clean_pieces(stdout, run.credentials), log_file))
            if stderr is not stdout:
                errors = head_and_tail(_logged(clean_pieces(stderr, run.credentials), log_file))
                shown = f"{shown}\n{errors}" if rows is None else errors
    output = head_and_tail(chain(rows or (), [shown]))
    result = replace(
        run.result, outcome=outcome, reason=reason, seconds=ended.seconds, output=output, log=log
    )
    return replace(run, result=result, report=report, report_problem=problem, log_file=out / log)


def _start(
    gate: Gate, cwd: Path, environment: Mapping[str, str], stdout: IO[bytes], stderr: IO[bytes]
) -> Exit:
    variables = untrusted_environment(environment, gate.pass_env)
    # Last, so that it finds an unactivated virtualenv's tools and overrides nobody's.
    folders = (variables.get("PATH", os.defpath), sysconfig.get_path("scripts"))
    variables["PATH"] = os.pathsep.join(filter(None, folders))
    try:
        return run_process(
            gate.run, cwd=cwd, environment=variables, timeout=gate.timeout, stdout=stdout, stderr=stderr
        )
    except (OSError, ValueError, OverflowError) as error:
        raise ReviewError(_why_not_started(gate.run[0], cwd, error)) from None


def _why_not_started(program: str, cwd: Path, error: Exception) -> str:
    if isinstance(error, PermissionError):
        return f"'{program}' may not be executed. Run `chmod +x` on it, or put its interpreter first in `run`"
    if not isinstance(error, FileNotFoundError):
        return f"'{program}' could not start: {error}. Check `run`"
    if "/" in program and (cwd / program).is_file():
        return f"the interpreter on the first line of '{program}' was not found. Install it; check for CRLF"
    if " " in program:
        return f"'{program}' was not found. Give each argument of `run` apart: [{', '.join(program.split())}]"
    return f"'{program}' was not found. Install it, or give its path in `run`"


def _outcome(gate: Gate, ended: Exit) -> tuple[GateOutcome, str]:
    if ended.timed_out:
        return "timeout", f"stopped after {gate.timeout:g} s. Raise its `timeout` if it needs longer"
    if name := OUTSIDE_SIGNALS.get(-ended.status):
        return "error", f"killed by {name}: it was cancelled or ran out of memory. Run the review again"
    if ended.status < 0:
        return "fail", f"crashed with signal {-ended.status}"
    return ("fail", f"exit status {ended.status}") if ended.status else ("pass", "")


def _stamp(file: Path) -> tuple[int, ...] | None:
    """Changes when the file is written, whatever the clock of its file system says."""
    if not file.is_file():
        return None
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _report(
    gate: Gate, cwd: Path, stdout: IO[bytes], before: tuple[int, ...] | None, *, finished: bool
) -> bytes | None:
    if gate.report is None:
        return None
    if not finished:
        raise ReviewError("the gate was stopped before it finished its report")
    if gate.report == STDOUT:
        return _read_report(stdout, "its standard output")
    after = _stamp(cwd / gate.report)
    advice = "Make `report` name the file that the command writes, starting from its `cwd`"
    if after is None:
        raise ReviewError(f"the gate did not write {gate.report}. {advice}")
    if after == before:
        raise ReviewError(f"{gate.report} is stale: this run did not write it. {advice}")
    try:
        with (cwd / gate.report).open("rb") as file:
            return _read_report(file, gate.report)
    except OSError as error:
        raise ReviewError(f"{gate.report} cannot be read: {error.strerror}. Check its permissions") from None


def _read_report(file: IO[bytes], name: str) -> bytes:
    size = file.seek(0, os.SEEK_END)
    if size > LARGEST_REPORT_BYTES:
        raise ReviewError(f"{name} is over {LARGEST_REPORT_BYTES // 10**6} MB. Run the tool on fewer files")
    if not size:
        raise ReviewError(f"{name} is empty. Check that the command writes its report there")
    file.seek(0)
    return file.read(size)


def _logged(pieces: Iterable[str], log: IO[str]) -> Iterator[str]:
    for piece in pieces:
        log.write(piece)
        yield piece


def _readable(report: bytes, cwd: Path, root: Path, credentials: Sequence[str]) -> list[str] | None:
    """Lines that show the report to a person. None when it cannot be read, so that it is shown as it is."""
    if is_coverage(report):
        return []
    try:
        alerts = read_sarif(report).alerts
    except ReviewError:
        return None
    rows = []
    for alert in alerts[:MOST_ROWS]:
        path = Path(os.path.normpath(cwd / alert.path))
        name = path.relative_to(root).as_posix() if path.is_relative_to(root) else alert.path
        place = "" if not alert.path else f"{name}:{alert.line}" if alert.line else name
        rows.append(clean_line(f"{place} {alert.rule} {alert.message}", credentials) + "\n")
    return rows + [f"[and {len(alerts) - MOST_ROWS:,} more results]\n"] * (len(alerts) > MOST_ROWS)
