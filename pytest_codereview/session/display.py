"""What the review writes to pytest's terminal."""

from __future__ import annotations

import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pytest

from pytest_codereview.engine.messages import UNFINISHED, FromEngine, LensUpdate, Progress
from pytest_codereview.judgement.result import GateResult, Result
from pytest_codereview.reports.terminal import summary
from pytest_codereview.reports.text import clip, one_line, plain


class Display:
    """Registered as a plugin."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._status_width = 0
        self._seen: set[str] = set()
        self._ending: tuple[Result, Sequence[str]] | None = None
        self._set_aside: dict[str, list[pytest.TestReport]] = {}

    @property
    def _terminal(self) -> Any:
        """pytest 8.0 does not export the reporter's type. It is None under `-p no:terminal`."""
        return self._config.pluginmanager.get_plugin("terminalreporter")

    def lines(self, lines: Iterable[str], prefix: str = "") -> None:
        if self._terminal:
            self.clear_status()
            for line in lines:
                self._terminal.write_line(plain(prefix + line.replace("\n", " ")))
            self._terminal.flush()

    def progress(self, message: FromEngine, waiting_for: Sequence[str]) -> None:
        if not self._terminal or self._config.option.verbose < 0:
            return
        if (news := _news(message)) and news not in self._seen:
            self._seen.add(news)
            self.lines([clip(one_line(news), 200)], "review: ")
        if waiting_for and self._config.get_terminal_writer().hasmarkup and sys.stdout.isatty():
            if not self._status_width:
                self._terminal.ensure_newline()
            status = clip(f"review: waiting for {', '.join(waiting_for)}", _width() - 2)
            self._terminal.write(f"\r{status.ljust(self._status_width)}", light=True, flush=True)
            self._status_width = len(status)

    def clear_status(self) -> None:
        if self._status_width:
            self._terminal.write(f"\r{' ' * self._status_width}\r", flush=True)
            self._status_width = 0

    def confirm(self, question: str) -> bool:
        capture: Any = self._config.pluginmanager.get_plugin("capturemanager")
        if capture:
            capture.suspend_global_capture(in_=True)
        try:
            return sys.stdin.isatty() and input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
        except (EOFError, OSError):
            return False
        finally:
            if capture:
                capture.resume_global_capture()
                capture.suspend_global_capture()

    def show_at_the_end(self, result: Result, closing_lines: Sequence[str]) -> None:
        self._ending = result, closing_lines

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, Any] | None:
        """A finding that does not block is neither a warning nor an xfail: settings can turn those around."""
        status = getattr(report, "review_status", None)
        if status == "noted":
            return "noted", "n", ("NOTED", {"yellow": True})
        return ("error", "E", "ERROR") if status == "error" else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self) -> Iterator[None]:
        # Our section shows each finding once. pytest would repeat it as a failure, for lens and rule alike.
        stats = self._terminal.stats
        for category in ("failed", "error") if self._ending else ():
            if reports := stats.get(category):
                self._set_aside[category] = reports
                stats[category] = [report for report in reports if not hasattr(report, "review_status")]
        yield
        self._show_ending()

    def pytest_unconfigure(self) -> None:
        self._show_ending()  # --no-summary, and a status of pytest.exit's own, skip the summary

    def _show_ending(self) -> None:
        if self._ending and self._terminal:
            (result, closing_lines), self._ending = self._ending, None
            self._terminal.write_sep("=", "code review", bold=True)
            for line in summary(result, width=_width()):
                self._terminal.write_line(line.text, **line.style)
            for text in closing_lines:
                self._terminal.write_line(text)

    @pytest.hookimpl(specname="pytest_terminal_summary")
    def pytest_between_failures_and_short_summary(self) -> None:
        self._terminal.stats.update(self._set_aside)


def _news(message: FromEngine) -> str | None:
    if isinstance(message, Progress):
        return message.text
    if isinstance(message, GateResult):
        return f"gate {message.id}: {message.outcome} ({message.seconds:.1f} s)"
    if not isinstance(message, LensUpdate) or message.result.reason == UNFINISHED:
        return None
    lens, severities = message.result, Counter(f.severity for f in message.findings if f.is_open)
    if lens.outcome == "error":
        return f"{lens.id}: could not finish"
    if not lens.finished or (lens.runner == "computed" and not severities):
        return None
    found = (
        ", ".join(f"{count} {severity}" for severity, count in sorted(severities.items())) or "no findings"
    )
    return f"{lens.id}: {found} ({'replayed' if lens.replayed else f'{lens.seconds:.1f} s'})"


def _width() -> int:
    return shutil.get_terminal_size().columns
