"""The source lines that a computed lens reads and shows."""

from __future__ import annotations

from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.change.snapshot import split_lines
from pytest_codereview.judgement.finding import Quote, Side

MOST_LINES = 30


def excerpt(change: Change, path: str, first: int, last: int = 0, *, side: Side = "head") -> str:
    """Empty for a file that may not be shown."""
    lines = change.shown(path, side) or []
    return "\n".join(lines[first - 1 : max(first, last)][:MOST_LINES])


def quote(change: Change, path: str, first: int, last: int = 0, *, side: Side = "head") -> Quote | None:
    text = excerpt(change, path, first, last, side=side)
    return Quote(file=path, line=first, excerpt=text) if text else None


def changed_text(change: Change, file: FileChange, side: Side) -> dict[int, str]:
    """The lines that a file gains or loses, by number. They are not masked, so never quote them."""
    text = change.head.text(file.path) if side == "head" else change.base.text(file.old_path)
    lines = split_lines(text or "")
    return {number: lines[number - 1] for number in sorted(file.changed_lines(side)) if number <= len(lines)}
