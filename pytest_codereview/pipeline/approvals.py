"""Who has approved a pull request's head commit, as GitHub and GitLab tell it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol
from urllib.parse import quote

from pytest_codereview.hosting.rest import Refusal, RestApi

GITLAB_MAINTAINER = 40


@dataclass(frozen=True)
class Approval:
    commit: str
    maintainer: str


class Approvals(Protocol):
    def of_head(self, number: str) -> Approval | None:
        """A standing approval of the head commit, by a maintainer who is not the author."""

    def merged_as(self, commit: str, branch: str) -> str | None:
        """The number of the pull request that brought `commit` into `branch`."""


@dataclass(frozen=True)
class GitHubApprovals:
    service: RestApi
    repository: str

    def of_head(self, number: str) -> Approval | None:
        path = f"repos/{self.repository}/pulls/{number}"
        pull = self.service.api(path)
        # Oldest first, so each person's last word stands. A mere comment withdraws nothing.
        last_words = {
            review["user"]["login"]: review
            for review in self.service.pages(f"{path}/reviews")
            if review["user"] and review["state"] in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
        }
        for login, review in last_words.items():
            if (
                (review["state"], review["commit_id"]) == ("APPROVED", pull["head"]["sha"])
                and review["user"]["type"] == "User"
                and login != (pull["user"] or {}).get("login")
                and self._may_merge(login)
            ):
                return Approval(review["commit_id"], login)
        return None

    def merged_as(self, commit: str, branch: str) -> str | None:
        pulls = self.service.pages(f"repos/{self.repository}/commits/{commit}/pulls")
        return next((str(p["number"]) for p in pulls if p["merged_at"] and p["base"]["ref"] == branch), None)

    def _may_merge(self, login: str) -> bool:
        """Anybody may approve in a public repository, and `author_association` does not tell their rights."""
        path = f"repos/{self.repository}/collaborators/{quote(login, safe='')}/permission"
        return _member(self.service, path).get("permission") in ("admin", "write")


@dataclass(frozen=True)
class GitLabApprovals:
    service: RestApi
    project: str  # its number or its path

    def of_head(self, number: str) -> Approval | None:
        """GitLab ties an approval to no commit, and may keep it across pushes, so its time has to decide."""
        path = f"{self._path}/merge_requests/{number}"
        request = self.service.api(path)
        approvers = {entry["user"]["id"] for entry in self.service.api(f"{path}/approvals")["approved_by"]}
        approvers.discard(request["author"]["id"])
        if not approvers:
            return None
        versions = sorted(self.service.pages(f"{path}/versions"), key=_time)
        since = None
        for version in versions:
            since = (since or _time(version)) if version["head_commit_sha"] == request["sha"] else None
        if since is None:
            return None
        for note in self.service.pages(f"{path}/notes"):
            person = note["author"]
            is_approval = note["system"] and note["body"] == "approved this merge request"
            if is_approval and _time(note) > since and self._may_merge(person, approvers):
                return Approval(request["sha"], person["username"])
        return None

    def merged_as(self, commit: str, branch: str) -> str | None:
        requests = self.service.pages(f"{self._path}/repository/commits/{commit}/merge_requests")
        merged = (each for each in requests if (each["state"], each["target_branch"]) == ("merged", branch))
        return next((str(each["iid"]) for each in merged), None)

    @property
    def _path(self) -> str:
        return f"projects/{quote(self.project, safe='')}"

    def _may_merge(self, person: dict[str, Any], approvers: set[int]) -> bool:
        # The user behind a project's or a group's access token is no person.
        is_bot = person["username"].startswith(("project_", "group_")) and "_bot" in person["username"]
        if is_bot or person["id"] not in approvers:
            return False
        level: int = _member(self.service, f"{self._path}/members/all/{person['id']}").get("access_level", 0)
        return level >= GITLAB_MAINTAINER


def _time(record: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(record["created_at"])


def _member(service: RestApi, path: str) -> dict[str, Any]:
    try:
        return dict(service.api(path))
    except Refusal as refusal:
        if refusal.status != 404:
            raise
        return {}
