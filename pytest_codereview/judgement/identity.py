"""What makes a finding the same one tomorrow, and which suppressions cover it."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pytest_codereview.digests import digest
from pytest_codereview.judgement.finding import SEVERITY_RANK, Finding, Severity

LONGEST_RECOGNISED_QUOTE = 20


@dataclass(frozen=True, kw_only=True)
class Dismissal:
    """A suppression from the configuration."""

    id: str
    reason: str
    expires: datetime.date
    severity: Severity | None = None  # None when nothing recalls how severe the finding was
    place: tuple[str, str, str] | None = None  # lens, file and symbol
    code: str = ""


def finding_id(finding: Finding, excerpt: str | None = None) -> str:
    code = _code_lines(finding.excerpt if excerpt is None else excerpt)
    return f"{finding.lens}-{digest(finding.lens, finding.file, finding.symbol, code, length=8)}"


def without_ordinal(identifier: str) -> str:
    """Two defects that one lens finds in the same lines are told apart as ID and ID.2."""
    return re.sub(r"\.\d+$", "", identifier)


def with_distinct_ids(findings: Iterable[Finding]) -> list[Finding]:
    taken: set[str] = set()
    distinct = []
    for finding in findings:
        identifier, ordinal = finding.id, 1
        while identifier in taken:
            ordinal += 1
            identifier = f"{without_ordinal(finding.id)}.{ordinal}"
        taken.add(identifier)
        distinct.append(replace(finding, id=identifier))
    return distinct


def covering(
    finding: Finding, lines: Sequence[str], dismissals: Sequence[Dismissal], *, from_model: bool
) -> list[Dismissal]:
    """The dismissals, expired or not, of the same lens and symbol, overlapping code and no lower severity."""
    of_this_lens = [d for d in dismissals if d.id.rpartition("-")[0] == finding.lens]
    if not of_this_lens:
        return []
    ids = {without_ordinal(finding.id), *_ids_of_overlapping_quotes(finding, lines)}
    code = {line for line in _code_lines(finding.excerpt) if re.search(r"\w", line)}

    def covers(dismissal: Dismissal) -> bool:
        # A model may grade the same lines higher tomorrow. A computed lens will not.
        severity = dismissal.severity or ("major" if from_model else "critical")
        same_place = dismissal.place == (finding.lens, finding.file, finding.symbol)
        overlaps = without_ordinal(dismissal.id) in ids or (
            same_place and not code.isdisjoint(_code_lines(dismissal.code))
        )
        return overlaps and SEVERITY_RANK[finding.severity] >= SEVERITY_RANK[severity]

    return [dismissal for dismissal in of_this_lens if covers(dismissal)]


def _ids_of_overlapping_quotes(finding: Finding, lines: Sequence[str]) -> Iterable[str]:
    """An id is a hash, so a bare one is recognised by trying each quote that it could have come from."""
    for first in range(max(1, finding.line - LONGEST_RECOGNISED_QUOTE + 1), finding.end_line + 1):
        for last in range(max(first, finding.line), min(len(lines) + 1, first + LONGEST_RECOGNISED_QUOTE)):
            if lines[first - 1].strip() and lines[last - 1].strip():
                yield finding_id(finding, "\n".join(lines[first - 1 : last]))


def _code_lines(excerpt: str) -> list[str]:
    return [line.strip() for line in excerpt.split("\n") if line.strip()]
