"""A model's edits, turned into new file contents. Nothing here touches the disk."""

from __future__ import annotations

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from pytest_codereview.change.globs import CONTROL_CHARACTERS
from pytest_codereview.change.masking import MASK
from pytest_codereview.change.notebooks import is_notebook
from pytest_codereview.change.snapshot import LINK_MODE, Snapshot, split_lines

# Windows and macOS have more spellings of `.git`.
OUTSIDE_STEP = re.compile(r"\.{0,2}|(?:\.git|git~1)[. ]*(?::.*)?|[a-z]:", re.IGNORECASE)


class BadEdit(Exception):
    """The message says what is wrong, in words that the model can act on."""


@dataclass(frozen=True, kw_only=True)
class Edit:
    file: str
    line: int = 0  # chooses among equal matches
    old: str  # whole lines as the model was shown them; empty for a new file
    new: str


def is_inside(path: str) -> bool:
    return "\0" not in path and not any(map(OUTSIDE_STEP.fullmatch, re.split(r"[/\\]", path)))


def check_path(snapshot: Snapshot, path: str) -> None:
    """A file may be written here without leaving the repository or displacing anything."""
    if not is_inside(path) or "\\" in path or not path.isprintable() or CONTROL_CHARACTERS.search(path):
        raise BadEdit(f"{path!r} is not a path inside the repository")
    folded = {name.lower(): name for name in snapshot.entries}
    for step in PurePosixPath(path).parents:
        if str(step).lower() in folded:
            raise BadEdit(f"{path} lies under {step}, which is a link, a submodule or a file")
    entry = snapshot.entries.get(path)
    if entry and entry.mode == LINK_MODE:
        raise BadEdit(f"{path} is a link")
    if not entry and (path.lower() in folded or snapshot.paths_under(path)):
        raise BadEdit(f"{path} is a folder, or differs from another file's name only in case")
    if not snapshot.may_send(path):
        raise BadEdit(f"{path} is a never-send file")


def apply_edits(snapshot: Snapshot, edits: Iterable[Edit]) -> dict[str, bytes]:
    """Lines that no edit names keep their bytes, and new ones take the file's line ends."""
    by_file = defaultdict(list)
    for edit in edits:
        by_file[edit.file.removeprefix("./")].append(edit)
    for path, its_edits in by_file.items():
        check_path(snapshot, path)
        if any(other.startswith(f"{path}/") for other in by_file):
            raise BadEdit(f"{path} cannot be both a file and a folder")
        if any(MASK in edit.new for edit in its_edits):
            raise BadEdit(f"an edit to {path} writes {MASK} over a hidden value; leave that line out")
    try:
        return {path: _edited(snapshot, path, its_edits) for path, its_edits in by_file.items()}
    except UnicodeError:
        raise BadEdit("an edit holds text that its file's encoding may not") from None


def _edited(snapshot: Snapshot, path: str, edits: Sequence[Edit]) -> bytes:
    content, shown = snapshot.content(path), snapshot.shown(path)
    if path not in snapshot.entries or content == b"":
        if len(edits) > 1 or edits[0].old.strip():
            raise BadEdit(f"{path} has no lines; to create it, give one edit that quotes none")
        return "".join(f"{line}\n" for line in _lines(edits[0].new)).encode()
    if content is None or shown is None or is_notebook(path):
        raise BadEdit(f"{path} is not plain text")
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    ending = b"\r\n" if content.count(b"\r\n") * 2 > content.count(b"\n") else b"\n"
    missing_end = b"" if content.endswith(b"\n") else ending
    lines = re.findall(rb"[^\n]*\n", content.removeprefix(mark) + missing_end)
    encoding = "utf-8" if content.decode(errors="replace").encode() == content else "ascii"
    limit = len(lines)
    for span, edit in sorted(((_span(shown, e), e) for e in edits), key=lambda pair: -pair[0].start):
        if span.stop > limit:
            raise BadEdit(f"two edits to {path} overlap")
        lines[span.start : span.stop] = [line.encode(encoding) + ending for line in _lines(edit.new)]
        limit = span.start
    return mark + b"".join(lines).removesuffix(missing_end)


def _span(shown: Sequence[str], edit: Edit) -> range:
    old, lines = [line.rstrip() for line in _lines(edit.old)], [line.rstrip() for line in shown]
    starts = [at for at, line in enumerate(lines) if [line] == old[:1] and lines[at : at + len(old)] == old]
    if not starts:
        raise BadEdit(
            f"{edit.file} does not hold the lines quoted for line {edit.line}, with that indentation"
        )
    if len(starts) > 1 and edit.line - 1 not in starts:
        raise BadEdit(f"{edit.file} holds the quoted lines {len(starts)} times, and not at line {edit.line}")
    start = edit.line - 1 if len(starts) > 1 else starts[0]
    return range(start, start + len(old))


def _lines(text: str) -> list[str]:
    return split_lines(text.replace("\r\n", "\n"))
