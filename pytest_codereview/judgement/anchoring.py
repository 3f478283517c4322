"""Finds quoted code in a file. A finding whose quote is not there is never shown as real."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pytest_codereview.judgement.finding import Side

HUNK_CONTEXT = 3


@dataclass(frozen=True, kw_only=True)
class SourceFile:
    """Both sides of one file, as a lens was allowed to see them."""

    path: str
    lines: Mapping[Side, Sequence[str]]
    changed: Mapping[Side, Collection[int]] = field(default_factory=dict)
    gaps: Collection[int] = ()  # lines of the head that follow a removal

    def touches(self, side: Side, first: int, last: int) -> bool:
        changed = self.changed.get(side, ())
        return any(line in changed for line in range(first, last + 1))

    def is_in_a_hunk(self, side: Side, first: int, last: int) -> bool:
        near = range(first - HUNK_CONTEXT, last + HUNK_CONTEXT + 1)
        beside_a_gap = side == "head" and any(line in self.gaps for line in near[1:])
        return beside_a_gap or self.touches(side, near[0], near[-1])


@dataclass(frozen=True)
class Anchor:
    side: Side
    line: int
    excerpt: str  # as it stands in the file


def anchor(
    excerpt: str, stated_line: int, source: SourceFile, *, prefer: Side | None = None
) -> Anchor | None:
    """The match nearest the stated line. Whole lines only; indentation just breaks a tie."""
    wanted = [text for _, text in _filled(excerpt.split("\n"))]
    candidates = []
    for side, lines in source.lines.items():
        for first, last in _matches(wanted, lines):
            touches = source.touches(side, first, last)
            # Old lines that the change kept are reported where they stand now.
            if side == "head" or touches:
                distance = max(first - stated_line, stated_line - last, 0)
                found = "\n".join(lines[first - 1 : last])
                rank = (
                    side != prefer,
                    distance,
                    found != excerpt.strip("\n"),
                    not touches,
                    abs(first - stated_line),
                    side != "head",
                    first,
                )
                candidates.append((rank, Anchor(side, first, found)))
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _matches(wanted: list[str], lines: Sequence[str]) -> Iterator[tuple[int, int]]:
    filled = _filled(lines) if wanted else []
    texts = [text for _, text in filled]
    for index, text in enumerate(texts):
        if text == wanted[0] and texts[index : index + len(wanted)] == wanted:
            yield filled[index][0], filled[index + len(wanted) - 1][0]


def _filled(lines: Sequence[str]) -> list[tuple[int, str]]:
    """Each line with text, and its number. A lone CR ends a line for a reader, though not for git."""
    numbered = ((number, piece) for number, line in enumerate(lines, 1) for piece in line.split("\r"))
    return [(number, text) for number, piece in numbered if (text := piece.strip())]
