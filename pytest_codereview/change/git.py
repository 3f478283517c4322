"""Runs git so that personal settings and hooks cannot alter what we read."""

from __future__ import annotations

import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_codereview.errors import ReviewError
from pytest_codereview.processes import GIT_HOOK_VARIABLES

NEUTRAL_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "color.ui=false",
    "color.grep=false",
    "grep.column=false",
    "submodule.recurse=false",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
)
TRACELESS_FETCH = (
    *("--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules"),
    *("--no-auto-gc", "--no-write-commit-graph"),
)
GIVE_UP_WHEN_STALLED = ("http.lowSpeedLimit=1", "http.lowSpeedTime=120")
DISTURBING_VARIABLES = GIT_HOOK_VARIABLES | {
    "GIT_DIFF_OPTS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
}


class GitError(ReviewError):
    pass


def find_root(cwd: Path, environment: Mapping[str, str]) -> Path:
    return _locate(cwd, environment)[0]


def _locate(cwd: Path, environment: Mapping[str, str]) -> list[Path]:
    """The work tree, git folder, shared git folder and index. A hook's own index is honoured."""
    query = ["--show-toplevel", "--git-dir", "--git-common-dir", "--git-path", "index"]
    try:
        answer = subprocess.run(["git", "rev-parse", *query], cwd=cwd, env=environment, capture_output=True)
    except FileNotFoundError:
        raise ReviewError("git was not found on PATH. Install git, then run the review again.") from None
    if answer.returncode:
        raise ReviewError(
            f"{cwd} is not in a git work tree that can be read. Run the review inside a checkout. "
            f"git says: {answer.stderr.decode(errors='replace').strip()}"
        )
    return [(cwd / os.fsdecode(line)).resolve() for line in answer.stdout.splitlines()]


class Repository:
    """A repository that we only read: objects that we make go to `scratch`."""

    def __init__(self, cwd: Path, environment: Mapping[str, str], scratch: Path) -> None:
        self.root, self.git_dir, self.common_dir, self.index = _locate(cwd, environment)
        self.scratch = scratch
        (scratch / "objects").mkdir(parents=True, exist_ok=True)
        (scratch / "objects/info").mkdir(exist_ok=True)
        (scratch / "objects/info/alternates").write_bytes(os.fsencode(self.common_dir / "objects") + b"\n")
        # For git commands that are meant to write to the repository itself.
        self.plain_environment = {k: v for k, v in environment.items() if k not in DISTURBING_VARIABLES}
        self._environment = self.plain_environment | {
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(self.root),
            "GIT_OBJECT_DIRECTORY": str(scratch / "objects"),
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_TERMINAL_PROMPT": "0",
        }
        self._reader: subprocess.Popen[bytes] | None = None
        self._reader_lock = threading.Lock()

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        index: Path | None = None,
        allow: tuple[int, ...] = (0,),
        timeout: float | None = None,
        settings: Sequence[str] = (),
        variables: Mapping[str, str] | None = None,
    ) -> bytes:
        environment = self._environment | dict(variables or {})
        environment |= {"GIT_INDEX_FILE": str(index)} if index else {}
        done = subprocess.run(
            _argv(arguments, settings),
            cwd=self.root,
            env=environment,
            input=stdin,
            capture_output=True,
            timeout=timeout,
        )
        if done.returncode not in allow:
            raise GitError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def line(self, *arguments: str, index: Path | None = None, allow: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.run(*arguments, index=index, allow=allow).strip())

    def commit_of(self, ref: str) -> str | None:
        query = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        return self.line(*query, allow=(0, 1, 128)) or None

    @property
    def is_shallow(self) -> bool:
        return self.line("rev-parse", "--is-shallow-repository") == "true"

    def fetch(
        self, url: str, commits: Sequence[str], *, settings: Sequence[str], variables: Mapping[str, str]
    ) -> None:
        """Into `scratch`. By URL and not by remote, so that no ref follows."""
        settings = [*GIVE_UP_WHEN_STALLED, *settings]
        self.run("fetch", *TRACELESS_FETCH, "--", url, *commits, settings=settings, variables=variables)

    def empty_tree(self) -> str:
        return self.line("hash-object", "-t", "tree", "--stdin")

    def blob(self, name: str) -> bytes:
        """An object's content, through one long-lived process: a review reads thousands."""
        with self._reader_lock:
            if self._reader is None:
                self._reader = subprocess.Popen(
                    _argv(("cat-file", "--batch")),
                    cwd=self.root,
                    env=self._environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                )
            assert self._reader.stdin and self._reader.stdout
            self._reader.stdin.write(name.encode() + b"\n")
            self._reader.stdin.flush()
            header = self._reader.stdout.readline().split()
            if len(header) != 3:
                raise GitError(
                    f"git cannot read object {name}. Run `git fetch`, or `git fsck` to find damage."
                )
            content = self._reader.stdout.read(int(header[2]))
            self._reader.stdout.read(1)
            return content

    def close(self) -> None:
        with self._reader_lock:
            if self._reader:
                self._reader.communicate()
                self._reader = None


def _argv(arguments: tuple[str, ...], settings: Sequence[str] = ()) -> list[str]:
    options = (word for setting in (*NEUTRAL_SETTINGS, *settings) for word in ("-c", setting))
    return ["git", *options, *arguments]


def split_paths(output: bytes) -> list[str]:
    return [os.fsdecode(path) for path in output.split(b"\0") if path]
