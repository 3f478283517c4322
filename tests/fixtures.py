import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

# pytester unloads whatever a test imports, and this extension cannot be loaded twice.
import tree_sitter  # noqa: F401

import pytest_codereview.session.lifecycle  # noqa: F401
from tests.fake_api import FakeApi
from tests.repositories import Repo

COMMAND = [sys.executable, "-P", "-m", "pytest_codereview"]


@dataclass
class Outcome:
    """What a user is left with after a run."""

    status: int
    output: str
    folder: Path

    def __post_init__(self):
        record = self.folder / "review.json"
        self.json = json.loads(record.read_bytes()) if record.exists() else None
        self.report = (self.folder / "report.md").read_text(encoding="utf-8") if self.json else None

    def __repr__(self):
        return f"status {self.status}:\n{self.output}"

    @property
    def verdict(self):
        return self.json["verdict"]

    @property
    def findings(self):
        return self.json["findings"]

    @property
    def dispositions(self):
        return [finding["disposition"] for finding in self.findings]

    @property
    def fired(self):
        return [rule["id"] for rule in self.json["rules"] if rule["fired"]]

    def lens(self, name):
        return next(lens for lens in self.json["lenses"] if lens["id"] == name)

    def gate(self, name):
        return next(gate for gate in self.json["gates"] if gate["id"] == name)

    def file(self, path):
        return next(file for file in self.json["files"] if file["path"] == path)


@pytest.fixture
def repo(pytester):
    """An empty repository in pytester's folder."""
    repo = Repo.create(pytester.path)
    (repo.root / ".git/info").mkdir(exist_ok=True)
    # pytester keeps its own files in that folder.
    (repo.root / ".git/info/exclude").write_text("/stdout\n/stderr\n/runpytest-*\n__pycache__/\n")
    yield repo
    repo.close()


@pytest.fixture
def api(monkeypatch):
    """The fake Messages API, which every run of the test then talks to."""
    with FakeApi() as api:
        for name, value in api.environment.items():
            monkeypatch.setenv(name, value)
        yield api
    assert api.rejections == []


@pytest.fixture
def review(pytester, repo, monkeypatch):
    """Runs `pytest --review` in `repo`, with only the plugins that the test names."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(*arguments):
        result = pytester.runpytest_inprocess("-p", "pytest_codereview.plugin", "--review", *arguments)
        return Outcome(result.ret, f"{result.stdout}\n{result.stderr}", repo.root / "review-report")

    return run


@pytest.fixture
def command(repo):
    """Runs `pytest-codereview` in `repo`, or in `cwd`."""

    def run(*arguments, cwd=None, **settings):
        cwd = Path(cwd or repo.root)
        argv = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, errors="replace", **settings)
        return Outcome(done.returncode, done.stdout + done.stderr, cwd / "review-report")

    return run
