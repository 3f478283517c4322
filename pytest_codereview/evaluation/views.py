"""An evaluation as text and as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from pytest_codereview.evaluation.outcomes import Outcome
from pytest_codereview.evaluation.scores import Estimate, Score, Summary
from pytest_codereview.phrases import counted
from pytest_codereview.reports.text import clip, json_text, one_line, plain
from pytest_codereview.reports.wording import price

HEADINGS = ("precision", "recall", "F1", "defective blocked", "false blocks")


def as_json(outcomes: Sequence[Outcome], summary: Summary, matching: str) -> str:
    cases = [asdict(outcome) for outcome in outcomes]
    return json_text({"version": 1, "matching": matching, "summary": asdict(summary), "cases": cases})


def progress_line(outcome: Outcome) -> str:
    kept = [finding for finding in outcome.findings if finding.counts]
    blocked = ", blocked" * any(finding.blocks for finding in kept)
    state = "not finished" if outcome.unscored else f"{counted(len(kept), 'finding')} kept{blocked}"
    return plain(one_line(f"{outcome.id}: {state}"))


def as_text(outcomes: Sequence[Outcome], summary: Summary, matching: str) -> str:
    lines = [
        f"Scored {summary.overall.cases} of {counted(len(outcomes), 'case')}, matching by {matching}.",
        "",
    ]
    if summary.overall.cases:
        lines += [*_scores(summary), ""]
    spending, usage = summary.spending, summary.spending.usage
    lines.append(
        f"Cost: {price(usage)}, {usage.tokens:,} tokens in {counted(usage.requests, 'request')}. "
        f"Time: {spending.seconds:.1f} s, a median of {spending.median_seconds:.1f} s a case."
    )
    lines += [
        f"{one_line(each.id)} was reviewed without {counted(len(each.left_out), 'file')} its clone lacks."
        for each in outcomes
        if each.left_out
    ]
    if unscored := [outcome for outcome in outcomes if outcome.unscored]:
        lines += [
            "",
            "INCOMPLETE: these reviews did not finish, and are in no figure above but cost and time.",
        ]
        lines += [f"  {one_line(each.id)}: {clip(one_line(each.unscored or ''), 300)}" for each in unscored]
    return plain("\n".join(lines))


def _scores(summary: Summary) -> list[str]:
    groups = [("all", summary.overall, summary.baseline)]
    if len(summary.kinds) > 1:
        groups += [(kind, score, summary.kind_baselines[kind]) for kind, score in summary.kinds.items()]
    kinds: list[Sequence[str]] = [("cases", *HEADINGS)]
    for name, score, baseline in groups:
        kinds += [(f"{name} ({score.cases})", *_figures(score)), ("  baseline", *_figures(baseline))]
    lenses: list[Sequence[str]] = [("lens", *HEADINGS, "cost", "median time")]
    for name, score in summary.lenses.items():
        spent = summary.lens_spending[name]
        lenses.append((name, *_figures(score), price(spent.usage), f"{spent.median_seconds:.1f} s"))
    return [
        *_table(kinds),
        "",
        *_table(lenses),
        "",
        "Brackets hold 95% intervals. The baseline blocks a change that removes more lines than it adds,",
        "and is always matched by location.",
    ]


def _figures(score: Score) -> list[str]:
    estimates = (score.precision, score.recall, score.f1, score.defective_blocked, score.false_blocks)
    return [_figure(estimate) for estimate in estimates]


def _figure(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    fraction = f" {estimate.count}/{estimate.total}" if estimate.total else ""
    return f"{estimate.value:.0%} [{estimate.low * 100:.0f}-{estimate.high * 100:.0f}]{fraction}"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
