"""The review's place in a pytest session: start the engine, wait beside the tests, set the status."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import TypeVar

import pytest

from pytest_codereview.change.git import find_root
from pytest_codereview.change.masking import mask
from pytest_codereview.engine.messages import (
    Announcement,
    Begin,
    Cancel,
    FromEngine,
    Go,
    Refusal,
    Roster,
    Selection,
    TestsEnded,
)
from pytest_codereview.errors import ReviewError
from pytest_codereview.extensions import call_hook
from pytest_codereview.flags import given_values
from pytest_codereview.judgement.result import GateResult, Result
from pytest_codereview.judgement.rules import RULES
from pytest_codereview.judgement.verdict import judge
from pytest_codereview.options import NESTED_VARIABLE, Options
from pytest_codereview.reports.annotations import annotations as workflow_commands
from pytest_codereview.reports.cases import Case, cases
from pytest_codereview.reports.folder import clear_reports, write_reports
from pytest_codereview.reports.text import plain
from pytest_codereview.session.client import EngineClient
from pytest_codereview.session.display import Display
from pytest_codereview.session.items import ROOT_ID, ReviewCollector, ReviewItem, select
from pytest_codereview.session.observations import Observations
from pytest_codereview.session.project_tests import ProjectTests

NOT_REPORTED = "The reports could not all be written. Put that right and run again: finished work is kept."
INTERRUPTED = "The run was interrupted. Run it again: finished work is kept."
STOPPED_EARLY = "The run stopped at an earlier failure. Fix that and run again: finished work is kept."
ENGINE_DIED = "The review's engine ended unexpectedly. Run again; if it persists, see logs/engine.log."
LISTINGS = ("showfixtures", "show_fixtures_per_test", "cacheshow")

T = TypeVar("T")


def activate(config: pytest.Config) -> None:
    ids = [argument for argument in config.args if str(argument).startswith(f"{ROOT_ID}::")]
    config.args[:] = [argument for argument in config.args if argument not in ids]
    # Each gate that runs pytest, and each xdist worker, would otherwise pay for the review again.
    if os.environ.get(NESTED_VARIABLE):
        return
    if config.option.codereview_no_exec or config.option.codereview_pr:
        config.args.clear()
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(ReviewSession(config, ids), "codereview-session")


class ReviewSession:
    def __init__(self, config: pytest.Config, ids: list[str]) -> None:
        self._config = config
        self._ids = ids
        # `pytest-codereview run` starts the engine early, and hands it over as a plugin.
        handed_over = config.invocation_params.plugins or ()
        self._started_engine = next((p for p in handed_over if isinstance(p, EngineClient)), None)
        # Copied now, before any test can change it.
        environment = self._started_engine.environment if self._started_engine else dict(os.environ)
        given = given_values(vars(config.option))
        self._options = Options(cwd=config.invocation_params.dir, environment=environment, **given)
        self._is_preview = any(config.getoption(n, False) for n in ("collectonly", "setuponly", "setupplan"))
        self._display = Display(config)
        self._tests = ProjectTests(config)
        for plugin in (self._tests, self._display):
            config.pluginmanager.register(plugin)
        self._observations = Observations()
        self._engine: EngineClient | None = None
        self._collector: ReviewCollector | None = None
        self._selected: list[ReviewItem] | None = None
        self._refusal: str | None = None
        self._stopped_by = ENGINE_DIED
        self._result: Result | None = None
        if self._started_engine:
            config.args.clear()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        options = self._options
        if any(self._config.getoption(name, False) for name in LISTINGS):
            return
        try:
            self._root = find_root(options.cwd, options.environment)
            self._out = options.report_folder(self._root)
            if not self._is_preview:
                clear_reports(self._out)  # now, since a kill would skip the session's end
            self._engine = self._started_engine or EngineClient(options.environment, self._root)
        except ReviewError as error:
            raise pytest.UsageError(plain(str(error))) from None
        self._engine.send(Begin(options, self._engine.scratch, self._out))

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session) and self._engine and not self._collector:
            # Last, so that the engine starts up while the project's tests are collected.
            self._collector = ReviewCollector.under(collector, self._checks)
            report.result.append(self._collector)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Iterator[None]:
        items[:] = [item for item in items if not isinstance(item, ReviewItem)]
        yield
        if self._collector and self._selected is None:
            self._selected = self._select(session, self._collector)
            items += self._selected

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if not self._engine:
            return (yield)
        is_distributed = self._selected is None  # xdist's controller collects nothing
        if self._selected is None:
            self._collector = ReviewCollector.under(session, self._checks)
            self._selected = self._select(session, self._collector)
        everything = list(session.items)
        session.items[:] = [item for item in everything if not isinstance(item, ReviewItem)]
        try:
            self._begin(session, runs_tests=bool(session.items) or is_distributed)
            outcome = yield
        except (Exception, KeyboardInterrupt) as stop:
            if self._is_preview or isinstance(stop, pytest.UsageError):
                raise
            is_failure = bool(session.shouldfail or session.shouldstop or session.testsfailed)
            self._stopped_by = STOPPED_EARLY if is_failure else INTERRUPTED
            self._tests.end(session, cut_short_by=self._stopped_by)
            if session.shouldstop and self._config.getoption("stepwise", False):
                self._finish(session, is_distributed=is_distributed)
            raise
        else:
            if not self._is_preview:
                self._tests.end(session)
                self._finish(session, is_distributed=is_distributed)
            return outcome
        finally:
            session.items[:] = everything

    def pytest_keyboard_interrupt(self) -> None:
        if self._stopped_by == ENGINE_DIED:
            self._stopped_by = INTERRUPTED

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._engine:
            return
        if self._is_preview or session.exitstatus == pytest.ExitCode.USAGE_ERROR:
            self._stop_engine()
            return
        result, options = self._conclude(), self._options
        closing_lines = workflow_commands(result, options.environment)
        try:
            closing_lines += write_reports(
                result, self._out, root=self._root, environment=options.environment, save=options.save
            )
            call_hook("codereview_report", result=result, out=self._out)
        except ReviewError as error:
            closing_lines.append(plain(f"ERROR: {error}"))
            result = judge(replace(result, failures=(*result.failures, NOT_REPORTED)))
            with contextlib.suppress(ReviewError):  # whatever was written must not say otherwise
                write_reports(result, self._out, root=self._root, environment={}, save=False)
        self._display.show_at_the_end(result, closing_lines)
        # Our own failed items made it 1, which would hide NEEDS_HUMAN and INCOMPLETE.
        is_ours = session.exitstatus == pytest.ExitCode.TESTS_FAILED and not self._tests.has_failures
        if session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) or (
            is_ours and result.status
        ):
            session.exitstatus = result.status

    def pytest_unconfigure(self) -> None:
        if self._engine:
            self._stop_engine()

    def _checks(self) -> Iterator[tuple[str, str, str | None]]:
        roster = self._expect(Roster)
        if roster is None:
            return
        gates = [gate.id for gate in roster.review.gates]
        self._tests.id = "tests" if "tests" not in gates else "project-tests"
        yield from (("gate", gate, None) for gate in (self._tests.id, *gates))
        yield from (("lens", lens, source) for lens, source in roster.briefs.items())
        yield from (("rule", rule.id, None) for rule in RULES)

    def _select(self, session: pytest.Session, collector: ReviewCollector) -> list[ReviewItem]:
        items = collector.collect()
        self._raise_refusal()
        return select(session, items, self._ids) if items else []

    def _begin(self, session: pytest.Session, *, runs_tests: bool) -> None:
        assert self._engine and self._selected is not None
        chosen = {
            kind: frozenset(item.check for item in self._selected if item.kind == kind)
            for kind in ("gate", "lens")
        }
        selection = Selection(
            gates=chosen["gate"] - {self._tests.id},
            lenses=chosen["lens"],
            runs_tests=runs_tests,
            measures_coverage=self._tests.measures_coverage,
        )
        self._engine.send(selection)
        announcement = self._expect(Announcement)
        self._raise_refusal()
        if announcement is None:
            if self._is_preview:
                raise pytest.UsageError(f"The review's engine ended unexpectedly.\n{self._stop_engine()}")
            return
        self._display.lines(announcement.headline, "review: ")
        if self._is_preview:
            self._display.lines(announcement.preview)
        elif announcement.needs_consent and not self._display.confirm("Spend that?"):
            raise pytest.UsageError(
                "Depth `ultra` needs a yes at a terminal, or a budget such as --review-budget 20usd."
            )
        # With a collection error pytest is about to stop, so the money would be wasted.
        elif not session.testsfailed or self._config.option.continue_on_collection_errors:
            self._engine.send(Go())

    def _finish(self, session: pytest.Session, *, is_distributed: bool) -> None:
        assert self._engine and self._collector and self._selected is not None
        self._engine.send(TestsEnded(self._tests.run()))
        failures = session.testsfailed
        try:
            while not self._observations.finished and (message := self._receive()):
                self._display.progress(message, self._observations.unfinished)
                if isinstance(message, GateResult) and message.blocking and message.outcome != "pass":
                    failures += 1
                    if failures == self._config.getoption("maxfail"):
                        self._stopped_by = STOPPED_EARLY
                        break
        finally:
            self._display.clear_status()
        outcomes: dict[tuple[str, str], Case] = {
            (case.kind, case.id): case for case in cases(self._conclude())
        }
        selected = set(self._selected)
        # A rule that fires is reported even if it was deselected.
        reported = [
            (item, case)
            for item in self._collector.items
            if (case := outcomes.get((item.kind, item.check)))
            and (item in selected or (item.kind == "rule" and case.status != "passed"))
        ]
        session.testscollected += len(reported) - (0 if is_distributed else len(selected))
        for item, case in reported:
            item.report(case)

    def _conclude(self) -> Result:
        if self._result is None:
            log = self._stop_engine()
            if log.strip():
                with contextlib.suppress(OSError):
                    (self._out / "logs").mkdir(exist_ok=True)
                    (self._out / "logs/engine.log").write_text(log, encoding="utf-8")
            stopped_by = self._refusal or self._stopped_by
            self._result = judge(self._observations.review(self._tests.result(), stopped_by))
        return self._result

    def _stop_engine(self) -> str:
        assert self._engine
        # Closing the pipe is not enough: a test's forked child may hold it open.
        self._engine.send(Cancel())
        while self._receive():
            pass
        return mask(self._engine.close())

    def _receive(self) -> FromEngine | None:
        assert self._engine
        message = self._engine.receive()
        if isinstance(message, Refusal):
            self._refusal = message.message
        elif message:
            self._observations.record(message)
        return message

    def _expect(self, kind: type[T]) -> T | None:
        message = self._receive()
        return message if isinstance(message, kind) else None

    def _raise_refusal(self) -> None:
        if self._refusal:
            raise pytest.UsageError(plain(mask(self._refusal)))
