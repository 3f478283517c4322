"""Cuts a change into passages, so that an edit to one leaves the keys of the others as they were."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pytest_codereview.change.masking import mask
from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.change.notebooks import is_notebook
from pytest_codereview.change.snapshot import LINK_MODE, Snapshot, split_lines
from pytest_codereview.digests import digest
from pytest_codereview.documents import NOT_UTF8
from pytest_codereview.evidence.packages import lockfile_passages
from pytest_codereview.evidence.passages import Passage, Row, shorten
from pytest_codereview.evidence.regions import MOST_ROWS, WORD, Line, Region, Version, assign, merge
from pytest_codereview.evidence.symbols import Definition, grammar_of

NARROW_CONTEXT, WIDE_CONTEXT, WINDOW = 3, 10, 30
LONGEST_WHOLE_CONSTANT = 30  # lines
MOST_CHARACTERS = 40_000


def cut_passages(change: Change) -> list[Passage]:
    passages: list[Passage] = []
    for file in change.files:
        if file.is_reviewable:
            passages += _file_passages(change, file)
        elif file.excluded_by == "lockfile":
            passages += lockfile_passages(change, file)
    return passages


def _file_passages(change: Change, file: FileChange) -> list[Passage]:
    old_text = (change.base.text(file.old_path) if file.old else None) or ""
    new_text = (change.head.text(file.path) if file.new else None) or ""
    notes = list(_file_notes(change, file))
    passages: list[Passage] = []
    if file.added and file.removed and _plain(change.base, file.old_path) == _plain(change.head, file.path):
        before, after = _form(change.base, file.old_path), _form(change.head, file.path)
        notes.append(f"Only the line endings or the byte order mark changed: from {before} to {after}.")
    elif file.hunks:
        if not file.removed and file.added == len(split_lines(new_text)):
            old_text = ""  # it may have come out of an excluded folder, and is then all new
        old = Version.of(file.old_path, old_text, (old_text and change.shown(file.path, "base")) or [])
        new = Version.of(file.path, new_text, (new_text and change.shown(file.path)) or [])
        passages = _Cutter(file, old, new).passages()
    elif file.status == "renamed":
        notes.append("Renamed, with no line changed.")
    elif file.status == "modified" and not notes:
        notes.append("Only the byte order mark of an empty file changed.")
    elif not notes:
        notes.append(f"An empty file was {file.status}.")
    return [Passage(file=file, symbol="", rows=(), note=" ".join(notes)), *passages] if notes else passages


def _plain(snapshot: Snapshot, path: str) -> bytes:
    """As bytes, since two that are not UTF-8 would read as the same character."""
    return (snapshot.content(path) or b"").removeprefix(BOM_UTF8).replace(b"\r\n", b"\n").removesuffix(b"\n")


def _form(snapshot: Snapshot, path: str) -> str:
    """Which way it went matters: CRLF or a byte order mark breaks a shell script."""
    content = snapshot.content(path) or b""
    crlf = content.count(b"\r\n")
    endings = "LF" if not crlf else "CRLF" if crlf == content.count(b"\n") else "mixed endings"
    mark = " with a byte order mark" * content.startswith(BOM_UTF8)
    return endings + mark + " (no final newline)" * (not content.endswith(b"\n"))


def _file_notes(change: Change, file: FileChange) -> Iterator[str]:
    if file.new and file.new.mode == LINK_MODE:
        yield "A symbolic link: its one line is the path that it points to."
    elif file.old and file.old.mode == LINK_MODE:
        yield "It was a symbolic link: its old line is the path that it pointed to."
    elif file.old and file.new and file.old.mode != file.new.mode:
        yield f"The mode changed from {file.old.mode} to {file.new.mode}."
    if file.old and file.new and file.added and change.base.text(file.old_path) is None:
        yield "It was a binary file."
    is_garbled = file.added and NOT_UTF8 in (change.head.text(file.path) or "")
    if is_garbled and NOT_UTF8.encode() not in (change.head.content(file.path) or b""):
        yield f"The file is not UTF-8: {NOT_UTF8} stands for a byte of its own encoding."


class _Cutter:
    """Works on indexes into the whole file's diff."""

    def __init__(self, file: FileChange, old: Version, new: Version) -> None:
        self.file, self.old, self.new = file, old, new
        self.lines = merge(old, new, file.hunks)
        self.regions = assign(self.lines, old, new)
        is_understood = grammar_of(file.path) and not is_notebook(file.path) and not new.outline.problem
        self.context = NARROW_CONTEXT if is_understood else WIDE_CONTEXT
        self.old_index = {line.old: index for index, line in enumerate(self.lines)}
        self.new_index = {line.new: index for index, line in enumerate(self.lines)}
        self.old_constants, self.new_constants = _constants_by_line(old), _constants_by_line(new)

    def passages(self) -> list[Passage]:
        changed: dict[Region, list[int]] = defaultdict(list)
        for index, line in enumerate(self.lines):
            if line.mark != " ":
                changed[self.regions[index]].append(index)
        placed: list[tuple[int, list[Passage]]] = []
        for region, indexes in changed.items():
            if region.is_function:
                placed.append((indexes[0], self._function(region, indexes)))
            else:
                placed += [(group[0], self._loose(region, group)) for group in self._groups(region, indexes)]
        return [passage for _, passages in sorted(placed, key=lambda each: each[0]) for passage in passages]

    def _function(self, region: Region, changed: list[int]) -> list[Passage]:
        function = region.definition
        assert function
        index_of = self.new_index if region.new else self.old_index
        body = (index_of[number] for number in range(function.start, function.end + 1))
        shown = sorted({*changed, *(index for index in body if self.lines[index].mark == " ")})
        whole = Passage(
            file=self.file,
            symbol=function.qualified_name,
            rows=self._rows(shown),
            note="" if region.new else "Removed from this file.",
            defines=frozenset(each.name for each in (region.old, region.new) if each),
            changes_signature=_signature_differs(region),
            identity=digest(self.old.text_of(region.old), self.new.text_of(region.new)),
        )
        if len(shown) <= MOST_ROWS and whole.characters <= MOST_CHARACTERS:
            return [whole]
        near = {index + step for index in changed for step in range(-WINDOW, WINDOW + 1)}
        header = range(index_of[function.start], index_of[function.body_start] + 1)
        rows = self._rows(index for index in shown if index in near or index in header)
        note = f"Only part of a long function is shown here: {shorten(mask(function.signature))}"
        return _split(replace(whole, note=f"{whole.note} {note}".strip()), rows)

    def _groups(self, region: Region, changed: list[int]) -> list[list[int]]:
        """Changed lines outside functions, with their context. Those that touch form one group."""
        shown = set(changed)
        for index in changed:
            for step in (-1, 1):
                shown.update(self._context(region, index, step))
        groups: list[list[int]] = []
        for index in sorted(shown):
            if groups and groups[-1][-1] == index - 1:
                groups[-1].append(index)
            else:
                groups.append([index])
        kept: list[list[int]] = []
        for group in map(self._trimmed, groups):
            text = "".join(self.lines[index].text for index in group)
            if kept and text.strip() and not WORD.search(text):
                kept[-1] += group  # the brace that closes a new class
            else:
                kept.append(group)
        return kept

    def _context(self, region: Region, origin: int, step: int) -> Iterator[int]:
        """Unchanged lines up to the next definition, since an edit there must not show here."""
        constant = self._constant_at(self.lines[origin])
        is_short = constant and constant.end - constant.start < LONGEST_WHOLE_CONSTANT
        index = origin + step
        while 0 <= index < len(self.lines) and self.lines[index].mark == " ":
            line = self.lines[index]
            here = (self.old_constants.get(line.old), self.new_constants.get(line.new))
            is_near = abs(index - origin) <= self.context or (is_short and constant in here)
            if self.regions[index] is not region or not is_near:
                return
            yield index
            index += step

    def _trimmed(self, group: list[int]) -> list[int]:
        lines = self.lines
        telling = [index for index in group if lines[index].mark != " " or WORD.search(lines[index].text)]
        return list(range(telling[0], telling[-1] + 1))

    def _loose(self, region: Region, group: list[int]) -> list[Passage]:
        changed = [line for index in group if (line := self.lines[index]).mark != " "]
        constants = set(filter(None, map(self._constant_at, changed)))
        shown = {self.lines[index].new for index in group} | {line.old for line in changed}
        headless = sorted({constant.name for constant in constants if constant.start not in shown})
        scope = None if is_notebook(self.file.path) else region.definition
        touches_header = any(
            each and each.start <= number <= each.body_start
            for line in changed
            for each, number in ((region.old, line.old), (region.new, line.new))
        )
        named = [
            *constants,
            *([region.old, region.new] if scope and (touches_header or not constants) else []),
        ]
        whole = Passage(
            file=self.file,
            symbol=region.definition.qualified_name if region.definition else "",
            rows=(),
            note=f"Inside the value of {', '.join(headless)}." if headless else "",
            defines=frozenset(each.name for each in named if each),
            changes_signature=bool(scope) and touches_header and _signature_differs(region),
        )
        return _split(whole, self._rows(group))

    def _constant_at(self, line: Line) -> Definition | None:
        return self.old_constants.get(line.old) if line.mark == "-" else self.new_constants.get(line.new)

    def _rows(self, indexes: Iterable[int]) -> tuple[Row, ...]:
        return tuple(
            Row(line.mark, line.new or line.old, shorten(line.text) if line.mark == " " else line.text)
            for line in map(self.lines.__getitem__, indexes)
        )


