"""The fake GitHub and GitLab, with approvals, members and merged pull requests."""

import shutil

import pytest

from tests import fake_github, fake_gitlab
from tests.fake_hosting import Answer

AUTHOR, MAINTAINER, READER = "contributor", "maintainer", "reader"


class GitHub(fake_github.FakeGitHub):
    bot = "helper[bot]"
    routes = (
        *fake_github.FakeGitHub.routes,
        ("GET", rf"{fake_github.API}/collaborators/(.+)/permission", "_permission"),
        ("GET", rf"{fake_github.API}/commits/(\w+)/pulls", "_pulls_of"),
        ("GET", rf"{fake_github.API}/actions/workflows/codereview\.yml/runs", "_runs"),
        ("POST", rf"{fake_github.API}/actions/runs/(\d+)/rerun", "_run_again"),
    )

    def __init__(self):
        super().__init__()
        self.merged = {}  # pull requests, by the commit that landed
        self.runs, self.run_again = [], []

    def approve(self, pull, name=MAINTAINER):
        return self.review(pull, "", author=name, state="APPROVED")

    def _permission(self, _, login):
        if login == "stranger":
            raise Answer(404, {"message": "Not Found"})
        return {"permission": "read" if login == READER else "write"}

    def _pulls_of(self, request, commit):
        pulls = [self.merged[commit]] if commit in self.merged else []
        self.page(
            request, [self._pull(request, p.number) | {"merged_at": "2026-01-01T00:00:00Z"} for p in pulls]
        )

    def _runs(self, request):
        return {"workflow_runs": [run for run in self.runs if run["head_sha"] == request.query["head_sha"]]}

    def _run_again(self, _, number):
        self.run_again.append(int(number))
        raise Answer(201, {})


class GitLab(fake_gitlab.FakeGitLab):
    bot = "project_42_bot_1f"
    project = fake_gitlab.API.partition("/merge_requests")[0]
    routes = (
        *fake_gitlab.FakeGitLab.routes,
        ("GET", f"{fake_gitlab.API}/approvals", "_approvals"),
        ("GET", f"{fake_gitlab.API}/versions", "_versions"),
        ("GET", rf"{project}/members/all/(\d+)", "_member"),
        ("GET", rf"{project}/repository/commits/(\w+)/merge_requests", "_requests_of"),
    )

    def __init__(self):
        super().__init__()
        self.merged, self.approvers, self.versions = {}, set(), []

    def push(self, repo, pull):
        """As on the free tier, approvals stay."""
        super().push(repo, pull)
        self.versions.insert(0, {"head_commit_sha": pull.head, "created_at": self._now()})

    def approve(self, pull, name=MAINTAINER):
        self.approvers.add(name)
        self.comment(pull, "approved this merge request", author=name)["system"] = True

    def _now(self):
        return f"2026-01-01T00:00:00.{next(self.ids):06}Z"

    def _note(self, body, author):
        return super()._note(body, author) | {"system": False, "created_at": self._now()}

    def _merge_request(self, request, number):
        return super()._merge_request(request, number) | {"author": self._account(AUTHOR)}

    def _approvals(self, *_):
        return {"approved_by": [{"user": self._account(name)} for name in self.approvers]}

    def _versions(self, request, _):
        self.page(request, self.versions)

    def _member(self, _, account):
        if int(account) == self._account("stranger")["id"]:
            raise Answer(404, {"message": "404 Not found"})
        return {"access_level": 30 if int(account) == self._account(READER)["id"] else 40}

    def _requests_of(self, request, commit):
        pulls = [self.merged[commit]] if commit in self.merged else []
        self.page(request, [{"iid": p.number, "state": "merged", "target_branch": p.target} for p in pulls])


def serve(service):
    with service:
        yield service
    assert service.rejections == []


@pytest.fixture
def github():
    if not shutil.which("gh"):
        pytest.skip("needs gh, the GitHub CLI, on PATH")
    yield from serve(GitHub())


@pytest.fixture
def gitlab():
    yield from serve(GitLab())
