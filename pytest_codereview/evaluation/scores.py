"""From outcomes to figures with 95% intervals. No I/O."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_codereview.evaluation.outcomes import Outcome, Reported
from pytest_codereview.judgement.result import Usage, total_usage

Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    count: int | None = None
    total: int | None = None


@dataclass(frozen=True, kw_only=True)
class Score:
    """A figure is None when there is nothing to divide by."""

    cases: int
    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate | None
    defective_blocked: Estimate | None
    false_blocks: Estimate | None


@dataclass(frozen=True)
class Spending:
    usage: Usage
    seconds: float
    median_seconds: float


@dataclass(frozen=True, kw_only=True)
class Summary:
    overall: Score
    baseline: Score
    kinds: dict[str, Score]
    kind_baselines: dict[str, Score]
    lenses: dict[str, Score]
    spending: Spending
    lens_spending: dict[str, Spending]


class _Counts(NamedTuple):
    right: int
    reported: int
    found: int
    expected: int


def summarise(outcomes: Sequence[Outcome]) -> Summary:
    """An unfinished review is in no score, though what it spent is counted."""
    scored = [outcome for outcome in outcomes if not outcome.unscored]
    by_kind = {
        kind: [each for each in scored if each.kind == kind] for kind in sorted({e.kind for e in scored})
    }
    seats = [lens for outcome in outcomes for lens in outcome.lenses]
    names = sorted({lens.id for lens in seats})

    def of_lens(name: str) -> Score:
        return score(scored, lambda each: [finding for finding in each.findings if name in finding.lenses])

    return Summary(
        overall=score(scored, lambda each: each.findings),
        baseline=score(scored, lambda each: each.baseline),
        kinds={kind: score(group, lambda each: each.findings) for kind, group in by_kind.items()},
        kind_baselines={kind: score(group, lambda each: each.baseline) for kind, group in by_kind.items()},
        lenses={name: of_lens(name) for name in names},
        spending=_spending([(each.usage, each.seconds) for each in outcomes]),
        lens_spending={n: _spending([(s.usage, s.seconds) for s in seats if s.id == n]) for n in names},
    )


def score(outcomes: Sequence[Outcome], findings_of: Callable[[Outcome], Sequence[Reported]]) -> Score:
    counts, defective, harmless = [], [], []
    for outcome in outcomes:
        kept = [finding for finding in findings_of(outcome) if finding.counts]
        found = {name for finding in kept for name in finding.matches}
        counts.append(
            _Counts(sum(bool(f.matches) for f in kept), len(kept), len(found), len(outcome.expected))
        )
        is_blocked = any(finding.blocks for finding in kept)
        if outcome.kind == "harmless":
            harmless.append(is_blocked)
        elif outcome.expected:
            defective.append(is_blocked)
    total = _sum(counts)
    return Score(
        cases=len(outcomes),
        precision=proportion(total.right, total.reported),
        recall=proportion(total.found, total.expected),
        f1=_f1_estimate(counts) if total.expected else None,
        defective_blocked=proportion(sum(defective), len(defective)),
        false_blocks=proportion(sum(harmless), len(harmless)),
    )


def proportion(count: int, total: int) -> Estimate | None:
    """With Wilson's interval, which stays honest at 0 of 7."""
    if not total:
        return None
    centre = (count + Z_95**2 / 2) / (total + Z_95**2)
    margin = Z_95 * math.sqrt(count * (total - count) / total + Z_95**2 / 4) / (total + Z_95**2)
    return Estimate(count / total, max(0.0, centre - margin), min(1.0, centre + margin), count, total)


def _f1_estimate(counts: Sequence[_Counts]) -> Estimate:
    """From the ends of the two intervals. Resampling would call a small, perfect score certain."""
    total = _sum(counts)
    recall = proportion(total.found, total.expected)
    precision = proportion(total.right, total.reported) or Estimate(0.0, 0.0, 1.0)
    assert recall
    pairs = ((precision.value, recall.value), (precision.low, recall.low), (precision.high, recall.high))
    value, low, high = (float(statistics.harmonic_mean(pair)) for pair in pairs)
    return Estimate(value, low, high)


def _sum(counts: Sequence[_Counts]) -> _Counts:
    return _Counts(*map(sum, zip(_Counts(0, 0, 0, 0), *counts, strict=True)))


def _spending(spent: Sequence[tuple[Usage, float]]) -> Spending:
    seconds = [seconds for _, seconds in spent] or [0.0]
    return Spending(
        total_usage(usage for usage, _ in spent), round(sum(seconds), 2), statistics.median(seconds)
    )
