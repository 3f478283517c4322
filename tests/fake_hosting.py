"""What the fake GitHub and the fake GitLab share: a server on loopback, over a real bare repository."""

import json
import re
import tempfile
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from tests.repositories import Repo


class Answer(Exception):
    """Raised by a route to answer with something other than 200 and JSON."""

    def __init__(self, status, body=None, headers=None):
        self.status, self.body, self.headers = status, body, headers or {}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)


@dataclass
class Pull:
    number: int
    head: str
    base: str  # the target's tip when the pull request was opened
    branch: str
    target: str
    title: str
    body: str | None
    state: str = "open"
    comments: list = field(default_factory=list)  # on the pull request as a whole
    inline: list = field(default_factory=list)
    reviews: list = field(default_factory=list)


@dataclass
class FileDiff:
    old_path: str
    path: str
    status: str
    patch: str

    @property
    def lines(self):
        """The hunk, old number and new number of each line shown. A missing side is None."""
        shown, hunk, old, new = [], 0, 0, 0
        for line in self.patch.split("\n"):
            if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
                hunk, old, new = hunk + 1, int(header[1]), int(header[2])
            elif line[:1] in ("+", "-", " "):
                shown.append((hunk, None if line[0] == "+" else old, None if line[0] == "-" else new))
                old, new = old + (line[0] != "+"), new + (line[0] != "-")
        return shown


class FakeService:
    routes = ()  # (method, path pattern, name of the method that answers)
    head_ref = ""
    default_page = 30

    def __init__(self):
        self.pulls = {}
        self.requests = []
        self.rejections = []  # requests that the real service would call malformed
        self.ids = count(1001)
        self._interceptions = []
        self._diffs_made = {}

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self.remote = Repo(self._folder.name)
        self.remote.git("init", "-q", "--bare", "-b", "main")
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.address = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self._folder.cleanup()

    def open(self, repo, branch="feature", *, target="main", title="Tidy average", body=None, number=7):
        """Open a pull request from a branch of `repo`. As with a fork, the remote gets no such branch."""
        repo.git("push", "-q", self.remote.root, f"refs/heads/{target}")
        pull = Pull(number, "", self.remote.git("rev-parse", target), branch, target, title, body)
        self.pulls[number] = pull
        self.push(repo, pull)
        return pull

    def push(self, repo, pull):
        repo.git("push", "-qf", self.remote.root, f"{pull.branch}:{self.head_ref.format(pull.number)}")
        pull.head = repo.git("rev-parse", pull.branch)

    def intercept(self, method, pattern, action, times=1):
        """Give this Answer to the next matching requests, or call this function before answering them."""
        self._interceptions += [(method, pattern, action)] * times

    @property
    def writes(self):
        is_read = re.compile(r"/graphql|\.git/").search
        return [request for request in self.requests if request.method != "GET" and not is_read(request.path)]

    def diff(self, pull, head=None):
        ends = f"{pull.base}...{head or pull.head}"
        if ends not in self._diffs_made:
            self._diffs_made[ends] = self._diff(ends)
        return self._diffs_made[ends]

    def _diff(self, ends):
        names = iter(self.remote.git("diff", "-M", "-z", "--name-status", ends).split("\0")[:-1])
        files = []
        for status in names:
            old_path = next(names)
            path = next(names) if status[0] == "R" else old_path
            # The `=` keeps a last line of blank context from being stripped.
            text = self.remote.git("diff", "-M", "--output-indicator-context==", ends, "--", old_path, path)
            patch = re.sub(r"(?m)^=", " ", "".join(text.partition("\n@@")[1:]).lstrip("\n"))
            files.append(FileDiff(old_path, path, status[0], patch))
        return files

    def pull(self, number):
        if int(number) not in self.pulls:
            raise Answer(404, {"message": "Not Found"})
        return self.pulls[int(number)]

    def page(self, request, items):
        size = min(int(request.query.get("per_page", self.default_page)), 100)
        page = int(request.query.get("page", 1))
        following = f'<{self.api_url}{request.path}?per_page={size}&page={page + 1}>; rel="next"'
        headers = {"Link": following} if page * size < len(items) else {}
        raise Answer(200, items[(page - 1) * size : page * size], headers)

    def reject(self, status, message):
        self.rejections.append(message)
        raise Answer(status, {"message": message})

    def answer(self, request):
        self.requests.append(request)
        for entry in self._interceptions:
            method, pattern, action = entry
            if method == request.method and re.search(pattern, request.path):
                self._interceptions.remove(entry)
                if isinstance(action, Answer):
                    raise action
                action()
                break
        self.authorise(request)
        for method, pattern, name in self.routes:
            if method == request.method and (match := re.fullmatch(pattern, request.path)):
                raise Answer(200, getattr(self, name)(request, *match.groups()))
        raise Answer(404, {"message": "Not Found"})


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, headers = urlsplit(self.path), {name.lower(): value for name, value in self.headers.items()}
        try:
            request = Request(self.command, url.path, dict(parse_qsl(url.query)), headers, self.content())
            self.server.service.answer(request)
        except Answer as answer:
            is_raw = isinstance(answer.body, bytes | None)
            content = answer.body or b"" if is_raw else json.dumps(answer.body).encode()
            self.send_response(answer.status)
            usual = {"Content-Type": "application/json; charset=utf-8", "Content-Length": len(content)}
            for name, value in (usual | answer.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def content(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
