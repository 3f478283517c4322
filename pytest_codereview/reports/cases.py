"""The outcome of each gate, lens and rule as a test, for both pytest's items and junit.xml."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.result import GateResult, LensResult, Result, RuleResult
from pytest_codereview.reports import wording
from pytest_codereview.reports.terminal import finding_text, gate_text
from pytest_codereview.reports.text import clip, one_line, plain

LONGEST_MESSAGE = 500

Kind = Literal["gate", "lens", "rule"]
# `failure` found something, `error` could not look, `noted` found something that fails nothing.
Status = Literal["passed", "noted", "failure", "error", "skipped"]


@dataclass(frozen=True)
class Case:
    kind: Kind
    id: str
    status: Status
    message: str = ""  # one line; this and the details are safe to print
    details: str = ""
    seconds: float = 0.0


def cases(result: Result) -> list[Case]:
    """Some case is a failure or an error exactly when the result's status is not 0."""
    findings = wording.open_findings(result)
    seated = {lens.id for lens in result.lenses}
    # Such as a claim that a gate contradicts. These are shown under the rule that they fired.
    without_lens = [finding for finding in findings if finding.lens not in seated]
    return [
        *(_gate(gate, result) for gate in result.gates),
        *(
            _lens(lens, [f for f in findings if lens.id in (f.lens, *f.agreed)], result)
            for lens in result.lenses
        ),
        *(_rule(rule, without_lens, result) for rule in result.rules),
    ]


def _case(kind: Kind, id: str, status: Status, message: str, details: str = "", seconds: float = 0) -> Case:
    return Case(kind, id, status, plain(clip(one_line(message), LONGEST_MESSAGE)), plain(details), seconds)


def _fails(result: Result, rule: str) -> bool:
    return any(each.id == rule and each.failing for each in result.rules)


def _gate(gate: GateResult, result: Result) -> Case:
    if gate.outcome == "pass":
        return _case("gate", gate.id, "passed", gate.reason, seconds=gate.seconds)
    if not wording.gate_went_wrong(gate):
        return _case("gate", gate.id, "skipped", gate.reason or gate.outcome)
    status: Status = "error" if gate.outcome == "error" else "failure"
    if not (gate.blocking and _fails(result, "incomplete" if status == "error" else "gate-failed")):
        status = "noted"
    return _case("gate", gate.id, status, wording.gate_headline(gate), gate_text(gate), gate.seconds)


def _lens(lens: LensResult, findings: list[Finding], result: Result) -> Case:
    paragraphs = [finding_text(finding) for finding in findings]
    message = lens.reason
    status: Status
    if lens.outcome == "error":
        status = "error" if _fails(result, "incomplete") else "noted"
        message = lens.reason or "The lens could not finish."
        paragraphs.insert(0, message)
    elif findings:
        blocking = [finding for finding in findings if wording.level(result, finding) == "error"]
        status = "failure" if blocking else "noted"
        worst = (blocking or findings)[0]
        others = f" (and {len(findings) - 1:,} more)" if len(findings) > 1 else ""
        message = f"{worst.severity} at {wording.place(worst)}: {worst.title}{others}"
    elif lens.finished:
        status = "passed" if lens.outcome == "pass" else "noted"
    else:
        status, message = "skipped", lens.reason or lens.outcome
    return _case("lens", lens.id, status, message, "\n\n".join(paragraphs), lens.seconds)


def _rule(rule: RuleResult, without_lens: list[Finding], result: Result) -> Case:
    if not rule.fired:
        return _case("rule", rule.id, "passed", rule.reason)
    status: Status = "noted" if not rule.failing else "error" if rule.id == "incomplete" else "failure"
    severity = {"critical-finding": "critical", "major-findings": "major"}.get(rule.id)
    causes = [finding_text(f) for f in without_lens if f.severity == severity and result.blocks(f)]
    message = f"{rule.verdict}: {rule.reason}"
    return _case("rule", rule.id, status, message, "\n\n".join([message, *causes]))
