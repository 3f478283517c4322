"""Comments on a GitLab merge request."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

import httpx2

from pytest_codereview.errors import ReviewError
from pytest_codereview.hosting.patches import Patch, Placement
from pytest_codereview.hosting.rest import TIMEOUT, Refusal, Reply, RestApi
from pytest_codereview.hosting.service import Comment, Remark

TOKEN_NEEDED = (
    "Set GITLAB_TOKEN to an access token with the scope `api` and at least the role Reporter. "
    "CI_JOB_TOKEN cannot comment, and a protected variable does not reach a merge request's pipeline."
)
REMEDIES = {
    400: "If the merge request changed meanwhile, review it again.",
    401: TOKEN_NEEDED,
    403: TOKEN_NEEDED,
    404: "Check the number, and that GITLAB_TOKEN's account is a member of the project.",
}
DIFFS_PAGE = 30  # an entry can hold a whole file


class GitLabApi(RestApi):
    name = "GitLab"
    remedies = REMEDIES

    def __init__(self, api_url: str, environment: Mapping[str, str]) -> None:
        token = environment.get("GITLAB_TOKEN", "").strip()
        # The HTTP client would quote a malformed header in its error.
        if not re.fullmatch(r"[!-~]+", token):
            raise ReviewError(f"GITLAB_TOKEN is {'not a token' if token else 'not set'}. {TOKEN_NEEDED}")
        self._api_url = api_url.rstrip("/")
        self._client = httpx2.Client(headers={"PRIVATE-TOKEN": token}, timeout=TIMEOUT)

    def send(self, method: str, path: str, body: object) -> Reply:
        try:
            response = self._client.request(method, f"{self._api_url}/{path}", json=body)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ReviewError(
                f"GitLab cannot be reached at {self._api_url}: {error}. "
                "Check the address and the network. For a private certificate authority, set SSL_CERT_FILE."
            ) from None
        return Reply(response.status_code, dict(response.headers), response.text)


class GitLab(GitLabApi):
    longest_comment = 1_000_000

    def __init__(self, *, api_url: str, project: str, number: str, environment: Mapping[str, str]) -> None:
        super().__init__(api_url, environment)
        self._path = f"projects/{quote(project, safe='')}/merge_requests/{number}"
        self._merge_request = self.api(self._path)
        self.url: str = self._merge_request["web_url"]

    def own_comments(self) -> list[Comment]:
        return [Comment(note["id"], note["body"]) for note in self._own_notes if note["type"] != "DiffNote"]

    def own_inline_comments(self) -> list[Comment]:
        return [Comment(note["id"], note["body"]) for note in self._own_notes if note["type"] == "DiffNote"]

    def head(self) -> str:
        self._merge_request = self.api(self._path)
        return str(self._merge_request["sha"])

    def patches(self) -> list[Patch]:
        diffs = self.pages(f"{self._path}/diffs", DIFFS_PAGE)
        return [Patch(diff["new_path"], diff["old_path"], diff["diff"]) for diff in diffs]

    def add_comment(self, body: str) -> None:
        self.api(f"{self._path}/notes", method="POST", body={"body": body})

    def edit_comment(self, comment: Comment, body: str) -> None:
        self.api(f"{self._path}/notes/{comment.id}", method="PUT", body={"body": body})

    def delete_comment(self, comment: Comment) -> None:
        self.api(f"{self._path}/notes/{comment.id}", method="DELETE")

    def suggestion_label(self, placement: Placement) -> str:
        return f"suggestion:-{len(placement.lines) - 1}+0"

    def add_remarks(self, remarks: Sequence[Remark], commit: str) -> None:
        ends = self._merge_request["diff_refs"]
        if not ends or ends["head_sha"] != commit:
            raise ReviewError(f"GitLab has not yet made the diff of {commit[:10]}. Post again in a minute.")
        refusals = []
        for remark in remarks:
            thread = {"body": remark.body, "position": ends | _position(remark.placement)}
            try:
                self.api(f"{self._path}/discussions", method="POST", body=thread)
            except Refusal as refusal:
                if refusal.status != 400:
                    raise
                refusals.append(refusal)  # one bad position must not hold back the rest for ever
        if refusals:
            raise ReviewError(
                f"{len(refusals)} of {len(remarks)} inline comments were refused. {refusals[0]}"
            )

    @cached_property
    def _own_notes(self) -> list[Any]:
        account = self.api("user")["id"]
        notes = self.pages(f"{self._path}/notes?sort=asc&order_by=created_at")
        return [note for note in notes if note["author"]["id"] == account]


def _position(placement: Placement) -> dict[str, object]:
    """An unchanged line needs both its numbers, and a changed one must have only one."""
    patch, line = placement.patch, placement.lines[-1]
    numbers = {name: number for name, number in (("old_line", line.old), ("new_line", line.new)) if number}
    return {"position_type": "text", "old_path": patch.old_path, "new_path": patch.path, **numbers}
