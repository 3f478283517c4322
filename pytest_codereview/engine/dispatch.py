"""Sends requests: one writes each cached prefix, all share a concurrency limit, and failures are retried."""

from __future__ import annotations

import random
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pytest_codereview.backends.prices import priced
from pytest_codereview.backends.protocol import Backend, BackendError, Reply, Request
from pytest_codereview.config import Config
from pytest_codereview.engine.budget import Budget
from pytest_codereview.judgement.result import Usage

ATTEMPTS = 4
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 120
HEAD_START_SECONDS = 20


class Throttle:
    """A concurrency limit that halves, and pauses everyone, when the service says to slow down."""

    def __init__(self, most: int) -> None:
        self._most = self._limit = most
        self._running = 0
        self._resume_at = 0.0
        self._changed = threading.Condition()

    @contextmanager
    def slot(self) -> Iterator[None]:
        with self._changed:
            while (pause := self._resume_at - time.monotonic()) > 0 or self._running >= self._limit:
                self._changed.wait(pause if pause > 0 else None)
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def slow_down(self, seconds: float) -> None:
        with self._changed:
            if time.monotonic() >= self._resume_at:  # once for a burst of refusals
                self._limit = max(1, min(self._limit, self._running + 1) // 2)
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def speed_up(self) -> None:
        with self._changed:
            self._limit = min(self._most, self._limit + 1)
            self._changed.notify_all()


class Dispatcher:
    def __init__(self, backend: Backend, budget: Budget, config: Config, tell: Callable[[str], None]) -> None:
        self.backend = backend
        self.usage: dict[str, Usage] = defaultdict(Usage)  # by lens
        self._budget = budget
        self._config = config
        self._tell = tell
        self._throttle = Throttle(config.limits.concurrency)
        self._lock = threading.Lock()
        self._cached: dict[tuple[str, str, str], threading.Event] = {}
        self._fatal: BackendError | None = None
        self._successes = 0
        self.restart_clock()

    def restart_clock(self) -> None:
        """Time spent waiting for the project's tests is not the model's."""
        self._deadline = time.monotonic() + self._config.limits.deadline_seconds

    def send(self, request: Request, lenses: Sequence[str], *, may_use_reserve: bool = False) -> Reply:
        with self._turn_on_prefix(request) as release_others:
            attempt, successes_before = 0, self._successes
            while True:
                try:
                    return self._attempt(request, lenses, may_use_reserve, release_others)
                except BackendError as error:
                    release_others()
                    attempt += 1
                    pause = error.retry_after or FIRST_PAUSE_SECONDS * 2 ** (attempt - 1) * random.uniform(
                        0.8, 1
                    )
                    too_long = pause > min(LONGEST_PAUSE_SECONDS, self._deadline - time.monotonic())
                    gives_up = not error.retryable or attempt == ATTEMPTS or too_long
                    # In an outage, each waiting request would otherwise sit through all the pauses again.
                    if error.fatal or (gives_up and error.throttled and self._successes == successes_before):
                        self._fatal = self._fatal or error
                    if gives_up or self._fatal:
                        raise
                    self._tell(f"{', '.join(lenses)}: trying again in {pause:.1f} s. {error}")
                    if error.throttled:
                        self._throttle.slow_down(pause)
                    else:
                        time.sleep(pause)

    @contextmanager
    def _turn_on_prefix(self, request: Request) -> Iterator[Callable[[], None]]:
        """A cache entry is readable once its first reply has begun. Until then, each would write its own."""
        mine = threading.Event()
        with self._lock:
            cached = self._cached.setdefault((request.model, request.system, request.shared), mine)
        self.backend.prepare()
        if cached is not mine:
            cached.wait(HEAD_START_SECONDS)
        try:
            yield cached.set
        finally:
            cached.set()

    def _attempt(
        self, request: Request, lenses: Sequence[str], may_use_reserve: bool, on_content: Callable[[], None]
    ) -> Reply:
        with self._throttle.slot():
            reservation = self._budget.reserve(request, () if may_use_reserve else lenses)
            usage = Usage()
            try:
                if self._fatal:
                    raise BackendError(str(self._fatal))
                if (remaining := self._deadline - time.monotonic()) <= 0:
                    raise BackendError(
                        f"The deadline of {self._config.limits.deadline_seconds:g} s passed. "
                        "Run again, as finished work is kept, or raise limits.deadline-seconds."
                    )
                reply = self.backend.send(reservation.request, timeout=remaining, on_first_content=on_content)
                usage = reply.usage
            except BackendError as error:
                usage = error.usage
                self._fatal = self._fatal or (error if error.fatal else None)
                raise
            finally:
                self._budget.settle(reservation, usage)
                self._record(priced(usage, request.model, self._config.prices), lenses)
        self._successes += 1
        self._throttle.speed_up()
        return reply

    def _record(self, usage: Usage, lenses: Sequence[str]) -> None:
        """Lenses that share a request share its usage, and the parts add up to the whole."""
        counts = ("requests", "input_tokens", "cache_write_tokens", "cache_read_tokens", "output_tokens")
        cost = None if usage.cost_usd is None else usage.cost_usd / len(lenses)
        with self._lock:
            for index, lens in enumerate(reversed(lenses)):
                part = {name: (getattr(usage, name) + index) // len(lenses) for name in counts}
                self.usage[lens] += replace(usage, **part, cost_usd=cost)
