"""Tries to refute a serious finding. A debate is the same loop with more rounds."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from pytest_codereview.change.masking import mask
from pytest_codereview.council.prompts import debate_task, reconcile_task
from pytest_codereview.council.replies import InvalidReply, parse_ruling
from pytest_codereview.council.sources import Sources
from pytest_codereview.judgement.adjudication import check_ruling
from pytest_codereview.judgement.finding import Finding, Ruling

MOST_ROUNDS = 3
LOSER = re.compile(r"\W*([AB]) is wrong")

# Opens a fresh conversation on a task, and returns the reply that the parser accepted.
Ask = Callable[[str, Callable[[str], Ruling]], Ruling]


def refute(
    finding: Finding, ask: Ask, sources: Sources, *, brief: str, rounds: int, rechecking: bool = False
) -> Ruling:
    """Raises BackendError when a move fails, since a failed request never refutes."""
    moves: list[Ruling] = []

    def move(*, must_quote: bool) -> Ruling:
        task = debate_task(finding, brief, moves, rechecking=rechecking)
        moves.append(ask(task, lambda text: _checked(text, finding, sources, must_quote=must_quote)))
        return moves[-1]

    for _ in range(min(rounds, MOST_ROUNDS)):
        defence = move(must_quote=bool(moves))
        if rounds == 1 or defence.outcome != "refuted" or move(must_quote=True).outcome != "upheld":
            return defence if moves[-1].outcome != "undecided" else moves[-1]
    tie = f"The debate ended in a tie. Against: {moves[-2].reason} For: {moves[-1].reason} Which is right?"
    return replace(moves[-1], outcome="undecided", reason=tie)


def reconcile(first: Finding, second: Finding, ask: Ask, sources: Sources) -> Ruling:
    def parse(text: str) -> Ruling:
        ruling = _checked(text, replace(first, labels=()), sources, must_quote=False)
        if ruling.outcome == "pre-existing" or (
            ruling.outcome == "refuted" and not LOSER.match(ruling.reason)
        ):
            raise InvalidReply('rule upheld, undecided, or refuted with "A is wrong" or "B is wrong"')
        return ruling

    return ask(reconcile_task(first, second), parse)


def loser(ruling: Ruling, first: Finding, second: Finding) -> Finding | None:
    named = LOSER.match(ruling.reason) if ruling.outcome == "refuted" else None
    return named and (first if named[1] == "A" else second)


def _checked(text: str, finding: Finding, sources: Sources, *, must_quote: bool) -> Ruling:
    ruling = parse_ruling(text)
    if must_quote and not ruling.excerpt.strip():
        raise InvalidReply("every move in a debate must quote code")
    checked = check_ruling(ruling, finding, sources.file(ruling.file or finding.file))
    if isinstance(checked, str):
        raise InvalidReply(checked)
    return replace(checked, reason=mask(checked.reason))
