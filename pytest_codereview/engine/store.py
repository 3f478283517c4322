"""Stored results: one SQLite file of JSON values, named by content.

SQLite makes each write atomic, so neither a second run nor a kill can leave half of one.
Nothing in it depends on the machine, so the folder can serve as a CI cache.
"""

from __future__ import annotations

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from pytest_codereview.digests import digest

FILE_NAME = "store.sqlite3"
BUSY_SECONDS = 10
SECONDS_PER_DAY = 86_400
# SQLite quotes damaged bytes in its messages, and trusts a damaged length.
FAULTS = (sqlite3.Error, OSError, UnicodeDecodeError, MemoryError)
PASSING_FAULTS = ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")
TABLE = """CREATE TABLE IF NOT EXISTS results
    (key TEXT PRIMARY KEY, value BLOB NOT NULL, checksum TEXT NOT NULL, used INTEGER NOT NULL)"""

T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Store:
    """A store that fails costs money, never correctness: the review goes on, and says so."""

    def __init__(self, folder: Path, megabytes: float, notify: Callable[[str], None]) -> None:
        self._path = folder / FILE_NAME
        self._most_bytes = megabytes * 1_000_000
        self._notify = notify
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._read_keys: set[str] = set()
        self._busy_seconds: float = BUSY_SECONDS

    def get(self, kind: type[T], keys: Collection[str]) -> dict[str, T]:
        found: dict[str, T] = {}
        if self._connection or self._path.exists():  # a preview creates nothing
            with self._transaction("DEFERRED") as database:
                found = self._select(database, kind, keys) if database else {}
        return found

    def update(self, kind: type[T], keys: Collection[str], new: Callable[[str, T | None], T]) -> None:
        """`new` is given what is stored now, which another run may have written since we read it."""
        with self._transaction("IMMEDIATE") as database:
            if database:
                current = self._select(database, kind, keys)
                values = ((key, _encode(kind, new(key, current.get(key)))) for key in keys)
                rows = [(key, value, digest(key, value), int(time.time())) for key, value in values]
                database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", rows)

    def tidy(self) -> None:
        """Note what this run used, then drop the least recently used until the size is within its bound."""
        if not self._connection:
            return
        with self._transaction("IMMEDIATE") as database:
            if database:
                now = int(time.time())
                used = [(now, key, now - SECONDS_PER_DAY) for key in self._read_keys]
                database.executemany("UPDATE results SET used = ? WHERE key = ? AND used < ?", used)
                if self._path.stat().st_size > self._most_bytes:
                    self._evict(database)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _evict(self, database: sqlite3.Connection) -> None:
        room = self._most_bytes / 2  # the rest is for pages and the index, and for the next runs
        sizes = database.execute("SELECT key, length(value) + 100 FROM results ORDER BY used DESC").fetchall()
        sizes.sort(key=lambda row: row[0] not in self._read_keys)
        surplus = [(key,) for key, size in sizes if (room := room - size) < 0]
        database.executemany("DELETE FROM results WHERE key = ?", surplus)

    def _select(self, database: sqlite3.Connection, kind: type[T], keys: Collection[str]) -> dict[str, T]:
        found = {}
        for key in keys:
            self._read_keys.add(key)
            row = database.execute("SELECT value, checksum FROM results WHERE key = ?", (key,)).fetchone()
            if row and row[1] == digest(key, row[0]):
                with suppress(ValueError):
                    found[key] = _decode(kind, row[0])
            if row and key not in found:
                self._notify("Some stored results were damaged, so that work was done again.")
        return found

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection | None]:
        with self._lock:
            try:
                database = self._connection = self._connection or self._open()
                database.execute(f"BEGIN {mode}")
            except FAULTS as error:
                self._give_up(error)
                yield None
                return
            try:
                with database:
                    yield database
            except FAULTS as error:
                self._give_up(error)

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if not any(self._path.parent.iterdir()):
            (self._path.parent / ".gitignore").write_text(f"/.gitignore\n/{FILE_NAME}*\n", encoding="utf-8")
        database = sqlite3.connect(
            self._path, timeout=self._busy_seconds, isolation_level=None, check_same_thread=False
        )
        # Without syncing, only a power cut can damage the file, and damage is noticed.
        database.executescript(f"PRAGMA auto_vacuum = FULL; PRAGMA synchronous = OFF; {TABLE};")
        return database

    def _give_up(self, error: Exception) -> None:
        self.close()
        self._busy_seconds = 0  # a run that was suspended with the lock must not delay every lookup
        if isinstance(error, OSError) or getattr(error, "sqlite_errorname", "").startswith(PASSING_FAULTS):
            self._notify(
                f"Results cannot be stored in {self._path.parent} ({error}). Try --review-cache DIR."
            )
        else:
            self._notify(f"The store {self._path} was damaged ({error}), so it was started afresh.")
            with suppress(OSError):
                self._path.unlink()


def _encode(kind: type[T], value: T) -> bytes:
    # Through `json`, since pydantic refuses the lone surrogates that stand for bytes in a file's name.
    return json.dumps(_adapter(kind).dump_python(value, exclude_defaults=True)).encode()


def _decode(kind: type[T], value: bytes) -> T:
    decoded: T = _adapter(kind).validate_python(json.loads(value))
    return decoded
