"""Real git repositories for tests and benchmarks."""

import os
import subprocess
import tempfile
import textwrap
from pathlib import Path

from pytest_codereview.change.exclusions import Exclusions
from pytest_codereview.change.git import Repository
from pytest_codereview.change.target import freeze, resolve_target
from pytest_codereview.options import Options


class Repo:
    def __init__(self, root):
        self.root = Path(root)
        self.opened = []

    @classmethod
    def create(cls, root):
        repo = cls(root)
        repo.root.mkdir(parents=True, exist_ok=True)
        repo.git("init", "-q", "-b", "main")
        return repo

    def git(self, *arguments):
        done = subprocess.run(["git", *map(str, arguments)], cwd=self.root, capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode(errors="replace").strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(content, str)
            path.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if is_text else content)

    def commit(self, files=None, message="Change things"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, before, after, message="Change things"):
        """Commit `before` on main and `after` on a new branch, `feature`."""
        self.commit(before, "Start")
        self.git("checkout", "-q", "-b", "feature")
        self.commit(after, message)
        return self

    def options(self, **options):
        return Options(**{"cwd": self.root, "environment": dict(os.environ)} | options)

    def change(self, *, exclude=(), never_send=(), **options):
        """Freeze the change in this process, as the engine would."""
        options, scratch = self.options(**options), tempfile.TemporaryDirectory()
        repository = Repository(options.cwd, options.environment, Path(scratch.name))
        self.opened.append((repository, scratch))
        return freeze(
            repository, resolve_target(repository, options), options, Exclusions(exclude, never_send)
        )

    def close(self):
        while self.opened:
            repository, scratch = self.opened.pop()
            repository.close()
            scratch.cleanup()
