"""Comments on a GitHub pull request."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from pytest_codereview.hosting.gh import Gh
from pytest_codereview.hosting.patches import Patch, Placement
from pytest_codereview.hosting.service import Comment, Remark
from pytest_codereview.phrases import counted


class GitHub:
    longest_comment = 65_536

    def __init__(self, gh: Gh, reference: str) -> None:
        self._pull = pull = gh.pull_request(reference)
        self._gh = gh.at(pull)
        self._issues = f"repos/{pull.repository}/issues"
        self.url = pull.url

    def own_comments(self) -> list[Comment]:
        return self._own(f"{self._issues}/{self._pull.number}/comments")

    def own_inline_comments(self) -> list[Comment]:
        return self._own(f"{self._pull.path}/comments")

    def head(self) -> str:
        return str(self._gh.api(self._pull.path)["head"]["sha"])

    def patches(self) -> list[Patch]:
        return [
            Patch(file["filename"], file.get("previous_filename", file["filename"]), file.get("patch", ""))
            for file in self._gh.pages(f"{self._pull.path}/files")
        ]

    def add_comment(self, body: str) -> None:
        self._gh.api(f"{self._issues}/{self._pull.number}/comments", method="POST", body={"body": body})

    def edit_comment(self, comment: Comment, body: str) -> None:
        self._gh.api(f"{self._issues}/comments/{comment.id}", method="PATCH", body={"body": body})

    def delete_comment(self, comment: Comment) -> None:
        self._gh.api(f"{self._issues}/comments/{comment.id}", method="DELETE")

    def suggestion_label(self, placement: Placement) -> str:
        return "suggestion"

    def add_remarks(self, remarks: Sequence[Remark], commit: str) -> None:
        """As one review: a single request for the rate limit, and a single notification."""
        review = {
            "commit_id": commit,
            "event": "COMMENT",
            "body": f"{counted(len(remarks), 'new finding')}. The verdict is in the summary comment.",
            "comments": [{"body": remark.body, **_position(remark.placement)} for remark in remarks],
        }
        self._gh.api(f"{self._pull.path}/reviews", method="POST", body=review)

    @cached_property
    def _logins(self) -> tuple[str, str]:
        # REST's /user refuses the token of a workflow or an app. GraphQL may leave out an app's suffix.
        login = self._gh.graphql("query { viewer { login } }")["viewer"]["login"]
        return login, f"{login}[bot]"

    def _own(self, path: str) -> list[Comment]:
        return [
            Comment(comment["id"], comment["body"])
            for comment in self._gh.pages(path)
            if comment["user"] and comment["user"]["login"] in self._logins
        ]


def _position(placement: Placement) -> dict[str, object]:
    first, last = (placement.lines[end].number(placement.side) for end in (0, -1))
    side = "RIGHT" if placement.side == "head" else "LEFT"
    start = {"start_line": first, "start_side": side} if first != last else {}
    return {"path": placement.patch.path, "line": last, "side": side, **start}