def _constants_by_line(version: Version) -> dict[int, Definition]:
    constants = (found for found in version.outline.definitions if found.kind == "constant")
    return {line: constant for constant in constants for line in range(constant.start, constant.end + 1)}


def _signature_differs(region: Region) -> bool:
    def compact(definition: Definition | None) -> str | None:
        return definition.signature.replace(" ", "").replace(",)", ")") if definition else None

    return region.old is not None and compact(region.old) != compact(region.new)


def _split(whole: Passage, rows: Sequence[Row]) -> list[Passage]:
    """Consecutive passages of bounded size, each known by its own rows."""
    pieces: list[list[Row]] = [[]]
    size = 0
    for row in rows:
        if len(pieces[-1]) >= MOST_ROWS or size > MOST_CHARACTERS:
            pieces.append([])
            size = 0
        pieces[-1].append(row)
        size += len(row.text)
    return [
        replace(whole, rows=tuple(piece), identity=_identity(piece))
        for piece in pieces
        if any(row.mark != " " for row in piece)
    ]


def _identity(rows: Sequence[Row]) -> str:
    """Blank lines at either end pass from one passage to its neighbour as code is added."""
    filled = [index for index, row in enumerate(rows) if row.text.strip()]
    if any(rows[index].mark != " " for index in filled):
        rows = rows[filled[0] : filled[-1] + 1]
    return digest([(row.mark, row.text) for row in rows])
