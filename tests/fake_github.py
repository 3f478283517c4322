"""A GitHub on loopback, for the real `gh` and the real git.

gh speaks plain HTTP to the host github.localhost. The fake is named as the proxy for every scheme and
forwards nothing, so no request can leave the machine. Import the `github` fixture to use it.
"""

import gzip
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest

from tests.fake_hosting import Answer, FakeService

HOST = "github.localhost"
REPOSITORY = "acme/shop"
URL = f"http://{HOST}/{REPOSITORY}"
TOKEN = "made-up-token"
WORKFLOW_BOT = "github-actions[bot]"
LONGEST_BODY = 65_536
API = f"/repos/{REPOSITORY}"
NOT_FOR_APPS = {"message": "Resource not accessible by integration"}


class FakeGitHub(FakeService):
    api_url = f"http://api.{HOST}"
    head_ref = "refs/pull/{}/head"
    routes = (
        ("GET", rf"/{REPOSITORY}\.git/info/refs", "_upload_pack"),
        ("POST", rf"/{REPOSITORY}\.git/git-upload-pack", "_upload_pack"),
        ("POST", "/graphql", "_graphql"),
        ("GET", "/user", "_user"),
        ("GET", rf"{API}/git/ref/heads/(.+)", "_branch"),
        ("GET", rf"{API}/pulls/(\d+)", "_pull"),
        ("GET", rf"{API}/pulls/(\d+)/files", "_files"),
        ("GET", rf"{API}/pulls/(\d+)/comments", "_review_comments"),
        ("GET", rf"{API}/pulls/(\d+)/reviews", "_reviews"),
        ("POST", rf"{API}/pulls/(\d+)/reviews", "_add_review"),
        ("GET", rf"{API}/issues/(\d+)/comments", "_comments"),
        ("POST", rf"{API}/issues/(\d+)/comments", "_add_comment"),
        ("PATCH", rf"{API}/issues/comments/(\d+)", "_edit_comment"),
        ("DELETE", rf"{API}/issues/comments/(\d+)", "_delete_comment"),
    )

    def __init__(self):
        super().__init__()
        self.login = WORKFLOW_BOT  # whose token it is
        self.read_only = False  # as for a fork's pull request
        self.resolved = set()  # ids of the comments that open resolved threads

    @property
    def environment(self):
        proxies = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], self.address)
        own_folders = dict.fromkeys(["GH_CONFIG_DIR", "XDG_STATE_HOME"], str(self.remote.root / "gh"))
        return {
            **proxies,
            **own_folders,
            **dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1"),
            "GH_HOST": HOST,
            "GH_TOKEN": TOKEN,
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "false",
            "DO_NOT_TRACK": "1",
        }

    def open(self, repo, *arguments, **settings):
        if "origin" not in repo.git("remote").split():
            repo.git("remote", "add", "origin", f"{URL}.git")
        return super().open(repo, *arguments, **settings)

    def comment(self, pull, body, *, author):
        """A comment on the pull request as a whole."""
        pull.comments.append(self._authored(pull, body, author, "issuecomment-"))
        return pull.comments[-1]

    def review_comment(
        self, pull, body, *, author, path="", line=None, start_line=None, side="RIGHT", reply_to=None
    ):
        """A comment on the head's lines, or a reply. It becomes outdated when a push edits that line."""
        if reply_to:
            comment = reply_to | self._authored(pull, body, author, "discussion_r")
            comment["in_reply_to_id"] = reply_to["id"]
        else:
            comment = self._authored(pull, body, author, "discussion_r") | {
                "path": path,
                "side": side,
                "subject_type": "line" if line else "file",
                "original_line": line,
                "original_start_line": start_line,
                "original_commit_id": pull.head,
                "diff_hunk": self._hunk_up_to(pull, path, line, side),
            }
        pull.inline.append(comment)
        return comment

    def review(self, pull, body, *, author, state="COMMENTED"):
        review = self._authored(pull, body, author, "pullrequestreview-")
        pull.reviews.append(review | {"state": state, "commit_id": pull.head})
        return pull.reviews[-1]

    def authorise(self, request):
        if ".git/" in request.path:
            return
        if request.headers.get("authorization", "").split()[-1:] != [TOKEN]:
            raise Answer(401, {"message": "Bad credentials"})
        if self.read_only and request in self.writes:
            raise Answer(403, NOT_FOR_APPS)

    def _authored(self, pull, body, author, anchor):
        number = next(self.ids)
        return {
            "id": number,
            "body": body,
            "user": {"login": author, "type": "Bot" if author.endswith("[bot]") else "User"},
            "html_url": f"{URL}/pull/{pull.number}#{anchor}{number}",
        }

    def _hunk_up_to(self, pull, path, line, side):
        for file in self.diff(pull):
            rows = [row for row in file.patch.split("\n") if not row.startswith("\\")]
            for index, (hunk, old, new) in enumerate(file.lines if file.path == path and line else []):
                if line == (new if side == "RIGHT" else old):
                    return "@@" + f"\n{chr(10).join(rows[: index + hunk + 1])}".rpartition("\n@@")[2]
        return ""

    def _as_of_now(self, pull, comment):
        line, first = comment["original_line"], comment["original_start_line"]
        shift = 0
        if line and comment["side"] == "RIGHT" and comment["original_commit_id"] != pull.head:
            since = self.remote.git(
                "diff", "-U0", comment["original_commit_id"], pull.head, "--", comment["path"]
            )
            for start, removed, added in re.findall(r"(?m)^@@ -(\d+),?(\d*) \+\d+,?(\d*)", since):
                start, removed, added = int(start), int(removed or 1), int(added or 1)
                if start <= line < start + removed:
                    return comment | {
                        "line": None,
                        "start_line": None,
                        "commit_id": comment["original_commit_id"],
                    }
                shift += (added - removed) * (start < line)
        moved = {"line": line and line + shift, "start_line": first and first + shift}
        return comment | moved | {"commit_id": pull.head}

    def _upload_pack(self, request):
        is_greeting = request.method == "GET"
        is_zipped = request.headers.get("content-encoding") == "gzip"
        done = subprocess.run(
            ["git", "upload-pack", "--stateless-rpc", *["--advertise-refs"] * is_greeting, self.remote.root],
            input=gzip.decompress(request.content) if is_zipped else request.content,
            env=os.environ | {"GIT_PROTOCOL": "version=2"},
            capture_output=True,
        )
        kind = "advertisement" if is_greeting else "result"
        raise Answer(200, done.stdout, {"Content-Type": f"application/x-git-upload-pack-{kind}"})

    def _graphql(self, request):
        query, variables = request.json["query"], request.json.get("variables") or {}
        if re.search(r"\bviewer\b", query):
            return {"data": {"viewer": {"login": self.login}}}
        number = variables.get("pr_number") or variables.get("number")
        if number not in self.pulls:
            message = f"Could not resolve to a PullRequest with the number of {number}."
            return {"data": {"repository": {"pullRequest": None}}, "errors": [{"message": message}]}
        found = {"id": f"PR_{number}", "number": number, "url": f"{URL}/pull/{number}"}
        if "reviewThreads" in query:
            found["reviewThreads"] = self._threads(self.pulls[number], query, variables)
        return {"data": {"repository": {"pullRequest": found}}}

    def _threads(self, pull, query, variables):
        """Every field is given, asked for or not. The cursor is `$after`, `$cursor` or `$endCursor`."""
        size = int(re.search(r"reviewThreads\([^)]*first:\s*(\d+)", query)[1])
        if size > 100:
            self.reject(400, "Requesting more than 100 records exceeds the `first` limit")
        start = int(variables.get("after") or variables.get("cursor") or variables.get("endCursor") or 0)
        roots = [self._as_of_now(pull, c) for c in pull.inline if "in_reply_to_id" not in c]
        return {
            "pageInfo": {"hasNextPage": start + size < len(roots), "endCursor": str(start + size)},
            "nodes": [self._thread(pull, root) for root in roots[start : start + size]],
        }

    def _thread(self, pull, root):
        comments = [
            {
                "databaseId": comment["id"],
                "body": comment["body"],
                "url": comment["html_url"],
                "diffHunk": comment["diff_hunk"],
                "originalCommit": {"oid": comment["original_commit_id"]},
                "author": {"login": comment["user"]["login"].removesuffix("[bot]")},
            }
            for comment in pull.inline
            if root["id"] in (comment["id"], comment.get("in_reply_to_id"))
        ]
        return {
            "id": f"PRRT_{root['id']}",
            "isResolved": root["id"] in self.resolved,
            "isOutdated": bool(root["original_line"]) and root["line"] is None,
            "path": root["path"],
            "diffSide": root["side"],
            "line": root["line"],
            "startLine": root["start_line"],
            "originalLine": root["original_line"],
            "originalStartLine": root["original_start_line"],
            "comments": {"nodes": comments, "totalCount": len(comments)},
        }

    def _user(self, _):
        if self.login.endswith("[bot]"):
            raise Answer(403, NOT_FOR_APPS)
        return {"login": self.login}

    def _branch(self, _, name):
        tip = self.remote.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{unquote(name)}")
        if not tip:
            raise Answer(404, {"message": "Not Found"})
        return {"object": {"sha": tip, "type": "commit"}}

    def _pull(self, _, number):
        pull, repository = self.pull(number), {"full_name": REPOSITORY, "clone_url": f"{URL}.git"}
        return {
            "number": pull.number,
            "html_url": f"{URL}/pull/{number}",
            "state": pull.state,
            "title": pull.title,
            "body": pull.body,
            "user": {"login": "contributor", "type": "User"},
            "head": {"sha": pull.head, "ref": pull.branch, "repo": None},
            "base": {"sha": pull.base, "ref": pull.target, "repo": repository},
        }

    def _files(self, request, number):
        statuses = {"A": "added", "D": "removed", "R": "renamed"}
        files = [
            {"filename": file.path, "status": statuses.get(file.status, "modified")}
            | ({"previous_filename": file.old_path} if file.status == "R" else {})
            | ({"patch": file.patch} if file.patch else {})
            for file in self.diff(self.pull(number))
        ]
        self.page(request, files[:3000])

    def _review_comments(self, request, number):
        pull = self.pull(number)
        self.page(request, [self._as_of_now(pull, comment) for comment in pull.inline])

    def _reviews(self, request, number):
        self.page(request, self.pull(number).reviews)

    def _add_review(self, request, number):
        """All or nothing, as on GitHub."""
        pull, given = self.pull(number), request.json
        states = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}
        files = {file.path: file.lines for file in self.diff(pull, given.get("commit_id"))}
        for comment in given.get("comments", []):
            self._body(comment)
            column = {"LEFT": 1, "RIGHT": 2}[comment["side"]]
            hunks = {line[column]: line[0] for line in files.get(comment["path"], [])}
            last, first = comment["line"], comment.get("start_line", comment["line"])
            if last not in hunks:
                self.reject(422, "Pull request review thread line must be part of the diff")
            if hunks.get(first) != hunks[last]:
                self.reject(422, "Pull request review thread start line must be part of the same hunk")
            if "start_line" in comment and (first >= last or comment.get("start_side") != comment["side"]):
                self.reject(422, "Pull request review thread start line must precede the end line")
        review = self.review(pull, self._body(given), author=self.login, state=states[given["event"]])
        for comment in given.get("comments", []):
            comment.pop("start_side", None)
            self.review_comment(pull, author=self.login, **comment)
        return review

    def _comments(self, request, number):
        self.page(request, self.pull(number).comments)

    def _add_comment(self, request, number):
        raise Answer(201, self.comment(self.pull(number), self._body(request.json), author=self.login))

    def _edit_comment(self, request, number):
        """A token that may write can edit anybody's comment."""
        _, comment = self._find_comment(number)
        comment["body"] = self._body(request.json)
        return comment

    def _delete_comment(self, _, number):
        pull, comment = self._find_comment(number)
        pull.comments.remove(comment)
        raise Answer(204)

    def _find_comment(self, number):
        for pull in self.pulls.values():
            for comment in pull.comments:
                if comment["id"] == int(number):
                    return pull, comment
        raise Answer(404, {"message": "Not Found"})

    def _body(self, given):
        if not 0 < len(given.get("body", "")) <= LONGEST_BODY:
            self.reject(422, f"Body is blank or too long (maximum is {LONGEST_BODY} characters)")
        return given["body"]


@pytest.fixture
def github(monkeypatch):
    """The fake GitHub, which every `gh` and `git fetch` of the test then talks to."""
    if not shutil.which("gh"):
        pytest.skip("needs gh, the GitHub CLI, on PATH")
    with FakeGitHub() as github:
        for name, value in github.environment.items():
            monkeypatch.setenv(name, value)
        yield github
    assert github.rejections == []
