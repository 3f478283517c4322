"""The result of a triage. Plain code, not the model, turns a ruling into an answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pytest_codereview.judgement.result import Subject, Usage
from pytest_codereview.triage.asking import Opinion, Quote
from pytest_codereview.triage.comments import Comment
from pytest_codereview.triage.placing import Place

Action = Literal["fix", "investigate", "no-fix"]
Basis = Literal["upheld", "refuted", "no-request", "pre-existing", "undecided", "withheld", "failed"]
ACTIONS: dict[Basis, Action] = {
    "upheld": "fix",
    "refuted": "no-fix",
    "no-request": "no-fix",
    "pre-existing": "investigate",
    "undecided": "investigate",
    "withheld": "investigate",
    "failed": "investigate",
}


@dataclass(frozen=True, kw_only=True)
class Check:
    """What checking one comment came to."""

    basis: Basis
    reason: str
    evidence: Quote | None = None
    replayed: bool = False
    rejected_reply: str | None = None


@dataclass(frozen=True)
class Answer:
    comment: Comment
    place: Place | None
    check: Check

    @property
    def action(self) -> Action:
        return ACTIONS[self.check.basis]


@dataclass(frozen=True, kw_only=True)
class Triage:
    subject: Subject
    answers: tuple[Answer, ...]
    usage: Usage
    notices: tuple[str, ...]

    @property
    def failures(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.check.basis == "failed"]


def check_from(opinion: Opinion, *, replayed: bool) -> Check:
    asks_nothing = opinion.outcome == "refuted" and opinion.quote is None
    basis: Basis = "no-request" if asks_nothing else opinion.outcome
    return Check(basis=basis, reason=opinion.reason, evidence=opinion.quote, replayed=replayed)
