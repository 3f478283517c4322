"""A passage is the unit of review: the changed lines of one definition, with their surroundings."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from pytest_codereview.change.model import FileChange
from pytest_codereview.digests import digest
from pytest_codereview.judgement.finding import Side

LONGEST_UNCHANGED_LINE = 500


def shorten(text: str, limit: int = LONGEST_UNCHANGED_LINE) -> str:
    """For text that is only context. A changed line is never cut."""
    return text if len(text) <= limit else f"{text[:limit]} [{len(text) - limit:,} more characters not shown]"


class Row(NamedTuple):
    mark: Literal["+", "-", " "]
    number: int  # in the old file for `-`, else in the new one
    text: str  # masked


@dataclass(frozen=True, kw_only=True, eq=False)
class Passage:
    file: FileChange
    symbol: str  # the qualified name of the enclosing definition; empty at the top level
    rows: tuple[Row, ...]  # empty for a pure rename, a mode change or an empty file
    note: str = ""  # what the rows cannot show, such as a new mode or a package change
    defines: frozenset[str] = frozenset()  # the plain names that its changed code defines or removes
    changes_signature: bool = False
    # Stands for the rows in the key: which blank line or brace git calls new depends on edits nearby.
    identity: str = ""

    @cached_property
    def key(self) -> str:
        """Names the code, whichever lines it stands on. Two passages of a file may share it."""
        code = self.identity or [(row.mark, row.text) for row in self.rows]
        return digest(self.file.old_path, self.file.path, self.symbol, self.note, code)

    @cached_property
    def changed_text(self) -> str:
        return "\n".join(row.text for row in self.rows if row.mark != " ")

    @cached_property
    def changed_lines(self) -> int:
        return sum(row.mark != " " for row in self.rows)

    @cached_property
    def characters(self) -> int:
        return len(self.note) + sum(len(row.text) + 7 for row in self.rows)

    def covers(self, side: Side, first: int, last: int) -> bool:
        """Whether any of those lines is shown here."""
        return any(first <= row.number <= last and (row.mark == "-") == (side == "base") for row in self.rows)
