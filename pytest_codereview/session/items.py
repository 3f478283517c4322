"""Gates, lenses and rules as pytest items."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_codereview.errors import suggest
from pytest_codereview.reports.cases import Case

ROOT_ID = "review"
SELECTING_PLUGINS = ("main", "mark")  # --deselect, and -k and -m


class ReviewItem(pytest.Item):
    # Other plugins' hooks take these for granted.
    fixturenames = ()
    module = cls = function = instance = obj = None

    def __init__(self, *, kind: str, check: str, source: str | None = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.kind, self.check, self.source = kind, check, source
        self.add_marker("review")
        self.add_marker(f"review_{kind}")

    def runtest(self) -> None:
        """Never called by us: results come from the engine, where no skip mark or timeout can alter them."""
        pytest.fail("Review items cannot be run one by one. Use `pytest --review`.", pytrace=False)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.config.rootpath / ROOT_ID, None, self.name

    def report(self, case: Case) -> None:
        hook = self.ihook
        hook.pytest_runtest_logstart(nodeid=self.nodeid, location=self.location)
        for when in ("setup", "call", "teardown"):
            report = pytest.TestReport.from_item_and_call(self, pytest.CallInfo.from_call(lambda: None, when))
            if when == "call":
                self._describe(report, case)
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=self.nodeid, location=self.location)

    def _describe(self, report: pytest.TestReport, case: Case) -> None:
        report.duration = case.seconds
        report.__dict__["review_status"] = case.status
        if case.status == "skipped":
            report.outcome, report.longrepr = "skipped", (self.source or self.nodeid, 1, case.message)
        elif case.status in ("failure", "error"):
            report.outcome = "failed"
            report.longrepr = "\n\n".join(dict.fromkeys(filter(None, (case.message, case.details))))


class ReviewCollector(pytest.Collector):
    def __init__(
        self, *, checks: Callable[[], Iterable[tuple[str, str, str | None]]], **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self._checks = checks
        self.items: list[ReviewItem] = []

    @classmethod
    def under(
        cls, session: pytest.Session, checks: Callable[[], Iterable[tuple[str, str, str | None]]]
    ) -> ReviewCollector:
        return cls.from_parent(session, name=ROOT_ID, nodeid=ROOT_ID, checks=checks)

    def collect(self) -> list[ReviewItem]:
        # Without an explicit id, pytest 9.2's --lf cannot match a name that has brackets.
        self.items = self.items or [
            ReviewItem.from_parent(
                self,
                name=f"{kind}[{id}]",
                nodeid=f"{ROOT_ID}::{kind}[{id}]",
                kind=kind,
                check=id,
                source=source,
            )
            for kind, id, source in self._checks()
        ]
        return self.items


def select(session: pytest.Session, items: Sequence[ReviewItem], ids: Sequence[str]) -> list[ReviewItem]:
    """Apply only what the user typed. --lf, --sw, sharding plugins and the project's hooks get no say."""
    config = session.config
    for wanted in ids:
        if not any(_is_named(item, wanted) for item in items):
            raise pytest.UsageError(f"not found: {wanted}. {suggest(wanted, [i.nodeid for i in items])}")
    chosen = [item for item in items if not ids or any(_is_named(item, wanted) for wanted in ids)]
    if others := [item for item in items if item not in chosen]:
        config.hook.pytest_deselected(items=others)
    plugins = config.pluginmanager
    unwanted = [
        plugin for name, plugin in plugins.list_name_plugin() if plugin and name not in SELECTING_PLUGINS
    ]
    modify = plugins.subset_hook_caller("pytest_collection_modifyitems", remove_plugins=unwanted)
    modify(session=session, config=config, items=chosen)
    return chosen


def _is_named(item: ReviewItem, wanted: str) -> bool:
    return wanted in (item.nodeid, f"{ROOT_ID}::{item.kind}", f"{ROOT_ID}::")
