"""The evidence as text for a prompt. Every character is billed, so the formats are terse."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from textwrap import dedent

from pytest_codereview.change.model import FileChange
from pytest_codereview.evidence.context import NOT_IN_FORCE, ContextDocuments
from pytest_codereview.evidence.packages import PackageReport
from pytest_codereview.evidence.passages import Passage, Row
from pytest_codereview.evidence.relations import Radius, Relation
from pytest_codereview.phrases import counted

MOST_FILES, MOST_FOLDERS, MOST_PACKAGES, MOST_NAMED = 200, 40, 100, 5
VERBS = {"caller": "used by", "test": "tested by", "callee": "uses", "constant": "uses"}
ROW_LEGEND = "A row is a line number and the line. + is added, - is removed (numbered as in the old file)."


def printable_name(name: str) -> str:
    """A name with a line break in it must not pass for a heading or a row."""
    return name if name.isprintable() else json.dumps(name)


def some(names: Sequence[str], separator: str = ", ", limit: int = MOST_NAMED) -> str:
    rest = f"{separator}and {len(names) - limit:,} more" if len(names) > limit else ""
    return separator.join(names[:limit]) + rest


def context_lines(context: ContextDocuments) -> Iterator[str]:
    for document, allowance in ((each, context.allowances.get(each)) for each in context.documents):
        if allowance is None:
            continue
        state = "no longer in force" if document.status in NOT_IN_FORCE else "not yet in force"
        status = f"; {document.status.upper()}, {state}" if document.status else ""
        yield f"### {printable_name(document.name)} ({', '.join(document.kinds)}{status})"
        # Quoted, so that the document's own headings cannot be taken for ours.
        yield from (f"> {line}".rstrip() for line in document.text[:allowance].strip().splitlines())
        if allowance < len(document.text):
            yield f"[{len(document.text) - allowance:,} more characters not shown]"
    if unshown := [printable_name(each.name) for each in context.documents if each not in context.allowances]:
        yield f"Not shown, for lack of room: {some(unshown)}"
    if context.withheld:
        yield f"Withheld by never-send: {some([printable_name(path) for path in context.withheld])}"


def file_lines(
    files: Sequence[FileChange], remarks: Mapping[str, str], first: Collection[str]
) -> Iterator[str]:
    """Past the limit, the files in `first` keep their lines and the others are summed by folder."""
    yield _stat(files)
    ranked = sorted(
        files, key=lambda file: (file.path not in first, not file.unreadable, not file.is_reviewable)
    )
    for file in sorted(ranked[:MOST_FILES], key=lambda file: file.path):
        facts = [
            f"renamed from {printable_name(file.old_path)}" if file.status == "renamed" else "",
            file.status if file.status in ("added", "deleted") else "",
            f"excluded: {file.excluded_by}" if file.excluded_by else "",
            f"unreadable: {file.unreadable}" if file.unreadable else "",
            remarks.get(file.path, ""),
        ]
        yield "; ".join(filter(None, [f"{printable_name(file.path)} +{file.added} -{file.removed}", *facts]))
    folders = defaultdict(list)
    for file in ranked[MOST_FILES:]:
        folders["/".join(file.path.split("/")[:-1][:2])].append(file)
    groups = sorted(folders.items(), key=lambda item: (-len(item[1]), item[0]))
    for folder, members in groups[:MOST_FOLDERS]:
        yield f"Not listed, in {printable_name(folder or '.')}/: {_stat(members)}"
    if rest := [file for _, members in groups[MOST_FOLDERS:] for file in members]:
        yield f"Not listed, elsewhere: {_stat(rest)}"


def _stat(files: Sequence[FileChange]) -> str:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return f"{counted(len(files), 'file')}, +{added} -{removed}"


def package_lines(reports: Sequence[PackageReport], shown: Collection[str]) -> Iterator[str]:
    telling = [report for report in reports if report.problem or report.changes]
    share = max(MOST_NAMED, MOST_PACKAGES // max(1, len(telling)))
    for report in telling[:MOST_FOLDERS]:
        if report.problem:
            summary = f"unknown, since {report.problem}"
        elif report.file.excluded_by and report.file.path in shown:
            summary = f"{len(report.changes):,} changed; see its passages"
        else:
            summary = some([package.summary for package in report.changes], "; ", share)
        yield f"{printable_name(report.file.path)}: {summary}"
    if len(telling) > MOST_FOLDERS:
        yield f"and changes in {len(telling) - MOST_FOLDERS:,} more files"


def radius_lines(
    passages: Sequence[Passage], radii: Mapping[Passage, Radius], labels: Mapping[Passage, str]
) -> Iterator[str]:
    """Related code is quoted once, and not at all when the diff below shows it."""
    in_diff = {(p.file.path, row.number): labels[p] for p in passages for row in p.rows if row.mark != "-"}
    entries: dict[tuple[str, str, tuple[Row, ...], str], tuple[Relation, list[str]]] = {}
    for passage in passages:
        for relation in radii.get(passage, Radius()).relations:
            verb = VERBS[relation.role] if relation.is_sure else f"perhaps {VERBS[relation.role]}"
            key = (relation.path, relation.symbol, relation.rows, verb)
            entries.setdefault(key, (relation, []))[1].append(labels[passage])
    path = None
    for (_, symbol, rows, verb), (relation, users) in sorted(
        entries.items(), key=lambda e: (e[0][0], e[0][2])
    ):
        if relation.path != path:
            path = relation.path
            yield f"### {printable_name(path)}"
        statement = f"{','.join(users)} {verb} {printable_name(symbol) or 'the top level'}"
        if all((path, row.number) in in_diff for row in rows):
            yield f"{statement} ({in_diff[path, rows[-1].number]})"
            continue
        is_partial = relation.role in ("callee", "constant") and rows[-1].number < relation.lines[-1]
        yield f"{statement} (to line {relation.lines[-1]}):" if is_partial else f"{statement}:"
        texts = dedent("\n".join(row.text for row in rows)).split("\n")
        yield from (f"{row.number} {text}" for row, text in zip(rows, texts, strict=True) if text)
    for role in ("caller", "test"):
        if cut := [labels[passage] for passage in passages if role in radii.get(passage, Radius()).cut]:
            yield f"There may be more {role}s of {','.join(cut)}."


def passage_lines(passage: Passage, label: str) -> Iterator[str]:
    yield f"### {label} {printable_name(passage.file.path)} {printable_name(passage.symbol)}".rstrip()
    if passage.note:
        yield f"Note: {printable_name(passage.note)}"
    previous = None
    for row in passage.rows:
        if row.mark != "-":
            if previous is not None and row.number != previous + 1:
                yield "..."
            previous = row.number
        yield f"{row.mark.strip()}{row.number} {row.text}" if row.text else f"{row.mark.strip()}{row.number}"
