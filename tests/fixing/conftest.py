import os
from dataclasses import replace

import pytest

from pytest_codereview.engine.setting import open_setting
from pytest_codereview.fixing.job import Choices, open_job
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.verdict import judge
from pytest_codereview.reports.folder import write_reports
from tests import shop

DEFAULTS = {
    **dict.fromkeys(("dry_run", "no_sandbox"), False),
    **dict.fromkeys(("finding", "tests", "skip_gate", "sandbox_read"), ()),
    "branch": None,
    "worktree": None,
    "rounds": 3,
    "max_lines": 200,
    "test_timeout": 60,
}


@pytest.fixture
def recorded(repo, tmp_path_factory):
    """Writes the review.json of a review that found `findings`, without running one."""

    def record(*findings, gates=(), **options):
        setting = open_setting(repo.options(**options), tmp_path_factory.mktemp("scratch"))
        found = [Finding(id=f"correctness-{n}", **f) for n, f in enumerate(findings or [shop.DEFECT])]
        result = judge(replace(setting.review, findings=tuple(found), gates=gates))
        write_reports(result, repo.root / "review-report", root=repo.root, environment=os.environ, save=False)
        setting.change.repository.close()

    return record


@pytest.fixture
def job(repo, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    jobs = []

    def opened(**choices):
        jobs.append(
            open_job(repo.options(), Choices(**DEFAULTS | choices), tmp_path_factory.mktemp("scratch"))
        )
        return jobs[-1]

    yield opened
    for each in jobs:
        each.repository.close()
