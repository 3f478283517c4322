"""In a deep review, findings that contradict each other are settled from the code or escalated."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from pytest_codereview.backends.protocol import BackendError
from pytest_codereview.council.refutation import loser, reconcile
from pytest_codereview.digests import digest
from pytest_codereview.engine.hearing import Hearing
from pytest_codereview.engine.threads import spawn
from pytest_codereview.judgement.adjudication import unverified
from pytest_codereview.judgement.duplicates import overlap, same_defect
from pytest_codereview.judgement.finding import Finding, Ruling, worst_first

MOST_PAIRS = 10


def settle_contradictions(findings: Sequence[Finding], hearing: Hearing) -> list[Finding]:
    upheld = sorted((f for f in findings if f.disposition == "kept" and f.ruling), key=worst_first)
    pairs = [
        (first, second)
        for first, second in itertools.combinations(upheld, 2)
        if first.lens != second.lens and overlap(first, second) and not same_defect(first, second)
    ][:MOST_PAIRS]
    rulings = [spawn(partial(_ruling, first, second, hearing)) for first, second in pairs]
    settled = {finding: finding for finding in upheld}
    for (first, second), future in zip(pairs, rulings, strict=True):
        try:
            ruling = future.result()
        except BackendError as error:
            settled[second] = unverified(settled[second], str(error))
            continue
        if ruling is None or any(settled[finding].disposition != "kept" for finding in (first, second)):
            continue
        if wrong := loser(ruling, first, second):
            reason = f"It contradicts {(second if wrong is first else first).id}. {ruling.reason}"
            settled[wrong] = replace(wrong, disposition="refuted", reason=reason, ruling=ruling)
        elif ruling.outcome == "undecided":
            for one, other in ((first, second), (second, first)):
                reason = f"It contradicts {other.id}, and the code does not settle it. {ruling.reason}"
                settled[one] = replace(
                    one, disposition="undecided", reason=reason, ruling=ruling, contradicts=(other.id,)
                )
    return [settled.get(finding, finding) for finding in findings]


def _ruling(first: Finding, second: Finding, hearing: Hearing) -> Ruling | None:
    """A shallower run asks nothing, but keeps to what a deep one settled."""
    archive = hearing.archive
    moorings = archive.moorings
    basis = moorings.basis(first, moorings.host(first, list(moorings.keys)))
    key = digest("contradiction", basis, [(finding.id, finding.claim) for finding in (first, second)])
    stored = {} if archive.fresh else archive.store.get(Ruling, [key])
    if stored or not hearing.is_deep:
        return stored.get(key)

    def ask(task: str, parse: Callable[[str], Ruling]) -> Ruling:
        return hearing.conversation_about(first, task).ask(parse)

    ruling = reconcile(first, second, ask, archive.sources)
    archive.store.update(Ruling, [key], lambda *_: ruling)
    return ruling
