"""What publishing needs of a service, for one pull request."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from pytest_codereview.hosting.patches import Patch, Placement


@dataclass(frozen=True)
class Comment:
    id: int
    body: str


@dataclass(frozen=True)
class Remark:
    """An inline comment that is still to be posted."""

    placement: Placement
    body: str


class Service(Protocol):
    url: str
    longest_comment: int

    def own_comments(self) -> list[Comment]:
        """Those on the pull request as a whole that our token's account wrote, oldest first."""

    def own_inline_comments(self) -> list[Comment]:
        """Resolved and outdated ones too."""

    def head(self) -> str:
        """Asked anew each time."""

    def patches(self) -> list[Patch]: ...

    def add_comment(self, body: str) -> None: ...

    def edit_comment(self, comment: Comment, body: str) -> None: ...

    def delete_comment(self, comment: Comment) -> None: ...

    def suggestion_label(self, placement: Placement) -> str:
        """What follows the fence of a suggested change to these lines."""

    def add_remarks(self, remarks: Sequence[Remark], commit: str) -> None: ...
