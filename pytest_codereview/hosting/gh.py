"""GitHub, through the `gh` program, which holds the login."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pytest_codereview.errors import ReviewError
from pytest_codereview.hosting.rest import TIMEOUT, Reply, RestApi
from pytest_codereview.reports.text import clip, one_line

PULL_REQUEST_URL = re.compile(r"https?://([\w.-]+)/([\w.-]+/[\w.-]+)/pull/(\d+)(?:[/?#].*)?", re.ASCII)
LOGGED_OUT = 4  # gh's exit status
LOG_IN = "Run `gh auth login`, or set GH_TOKEN."
REMEDIES = {
    401: f"The login is not valid. {LOG_IN}",
    403: "In a workflow, posting needs `permissions: pull-requests: write`. "
    "The token of a fork's pull request can only read.",
    404: "Check the number, and that `gh auth status` shows an account that can see the repository.",
    422: "If the pull request changed meanwhile, review it again.",
}
# These would put colour, a pager or a trace into what we parse.
DISPLAY_VARIABLES = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    url: str
    host: str
    repository: str  # OWNER/NAME of the target, never of a fork
    clone_url: str
    number: int
    title: str
    body: str
    head: str  # a commit
    head_branch: str
    base: str  # the target when GitHub last compared them, which may be behind its tip
    base_branch: str
    is_open: bool

    @property
    def path(self) -> str:
        return f"repos/{self.repository}/pulls/{self.number}"


@dataclass(frozen=True)
class Gh(RestApi):
    cwd: Path
    environment: Mapping[str, str]
    host: str | None = None  # by default, gh's own choice

    name = "GitHub"
    remedies = REMEDIES

    def __repr__(self) -> str:
        return f"Gh({self.host})"  # the environment holds tokens

    def pull_request(self, reference: str) -> PullRequest:
        """By URL, or by number in the workflow's repository, or else in the one that gh finds here."""
        parts = PULL_REQUEST_URL.fullmatch(self._url_of(reference.strip()))
        if not parts:
            raise ReviewError(
                f"'{reference}' is not a GitHub pull request. Give its number, "
                "or a URL such as https://github.com/OWNER/NAME/pull/12."
            )
        host, repository, number = parts.groups()
        found = replace(self, host=host).api(f"repos/{repository}/pulls/{number}")
        return PullRequest(
            url=found["html_url"],
            host=host,
            repository=found["base"]["repo"]["full_name"],
            clone_url=found["base"]["repo"]["clone_url"],
            number=found["number"],
            title=found["title"],
            body=found["body"] or "",
            head=found["head"]["sha"],
            head_branch=found["head"]["ref"],
            base=found["base"]["sha"],
            base_branch=found["base"]["ref"],
            is_open=found["state"] == "open",
        )

    def at(self, pull: PullRequest) -> Gh:
        """For calls about `pull`, which may be on another host than gh's default."""
        return replace(self, host=pull.host)

    def enterprise_login(self) -> dict[str, str]:
        """For an Enterprise Server gh reads another variable. A workflow's token is for its own server."""
        names = ("GITHUB_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
        token = next(filter(None, map(self.environment.get, names)), None)
        own_server = urlsplit(self.environment.get("GITHUB_SERVER_URL", "")).hostname
        return {names[0]: token} if token and self.host and self.host == own_server else {}

    def graphql(self, query: str, **variables: object) -> Any:
        answer = self.api("graphql", method="POST", body={"query": query, "variables": variables})
        if errors := answer.get("errors"):
            raise ReviewError(f"GitHub refused a query: {one_line(errors[0]['message'])} {REMEDIES[404]}")
        return answer["data"]

    def send(self, method: str, path: str, body: object) -> Reply:
        options = ["--include", f"--method={method}", *[f"--hostname={self.host}"] * bool(self.host)]
        if body is not None:
            options += ["--input=-", "--header=Content-Type: application/json"]
        done = self._run("api", *options, path, stdin="" if body is None else json.dumps(body))
        head, _, text = done.stdout.partition("\n\n")
        status = re.match(r"HTTP/\S+ (\d+)", head)
        if not status:
            raise _failure(done)
        headers = (line.partition(": ") for line in head.split("\n")[1:])
        return Reply(int(status[1]), {name.lower(): value for name, _, value in headers}, text)

    def _url_of(self, reference: str) -> str:
        if not re.fullmatch(r"#?[0-9]+", reference):
            return reference
        number, variables = reference.lstrip("#"), self.environment
        server, repository = variables.get("GITHUB_SERVER_URL"), variables.get("GITHUB_REPOSITORY")
        if server and repository and not variables.get("GH_REPO"):
            return f"{server}/{repository}/pull/{number}"
        done = self._run("pr", "view", number, "--json=url", "--jq=.url")
        if done.returncode:
            raise _failure(done)
        return done.stdout.strip()

    def _run(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        environment = {k: v for k, v in self.environment.items() if k not in DISPLAY_VARIABLES}
        environment |= self.enterprise_login()
        try:
            return subprocess.run(
                ["gh", *arguments],
                cwd=self.cwd,
                env=environment | {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"},
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=TIMEOUT,
            )
        except FileNotFoundError:
            raise ReviewError(
                "gh, the GitHub CLI, was not found on PATH. Install it from https://cli.github.com, "
                "then run `gh auth login`."
            ) from None
        except subprocess.TimeoutExpired:
            raise ReviewError(f"GitHub did not answer gh within {TIMEOUT} s. Try again later.") from None


def _failure(done: subprocess.CompletedProcess[str]) -> ReviewError:
    if done.returncode == LOGGED_OUT:
        return ReviewError(f"gh is not logged in to GitHub. {LOG_IN}")
    return ReviewError(
        f"gh failed: {clip(one_line(done.stderr), 500)} "
        "Check `gh auth status` and the network, or give the pull request's URL."
    )
