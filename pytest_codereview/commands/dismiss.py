"""`pytest-codereview dismiss`: suppress a finding of the last review."""

from __future__ import annotations

import argparse
import datetime
import os
from collections.abc import Sequence
from pathlib import Path

from pytest_codereview.commands.parser import Parser, review_options
from pytest_codereview.errors import ReviewError

DEFAULT_DAYS = 90
WHEN_IT_APPLIES = (
    "It applies at once on this machine. Commit {name}: in CI it applies once a person signs off, "
    "by approving the pull request's head commit, and for everyone after the merge."
)


def main(arguments: Sequence[str]) -> int:
    parser = Parser("dismiss", "Suppress a finding of the last review, with a reason and an expiry date.")
    parser.add_argument("id", metavar="ID", help="a finding's id, a unique start of one, or CONFIRM-01")
    parser.add_argument("--reason", required=True, metavar="TEXT", help="why, for whoever signs off")
    expiry = parser.add_mutually_exclusive_group()
    expiry.add_argument("--expires", metavar="DATE", help="the last day that it holds: YYYY-MM-DD, in UTC")
    expiry.add_argument("--days", metavar="N", type=int, help=f"how long it holds (default: {DEFAULT_DAYS})")
    parser.add_review_options(only=("out", "config"))
    lines = _dismiss(parser.parse_args(arguments))

    from pytest_codereview.reports.text import one_line, plain

    print(plain("\n".join(map(one_line, lines))))
    return 0


def _dismiss(parsed: argparse.Namespace) -> list[str]:
    from pytest_codereview.change.git import find_root
    from pytest_codereview.change.masking import mask
    from pytest_codereview.commands import dismissal
    from pytest_codereview.commands.suppressions import Edits, edit_suppressions
    from pytest_codereview.config import CONFIG_PATH, Suppression
    from pytest_codereview.judgement.finding import Finding
    from pytest_codereview.reports.record import load_result

    today = datetime.datetime.now(datetime.UTC).date()
    expires, reason = _expiry(parsed, today), mask(parsed.reason.strip())
    if not reason:
        raise ReviewError("--reason is empty. Say why the finding is wrong or can wait.")
    options = review_options(parsed)
    root = find_root(options.cwd, options.environment)
    record = options.report_folder(root) / "review.json"
    findings = load_result(record).findings if record.exists() else None
    file = (options.cwd / options.config).expanduser() if options.config else config_file(root)
    name = options.config or CONFIG_PATH
    group: list[Finding] = []

    def choose(existing: tuple[Suppression, ...]) -> Edits:
        if all(finding.id != parsed.id for finding in findings or ()):
            renewal = {"reason": reason, "expires": expires}
            if edits := {
                i: e.model_copy(update=renewal) for i, e in enumerate(existing) if e.id == parsed.id
            }:
                return edits
        if findings is None:
            raise ReviewError(f"There is no {record}. Run the review, or name its folder with --review-out.")
        group.extend(dismissal.reports_of_the_defect(dismissal.find_finding(parsed.id, findings), findings))
        return dismissal.suppressions_for(group, existing, reason=reason, expires=expires, today=today)

    entries = edit_suppressions(file.resolve(), name, choose).values()
    others = [f for f in findings or () if f.is_open and f not in group]
    return [
        f"Dismissed {group[0].id if group else parsed.id} through {expires}.",
        *(f"{finding.location}: {finding.title}" for finding in group[:1]),
        *(f"Also dismissed {finding.id}, which is the same defect." for finding in group[1:]),
        *(
            f"This also hides {finding.id}, from the same lens on the same code: {finding.title}"
            for finding in others
            if any(dismissal.covers(entry, finding) for entry in entries)
        ),
        WHEN_IT_APPLIES.format(name=name),
    ]


def config_file(root: Path) -> Path:
    """Where the configuration is, or would be. Refuses a file that the review would not read."""
    from pytest_codereview.config import CONFIG_PATH

    file = root / CONFIG_PATH
    if not file.resolve().is_relative_to(root):
        raise ReviewError(f"{CONFIG_PATH} leads outside the repository. Replace the link with a file.")
    if not os.path.lexists(file) and file.with_suffix(".yaml").exists():
        raise ReviewError(f"{file.with_suffix('.yaml')} is not read. Rename it to {file.name}.")
    return file


def _expiry(parsed: argparse.Namespace, today: datetime.date) -> datetime.date:
    try:
        if parsed.expires is not None:
            expires = datetime.date.fromisoformat(parsed.expires)
        else:
            expires = today + datetime.timedelta(DEFAULT_DAYS if parsed.days is None else parsed.days)
    except (ValueError, OverflowError):
        raise ReviewError(
            f"'{parsed.expires or parsed.days or ''}' gives no date. Write --expires {today} or --days 30."
        ) from None
    if expires < today:
        raise ReviewError(f"{expires} has passed. Give today, {today}, or a later day.")
    return expires
