"""Child processes that cannot outlive their time limit or us."""

from __future__ import annotations

import atexit
import re
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from shutil import which
from typing import IO

from pytest_codereview import reaper
from pytest_codereview.options import NESTED_VARIABLE

MODEL_VARIABLES = re.compile(r"ANTHROPIC_|CLAUDE_")
CREDENTIAL_VARIABLES = re.compile(
    r"(?:^|_)(?:TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|APIKEY|PAT|JWT|AUTH)(?:_|$)"
    r"|(?:API|ACCESS|PRIVATE|SIGNING)_KEY|ACCESSTOKEN|^CI_REPOSITORY_URL$|^ACTIONS_ID_TOKEN",
    re.IGNORECASE,
)
SHORTEST_CREDENTIAL = 6  # `AUTH_ENABLED=false` holds none, and hiding every `false` would garble text
# Git sets these for its hooks. They would point a child's own git commands at this repository.
GIT_HOOK_VARIABLES = frozenset(
    {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_NAMESPACE"}
    | {"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH"}
)
# A `-k` inherited through PYTEST_ADDOPTS would hide a failing test from a gate.
PYTEST_VARIABLES = re.compile(r"PYTEST_(?:ADDOPTS|CURRENT_TEST|XDIST_)|COV_CORE_")


def untrusted_environment(environment: Mapping[str, str], keep: Collection[str] = ()) -> dict[str, str]:
    """The environment for the repository's own code. `keep` can never keep the model's credentials."""

    def is_kept(name: str) -> bool:
        if MODEL_VARIABLES.match(name) or PYTEST_VARIABLES.match(name) or name in GIT_HOOK_VARIABLES:
            return False
        return name in keep or not CREDENTIAL_VARIABLES.search(name)

    return {name: value for name, value in environment.items() if is_kept(name)} | {NESTED_VARIABLE: "1"}


@dataclass(frozen=True)
class Exit:
    status: int
    timed_out: bool
    seconds: float


def run_process(
    argv: Sequence[str],
    *,
    cwd: Path,
    environment: Mapping[str, str],
    timeout: float,
    stdout: IO[bytes],
    stderr: IO[bytes],
    stdin: IO[bytes] | None = None,
) -> Exit:
    """Run `argv` in its own process group, and end the whole group afterwards.

    The streams are files, since a grandchild that holds a pipe open would block us.
    Raises OSError when the program cannot be started.
    """
    started = time.monotonic()
    # Looked up here because Windows finds neither `npm.cmd` nor anything on the child's own PATH.
    is_bare_name = Path(argv[0]).name == argv[0]
    program = (is_bare_name and which(argv[0], path=environment.get("PATH"))) or argv[0]
    with _groups.lock:
        _groups.ensure_reaper()
        process = subprocess.Popen(
            [program, *argv[1:]],
            cwd=cwd,
            env=environment,
            stdin=stdin or subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        _groups.add(process.pid)
    timed_out = False
    try:
        process.wait(timeout)
    except subprocess.TimeoutExpired:
        timed_out = True
    finally:
        with _groups.lock:
            _groups.end(process.pid)
        process.wait()
    return Exit(process.returncode, timed_out, time.monotonic() - started)


def end_all_processes() -> None:
    """End every group that is still running, and refuse to start more."""
    with _groups.lock:
        _groups.close()


class _Groups:
    """The running process groups, mirrored to a reaper that ends them if we are killed."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._running: set[int] = set()
        self._reaper: subprocess.Popen[bytes] | None = None
        self._closed = False

    def ensure_reaper(self) -> None:
        if self._closed:
            raise OSError("the review was cancelled")
        if self._reaper is None:
            self._reaper = subprocess.Popen(
                [sys.executable, "-I", "-S", reaper.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )
            atexit.register(end_all_processes)

    def add(self, pid: int) -> None:
        self._running.add(pid)
        self._tell_reaper(pid)

    def end(self, pid: int) -> None:
        if pid in self._running:
            reaper.kill_group(pid)
            self._running.remove(pid)
            self._tell_reaper(-pid)

    def close(self) -> None:
        self._closed = True
        for pid in list(self._running):
            self.end(pid)
        if self._reaper:
            # A forked child may hold the pipe open, so closing it is not enough.
            self._reaper.kill()
            self._reaper.communicate()
            self._reaper = None

    def _tell_reaper(self, signed_pid: int) -> None:
        if self._reaper and self._reaper.stdin and self._reaper.poll() is None:
            self._reaper.stdin.write(b"%d\n" % signed_pid)


_groups = _Groups()
