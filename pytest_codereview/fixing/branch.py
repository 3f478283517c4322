"""The only writes to the repository: new objects, one new branch and its worktree. No hook runs."""

from __future__ import annotations

import itertools
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_codereview.change.git import NEUTRAL_SETTINGS, GitError
from pytest_codereview.errors import ReviewError
from pytest_codereview.fixing.job import Job

STAND_IN = ("user.name=pytest-codereview", "user.email=pytest-codereview@example.invalid")


class Branch:
    """It comes into being with the first patch that is kept, and never points at any other kind."""

    def __init__(self, job: Job) -> None:
        self._job, self._repository = job, job.repository
        self.name = self._free_name()
        self.folder = self._free_folder()
        self.exists = False
        self._tip = job.parent
        self._has_identity = bool(self._repository.line("var", "GIT_COMMITTER_IDENT", allow=(0, 128)))

    def start(self) -> str:
        """The commit that holds the reviewed code."""
        tree = self._job.result.subject.tree
        if self._tip is None or self._repository.line("rev-parse", f"{self._tip}^{{tree}}") != tree:
            self._tip = self.commit(tree, "Commit the reviewed changes")
        return self._tip

    def commit(self, tree: str, message: str) -> str:
        """On top of what has been kept. The branch does not move."""
        parent = ("-p", self._tip) if self._tip else ()
        made = self._repository.run(
            *("commit-tree", "--no-gpg-sign", *parent, tree),
            stdin=f"{message}\n".encode(errors="replace"),
            settings=() if self._has_identity else STAND_IN,
        )
        commit = made.decode().strip()
        wanted = f"{commit}\n" + f"^{self._tip}\n" * bool(self._tip)
        pack = self._repository.run("pack-objects", "-q", "--revs", "--stdout", stdin=wanted.encode())
        self._git("unpack-objects", "-q", stdin=pack)
        return commit

    @contextmanager
    def on_trial(self, commit: str) -> Iterator[str]:
        """A ref by which to review `commit`. Its name links each review to the one before."""
        ref = f"refs/codereview/{self.name}"
        try:
            self._git("update-ref", ref, commit)
            yield ref
        finally:
            self._git("update-ref", "-d", ref)

    def keep(self, commit: str) -> None:
        if self.exists:
            self._git("reset", "-q", "--keep", commit, cwd=self.folder)
        else:
            self._git("worktree", "add", "-q", "-b", self.name, str(self.folder), commit)
        self.exists, self._tip = True, commit

    def _git(self, *arguments: str, stdin: bytes = b"", cwd: Path | None = None) -> None:
        done = subprocess.run(
            ["git", *(word for setting in NEUTRAL_SETTINGS for word in ("-c", setting)), *arguments],
            cwd=cwd or self._repository.root,
            env=self._repository.plain_environment,
            input=stdin,
            capture_output=True,
        )
        if done.returncode:
            raise GitError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")

    def _free_name(self) -> str:
        given, subject = self._job.choices.branch, self._job.result.subject
        taken = self._repository.line("for-each-ref", "--format=%(refname:lstrip=2)/", "refs/heads").split()
        wanted = given or f"codereview-fix/{(subject.branch or subject.tree[:8]).replace('/', '-')}"
        if self._repository.line("check-ref-format", "--branch", wanted, allow=(0, 128, 129)) != wanted:
            raise ReviewError(f"'{wanted}' is not a valid name for a branch. Give one with --branch.")
        for name in [wanted] if given else _numbered(wanted):
            if not any(f"{name}/".startswith(other) or other.startswith(f"{name}/") for other in taken):
                return name
        raise ReviewError(f"An existing branch is in the way of '{wanted}'. Give a new name with --branch.")

    def _free_folder(self) -> Path:
        given, root = self._job.choices.worktree, self._repository.root
        wanted = (self._job.setting.options.cwd / Path(given or f"{root}-fix").expanduser()).resolve()
        names = [str(wanted)] if given else _numbered(str(wanted))
        folder = next((Path(name) for name in names if not os.path.lexists(name)), None)
        above = next(filter(Path.exists, wanted.parents), root)
        if not folder or folder.is_relative_to(root) or not (above.is_dir() and os.access(above, os.W_OK)):
            raise ReviewError(
                f"The worktree cannot go in {wanted}. With --worktree, name a new folder that can be made, "
                "outside the repository."
            )
        return folder


def _numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}-{number}" for number in range(2, 1000)))
