"""Where a service's own diff lets a comment stand. It refuses any other line."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_codereview.change.masking import MASK
from pytest_codereview.judgement.finding import Finding, Side

HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


@dataclass(frozen=True)
class DiffLine:
    hunk: int
    old: int | None  # None when added
    new: int | None  # None when removed
    text: str

    def number(self, side: Side) -> int | None:
        return self.new if side == "head" else self.old


@dataclass(frozen=True)
class Patch:
    path: str
    old_path: str
    text: str  # empty when the service finds the file binary, or too large to show

    @property
    def is_deletion(self) -> bool:
        return bool(self.lines) and not any(line.new for line in self.lines)

    @cached_property
    def lines(self) -> list[DiffLine]:
        lines, hunk, old, new = [], 0, 0, 0
        for row in self.text.split("\n"):
            if header := HUNK_HEADER.match(row):
                hunk, old, new = hunk + 1, int(header[1]), int(header[2])
            elif hunk and (sign := row[:1]) in ("+", "-", " "):
                text = row[1:].removeprefix("\ufeff").removesuffix("\r")
                lines.append(DiffLine(hunk, None if sign == "+" else old, None if sign == "-" else new, text))
                old, new = old + (sign != "+"), new + (sign != "-")
        return lines


@dataclass(frozen=True)
class Placement:
    patch: Patch
    side: Side
    lines: Sequence[DiffLine]  # consecutive, and in one hunk


def place(finding: Finding, patch: Patch, *, may_have_moved: bool) -> Placement | None:
    """The finding's lines, as far as the diff shows them, and only if they hold the quoted code.

    A review of a CI system's trial merge counts lines in that merge, so they `may_have_moved`.
    """
    side, quoted = finding.side, finding.excerpt.split("\n")
    shown = {number: line for line in patch.lines if (number := line.number(side))}

    def lines_from(first: int) -> list[DiffLine]:
        pairs = [(shown[n], text) for n, text in enumerate(quoted, first) if n in shown]
        if not any(text.strip() for _, text in pairs) or not all(_is_quote(*pair) for pair in pairs):
            return []
        return [line for line, _ in pairs if line.hunk == pairs[0][0].hunk]

    def whole_matches() -> Iterator[list[DiffLine]]:
        return (lines for first in shown if len(lines := lines_from(first)) == len(quoted))

    lines = lines_from(finding.line)
    if not lines and may_have_moved and len(matches := list(whole_matches())) == 1:
        lines = matches[0]
    if side == "base":  # GitHub takes the old side for removed lines only
        lines = [line for line in lines if line.new is None][:1]
    return Placement(patch, side, lines) if lines else None


def _is_quote(line: DiffLine, quote: str) -> bool:
    before, masked, _ = quote.strip().partition(MASK)
    return line.text.strip().startswith(before) if masked else line.text.strip() == before
