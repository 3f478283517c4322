"""The verdict rules. Each returns why it fires, or nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pytest_codereview.judgement.finding import Finding, Severity
from pytest_codereview.judgement.result import Review, RuleResult, Verdict
from pytest_codereview.phrases import counted, some


def _kept(review: Review, severity: Severity) -> list[Finding]:
    return [f for f in review.findings if f.disposition == "kept" and f.severity == severity]


def _places(findings: Iterable[Finding]) -> str:
    return some(finding.location or "the description" for finding in findings)


def _reserved_path(review: Review) -> str:
    paths = some(f"{file.path} ({file.reserved_by})" for file in review.files if file.reserved_by)
    return paths and f"Reserved for a person by always-human: {paths}."


def _review_config_changed(review: Review) -> str:
    paths = some(file.path for file in review.files if file.is_review_config and review.policy.trusted)
    return paths and f"The change edits the review's own rules: {paths}."


def _too_large(review: Review) -> str:
    lines, ceiling = sum(file.reviewable_lines for file in review.files), review.policy.max_reviewable_lines
    if lines <= ceiling:
        return ""
    return (
        f"{lines:,} reviewable lines exceed max-reviewable-lines ({ceiling:,}). "
        "Split the change, or exclude generated files."
    )


def _unreadable(review: Review) -> str:
    paths = some(f"{file.path} ({file.unreadable})" for file in review.files if file.unreadable)
    return paths and f"No lens may or can read: {paths}."


def _gate_failed(review: Review) -> str:
    gates = some(gate.id for gate in review.gates if gate.blocks)
    return gates and f"A blocking gate failed or timed out: {gates}."


def _critical_finding(review: Review) -> str:
    found = _kept(review, "critical")
    return f"{counted(len(found), 'critical finding')}: {_places(found)}." if found else ""


def _major_findings(review: Review) -> str:
    found = _kept(review, "major")
    blocks = len(found) >= review.policy.major_count_blocks
    return f"{counted(len(found), 'major finding')}: {_places(found)}." if blocks else ""


def _incomplete(review: Review) -> str:
    checks_by_cause = defaultdict(list)
    for lens in review.lenses:
        if lens.outcome == "error":
            checks_by_cause[lens.reason].append(lens.id)
    for gate in review.gates:
        if gate.blocking and gate.outcome == "error":
            checks_by_cause[gate.reason].append(f"gate {gate.id}")
    for finding in review.findings:
        if finding.disposition == "unverified":
            checks_by_cause[finding.reason].append(f"the finding at {finding.location}")
    causes = [f"Not finished: {some(names)}. {cause}" for cause, names in sorted(checks_by_cause.items())]
    causes += sorted(set(review.failures) - set(checks_by_cause))
    if review.nothing_selected:
        causes.append("The selection left no lens and no declared gate. Widen -k, -m or --deselect.")
    return " ".join(causes)


def _open_question(review: Review) -> str:
    undecided = [f for f in review.findings if f.disposition == "undecided" and f.severity == "critical"]
    standing = {finding.id for finding in review.findings if finding.is_open}
    opposed = [f for f in review.findings if f.is_open and standing.intersection(f.contradicts)]
    reasons = [f"A critical finding is undecided: {_places(undecided)}."] * bool(undecided)
    return " ".join(reasons + [f"Findings contradict each other: {_places(opposed)}."] * bool(opposed))


@dataclass(frozen=True)
class Rule:
    id: str
    verdict: Verdict
    cause: Callable[[Review], str]
    when_quiet: str

    def evaluate(self, review: Review) -> RuleResult:
        cause = self.cause(review)
        cleared = self.verdict == "NEEDS_HUMAN" and review.policy.signed_off
        fired = bool(cause) and not cleared
        excused = review.policy.advisory and self.id not in ("gate-failed", "incomplete")
        reason = f"Signed off. {cause}" if cause and cleared else cause or self.when_quiet
        return RuleResult(
            id=self.id, fired=fired, reason=reason, verdict=self.verdict, failing=fired and not excused
        )


# The first that fires names the verdict.
RULES = (
    Rule("reserved-path", "NEEDS_HUMAN", _reserved_path, "No reserved path changed."),
    Rule("review-config-changed", "NEEDS_HUMAN", _review_config_changed, "No trusted configuration changed."),
    Rule("too-large", "NEEDS_HUMAN", _too_large, "The change is within the size ceiling."),
    Rule("unreadable", "NEEDS_HUMAN", _unreadable, "No unreadable code changed."),
    Rule("gate-failed", "REQUEST_CHANGES", _gate_failed, "No blocking gate failed."),
    Rule("critical-finding", "REQUEST_CHANGES", _critical_finding, "No critical finding was kept."),
    Rule("major-findings", "REQUEST_CHANGES", _major_findings, "Kept majors are below major-count-blocks."),
    Rule("incomplete", "INCOMPLETE", _incomplete, "Every selected check finished."),
    Rule("open-question", "NEEDS_HUMAN", _open_question, "No critical question is open."),
)
