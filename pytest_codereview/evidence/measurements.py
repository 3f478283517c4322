"""What the gates and the project's tests measured. It arrives later than the rest of the evidence."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from pytest_codereview.judgement.result import GateResult


@dataclass(frozen=True, kw_only=True)
class GateRun:
    result: GateResult
    cwd: Path
    declares_report: bool = False
    report: bytes | None = None  # what this run wrote to its declared report; not masked
    report_problem: str | None = None  # why a declared report is missing, stale or too large
    log_file: Path | None = None  # the whole output, masked
    credentials: tuple[str, ...] = field(default=(), repr=False)  # to mask in anything taken from `report`


@dataclass(frozen=True, kw_only=True)
class TestRun:
    """The project's own tests, when the review runs inside their pytest session."""

    __test__ = False  # pytest must not collect it

    result: GateResult
    rootdir: Path
    started: float  # seconds since the epoch; an older coverage file is stale
    passed: frozenset[str] = frozenset()  # node ids
    coverage_file: Path | None = None  # pytest-cov's data file, when it measured this run
    coverage_config: Path | None = None  # `--cov-config`, when it names a file


@dataclass(frozen=True, kw_only=True)
class Measurements:
    gates: tuple[GateRun, ...] = ()
    tests: TestRun | None = None
