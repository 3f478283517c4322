"""Finds the comments in JSON: one value or several in a row, as `gh api --paginate` prints them."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_codereview.errors import ReviewError, suggest
from pytest_codereview.phrases import counted, some
from pytest_codereview.triage.comments import Discussion
from pytest_codereview.triage.records import Record, read_record

LARGEST_FILE = 50_000_000
MOST_COMMENTS = 2_000
ENDS = ("base", "head")
WRAPPERS = ("data", "repository", "pullRequest", "nodes", "edges", "node")
REVIEWS = ("reviews", "latestReviews")
HOLDERS = (*WRAPPERS, "reviewThreads", *REVIEWS, "comments")
# What GraphQL says once for a whole thread.
THREAD_FIELDS = (
    *("path", "line", "startLine", "originalLine", "originalStartLine"),
    *("diffSide", "subjectType", "isResolved"),
)
NOT_BLANK = re.compile(r"[^\s\ufeff]")  # files that were joined keep each one's byte order mark
NO_INLINE_COMMENTS = (
    "`gh pr view` leaves out inline comments. Use --review-pr, or add a file with the output of "
    "`gh api --paginate repos/OWNER/REPO/pulls/N/comments`."
)


@dataclass
class Case:
    """What the input holds about one pull request."""

    records: list[Record] = field(default_factory=list)
    base: str | None = None
    head: str | None = None
    is_pr_view: bool = False


def read_files(names: Sequence[str], *, cwd: Path, case: str | None = None) -> Discussion:
    return discussion_in((value for name in names for value in _values(_text(name, cwd), name)), case=case)


def discussion_in(values: Iterable[tuple[str, object]], *, case: str | None = None) -> Discussion:
    """`values` are JSON, each after the words that tell a user where it is."""
    reader = _Reader()
    for where, value in values:
        reader.read(value, where, name="", inherited={})
    chosen = _choose(reader.cases, case)
    records = _distinct(record for each in chosen for record in each.records)
    numbered = ((record, record.comment(position)) for position, record in enumerate(records, 1))
    # An approval with no words is no comment, and a pending review is its author's draft.
    comments = tuple(comment for record, comment in numbered if comment.body and record.state != "PENDING")
    notices = []
    if any(each.is_pr_view for each in chosen) and not any(comment.spot for comment in comments):
        notices.append(NO_INLINE_COMMENTS)
    if ours := sum(comment.is_ours for comment in comments):
        notices.append(f"Left out: {counted(ours, 'comment')} that pytest-codereview posted.")
    if empty := sum(not record.body.strip() and not record.state for record in records):
        notices.append(f"Left out: {counted(empty, 'comment')} with no text.")
    return Discussion(
        comments=comments,
        base=next((each.base for each in chosen if each.base), None),
        head=next((each.head for each in chosen if each.head), None),
        notices=tuple(notices),
    )


def _text(name: str, cwd: Path) -> str:
    try:
        with sys.stdin.buffer if name == "-" else (cwd / Path(name).expanduser()).open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise ReviewError(f"{name} is over {LARGEST_FILE:,} bytes. Split it.")
        return content.decode()
    except OSError as error:
        raise ReviewError(f"'{name}' cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise ReviewError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def _values(text: str, name: str) -> Iterator[tuple[str, object]]:
    if not NOT_BLANK.search(text):
        raise ReviewError(f"{name} is empty. Check the command that made it; `[]` says there is no comment.")
    decoder, start, end, line = json.JSONDecoder(parse_float=_number), 0, 0, 1
    while found := NOT_BLANK.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise ReviewError(
                f"{name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
                "Give JSON or JSON Lines, saved as UTF-8."
            ) from None
        except (ValueError, RecursionError):
            raise ReviewError(f"{name}, line {line}: a value is too long or too deep. Remove it.") from None
        yield f"{name}, line {line}", value


def _number(text: str) -> float:
    """A table with gaps is exported with `12.0` for 12, and a reply must still find the id 12."""
    return int(number) if (number := float(text)).is_integer() else number


class _Reader:
    def __init__(self) -> None:
        self.cases: dict[str, Case] = {}  # by name; an empty one where the input gives none

    def read(
        self, value: object, where: str, *, name: str, inherited: Mapping[str, Any], under: Sequence[str] = ()
    ) -> None:
        if len(under) > 2 * len(HOLDERS):
            raise ReviewError(f"{where}: this nests too deeply to be a list of comments. Flatten it.")
        if isinstance(value, list):
            for number, item in enumerate(value, 1):
                self.read(item, f"{where}, item {number}", name=name, inherited=inherited, under=(*under, ""))
            return
        if not isinstance(value, dict):
            raise ReviewError(f'{where}: a comment is an object, such as {{"body": "Check for None."}}.')
        if value.get("errors") or {"message", "documentation_url"} <= value.keys():
            raise ReviewError(f"{where}: this is an error from GitHub. Repeat the request that made it.")
        holders = [key for key in HOLDERS if isinstance(value.get(key), list | dict)]
        if set(REVIEWS) <= set(holders):
            holders.remove("latestReviews")  # the same reviews again, but with no ids
        # A pull request has a body too, but that is its description.
        is_description = "title" in value and not value.keys() & {"path", "file"}
        has_words = ("body" in value or "text" in value) and not is_description
        is_review = any(key in REVIEWS for key in under) or "diffHunk" in value
        if has_words and (is_review or not holders):
            self._add(read_record({**inherited, **value}, where), name)
        elif not holders:
            raise ReviewError(f"{where}: there is no 'body' of a comment, nor a list of 'comments'. Add one.")
        elif any(isinstance(value[key], list) for key in holders if key not in WRAPPERS):
            name = self._open_case(value, name)
        if "reviewThreads" in under or "isResolved" in value:
            inherited = {**inherited, **_thread_fields(value)}
        for key in holders:
            self.read(value[key], f"{where}, {key}", name=name, inherited=inherited, under=(*under, key))

    def _add(self, record: Record, name: str) -> None:
        self.cases.setdefault(name or record.pull_request.rpartition("/")[2], Case()).records.append(record)

    def _open_case(self, value: Mapping[str, Any], name: str) -> str:
        if "isResolved" in value or "path" in value:  # a thread, not a pull request
            return name
        name = str(value.get("number") or value.get("id") or name)
        case = self.cases.setdefault(name, Case())
        case.base, case.head = (value[end] if isinstance(value.get(end), str) else None for end in ENDS)
        match value:
            case {"reviews": _} | {"latestReviews": _} | {"comments": [{"authorAssociation": _}, *_]}:
                case.is_pr_view = True
        return name


def _thread_fields(thread: Mapping[str, Any]) -> dict[str, Any]:
    fields = {key: thread[key] for key in THREAD_FIELDS if key in thread}
    match thread.get("comments"):
        case {"nodes": [{"databaseId": first}, *_]} | {"nodes": [{"id": first}, *_]}:
            fields["in_reply_to_id"] = first
    return fields


def _choose(cases: Mapping[str, Case], wanted: str | None) -> list[Case]:
    names = [name for name in cases if name]
    if wanted is None and len(names) > 1:
        raise ReviewError(f"The input holds {len(names)} pull requests. Pick one with --case: {some(names)}.")
    if wanted is not None and wanted not in names:
        advice = suggest(wanted, names) if names else "It names no cases, so leave the option out."
        raise ReviewError(f"--case: the input has no '{wanted}'. {advice}")
    return [case for name, case in cases.items() if wanted is None or name in ("", wanted)]


def _distinct(records: Iterable[Record]) -> list[Record]:
    """Pages overlap when a comment arrives between them, and two listings may hold the same review."""
    distinct: dict[object, Record] = {}
    for position, record in enumerate(records):
        distinct.setdefault((record.node, record.path, record.body) if record.node else position, record)
    if len(distinct) > MOST_COMMENTS:
        raise ReviewError(f"There are over {MOST_COMMENTS:,} comments. Triage them in several files.")
    return list(distinct.values())
