"""The project's own tests, counted as a built-in gate."""

from __future__ import annotations

import time
from pathlib import Path

import pytest

from pytest_codereview.change.masking import mask
from pytest_codereview.evidence.measurements import TestRun
from pytest_codereview.judgement.result import GateOutcome, GateResult
from pytest_codereview.phrases import counted, some
from pytest_codereview.session.items import ROOT_ID


class ProjectTests:
    """Registered as a plugin, to hear each test's report."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.id = "tests"
        self._started = time.time()
        self._passed: set[str] = set()
        self._failed: set[str] = set()
        self._failures = 0  # pytest-cov adds one, with no report
        self._seconds = 0.0
        self._cut_short_by: str | None = "The run ended before the tests began."

    @property
    def measures_coverage(self) -> bool:
        """A narrowed run's coverage would make tested code look untested."""
        is_on = getattr(self._config.pluginmanager.get_plugin("_cov"), "cov_controller", None) is not None
        return is_on and not any(self._config.getoption(name, None) for name in ("keyword", "lf", "stepwise"))

    @property
    def has_failures(self) -> bool:
        return bool(self._failures or self._failed)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.nodeid.startswith(f"{ROOT_ID}::"):
            return
        self._seconds += report.duration
        if report.failed:
            self._failed.add(report.nodeid)
        elif report.passed and report.when == "call":
            self._passed.add(report.nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._failed.add(report.nodeid)

    def end(self, session: pytest.Session, cut_short_by: str | None = None) -> None:
        self._failures, self._cut_short_by = session.testsfailed, cut_short_by

    def result(self) -> GateResult:
        outcome: GateOutcome
        if self._failed:
            outcome, reason = (
                "fail",
                f"{counted(len(self._failed), 'test')} failed: {some(map(mask, self._failed))}",
            )
        elif self._failures:
            outcome, reason = "fail", "a pytest plugin failed the run, as --cov-fail-under does"
        elif self._cut_short_by:
            outcome, reason = "error", self._cut_short_by
        elif self._passed:
            outcome, reason = "pass", f"{counted(len(self._passed), 'test')} passed"
        else:
            outcome, reason = "not-run", "no tests ran"
        return GateResult(id=self.id, outcome=outcome, reason=reason, declared=False, seconds=self._seconds)

    def run(self) -> TestRun | None:
        result = self.result()
        if result.outcome == "not-run":
            return None
        data_file = settings = None
        if self.measures_coverage:
            coverage = self._config.pluginmanager.getplugin("_cov").cov_controller.cov
            here = self._config.invocation_params.dir
            data_file = here / coverage.get_option("run:data_file")
            settings = next(filter(Path.is_file, [here / self._config.getoption("cov_config")]), None)
        return TestRun(
            result=result,
            rootdir=self._config.rootpath,
            started=self._started,
            passed=frozenset(self._passed - self._failed),
            coverage_file=data_file,
            coverage_config=settings,
        )
