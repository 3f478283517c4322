"""Finds, in today's code, the lines that a comment was made on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pytest_codereview.change.masking import mask
from pytest_codereview.change.model import Change
from pytest_codereview.change.snapshot import Snapshot
from pytest_codereview.council.sources import Sources
from pytest_codereview.judgement.anchoring import HUNK_CONTEXT, SourceFile, anchor
from pytest_codereview.judgement.finding import Side
from pytest_codereview.triage.comments import Spot


@dataclass(frozen=True, kw_only=True)
class Place:
    path: str
    side: Side
    first: int = 0  # 0 for the whole file. For lines that are gone, where they used to be
    last: int = 0
    state: Literal["current", "moved", "gone", "withheld"] = "current"
    was: tuple[str, ...] = ()  # the lines that are gone


def place(spot: Spot, sources: Sources) -> Place:
    change, source = sources.change, sources.file(spot.path)
    path = source.path if source else spot.path.strip().removeprefix("./").replace("\\", "/")
    first = max(1, spot.line - spot.length + 1) if spot.line else 0
    stated = Place(path=path if source else mask(path), side=spot.side, first=first, last=spot.line)
    file = change.by_path.get(path)
    if not all(map(change.head.may_send, (file.path, file.old_path) if file else (path,))):
        return replace(stated, state="withheld")
    lines = source.lines.get(spot.side, source.lines["head"]) if source else []
    code = spot.code or _code_in_commit(spot, change)
    gone = replace(stated, state="gone", was=code[-(spot.length + HUNK_CONTEXT) :])
    if not spot.line and not code:
        return stated if path in change.head.entries else gone
    if not code:
        return gone if spot.outdated or first > len(lines) else stated
    last = _last_line(spot, code, SourceFile(path=path, lines={"head": lines}))
    if last is None:
        return gone
    state: Literal["current", "moved"] = "current" if last == spot.line else "moved"
    return replace(stated, first=max(1, last - spot.length + 1), last=last, state=state)


def _code_in_commit(spot: Spot, change: Change) -> tuple[str, ...]:
    """For a comment that names its commit but carries no hunk. A force push may have taken the commit."""
    commit = spot.commit.isalnum() and spot.side == "head" and change.repository.commit_of(spot.commit)
    lines = (Snapshot(change.repository, commit).shown(spot.path) or []) if commit else []
    return tuple(lines[: spot.line]) if spot.line <= len(lines) else ()


def _last_line(spot: Spot, code: Sequence[str], source: SourceFile) -> int | None:
    """With the lines above it if those are still there, since `return None` or a brace stands anywhere."""
    for context in range(HUNK_CONTEXT, -1, -1):
        excerpt = "\n".join(code[-(spot.length + context) :])
        if found := anchor(excerpt, spot.line, source):
            blank_lines_after = excerpt.count("\n") - excerpt.rstrip().count("\n")
            last = found.line + found.excerpt.count("\n") + blank_lines_after
            is_unique = anchor(excerpt, 0, source) == anchor(excerpt, len(source.lines["head"]), source)
            is_confirmed = last == spot.line and not spot.outdated
            return last if context or is_unique or is_confirmed else None
    return None
