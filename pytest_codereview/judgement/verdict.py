"""From what was observed to the verdict. No model and no I/O."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Literal

from pytest_codereview import statuses
from pytest_codereview.judgement.claims import check_claim, false_claim
from pytest_codereview.judgement.duplicates import merge_duplicates
from pytest_codereview.judgement.finding import Finding, worst_first
from pytest_codereview.judgement.identity import with_distinct_ids
from pytest_codereview.judgement.result import (
    FileResult,
    LensResult,
    Next,
    Result,
    Review,
    Verdict,
    total_usage,
)
from pytest_codereview.judgement.rules import RULES
from pytest_codereview.phrases import counted, some

# In the order of what to do first, which is not always the rule that names the verdict.
ACTIONS: dict[Verdict, tuple[int, Next]] = {
    "REQUEST_CHANGES": (statuses.REQUEST_CHANGES, "fix"),
    "INCOMPLETE": (statuses.INCOMPLETE, "retry"),
    "NEEDS_HUMAN": (statuses.NEEDS_HUMAN, "ask-human"),
}


def judge(observed: Review) -> Result:
    """Judging a result again changes nothing, so recorded results can be merged and judged anew."""
    review = _settled(observed)
    rules = tuple(rule.evaluate(review) for rule in RULES)
    first = next((rule for rule in rules if rule.fired), None)
    verdict, reason = (first.verdict, first.reason) if first else _without_a_rule(review)
    fired = {rule.verdict for rule in rules if rule.fired}
    failing = {rule.verdict for rule in rules if rule.failing}
    result = Result(
        **{field.name: getattr(review, field.name) for field in fields(Review)},
        verdict=verdict,
        risk=_risk(review),
        rule=first.id if first else None,
        reason=reason,
        next=next((action for kind, (_, action) in ACTIONS.items() if kind in fired), "none"),
        status=next((status for kind, (status, _) in ACTIONS.items() if kind in failing), 0),
        rules=rules,
        usage=total_usage(lens.usage for lens in review.lenses),
    )
    return replace(result, lenses=tuple(_graded(lens, result) for lens in result.lenses))


def _settled(review: Review) -> Review:
    claims = tuple(check_claim(claim, review.gates) for claim in review.claims)
    known = {finding.id for finding in review.findings}
    false_claims = [false_claim(claim) for claim in claims if claim.status == "contradicted"]
    findings = [*review.findings, *(finding for finding in false_claims if finding.id not in known)]
    findings = with_distinct_ids(sorted(findings, key=lambda f: (not f.is_open, worst_first(f))))
    lenses = {lens.id: lens for lens in sorted(review.lenses, key=lambda lens: lens.id)}
    return replace(
        review,
        files=tuple(_accounted(file, lenses) for file in sorted(review.files, key=lambda file: file.path)),
        gates=tuple(sorted(review.gates, key=lambda gate: gate.id)),
        lenses=tuple(lenses.values()),
        findings=_with_questions(sorted(merge_duplicates(findings), key=worst_first)),
        resolved=tuple(sorted(review.resolved, key=worst_first)),
        claims=claims,
        notices=tuple(sorted({*review.notices, *_inflation_warnings(findings, lenses)})),
        failures=tuple(sorted(set(review.failures))),
    )


def _with_questions(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    numbers = itertools.count(1)
    return tuple(
        replace(f, question=f"CONFIRM-{next(numbers):02}" if f.disposition == "undecided" else None)
        for f in findings
    )


def _inflation_warnings(findings: list[Finding], lenses: Mapping[str, LensResult]) -> Iterable[str]:
    reported = Counter(f.lens for f in findings if f.lens in lenses and lenses[f.lens].runner != "computed")
    critical = Counter(finding.lens for finding in findings if finding.severity == "critical")
    for lens, total in reported.items():
        if total > 1 and critical[lens] > total / 2:
            yield f"{lens} called {critical[lens]} of its {total} findings critical, which is suspect."


def _accounted(file: FileResult, lenses: Mapping[str, LensResult]) -> FileResult:
    owners = [lenses[name] for name in file.lenses if name in lenses]
    readers = [lens.id for lens in owners if lens.finished]
    failed = [lens.id for lens in owners if lens.outcome == "error"]
    if readers and not failed and not file.unreadable:
        return replace(file, review="reviewed", reason=f"by {', '.join(sorted(readers))}")
    if file.excluded_by:
        return replace(file, review="excluded", reason=file.excluded_by)
    left_out = some(lens.reason for lens in owners if lens.outcome == "not-run")
    reason = file.unreadable or (failed and f"not finished by {some(failed)}") or left_out
    return replace(file, review="unread", reason=reason or "no model lens of this profile applies to it")


def _without_a_rule(review: Review) -> tuple[Verdict, str]:
    if not review.files:
        return "PARTIAL", "The change is empty, so nothing was reviewed."
    counts = Counter(file.review for file in review.files)
    lenses = some(lens.id for lens in review.lenses if lens.outcome == "not-run")
    gates = some(gate.id for gate in review.gates if gate.outcome == "not-run" and gate.declared)
    unread = some(file.path for file in review.files if file.review == "unread")
    unproven = review.subject.dirty and any(gate.outcome == "pass" for gate in review.gates)
    gaps = [
        lenses and f"Lenses left out: {lenses}.",
        gates and f"Gates left out: {gates}.",
        unread and f"Unread: {unread}.",
        "No file was reviewed: all are excluded." * (set(counts) == {"excluded"}),
        "Tracked files differ from the reviewed head, so a passing gate proves nothing." * unproven,
    ]
    if any(gaps):
        return "PARTIAL", " ".join(filter(None, gaps))
    excluded = f" and {counts['excluded']:,} excluded" if counts["excluded"] else ""
    return "APPROVE", f"{counted(counts['reviewed'], 'file')} reviewed{excluded}; no rule fired."


def _risk(review: Review) -> Literal["HIGH", "MEDIUM", "LOW"]:
    kept = {finding.severity for finding in review.findings if finding.disposition == "kept"}
    gate_failed = any(gate.blocks for gate in review.gates)
    if "critical" in kept or gate_failed or any(file.reserved_by for file in review.files):
        return "HIGH"
    touched = {file.kind for file in review.files if file.excluded_by in (None, "lockfile")}
    return "MEDIUM" if "major" in kept or touched & {"migration", "infra", "manifest", "lockfile"} else "LOW"


def _graded(lens: LensResult, result: Result) -> LensResult:
    if not lens.finished:
        return lens
    standing = [f for f in result.findings if f.is_open and lens.id in (f.lens, *f.agreed)]
    if not standing:
        return replace(lens, outcome="pass", reason="no findings")
    severities = Counter(finding.severity for finding in standing)
    reason = ", ".join(f"{number} {severity}" for severity, number in severities.items())
    return replace(lens, outcome="fail" if any(map(result.blocks, standing)) else "warn", reason=reason)
