"""Picks, from a gate's plain output, the lines that a model should weigh."""

from __future__ import annotations

import io
import os
import posixpath
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

from pytest_codereview.change.model import Change
from pytest_codereview.change.snapshot import split_lines
from pytest_codereview.evidence.measurements import GateRun
from pytest_codereview.evidence.report_files import Locator

MOST_CHARACTERS = 6000
MOST_SCANNED_LINES = 200_000
LONGEST_LINE = 400
MOST_DETAIL_LINES = 30
SHORTEST_QUOTE = 8
FILE_NAME = re.compile(r"(?:\b[A-Za-z]:)?[^\s:\"'`(),;<>=|]+")
POSITION = re.compile(r'[:(]\d|", line \d|: line \d')
# Indented lines, and the numbered or barred gutter of a code frame.
DETAIL = re.compile(r"[ \t]+\S|\d+ +\||\d+\t|> +\d")
RUN_SPECIFIC = {
    re.compile(
        r"(?:\b\d{4}-\d\d-\d\d[T ])?(?<![\w:.])\d\d?:\d\d:\d\d\b(?:[.,]\d+)?|\b\d{4}-\d\d-\d\dT\S+"
    ): "TIME",
    re.compile(r"(?<![\w.:])(?:\d+[hm] ?)*\d+(?:[.,]\d+)? ?(?:[mµun]?s|secs?|seconds?|minutes?)\b"): "TIME",
    re.compile(r"\b0x[0-9a-fA-F]{8,}\b"): "ADDRESS",
}


def messages_of(run: GateRun, change: Change, locator: Locator) -> str:
    """What the gate said of changed files and, if it failed, as much of the rest as fits."""
    names = _Names(change, locator, run.cwd)
    preferred: list[tuple[int, str]] = []
    others: list[tuple[int, str]] = []
    numbers, is_withheld = count(), False
    for block in _blocks(_lines(run), names.has_file):
        files = names.files_in(block[0]) or (names.files_in(block[1]) if _points(block[1:2]) else set())
        # What follows a never-send file's name may be about it, until another file is named.
        is_withheld = not all(map(change.head.may_send, files)) if files else is_withheld
        is_located = len(block) > 1 or POSITION.search(block[0])
        is_preferred = is_located and any(path in names.reviewable for path in files)
        if not is_withheld and (is_preferred or run.result.outcome == "fail"):
            (preferred if is_preferred else others).extend((next(numbers), line) for line in block)
    steady = _steadier(change.repository.root)
    shown = _fitting(preferred, MOST_CHARACTERS, steady)
    room = MOST_CHARACTERS - sum(map(len, shown.values()))
    shown |= _fitting(others, room // 2, steady) | _fitting(reversed(others), room // 2, steady)
    lines = [line for _, line in sorted(shown.items())]
    lines += ["[other lines are not shown]"] * (len(shown) < len(preferred) + len(others))
    return "\n".join(_without_quotes(lines, change, names.withheld))


class _Names:
    def __init__(self, change: Change, locator: Locator, cwd: Path) -> None:
        self.reviewable = {file.path for file in change.reviewable}
        self.withheld = {file.path for file in change.files if not change.head.may_send(file.path)}
        self._locator, self._cwd, self._head = locator, cwd, change.head
        self._root = f"{change.repository.root}{os.sep}"
        self._base_names = {posixpath.basename(path) for path in change.head.entries}
        spaced = (path for path in change.head.entries if not FILE_NAME.fullmatch(path))
        self._spaced = [path for path in spaced if path in self.reviewable or not change.head.may_send(path)]

    def has_file(self, line: str) -> bool:
        return bool(self.files_in(line))

    def files_in(self, line: str) -> set[str]:
        words = (
            word.replace("\\", "/").rstrip(".") for word in FILE_NAME.findall(line.replace(self._root, "/./"))
        )
        found = {path for path in self._spaced if path in line}
        for word in words:
            name = word.rpartition("/")[2]
            if name in self._base_names:
                word = f"{self._root}{word[3:]}" if word.startswith("/./") else word
                found.add(self._locator.locate(word, self._cwd) or word)
            elif name.startswith(".env"):  # seldom tracked
                found.add(word)
        self.withheld.update(path for path in found if not self._head.may_send(path))
        return found


def _lines(run: GateRun) -> Iterator[str]:
    """From the log, since the result's own output lacks the middle."""
    stream: io.TextIOBase = io.StringIO(run.result.output)
    if run.log_file:
        with suppress(OSError):
            stream = run.log_file.open(encoding="utf-8", errors="replace")
    with stream:
        starts_a_line = True
        for piece in islice(iter(lambda: stream.readline(LONGEST_LINE), ""), MOST_SCANNED_LINES):
            if starts_a_line and piece.strip():
                yield piece.rstrip()
            starts_a_line = piece.endswith("\n")


def _points(lines: list[str]) -> bool:
    """ruff and rustc put the place under the message."""
    return any(line.lstrip().startswith("--> ") for line in lines)


def _blocks(lines: Iterable[str], has_file: Callable[[str], bool]) -> Iterator[list[str]]:
    """A message with its details: ESLint and radon name a file once, above indented rows."""
    block: list[str] = []
    for line in lines:
        continues = DETAIL.match(line) and (
            (len(block) == 1 and _points([line])) or not _opens(line, has_file)
        )
        if block and not continues:
            yield block
            block = []
        if len(block) <= MOST_DETAIL_LINES:
            block.append(line)
    if block:
        yield block


def _opens(line: str, has_file: Callable[[str], bool]) -> bool:
    return bool(POSITION.search(line)) and has_file(line)


def _steadier(root: Path) -> Callable[[str], str]:
    """Removes what differs between two runs on the same code, so that a stored answer still fits."""
    folders = {tempfile.gettempdir(), os.path.realpath(tempfile.gettempdir()), "/tmp"}
    temporary = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, sorted(folders)))})[/\\][^\s:\"')]*")

    def steady(line: str) -> str:
        line = temporary.sub("TEMPORARY", line.replace(f"{root}{os.sep}", "").replace(str(root), "."))
        for pattern, name in RUN_SPECIFIC.items():
            line = pattern.sub(name, line)
        return re.sub(r"([=_-])\1{4,}", r"\1\1\1", line)  # rulers stretch around a timing

    return steady


def _fitting(lines: Iterable[tuple[int, str]], room: int, steady: Callable[[str], str]) -> dict[int, str]:
    fitting = {}
    for number, line in lines:
        line = steady(line)
        room -= len(line) + 1
        if room < 0:
            break
        fitting[number] = line
    return fitting


def _without_quotes(lines: list[str], change: Change, withheld: set[str]) -> list[str]:
    """A tool may print a never-send file's lines apart from its name."""
    whole = "\n".join(lines)
    sources = (line.strip() for path in withheld for line in split_lines(change.head.text(path) or ""))
    starts = {line[: LONGEST_LINE // 4] for line in sources if len(line) >= SHORTEST_QUOTE}
    quoted = [start for start in starts if start in whole]
    return [line for line in lines if not any(quote in line for quote in quoted)]
