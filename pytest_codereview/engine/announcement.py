"""Says what a run will do, before it spends anything."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_codereview.engine.messages import UNFINISHED
from pytest_codereview.engine.sitting import Sitting
from pytest_codereview.judgement.result import GateResult, LensResult, Review
from pytest_codereview.phrases import counted
from pytest_codereview.reports.wording import subject_text

MOST_FILES = 200


def headline(review: Review, sitting: Sitting | None) -> Iterator[str]:
    added, removed = sum(file.added for file in review.files), sum(file.removed for file in review.files)
    yield subject_text(review.subject)
    size = f"{counted(len(review.files), 'file')}, +{added:,} -{removed:,}"
    yield f"{size}; profile {review.policy.profile}; configuration: {review.policy.source}"
    if sitting is None:
        yield "no model lens will run, so nothing is sent"
        return
    yield f"depth {sitting.depth}: {sitting.depth_reason}"
    estimate = sitting.estimate
    if not estimate.requests:
        yield "estimate: 0 requests; every lens has read this code already"
        return
    cost = "cost unknown" if estimate.cost_usd is None else f"about ${estimate.cost_usd:.3f}"
    requests = counted(estimate.requests, "cell" if sitting.depth == "ultra" else "request")
    tokens = estimate.tokens - estimate.output_tokens
    yield f"estimate: {requests}, {tokens:,} input tokens, {cost}, before any refutation"
    yield f"budget {sitting.budget.limit}; code goes to {sitting.backend.destination}"


def preview(review: Review) -> Iterator[str]:
    yield "files:"
    for file in review.files[:MOST_FILES]:
        left_out = (file.excluded_by and f"excluded: {file.excluded_by}") or file.unreadable
        yield f"  {file.path}  +{file.added} -{file.removed}" + (f"  ({left_out})" if left_out else "")
    if len(review.files) > MOST_FILES:
        yield f"  and {len(review.files) - MOST_FILES:,} more"
    groups: dict[str, Sequence[GateResult | LensResult]] = {"gates": review.gates, "lenses": review.lenses}
    for title, checks in groups.items():
        yield f"{title}:" if checks else f"{title}: none declared"
        for check in sorted(checks, key=lambda check: check.reason != UNFINISHED):
            yield f"  {check.id}: " + (
                "runs" if check.reason == UNFINISHED else f"{check.outcome}, {check.reason}"
            )
    yield from (f"note: {notice}" for notice in review.notices)
