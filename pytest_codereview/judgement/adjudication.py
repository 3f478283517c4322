"""Gives one finding its disposition: the free checks first, then the refutation's ruling."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pytest_codereview.judgement.anchoring import SourceFile, anchor
from pytest_codereview.judgement.finding import Disposition, Finding, Ruling, Side
from pytest_codereview.judgement.identity import Dismissal, covering

THIN_EVIDENCE = "thin evidence"
THIN_EVIDENCE_CHARS = 100
DESTRUCTIVE = "suggestion holds a destructive command"
DESTRUCTIVE_COMMANDS = re.compile(
    r"\brm\s+(-\w+\s+)*-(\w*[rf]|-recursive|-force)|\bgit\s+(reset\s+--hard|clean\s+-\w*f|filter-(branch|repo))"
    r"|\bgit\s+push\b[^\n]{0,80}\s(--force|-f\b|--delete)|\bdrop\s+(table|database|schema|column)\b"
    r"|\btruncate\s+table\b|\bdelete\s+from\s+\S+\s*(;|`|$)|\b(terraform|pulumi)\s+destroy\b"
    r"|\bkubectl\s+delete\b|\bmkfs\b|\bdd\s+if=|\bchmod\s+(-R\s+)?777|\|\s*(sudo\s+)?(ba)?sh\b"
    r"|\bRemove-Item\b[^\n]{0,80}-Recurse|\bflush(all|db)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class Standards:
    """What a finding is held to."""

    today: datetime.date
    min_confidence: int = 7
    min_evidence_chars: int | None = None
    whole_files: bool = False
    dismissals: Sequence[Dismissal] = ()


def locate(finding: Finding, source: SourceFile | None, *, prefer: Side | None = None) -> Finding:
    """Put a model's finding on the lines that it quotes, or drop it as unsupported or unanchored."""
    needed = {
        "excerpt": finding.excerpt,
        "evidence": finding.evidence,
        "failure scenario": finding.failure_scenario,
    }
    if missing := [name for name, text in needed.items() if not text.strip()]:
        return _dispose(finding, "unsupported", f"It gives no {' and no '.join(missing)}.")
    found = anchor(finding.excerpt, finding.line, source, prefer=prefer) if source else None
    if source is None or found is None:
        return _dispose(
            finding, "unanchored", f"The quoted code is not in {finding.file or 'any named file'}."
        )
    return replace(finding, file=source.path, side=found.side, line=found.line, excerpt=found.excerpt)


def screen(finding: Finding, source: SourceFile, standards: Standards) -> Finding:
    """The remaining free checks, for a model's finding that was located."""
    finding = _with_guardrails(finding, standards)
    if finding.confidence < standards.min_confidence and finding.severity != "critical":
        reason = f"Confidence {finding.confidence} is below min-confidence {standards.min_confidence}."
        return _dispose(finding, "low-confidence", reason)
    if not finding.is_serious and not source.is_in_a_hunk(finding.side, finding.line, finding.end_line):
        return _dispose(finding, "out-of-scope", "A minor finding outside the changed hunks.")
    return suppress(finding, source.lines.get(finding.side, ()), standards, from_model=True)


def suppress(finding: Finding, lines: Sequence[str], standards: Standards, *, from_model: bool) -> Finding:
    dismissals = covering(finding, lines, standards.dismissals, from_model=from_model)
    if not dismissals:
        return finding
    latest = max(dismissals, key=lambda dismissal: (dismissal.expires, dismissal.reason))
    if latest.expires < standards.today:
        return replace(finding, labels=(*finding.labels, f"its suppression expired on {latest.expires}"))
    return _dispose(finding, "suppressed", f"Suppressed through {latest.expires}: {latest.reason}")


def needs_refutation(finding: Finding) -> bool:
    return finding.disposition == "kept" and finding.is_serious


def check_ruling(ruling: Ruling, finding: Finding, source: SourceFile | None) -> Ruling | str:
    """The ruling on its true line, or what is wrong with it."""
    if not ruling.excerpt.strip():
        if ruling.outcome in ("refuted", "pre-existing"):
            return "it drops the finding without quoting any code"
        if ruling.outcome == "upheld" and THIN_EVIDENCE in finding.labels:
            return "it upholds thin evidence without quoting any code"
        return ruling
    found = anchor(ruling.excerpt, ruling.line, source) if source else None
    if source is None or found is None:
        return f"it quotes code that is not in {ruling.file or 'any named file'}"
    return replace(ruling, file=source.path, line=found.line, excerpt=found.excerpt)


def apply_ruling(finding: Finding, ruling: Ruling, standards: Standards) -> Finding:
    """A refuted finding is dropped, never downgraded."""
    dispositions: dict[str, Disposition] = {
        "upheld": "kept",
        "refuted": "refuted",
        "undecided": "undecided",
        "pre-existing": "kept" if standards.whole_files else "out-of-scope",
    }
    return replace(finding, disposition=dispositions[ruling.outcome], reason=ruling.reason, ruling=ruling)


def unverified(finding: Finding, cause: str) -> Finding:
    """A failed request never refutes."""
    return _dispose(finding, "unverified", f"The refutation failed: {cause}")


def _with_guardrails(finding: Finding, standards: Standards) -> Finding:
    labels = (
        [DESTRUCTIVE] if DESTRUCTIVE_COMMANDS.search(f"{finding.suggestion}\n{finding.replacement}") else []
    )
    severity = finding.severity
    if len(finding.evidence.strip()) < (standards.min_evidence_chars or THIN_EVIDENCE_CHARS):
        labels.append(THIN_EVIDENCE)
        if standards.min_evidence_chars and finding.is_serious:
            labels.append(f"demoted from {severity} by min-evidence-chars")
            severity = "minor"
    return replace(finding, severity=severity, labels=(*finding.labels, *labels))


def _dispose(finding: Finding, disposition: Disposition, reason: str) -> Finding:
    return replace(finding, disposition=disposition, reason=reason)
