"""The masked source lines that a computed finding shows."""

from __future__ import annotations

from pytest_codereview.change.model import Change
from pytest_codereview.judgement.finding import Quote, Side

MOST_LINES = 30


def excerpt(change: Change, path: str, first: int, last: int = 0, *, side: Side = "head") -> str:
    """Empty for a file that may not be shown."""
    lines = change.shown(path, side) or []
    return "\n".join(lines[first - 1 : max(first, last)][:MOST_LINES])


def quote(change: Change, path: str, first: int, last: int = 0, *, side: Side = "head") -> Quote | None:
    text = excerpt(change, path, first, last, side=side)
    return Quote(file=path, line=first, excerpt=text) if text else None
