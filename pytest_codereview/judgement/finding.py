"""The one type for everything that a lens reports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Severity = Literal["critical", "major", "minor"]
Disposition = Literal[
    "kept",
    "unverified",
    "undecided",
    "refuted",
    "suppressed",
    "duplicate",
    "out-of-scope",
    "low-confidence",
    "unanchored",
    "unsupported",
]
Side = Literal["head", "base"]
RulingOutcome = Literal["upheld", "refuted", "pre-existing", "undecided"]
History = Literal["new", "recurring", "regressed", "resolved"]

SEVERITY_RANK: dict[Severity, int] = {"critical": 0, "major": 1, "minor": 2}
# The dispositions that still ask something of the author. All others are dropped.
OPEN: frozenset[Disposition] = frozenset({"kept", "unverified", "undecided"})


@dataclass(frozen=True, kw_only=True)
class Quote:
    """Whole lines of code somewhere else, such as the body that a function duplicates."""

    file: str
    line: int
    excerpt: str


@dataclass(frozen=True, kw_only=True)
class Ruling:
    """The outcome of the attempt to refute a finding."""

    outcome: RulingOutcome
    reason: str
    file: str = ""
    line: int = 0
    excerpt: str = ""


@dataclass(frozen=True, kw_only=True)
class Proof:
    """A test that a model wrote to show a finding, and what running it showed."""

    proved: bool
    reason: str
    test: str = ""
    saved_as: str | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    id: str = ""  # from the lens and the code, never from wording or line numbers
    lens: str
    severity: Severity
    confidence: int = 10
    file: str
    line: int
    side: Side = "head"  # `base` when the quoted lines were removed; `line` then counts in the old file
    symbol: str = ""  # the enclosing definition
    excerpt: str
    title: str
    claim: str
    evidence: str
    failure_scenario: str
    suggestion: str
    replacement: str = ""  # code to put in place of the excerpt, when the fix is that small
    counterpart: Quote | None = None
    disposition: Disposition = "kept"
    reason: str = ""  # why it has that disposition
    ruling: Ruling | None = None
    agreed: tuple[str, ...] = ()  # other lenses that reported the same defect
    duplicate_of: str | None = None
    contradicts: tuple[str, ...] = ()  # ids of findings that cannot be right if this one is
    question: str | None = None  # `CONFIRM-01`, when undecided
    labels: tuple[str, ...] = ()
    history: History = "new"
    proof: Proof | None = None

    @property
    def end_line(self) -> int:
        return self.line + self.excerpt.count("\n")

    @property
    def is_serious(self) -> bool:
        return self.severity != "minor"

    @property
    def is_open(self) -> bool:
        return self.disposition in OPEN

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def worst_first(finding: Finding) -> tuple[int, str, int, str, str]:
    """The canonical order. It is total, so the order of arrival never shows."""
    return SEVERITY_RANK[finding.severity], finding.file, finding.line, finding.lens, repr(finding)
