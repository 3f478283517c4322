"""What the pytest process and the engine say to each other.

Both ends are this package under one interpreter, so the messages travel as pickles.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from pytest_codereview.evidence.measurements import TestRun
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.result import EvidenceSection, GateResult, LensResult, Review
from pytest_codereview.options import Options

UNFINISHED = "It had not finished."


@dataclass(frozen=True)
class Begin:
    options: Options
    scratch: Path
    out: Path


@dataclass(frozen=True, kw_only=True)
class Selection:
    gates: frozenset[str]
    lenses: frozenset[str]
    runs_tests: bool = False
    measures_coverage: bool = False


class Go:
    """Nothing is sent or run before this, so a preview is free."""


@dataclass(frozen=True)
class TestsEnded:
    __test__ = False  # pytest must not collect it

    run: TestRun | None


class Cancel:
    pass


@dataclass(frozen=True)
class Refusal:
    """A usage error."""

    message: str


@dataclass(frozen=True)
class Roster:
    """Every gate and lens, none of them finished."""

    review: Review
    briefs: dict[str, str]  # each lens's file


@dataclass(frozen=True)
class Announcement:
    """The plan for a selection. Checks that will run are errors, with the reason UNFINISHED."""

    review: Review
    headline: tuple[str, ...]
    preview: tuple[str, ...]
    needs_consent: bool = False


@dataclass(frozen=True)
class Progress:
    text: str


@dataclass(frozen=True)
class LensUpdate:
    """A lens's whole state. It is sent early too, so that a killed engine loses no finding."""

    result: LensResult
    findings: tuple[Finding, ...] = ()
    resolved: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Finished:
    findings: tuple[Finding, ...]
    evidence: tuple[EvidenceSection, ...]
    notices: tuple[str, ...]


ToEngine = Begin | Selection | Go | TestsEnded | Cancel
FromEngine = Refusal | Roster | Announcement | Progress | GateResult | LensUpdate | Finished
