"""Reads labelled changes, in any of three forms, into one type."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field

from pytest_codereview.config import RepositoryPath
from pytest_codereview.documents import Schema, load_yaml, validate
from pytest_codereview.errors import ReviewError, suggest
from pytest_codereview.judgement.finding import Side

Kind = Literal["regression", "harmless", "pull-request", "defective"]


@dataclass(frozen=True)
class Place:
    file: str
    first: int = 0  # 0 stands for the whole file
    last: int = 0
    side: Side = "head"


@dataclass(frozen=True, kw_only=True)
class Expectation:
    id: str
    explanation: str
    category: str = ""
    places: tuple[Place, ...] = ()  # with none, the defect is in the changed lines


@dataclass(frozen=True, kw_only=True)
class Case:
    id: str
    kind: Kind
    repository: Path
    head: str  # for a regression, the fix that is undone
    base: str | None = None  # with none, the change is the one commit `head`, limited to `paths`
    paths: tuple[str, ...] = ()
    failing_tests: tuple[str, ...] = ()
    intent: str = ""
    expected: tuple[Expectation, ...] = ()


class _Expected(Schema):
    file: RepositoryPath
    line: int = Field(default=0, ge=0)
    end_line: int = Field(default=0, ge=0)
    side: Side = "head"
    explanation: str
    category: str = ""


class _PlainCase(Schema):
    id: str = Field(min_length=1)
    repository: str
    base: str
    head: str
    intent: str = ""
    expected: tuple[_Expected, ...]


class _Published(Schema):
    """Published sets spell keys with underscores, and carry notes that we do not need."""

    model_config = ConfigDict(extra="ignore", alias_generator=None)


class _CommitCase(_Published):
    id: str = Field(min_length=1)
    kind: Literal["regression", "harmless"]
    repo: str
    commit: str
    paths: tuple[RepositoryPath, ...] = Field(min_length=1)
    description: str
    category: str = ""
    failing_tests: tuple[str, ...] = ()


class _Comment(_Published):
    valid: bool
    path: RepositoryPath
    side: Literal["left", "right"] = "right"
    start_line: int
    end_line: int
    category: str = ""
    text: str


class _PullRequest(_Published):
    id: str = Field(min_length=1)
    repo: str
    base: str
    head: str
    comments: tuple[_Comment, ...]


def load_cases(file: Path, repos: Path | None = None, only: Collection[str] = ()) -> list[Case]:
    """Repositories are looked for in `repos`, or else beside `file`."""
    cases = [_case(record, where, repos or file.parent) for where, record in _records(file)]
    ids = Counter(case.id for case in cases)
    if not ids:
        raise ReviewError(f"{file} holds no case. Add one.")
    if repeated := [name for name, count in ids.items() if count > 1]:
        raise ReviewError(f"{file}: two cases have the id '{repeated[0]}'. Rename one.")
    for name in only:
        if name not in ids:
            raise ReviewError(f"{file} has no case '{name}'. {suggest(name, ids)}")
    return [case for case in cases if not only or case.id in only]


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ReviewError(f"'{file}' cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise ReviewError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def parse_json(text: str, file: Path, *, first_line: int = 1, advice: str = "Correct it.") -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = error.lineno + first_line - 1
        raise ReviewError(f"{file}, line {line}: not valid JSON ({error.msg}). {advice}") from None


def _records(file: Path) -> Iterator[tuple[str, object]]:
    text, suffix = read_text(file), file.suffix.lower()
    if suffix in (".json", ".yml", ".yaml"):
        advice = "If it has one case on each line, name it .jsonl."
        listed = parse_json(text, file, advice=advice) if suffix == ".json" else load_yaml(text, str(file))
        if not isinstance(listed, list):
            raise ReviewError(f"{file} should be a list of cases.")
        yield from ((f"{file}, case {number}", record) for number, record in enumerate(listed, 1))
        return
    advice = "Put one whole case on each line, or name a list of cases .json or .yml."
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"{file}, line {number}", parse_json(line, file, first_line=number, advice=advice)


def _case(record: object, where: str, repos: Path) -> Case:
    if not isinstance(record, dict):
        raise ReviewError(f"{where}: a case should be a mapping of keys to values.")
    if "commit" in record:
        return _from_commit(validate(_CommitCase, record, where), repos)
    if "comments" in record:
        return _from_pull_request(validate(_PullRequest, record, where), repos)
    return _from_plain(validate(_PlainCase, record, where), repos)


def _from_commit(given: _CommitCase, repos: Path) -> Case:
    defect = Expectation(id="E1", explanation=given.description, category=given.category)
    return Case(
        id=given.id,
        kind=given.kind,
        repository=_clone_of(given.repo, repos),
        head=given.commit,
        paths=given.paths,
        failing_tests=given.failing_tests,
        expected=(defect,) if given.kind == "regression" else (),
    )


def _from_pull_request(given: _PullRequest, repos: Path) -> Case:
    expected = (
        Expectation(
            id=f"E{number}",
            explanation=comment.text,
            category=comment.category,
            places=(
                _place(
                    comment.path,
                    comment.start_line,
                    comment.end_line,
                    "base" if comment.side == "left" else "head",
                ),
            ),
        )
        for number, comment in enumerate(given.comments, 1)
        if comment.valid
    )
    return Case(
        id=given.id,
        kind="pull-request",
        repository=_clone_of(given.repo, repos),
        base=given.base,
        head=given.head,
        expected=tuple(expected),
    )


def _from_plain(given: _PlainCase, repos: Path) -> Case:
    expected = (
        Expectation(
            id=f"E{number}",
            explanation=each.explanation,
            category=each.category,
            places=(_place(each.file, each.line, each.end_line, each.side),),
        )
        for number, each in enumerate(given.expected, 1)
    )
    return Case(
        id=given.id,
        kind="defective" if given.expected else "harmless",
        repository=repos / Path(given.repository).expanduser(),
        base=given.base,
        head=given.head,
        intent=given.intent,
        expected=tuple(expected),
    )


def _place(file: str, one_end: int, other_end: int, side: Side) -> Place:
    lines = [line for line in (one_end, other_end) if line]
    return Place(file, min(lines, default=0), max(lines, default=0), side)


def _clone_of(name: str, repos: Path) -> Path:
    return repos / name if (repos / name / ".git").exists() else repos / name.rpartition("/")[2]
