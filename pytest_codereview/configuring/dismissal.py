"""Which suppressions dismiss a finding."""

from __future__ import annotations

import datetime
from collections.abc import Sequence

from pytest_codereview.config import Suppression
from pytest_codereview.errors import ReviewError
from pytest_codereview.judgement.duplicates import same_defect
from pytest_codereview.judgement.finding import SEVERITY_RANK, Finding
from pytest_codereview.judgement.identity import covering
from pytest_codereview.phrases import some


def find_finding(given: str, findings: Sequence[Finding]) -> Finding:
    wanted = given.strip().lower()
    exact = [f for f in findings if wanted in (f.id.lower(), (f.question or f.id).lower())]
    matches = exact or [f for f in findings if wanted and f.id.lower().startswith(wanted)]
    if len(matches) > 1:
        raise ReviewError(f"'{given}' fits {some(f.id for f in matches)}. Give more of the id.")
    if not matches:
        open_ids = some(f.id for f in findings if f.is_open)
        advice = f"Its open findings are {open_ids}." if open_ids else "It has no open finding."
        raise ReviewError(
            f"The last review has no finding '{given}'. {advice} "
            "For a finding from CI, download its review-report and name that folder with --review-out."
        )
    if not matches[0].file:
        raise ReviewError(
            f"{matches[0].id} is about the description, not the code, and cannot be dismissed. "
            "Correct the description, or make the gate pass."
        )
    return matches[0]


def reports_of_the_defect(finding: Finding, findings: Sequence[Finding]) -> list[Finding]:
    """`finding` and its duplicates: a suppression binds one lens, and the next would take its place."""
    group = [finding]
    for member in group:
        group += [other for other in findings if other not in group and _are_linked(member, other)]
    return group


def _are_linked(a: Finding, b: Finding) -> bool:
    # Suppressed findings are never merged, so a renewal has to compare them itself.
    both_suppressed = a.disposition == b.disposition == "suppressed"
    return a.duplicate_of == b.id or b.duplicate_of == a.id or (both_suppressed and same_defect(a, b))


def suppressions_for(
    group: Sequence[Finding],
    existing: Sequence[Suppression],
    *,
    reason: str,
    expires: datetime.date,
    today: datetime.date,
) -> dict[int, Suppression]:
    """An entry for each finding, in the place of the one that it renews, or else after the last."""
    severity = min((finding.severity for finding in group), key=SEVERITY_RANK.__getitem__)
    edits: dict[int, Suppression] = {}
    for finding in group:
        free = [(place, entry) for place, entry in enumerate(existing) if place not in edits]
        renewed = [place for place, entry in free if entry.id == finding.id] or [
            place
            for place, entry in free
            if (entry.expires < today or finding.disposition == "suppressed") and covers(entry, finding)
        ]
        edits[renewed[0] if renewed else max([len(existing) - 1, *edits]) + 1] = Suppression(
            id=finding.id,
            reason=reason,
            expires=expires,
            severity=severity,
            lens=finding.lens,
            file=finding.file,
            symbol=finding.symbol,
            code=finding.excerpt,
        )
    return edits


def covers(entry: Suppression, finding: Finding) -> bool:
    return bool(covering(finding, (), [entry.as_dismissal()], from_model=True))
