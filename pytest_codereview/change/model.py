"""The change as the rest of the review sees it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pytest_codereview.change.git import Repository
from pytest_codereview.change.kinds import kind_of, language_of
from pytest_codereview.change.snapshot import Entry, Snapshot
from pytest_codereview.judgement.finding import Side
from pytest_codereview.judgement.result import FileKind, Subject


@dataclass(frozen=True, slots=True)
class Hunk:
    """Line numbers, from 1, with no context. An empty range starts at the line that follows the gap."""

    removed: range
    added: range


@dataclass(frozen=True, kw_only=True)
class FileChange:
    path: str
    old_path: str  # the same as `path` unless renamed
    status: Literal["added", "modified", "deleted", "renamed"]
    old: Entry | None
    new: Entry | None
    hunks: tuple[Hunk, ...] = ()
    reviewable_lines: int = 0  # a very long line counts as several
    excluded_by: str | None = None
    unreadable: str | None = None

    @cached_property
    def kind(self) -> FileKind:
        return kind_of(self.path)

    @cached_property
    def language(self) -> str | None:
        return language_of(self.path)

    @property
    def is_reviewable(self) -> bool:
        return self.excluded_by is None and self.unreadable is None

    @property
    def added(self) -> int:
        return sum(len(hunk.added) for hunk in self.hunks)

    @property
    def removed(self) -> int:
        return sum(len(hunk.removed) for hunk in self.hunks)

    def changed_lines(self, side: Side = "head") -> set[int]:
        return {line for hunk in self.hunks for line in (hunk.added if side == "head" else hunk.removed)}

    def head_line(self, base_line: int) -> int:
        """Where a line of the old file, or the gap that it left, is now."""
        shift = 0
        for hunk in self.hunks:
            if base_line in hunk.removed:
                return hunk.added.start
            if base_line >= hunk.removed.stop:
                shift = hunk.added.stop - hunk.removed.stop
        return base_line + shift


@dataclass(frozen=True, kw_only=True)
class Change:
    repository: Repository
    subject: Subject
    base: Snapshot
    head: Snapshot
    files: tuple[FileChange, ...]
    untracked: tuple[str, ...] = ()  # named, and not part of the change
    whole_files: bool = False  # --review-path: the base is empty
    commits: tuple[str, ...] = ()  # masked messages, oldest first
    description: str = ""  # masked; from --review-intent or the pull request

    @property
    def intent(self) -> tuple[str, ...]:
        """Every statement of what the change is for."""
        return (self.description, *self.commits) if self.description else self.commits

    @cached_property
    def reviewable(self) -> tuple[FileChange, ...]:
        return tuple(file for file in self.files if file.is_reviewable)

    @cached_property
    def by_path(self) -> dict[str, FileChange]:
        """Each changed file under its new name, and under its old one too."""
        return {file.old_path: file for file in self.files} | {file.path: file for file in self.files}

    def shown(self, path: str, side: Side = "head") -> list[str] | None:
        """The masked lines of any file that may be shown, following a rename."""
        file = self.by_path.get(path)
        if file and not (self.head.may_send(file.path) and self.head.may_send(file.old_path)):
            return None
        if side == "head":
            return self.head.shown(path)
        return self.base.shown(file.old_path if file else path)
