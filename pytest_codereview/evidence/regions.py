"""Which definition each row of a file's diff belongs to."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from pytest_codereview.change.model import Hunk
from pytest_codereview.change.notebooks import CELL_HEADER, is_notebook
from pytest_codereview.evidence.symbols import Definition, Outline, outline

MOST_ROWS = 400
COMMENT = re.compile(r"\s*(#|//|/\*|\*)")
WORD = re.compile(r"\w")


@dataclass(frozen=True)
class Version:
    """One side of a changed file."""

    lines: Sequence[str]  # masked
    outline: Outline
    owners: dict[int, Definition]  # by line; each starts at the comment above it

    @classmethod
    def of(cls, path: str, text: str, lines: Sequence[str]) -> Version:
        found = Outline(tuple(_cells(lines))) if is_notebook(path) else outline(path, text)
        owners: dict[int, Definition] = {}
        for scope in _scopes(found.definitions):
            start, parent = scope.start, owners.get(scope.start)
            while start > 1 and owners.get(start - 1) is parent and COMMENT.match(lines[start - 2]):
                start -= 1
            owner = scope if is_notebook(path) else replace(scope, start=start)
            owners.update(dict.fromkeys(range(owner.start, owner.end + 1), owner))
        return cls(lines, found, owners)

    def text_of(self, definition: Definition | None) -> Sequence[str]:
        return self.lines[definition.start - 1 : definition.end] if definition else []


@dataclass(frozen=True, eq=False)
class Region:
    """A function or class before and after the change. With neither, it is the top level."""

    old: Definition | None = None
    new: Definition | None = None

    @property
    def definition(self) -> Definition | None:
        return self.new or self.old

    @property
    def is_function(self) -> bool:
        return self.definition is not None and self.definition.kind == "function"


class Line(NamedTuple):
    """A row of the whole file's diff. A side that lacks it has the number 0."""

    mark: Literal["+", "-", " "]
    old: int
    new: int
    text: str


def merge(old: Version, new: Version, hunks: Sequence[Hunk]) -> list[Line]:
    lines: list[Line] = []
    position, shift = 1, 0
    for hunk in hunks:
        lines += [Line(" ", n + shift, n, new.lines[n - 1]) for n in range(position, hunk.added.start)]
        lines += [Line("-", n, 0, old.lines[n - 1]) for n in hunk.removed]
        lines += [Line("+", 0, n, new.lines[n - 1]) for n in hunk.added]
        position, shift = hunk.added.stop, hunk.removed.stop - hunk.added.stop
    return lines + [Line(" ", n + shift, n, new.lines[n - 1]) for n in range(position, len(new.lines) + 1)]


def assign(lines: Sequence[Line], old: Version, new: Version) -> list[Region]:
    """The region of each line."""
    pairs = _pair(lines, old, new)
    top = Region()
    before = {scope: Region(scope, pairs.get(scope)) for scope in set(old.owners.values())}
    after = {scope: Region(None, scope) for scope in set(new.owners.values())}
    after |= {region.new: region for region in before.values() if region.new}

    def region_of(line: Line) -> Region:
        if line.mark == "-":
            return before[scope] if (scope := old.owners.get(line.old)) else top
        return after[scope] if (scope := new.owners.get(line.new)) else top

    regions = [region_of(line) for line in lines]
    _give_away_blank_lines(lines, regions)
    return regions


def _cells(lines: Sequence[str]) -> Iterator[Definition]:
    headers = [(n, match[1]) for n, line in enumerate(lines, 1) if (match := CELL_HEADER.fullmatch(line))]
    for (start, name), (stop, _) in zip(headers, [*headers[1:], (len(lines) + 1, "")], strict=False):
        yield Definition(name, name, "class", start, stop - 1, start, "")


def _scopes(definitions: Sequence[Definition]) -> Iterator[Definition]:
    """Classes and outermost functions. A huge closure made of functions is treated as a class."""
    scopes = [found for found in definitions if found.kind != "constant"]
    covered = 0
    for index, scope in enumerate(scopes):
        if scope.start <= covered:
            continue
        if scope.kind == "function" and scope.end - scope.start > MOST_ROWS:
            inner = (each for each in scopes[index + 1 :] if each.end <= scope.end)
            nested = {line for each in inner for line in range(each.start, each.end + 1)}
            if 2 * len(nested) > scope.end - scope.start:
                scope = replace(scope, kind="class")
        if scope.kind == "function":
            covered = scope.end
        yield scope


def _pair(lines: Sequence[Line], old: Version, new: Version) -> dict[Definition, Definition]:
    """What each old definition became."""
    pairs: dict[Definition, Definition] = {}
    taken: set[Definition] = set()

    def pair(before: Definition, after: Definition) -> None:
        if before not in pairs and after not in taken and before.kind == after.kind:
            pairs[before] = after
            taken.add(after)

    def pair_by(key: Callable[[Definition], object]) -> None:
        waiting: dict[object, list[Definition]] = defaultdict(list)
        for after in sorted(set(new.owners.values()) - taken, key=lambda scope: -scope.start):
            waiting[key(after)].append(after)
        for before in sorted(set(old.owners.values()) - pairs.keys(), key=lambda scope: scope.start):
            if candidates := waiting.get(key(before)):
                pair(before, candidates.pop())

    pair_by(lambda scope: (scope.qualified_name, scope.signature))  # tells overloads apart
    pair_by(lambda scope: scope.qualified_name)
    if len(pairs) == len({scope.start for scope in old.owners.values()}):
        return pairs
    # A renamed definition is known by the lines that it kept.
    kept = (line for line in lines if line.mark == " " and WORD.search(line.text))
    shared = Counter((old.owners.get(line.old), new.owners.get(line.new)) for line in kept)
    for (before, after), _ in shared.most_common():
        if before and after:
            pair(before, after)
    return pairs


def _give_away_blank_lines(lines: Sequence[Line], regions: list[Region]) -> None:
    """A changed blank line between definitions joins the changed code below it, or else above it."""
    loose = {
        index
        for index, line in enumerate(lines)
        if line.mark != " " and not line.text.strip() and not regions[index].is_function
    }
    for order in (range(len(lines) - 1, -1, -1), range(len(lines))):
        neighbours: dict[str, Region] = {}
        for index in order if loose else ():
            line = lines[index]
            if index in loose and line.mark in neighbours:
                regions[index] = neighbours[line.mark]
                loose.remove(index)
            elif line.text.strip():
                neighbours = {} if line.mark == " " else neighbours | {line.mark: regions[index]}
