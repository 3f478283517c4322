"""One `dismiss` from start to end."""

from __future__ import annotations

import datetime

from pytest_codereview.change.git import find_root
from pytest_codereview.change.masking import mask
from pytest_codereview.config import CONFIG_PATH, Suppression
from pytest_codereview.configuring import dismissal
from pytest_codereview.configuring.location import config_file
from pytest_codereview.configuring.suppressions import Edits, edit_suppressions
from pytest_codereview.errors import ReviewError
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.options import Options
from pytest_codereview.reports.record import load_result

WHEN_IT_APPLIES = (
    "It applies at once on this machine. Commit {name}: in CI it applies once a person signs off, "
    "by approving the pull request's head commit, and for everyone after the merge."
)


def dismiss(
    given: str, options: Options, *, reason: str, expires: datetime.date, today: datetime.date
) -> list[str]:
    """Suppress the finding whose id is `given`, and return the lines that say what was done."""
    reason = mask(reason.strip())
    if not reason:
        raise ReviewError("--reason is empty. Say why the finding is wrong or can wait.")
    root = find_root(options.cwd, options.environment)
    record = options.report_folder(root) / "review.json"
    findings = load_result(record).findings if record.exists() else None
    file = (options.cwd / options.config).expanduser() if options.config else config_file(root)
    name = options.config or CONFIG_PATH
    group: list[Finding] = []

    def choose(existing: tuple[Suppression, ...]) -> Edits:
        if all(finding.id != given for finding in findings or ()):
            renewal = {"reason": reason, "expires": expires}
            if edits := {i: e.model_copy(update=renewal) for i, e in enumerate(existing) if e.id == given}:
                return edits
        if findings is None:
            raise ReviewError(f"There is no {record}. Run the review, or name its folder with --review-out.")
        group.extend(dismissal.reports_of_the_defect(dismissal.find_finding(given, findings), findings))
        return dismissal.suppressions_for(group, existing, reason=reason, expires=expires, today=today)

    entries = edit_suppressions(file.resolve(), name, choose).values()
    others = [f for f in findings or () if f.is_open and f not in group]
    return [
        f"Dismissed {group[0].id if group else given} through {expires}.",
        *(f"{finding.location}: {finding.title}" for finding in group[:1]),
        *(f"Also dismissed {finding.id}, which is the same defect." for finding in group[1:]),
        *(
            f"This also hides {finding.id}, from the same lens on the same code: {finding.title}"
            for finding in others
            if any(dismissal.covers(entry, finding) for entry in entries)
        ),
        WHEN_IT_APPLIES.format(name=name),
    ]
