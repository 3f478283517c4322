"""Which packages a change adds, removes, moves to another version or takes from another source."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.evidence.manifests import UNREADABLE, Package, Reader, reader_for
from pytest_codereview.evidence.passages import Passage, Row, shorten
from pytest_codereview.judgement.finding import Side

PACKAGES_PER_PASSAGE = 40
ROWS_OF_AN_UNREAD_LOCKFILE = 60
TELLING_LINE = re.compile(r'\s*"?(version|source|resolved|resolution|url|git)\b')
Entries = dict[str, list[tuple[Package, range]]]  # by name, each with its lines


@dataclass(frozen=True)
class PackageChange:
    name: str
    summary: str
    old: tuple[range, ...]  # the lines of the entries that differ
    new: tuple[range, ...]


@dataclass(frozen=True)
class PackageReport:
    file: FileChange
    changes: tuple[PackageChange, ...] = ()
    problem: str | None = None


def package_reports(change: Change) -> list[PackageReport]:
    return [
        _report(change, file)
        for file in change.files
        if file.excluded_by == "lockfile" or (file.kind == "manifest" and file.is_reviewable)
    ]


def lockfile_passages(change: Change, file: FileChange) -> list[Passage]:
    report = _report(change, file)
    old, new = change.shown(file.path, "base") or [], change.shown(file.path) or []
    if not old and not new:
        return []
    if report.problem:
        rows = (
            Row("-" if lines is old else "+", number, shorten(lines[number - 1]))
            for hunk in file.hunks
            for lines, span in ((old, hunk.removed), (new, hunk.added))
            for number in span
        )
        note = f"Its packages are unknown: {report.problem}. Only its first changed lines are shown."
        return [
            Passage(file=file, symbol="", rows=tuple(islice(rows, ROWS_OF_AN_UNREAD_LOCKFILE)), note=note)
        ]
    removed, added = file.changed_lines("base"), file.changed_lines("head")

    def rows_of(package: PackageChange) -> Iterator[Row]:
        for span in package.old:
            numbers = _telling(span, old, removed)
            yield from (Row("-", number, shorten(old[number - 1])) for number in numbers if number in removed)
        for span in package.new:
            numbers = _telling(span, new, added)
            yield from (Row("+" if n in added else " ", n, shorten(new[n - 1])) for n in numbers)

    passages = []
    for start in range(0, len(report.changes), PACKAGES_PER_PASSAGE):
        batch = report.changes[start : start + PACKAGES_PER_PASSAGE]
        shown = dict.fromkeys(row for package in batch for row in _name_first(list(rows_of(package))))
        note = "; ".join(package.summary for package in batch)
        passages.append(Passage(file=file, symbol="", rows=tuple(shown), note=f"Package changes: {note}"))
    return passages or [Passage(file=file, symbol="", rows=(), note="No package changed version or source.")]


def _name_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row.mark != " ")


def _telling(span: range, lines: Sequence[str], changed: set[int]) -> list[int]:
    """The line that names a package, and the changed ones that give its version or source."""
    edited = [number for number in span if number in changed]
    telling = [number for number in edited if TELLING_LINE.match(lines[number - 1])] or edited[:1]
    return sorted({span.start, *telling[:3]})


def _report(change: Change, file: FileChange) -> PackageReport:
    def entries(side: Side, reader: Reader) -> Entries:
        return _entries(reader, "".join(f"{line}\n" for line in change.shown(file.path, side) or []))

    if change.shown(file.path, "head" if file.new else "base") is None:
        return PackageReport(file, problem="it is binary or matches never-send")
    if not (reader := reader_for(file.path)):
        return PackageReport(file, problem="there is no reader for this format")
    try:
        old, new = entries("base", reader), entries("head", reader)
    except UNREADABLE as error:
        return PackageReport(
            file, problem=f"it does not parse ({shorten(' '.join(str(error).split()), 100)})"
        )
    changes = (_compare(name, old.get(name, []), new.get(name, [])) for name in sorted({*old, *new}))
    return PackageReport(file, tuple(filter(None, changes)))


@lru_cache(maxsize=16)
def _entries(reader: Reader, text: str) -> Entries:
    packages = list(reader(text)) if text.strip() else []
    starts, position, line = [], 0, 1
    for package in packages:  # they come in the file's order, so one pass finds them all
        if package.marker and (found := text.find(package.marker, position)) >= 0:
            found += 1
            line += text.count("\n", position, found)
            position = found
        starts.append(line)
    entries: Entries = defaultdict(list)
    for package, start, stop in zip(packages, starts, [*starts[1:], text.count("\n") + 1], strict=False):
        entries[package.name].append((package._replace(marker=""), range(start, max(stop, start + 1))))
    return entries


def _compare(
    name: str, old: list[tuple[Package, range]], new: list[tuple[Package, range]]
) -> PackageChange | None:
    before, after = {package for package, _ in old}, {package for package, _ in new}
    was, now = _describe(before), _describe(after)
    if not old or not new:
        summary = f"added {name} {now}" if new else f"removed {name} {was}"
    elif was != now:
        summary = f"{name} {was or 'any version'} -> {now or 'any version'}"
    elif any(each.checksum for each in before - after) and any(each.checksum for each in after - before):
        summary = f"{name} {now} has a new checksum at the same version"
    else:
        return None
    return PackageChange(
        name,
        shorten(" ".join(summary.split())),
        tuple(span for package, span in old if package not in after),
        tuple(span for package, span in new if package not in before),
    )


def _describe(packages: set[Package]) -> str:
    described = {f"{each.version} from {each.source}" if each.source else each.version for each in packages}
    return ", ".join(sorted(filter(None, described))).strip()
