"""`pytest-codereview dismiss`: suppress a finding of the last review."""

from __future__ import annotations

import argparse
import datetime
from collections.abc import Sequence

from pytest_codereview.commands.parser import Parser, review_options
from pytest_codereview.errors import ReviewError

DEFAULT_DAYS = 90


def main(arguments: Sequence[str]) -> int:
    parser = Parser("dismiss", "Suppress a finding of the last review, with a reason and an expiry date.")
    parser.add_argument("id", metavar="ID", help="a finding's id, a unique start of one, or CONFIRM-01")
    parser.add_argument("--reason", required=True, metavar="TEXT", help="why, for whoever signs off")
    expiry = parser.add_mutually_exclusive_group()
    expiry.add_argument("--expires", metavar="DATE", help="the last day that it holds: YYYY-MM-DD, in UTC")
    expiry.add_argument("--days", metavar="N", type=int, help=f"how long it holds (default: {DEFAULT_DAYS})")
    parser.add_review_options(only=("out", "config"))
    parsed = parser.parse_args(arguments)
    today = datetime.datetime.now(datetime.UTC).date()
    expires = _expiry(parsed, today)

    from pytest_codereview.configuring.dismissing import dismiss
    from pytest_codereview.reports.text import one_line, plain

    lines = dismiss(parsed.id, review_options(parsed), reason=parsed.reason, expires=expires, today=today)
    print(plain("\n".join(map(one_line, lines))))
    return 0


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
