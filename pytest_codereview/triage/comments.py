"""Other people's comments, whatever they were read from, and the threads that they form."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_codereview.judgement.finding import Side


@dataclass(frozen=True, kw_only=True)
class Spot:
    """Where a comment was made. The code may have changed since."""

    path: str
    side: Side = "head"
    line: int = 0  # its last line, as last known; 0 for the whole file
    length: int = 1
    outdated: bool = False  # the host has lost track of the line
    commit: str = ""  # in which `line` is counted
    code: tuple[str, ...] = ()  # masked lines that end with the commented ones, as they were then


@dataclass(frozen=True, kw_only=True)
class Comment:
    """Its texts are masked."""

    id: str
    body: str
    author: str = ""
    url: str = ""
    spot: Spot | None = None  # None for a review's body or a remark in the conversation
    reply_to: str | None = None
    resolved: bool | None = None  # None where the source does not say
    is_ours: bool = False  # posted by this tool: context for its replies, and not answered


@dataclass(frozen=True, kw_only=True)
class Discussion:
    comments: tuple[Comment, ...]
    base: str | None = None
    head: str | None = None
    notices: tuple[str, ...] = ()


def threads(comments: Sequence[Comment]) -> list[list[Comment]]:
    """In the order given. Replies to a comment that was deleted still form a thread."""
    parents = {comment.id: comment.reply_to for comment in comments}
    answered = set(parents.values())
    grouped: dict[str | int, list[Comment]] = defaultdict(list)
    for position, comment in enumerate(comments):
        ancestors = [comment.id, *filter(None, [comment.reply_to])]
        while comment.reply_to and (parent := parents.get(ancestors[-1])) and parent not in ancestors:
            ancestors.append(parent)
        # Ids repeat when two files each number their comments from 1.
        stands_alone = not comment.reply_to and comment.id not in answered
        grouped[position if stands_alone else ancestors[-1]].append(comment)
    return [sorted(thread, key=lambda comment: bool(comment.reply_to)) for thread in grouped.values()]
