"""What the reports say, whatever their format. Nothing here is escaped yet."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from pytest_codereview.judgement.finding import Finding, worst_first
from pytest_codereview.judgement.result import WHOLE_FILES, GateResult, LensOutcome, Result, Subject, Usage
from pytest_codereview.phrases import counted

TOOL = "pytest-codereview"
NEXT_STEPS = {
    "fix": "Fix what blocks the change, then review again. "
    "If a finding is wrong, run: pytest-codereview dismiss ID --reason TEXT",
    "retry": "The review did not finish. Remove the cause, then run it again.",
    "ask-human": "Ask a person to look. In CI, a maintainer approves the head commit and the job runs again. "
    "By hand, pass --review-signed-off with its SHA.",
    "none": "",
}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def tally(kinds: Iterable[str]) -> str:
    return ", ".join(f"{number:,} {kind}" for kind, number in Counter(kinds).items())


def open_findings(result: Result) -> list[Finding]:
    return sorted((finding for finding in result.findings if finding.is_open), key=worst_first)


def dropped_findings(result: Result) -> list[Finding]:
    return sorted((finding for finding in result.findings if not finding.is_open), key=worst_first)


def questions(result: Result) -> list[Finding]:
    return sorted((f for f in open_findings(result) if f.question), key=lambda f: f.question or "")


def question_text(finding: Finding) -> str:
    return (finding.ruling and finding.ruling.reason) or finding.reason or finding.claim


def level(result: Result, finding: Finding) -> Literal["error", "warning", "note"]:
    """How loudly to show a finding. It is an error only if it fails the run."""
    if result.blocks(finding) and not result.policy.advisory:
        return "error"
    return "warning" if finding.is_serious else "note"


def place(finding: Finding) -> str:
    return (finding.location or "the description") + (" (removed lines)" if finding.side == "base" else "")


def tags(finding: Finding) -> list[str]:
    """What sets this finding apart from a new one that was upheld."""
    marks = [
        finding.disposition if finding.disposition != "kept" else "",
        finding.question or "",
        finding.history if finding.history != "new" else "",
        "proved" if finding.proof and finding.proof.proved else "",
        *finding.labels,
        f"also found by {', '.join(finding.agreed)}" if finding.agreed else "",
    ]
    return [mark for mark in marks if mark]


def explanation(finding: Finding) -> list[tuple[str, str]]:
    """The labelled paragraphs of a finding, ending with the fix."""
    ruling = finding.ruling
    cited = f" ({ruling.file}:{ruling.line})" if ruling and ruling.file else ""
    paragraphs = [
        ("Problem", finding.claim if finding.claim != finding.title else ""),
        ("Evidence", finding.evidence),
        ("Failure", finding.failure_scenario),
        ("Checked", f"{ruling.outcome}: {ruling.reason}{cited}" if ruling else ""),
        ("Status", finding.reason if not ruling or ruling.reason != finding.reason else ""),
        ("Conflict", f"cannot be right with {', '.join(finding.contradicts)}" if finding.contradicts else ""),
        ("Fix", finding.suggestion),
    ]
    return [(label, text.strip()) for label, text in paragraphs if text.strip()]


def proof_text(finding: Finding) -> str:
    if not (proof := finding.proof):
        return ""
    saved = f" (saved as {proof.saved_as})" if proof.saved_as else ""
    return f"{'' if proof.proved else 'not proved: '}{proof.reason}{saved}"


def brief(finding: Finding) -> str:
    """A finding for a place that shows its code already."""
    lines = [f"{label}: {text}" for label, text in explanation(finding) if label != "Evidence"]
    if finding.side == "base":
        lines.insert(0, f"About lines that were removed, from line {finding.line} of the old file.")
    if other := finding.counterpart:
        lines.append(f"Compare: {other.file}:{other.line}")
    if finding.proof:
        lines.append(f"Proof: {proof_text(finding)}")
    return "\n".join([*lines, f"Id: {', '.join([finding.id, *tags(finding)])}"])


def gate_went_wrong(gate: GateResult) -> bool:
    return gate.outcome in ("fail", "timeout", "error")


def gate_headline(gate: GateResult) -> str:
    verb = {"fail": "failed", "timeout": "timed out", "error": "could not run"}[gate.outcome]
    reason = f": {gate.reason}" if gate.reason else ""
    return f"Gate {gate.id} {verb}{'' if gate.blocking else ' (not blocking)'}{reason}"


def gate_output(gate: GateResult, most: int | None = None) -> list[str]:
    """The last lines of a gate's output. Its colours stay in the log."""
    lines = _COLOUR.sub("", gate.output).rstrip().lstrip("\r\n").replace("\r\n", "\n").split("\n")
    if most is not None and len(lines) > most + 1:
        return [f"... {counted(len(lines) - most, 'earlier line')}", *lines[-most:]]
    return lines if any(lines) else []


def subject_text(subject: Subject) -> str:
    commit = (subject.commit or "")[:10]
    head = subject.head if not commit or subject.head.startswith(commit) else f"{subject.head} ({commit})"
    if subject.base_reason == WHOLE_FILES:
        return f"{head}: {WHOLE_FILES}"
    return f"{head} against {subject.base[:10]} ({subject.base_reason})"


def price(usage: Usage) -> str:
    if usage.cost_usd is None:
        return "unknown"
    return f"${usage.cost_usd:.{4 if 0 < usage.cost_usd < 0.1 else 2}f}"


def cost_text(result: Result) -> str:
    usage = result.usage
    replayed = sum(lens.replayed for lens in result.lenses)
    replay = f"; {counted(replayed, 'lens')} replayed from stored results" if replayed else ""
    if not usage.requests and not usage.tokens and usage.cost_usd == 0:
        return f"none, no model request was made{replay}"
    why = f" ({usage.cost_unknown_reason})" if usage.cost_usd is None and usage.cost_unknown_reason else ""
    cached = f" ({usage.cache_read_tokens:,} read from the cache)" if usage.cache_read_tokens else ""
    work = f"{counted(usage.requests, 'request')} and {counted(usage.tokens, 'token')}{cached}"
    return f"{price(usage)}{why} for {work}{replay}"


def reasons(result: Result) -> list[tuple[str, str]]:
    """Each rule that fired with its reason, or the verdict's own reason under no name."""
    fired = [
        (rule.id, rule.reason + ("" if rule.failing else " (Advisory: this fails nothing.)"))
        for rule in result.rules
        if rule.fired
    ]
    return fired or [("", result.reason)]


def command(gate: GateResult) -> str:
    return shlex.join(gate.argv)


def lenses_by_cause(result: Result, outcome: LensOutcome) -> dict[str, list[str]]:
    causes: dict[str, list[str]] = {}
    for lens in result.lenses:
        if lens.outcome == outcome:
            causes.setdefault(lens.reason, []).append(lens.id)
    return causes


def coverage_text(result: Result) -> str:
    files = Counter(file.review for file in result.files)
    excluded = f", {files['excluded']:,} excluded" if files["excluded"] else ""
    lenses = sum(lens.finished for lens in result.lenses)
    gates = [gate for gate in result.gates if gate.outcome in ("pass", "fail", "timeout")]
    tests = "; no tests ran in this session" if all(gate.declared for gate in gates) else ""
    return (
        f"{files['reviewed']:,} of {counted(len(result.files), 'file')} reviewed{excluded}; "
        f"{counted(lenses, 'lens')} and {counted(len(gates), 'gate')} finished{tests}"
    )
