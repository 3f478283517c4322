"""What the gates' analyzers say of the changed lines."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from pytest_codereview.change.masking import find_secrets
from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.change.notebooks import is_notebook
from pytest_codereview.errors import ReviewError
from pytest_codereview.evidence.gate_messages import messages_of
from pytest_codereview.evidence.measurements import GateRun, Measurements
from pytest_codereview.evidence.report_files import Locator, is_as_reviewed, is_coverage
from pytest_codereview.evidence.sarif import Alert, read_sarif
from pytest_codereview.evidence.tool_output import clean_line
from pytest_codereview.judgement.finding import Finding, worst_first
from pytest_codereview.judgement.result import EvidenceSection

LENS = "static-analysis-triage"
MOST_FINDINGS, MOST_WEIGHED = 500, 100
MOST_EXCERPT_LINES = 5


@dataclass(frozen=True, kw_only=True)
class Analysis:
    findings: tuple[Finding, ...] = ()  # worst first, graded by the tools' own levels
    text: str = ""  # for the fast model; empty when there is nothing to weigh
    sections: tuple[EvidenceSection, ...] = ()

    @property
    def unweighed(self) -> tuple[Finding, ...]:
        """The findings that `text` has no room for. They stand as they are, with a model too."""
        return self.findings[MOST_WEIGHED:]


def read_analysis(change: Change, measurements: Measurements) -> Analysis:
    locator = Locator(change.head)
    parts = [
        _read_gate(run, change, locator) for run in sorted(measurements.gates, key=lambda r: r.result.id)
    ]
    findings = sorted({finding for part in parts for finding in part.findings}, key=worst_first)
    sections = [section for part in parts for section in part.sections]
    if len(findings) > MOST_FINDINGS:
        summary = f"only the worst {MOST_FINDINGS} of {len(findings):,} are listed; the gates' logs have all"
        sections.append(EvidenceSection(name="analyzer results", present=True, summary=summary))
    texts = [_numbered(findings[:MOST_WEIGHED]), *(part.text for part in parts)]
    return Analysis(
        findings=tuple(findings[:MOST_FINDINGS]),
        text="\n\n".join(filter(None, texts)),
        sections=tuple(sections),
    )


def _read_gate(run: GateRun, change: Change, locator: Locator) -> Analysis:
    result = run.result
    if result.outcome not in ("pass", "fail"):
        return Analysis(sections=_section(run, f"{result.outcome}: {result.reason}", present=False))
    if not run.declares_report:
        return _read_plain(run, change, locator)
    if run.report is None:
        return Analysis(sections=_section(run, run.report_problem or "no report", present=False))
    if is_coverage(run.report):
        return Analysis()
    try:
        return _read_report(run, run.report, change, locator)
    except ReviewError as error:
        return Analysis(sections=_section(run, str(error), present=False))


def _section(run: GateRun, summary: str, *, present: bool = True) -> tuple[EvidenceSection]:
    summary = clean_line(summary, run.credentials, limit=600)
    return (EvidenceSection(name=f"gate {run.result.id}", present=present, summary=summary),)


def _read_plain(run: GateRun, change: Change, locator: Locator) -> Analysis:
    messages = messages_of(run, change, locator)
    if not messages:
        return Analysis(sections=_section(run, "plain output, with nothing to weigh"))
    state = "passed" if run.result.outcome == "pass" else "failed"
    caveat = (
        "; it ran on files that differ from the reviewed ones, so lines may be off" * change.subject.dirty
    )
    quoted = "".join(f"\n  {line}" for line in messages.split("\n"))
    count = messages.count("\n") + 1
    return Analysis(
        text=f"Output of gate {run.result.id} ({state}{caveat}):{quoted}",
        sections=_section(run, f"plain output, {count} line(s) for a model to weigh{caveat}"),
    )


def _read_report(run: GateRun, report: bytes, change: Change, locator: Locator) -> Analysis:
    sarif = read_sarif(report)
    by_file: dict[str | None, list[Alert]] = {}
    for alert in sarif.alerts:
        by_file.setdefault(locator.locate(alert.path, run.cwd), []).append(alert)
    findings: list[Finding] = []
    left: Counter[str] = Counter()
    for path, alerts in by_file.items():
        file = change.by_path.get(path or "")
        if file is None or file.path != path:
            left["elsewhere" if path else "in no tracked file"] += len(alerts)
        elif obstacle := _obstacle(file, change):
            left[obstacle] += len(alerts)
        else:
            attributed = _attributed(alerts, file, run, change)
            findings += attributed
            left["elsewhere"] += len(alerts) - len(attributed)
    left["suppressed or in the tool's baseline"] = sarif.silenced
    counts = [f"{len(findings)} on changed lines", *(f"{n} {why}" for why, n in sorted(left.items()) if n)]
    summary = f"SARIF results: {', '.join(counts)}"
    if sarif.failures:
        summary += f". The tool reports a problem: {sarif.failures[0]}"
    present = bool(sarif.alerts or not sarif.failures)
    return Analysis(findings=tuple(findings), sections=_section(run, summary, present=present))


def _obstacle(file: FileChange, change: Change) -> str | None:
    if change.shown(file.path) is None or not (file.is_reviewable or file.excluded_by == "lockfile"):
        return "in files that are not reviewed"
    if is_notebook(file.path):
        return "in notebooks, whose lines tools count differently"
    if not is_as_reviewed(change.head, file.path):
        return "in files that differ on disk from the reviewed ones"
    return None


def _attributed(alerts: list[Alert], file: FileChange, run: GateRun, change: Change) -> list[Finding]:
    lines, text = change.shown(file.path) or [], change.head.text(file.path) or ""
    # A message may repeat a secret without the assignment that gives it away.
    hidden = (*run.credentials, *(text[secret.start : secret.end] for secret in find_secrets(text)))
    findings = []
    for alert in alerts:
        if span := _span(alert, file, lines):
            excerpt = "\n".join(lines[span.start - 1 : span.stop - 1])
            findings.append(_finding(alert, run, hidden, file=file.path, line=span.start, excerpt=excerpt))
    return findings


def _span(alert: Alert, file: FileChange, lines: list[str]) -> range:
    """The lines to quote, from the first changed one that the result covers. Empty if it covers none."""
    if not alert.line:
        return range(1, 2) if file.status == "added" and lines else range(0)
    stop = min(alert.end_line, len(lines)) + 1
    for hunk in file.hunks:
        if changed := range(max(alert.line, hunk.added.start), min(stop, hunk.added.stop)):
            first = next((line for line in changed if lines[line - 1].strip()), changed.start)
            return range(first, min(stop, first + MOST_EXCERPT_LINES))
    return range(0)


def _finding(
    alert: Alert, run: GateRun, hidden: tuple[str, ...], *, file: str, line: int, excerpt: str
) -> Finding:
    gate = run.result
    rule = clean_line(alert.rule, hidden, limit=120) or gate.id
    message = clean_line(alert.message, hidden, limit=500) or "no message"
    return Finding(
        lens=LENS,
        # `blocking: false` must hold for a tool such as ruff, which calls every result an error.
        severity="major" if alert.level == "error" and gate.blocking else "minor",
        file=file,
        line=line,
        excerpt=excerpt,
        title=f"{rule}: {clean_line(message, limit=100)}",
        claim=message,
        evidence=f"Gate {gate.id} reports {rule} here, at level {alert.level}.",
        failure_scenario=f"The changed code breaks {rule}, a rule that this repository checks.",
        suggestion=clean_line(alert.advice, hidden)
        or f"Fix it, or suppress {rule} on this line with the reason.",
    )


def _numbered(findings: list[Finding]) -> str:
    rows = [
        f"{number}. {clean_line(finding.location)} {finding.claim}\n   {finding.evidence}"
        for number, finding in enumerate(findings, 1)
    ]
    return "\n".join(["Analyzer results on changed lines:", *rows]) if rows else ""
