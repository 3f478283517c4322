"""Work in the background, with no pool: these threads wait on each other, so a pool could deadlock."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from pytest_codereview.errors import ReviewError

T = TypeVar("T")


def spawn(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def explain_fault(error: Exception) -> str:
    """One check's fault must not take the others with it. The traceback goes to the engine's log."""
    if isinstance(error, ReviewError):
        return str(error)
    traceback.print_exception(error)
    return (
        f"It failed unexpectedly ({type(error).__name__}: {error}). "
        "Run again; if it persists, report it with logs/engine.log."
    )
