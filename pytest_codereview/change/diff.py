"""Which files and lines differ between two snapshots."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from pytest_codereview.change.model import FileChange, Hunk
from pytest_codereview.change.names import masked_paths
from pytest_codereview.change.notebooks import is_notebook, unnumbered
from pytest_codereview.change.snapshot import Entry, Snapshot, split_lines

DIFF = ("diff-tree", "-r", "-M", "-l5000", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
# With no context at all, git takes a short cut, and may mark other lines than people are shown.
PATCH = ("-p", "-U1", "--full-index", "--indent-heuristic", "--diff-filter=MR")
# Sections are told apart by their blobs, since paths in a patch are ambiguous.
BLOBS = re.compile(rb"\nindex (\w+)\.\.(\w+)")
Blobs = tuple[str, str]


def changed_files(base: Snapshot, head: Snapshot, paths: Sequence[str] = ()) -> list[FileChange]:
    trees = (base.tree, head.tree, "--", *(f":(literal){path}" for path in paths))
    files = list(_records(masked_paths(head.repository.run(*DIFF, "--raw", "-z", *trees))))

    def patch(*flags: str) -> dict[Blobs, list[Hunk]]:
        return _parse_patch(head.repository.run(*DIFF, *PATCH, *flags, *trees))

    edited = {file: blobs for file in files if (blobs := _patchable_blobs(file, base, head))}
    hunks = patch() if edited else {}
    # `*.py -diff` in .gitattributes makes git call text binary.
    if any(not hunks.get(blobs) for blobs in edited.values()):
        hunks = patch("--text")
    return [
        replace(file, hunks=tuple(hunks.get(edited[file]) or _whole(file, base, head)))
        if file in edited
        else replace(file, hunks=tuple(_unpatched(file, base, head)))
        for file in files
    ]


def _records(fields: list[str]) -> Iterator[FileChange]:
    rest = iter(fields)
    for record in rest:
        old_mode, new_mode, old_blob, new_blob, letter = record[1:].split()
        old_path = next(rest)
        yield FileChange(
            path=next(rest) if letter[0] == "R" else old_path,
            old_path=old_path,
            status="added"
            if letter == "A"
            else "deleted"
            if letter == "D"
            else "renamed"
            if letter[0] == "R"
            else "modified",
            old=None if letter == "A" else Entry(old_mode, old_blob),
            new=None if letter == "D" else Entry(new_mode, new_blob),
        )


def _patchable_blobs(file: FileChange, base: Snapshot, head: Snapshot) -> Blobs | None:
    """The blobs of an edited file, if git's lines are ours on both sides."""
    if not file.old or not file.new or file.old.blob == file.new.blob or _has_cells(file):
        return None
    # For git, a file that holds only a byte order mark has a line.
    if not base.text(file.old_path) or not head.text(file.path):
        return None
    return file.old.blob, file.new.blob


def _has_cells(file: FileChange) -> bool:
    return is_notebook(file.path) or is_notebook(file.old_path)


def _parse_patch(patch: bytes) -> dict[Blobs, list[Hunk]]:
    sections: dict[Blobs, list[Hunk]] = {}
    for section in patch.split(b"\ndiff --git "):
        heading, *parts = re.split(rb"\n(?=@@ )", section)
        if blobs := BLOBS.search(heading):
            sections[blobs[1].decode(), blobs[2].decode()] = [hunk for part in parts for hunk in _hunks(part)]
    return sections


def _hunks(part: bytes) -> Iterator[Hunk]:
    """Each run of changed rows under one `@@` header."""
    header, *rows = part.split(b"\n")
    old, new = (int(number) for number in re.findall(rb" [-+](\d+)", header)[:2])
    marks = (row[:1] for row in rows if not row.startswith(b"\\"))
    for is_changed, run in groupby(marks, lambda mark: mark in (b"+", b"-")):
        counts = Counter(run)
        old_stop, new_stop = old + counts.total() - counts[b"+"], new + counts.total() - counts[b"-"]
        if is_changed:
            yield Hunk(range(old, old_stop), range(new, new_stop))
        old, new = old_stop, new_stop


def _unpatched(file: FileChange, base: Snapshot, head: Snapshot) -> list[Hunk]:
    if file.old and file.new and _has_cells(file):
        old, new = base.text(file.old_path) or "", head.text(file.path) or ""
        return compare_lines(unnumbered(split_lines(old)), unnumbered(split_lines(new)))
    if file.old and file.new and file.old.blob == file.new.blob:
        return []
    return _whole(file, base, head)


def _whole(file: FileChange, base: Snapshot, head: Snapshot) -> list[Hunk]:
    def all_lines(text: str | None) -> range:
        return range(1, 1 + text.count("\n") + (not text.endswith("\n"))) if text else range(1, 1)

    removed = all_lines(base.text(file.old_path) if file.old else None)
    added = all_lines(head.text(file.path) if file.new else None)
    return [Hunk(removed, added)] if removed or added else []


def compare_lines(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    return [
        Hunk(range(old_start + 1, old_stop + 1), range(new_start + 1, new_stop + 1))
        for tag, old_start, old_stop, new_start, new_stop in difflib.SequenceMatcher(
            None, old, new
        ).get_opcodes()
        if tag != "equal"
    ]
