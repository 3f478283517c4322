"""Builds up the review from the engine's messages. Whatever has not finished is an error."""

from __future__ import annotations

from dataclasses import replace

from pytest_codereview.engine.messages import (
    UNFINISHED,
    Announcement,
    Finished,
    FromEngine,
    LensUpdate,
    Roster,
)
from pytest_codereview.judgement.result import GateResult, Review, Subject

UNKNOWN = Subject(base="unknown", base_reason="the engine did not say", head="unknown", commit=None, tree="")


class Observations:
    def __init__(self) -> None:
        self._planned = Review(subject=UNKNOWN)
        self.gates: dict[str, GateResult] = {}
        self.lenses: dict[str, LensUpdate] = {}
        self.finished: Finished | None = None

    @property
    def unfinished(self) -> list[str]:
        gates = [name for name, gate in self.gates.items() if gate.reason == UNFINISHED]
        return gates + [name for name, update in self.lenses.items() if update.result.reason == UNFINISHED]

    def record(self, message: FromEngine) -> None:
        if isinstance(message, Roster | Announcement):
            self._planned = message.review
            self.gates = {gate.id: gate for gate in message.review.gates}
            self.lenses = {lens.id: LensUpdate(lens) for lens in message.review.lenses}
        elif isinstance(message, GateResult):
            self.gates[message.id] = message
        elif isinstance(message, LensUpdate):
            self.lenses[message.result.id] = message
        elif isinstance(message, Finished):
            self.finished = message

    def review(self, tests: GateResult, stopped_by: str) -> Review:
        """`stopped_by` explains the checks that did not finish, if any did not."""

        def explained(reason: str) -> str:
            return reason.replace(UNFINISHED, stopped_by)

        updates, finished = self.lenses.values(), self.finished
        so_far = [replace(f, reason=explained(f.reason)) for update in updates for f in update.findings]
        return replace(
            self._planned,
            gates=(tests, *(replace(gate, reason=explained(gate.reason)) for gate in self.gates.values())),
            lenses=tuple(
                replace(update.result, reason=explained(update.result.reason)) for update in updates
            ),
            findings=finished.findings if finished else tuple(so_far),
            resolved=tuple(finding for update in updates for finding in update.resolved),
            evidence=finished.evidence if finished else self._planned.evidence,
            notices=(*self._planned.notices, *(finished.notices if finished else ())),
            failures=() if finished else (stopped_by,),
        )
