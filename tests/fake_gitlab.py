"""A GitLab on loopback: merge requests, notes and diff threads."""

import re

import pytest

from tests.fake_hosting import Answer, FakeService

TOKEN = "made-up-token"
PROJECT = "acme/tools/shop"
BOT = "project_42_bot"
API = r"/api/v4/projects/(?:42|acme%2Ftools%2Fshop)/merge_requests/(\d+)"
LONGEST_BODY = 1_000_000


class FakeGitLab(FakeService):
    head_ref = "refs/merge-requests/{}/head"
    default_page = 20
    routes = (
        ("GET", "/api/v4/user", "_user"),
        ("GET", API, "_merge_request"),
        ("GET", f"{API}/diffs", "_diffs"),
        ("GET", f"{API}/notes", "_notes"),
        ("POST", f"{API}/notes", "_add_note"),
        ("PUT", rf"{API}/notes/(\d+)", "_edit_note"),
        ("DELETE", rf"{API}/notes/(\d+)", "_delete_note"),
        ("POST", f"{API}/discussions", "_add_thread"),
    )

    def __init__(self):
        super().__init__()
        self.login = BOT
        self.read_only = False
        self._accounts = {}

    @property
    def api_url(self):
        return self.address

    @property
    def environment(self):
        """The token, and what a pipeline of merge request 7 from a fork is told."""
        return {
            "GITLAB_TOKEN": TOKEN,
            "GITLAB_CI": "true",
            "CI_API_V4_URL": f"{self.address}/api/v4",
            "CI_PROJECT_ID": "43",
            "CI_MERGE_REQUEST_PROJECT_ID": "42",
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        }

    def comment(self, pull, body, *, author):
        pull.comments.append(self._note(body, author))
        return pull.comments[-1]

    def authorise(self, request):
        if request.headers.get("private-token") != TOKEN:
            raise Answer(401, {"message": "401 Unauthorized"})
        if self.read_only and request.method != "GET":
            raise Answer(403, {"error": "insufficient_scope"})

    def _account(self, name):
        return {"id": self._accounts.setdefault(name, len(self._accounts) + 1), "username": name}

    def _note(self, body, author):
        return {"id": next(self.ids), "type": None, "body": body, "author": self._account(author)}

    def _user(self, _):
        return self._account(self.login)

    def _ends(self, pull):
        base = self.remote.git("merge-base", pull.base, pull.head)
        return {"base_sha": base, "start_sha": pull.base, "head_sha": pull.head}

    def _merge_request(self, _, number):
        pull, url = self.pull(number), f"{self.address}/{PROJECT}/-/merge_requests/{number}"
        return {"iid": pull.number, "sha": pull.head, "diff_refs": self._ends(pull), "web_url": url}

    def _diffs(self, request, number):
        files = self.diff(self.pull(number))
        self.page(
            request, [{"old_path": f.old_path, "new_path": f.path, "diff": f"{f.patch}\n"} for f in files]
        )

    def _notes(self, request, number):
        pull, newest_first = self.pull(number), request.query.get("sort") != "asc"
        self.page(request, sorted(pull.comments + pull.inline, key=lambda n: n["id"], reverse=newest_first))

    def _add_note(self, request, number):
        raise Answer(201, self.comment(self.pull(number), self._body(request), author=self.login))

    def _own_note(self, number, note):
        found = next((each for each in self.pull(number).comments if each["id"] == int(note)), None)
        if found is None:
            raise Answer(404, {"message": "404 Not found"})
        if found["author"]["username"] != self.login:
            self.reject(403, "403 Forbidden")
        return found

    def _edit_note(self, request, number, note):
        self._own_note(number, note)["body"] = self._body(request)
        return self._own_note(number, note)

    def _delete_note(self, _, number, note):
        self.pull(number).comments.remove(self._own_note(number, note))
        raise Answer(204)

    def _add_thread(self, request, number):
        pull, at = self.pull(number), request.json["position"]
        if at["position_type"] != "text" or any(at.get(k) != v for k, v in self._ends(pull).items()):
            self.reject(400, "position is incomplete, or is not of a version of the merge request")
        lines = {(f.old_path, f.path, old, new) for f in self.diff(pull) for _, old, new in f.lines}
        if (at.get("old_path"), at.get("new_path"), at.get("old_line"), at.get("new_line")) not in lines:
            self.reject(400, '400 Bad request - Note {:line_code=>["must be a valid line code"]}')
        note = self._note(self._body(request), self.login) | {"type": "DiffNote", "position": at}
        pull.inline.append(note | {"resolved": False})
        raise Answer(201, {"id": str(note["id"]), "notes": [note]})

    def _body(self, request):
        body = request.json["body"]
        if not 0 < len(body) <= LONGEST_BODY:
            self.reject(400, "note is blank or too long")
        if re.search(r"(?m)^/\w", body):
            self.reject(400, "the real service would run this quick action")
        return body.strip()


@pytest.fixture
def gitlab(monkeypatch):
    with FakeGitLab() as gitlab:
        for name, value in gitlab.environment.items():
            monkeypatch.setenv(name, value)
        yield gitlab
    assert gitlab.rejections == []
