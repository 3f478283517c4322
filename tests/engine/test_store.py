import sqlite3
from contextlib import closing
from dataclasses import dataclass

import pytest

from pytest_codereview.engine.store import FILE_NAME, Store


@dataclass(frozen=True)
class Note:
    text: str


@pytest.fixture
def notices():
    return []


@pytest.fixture
def store(tmp_path, notices):
    with closing(Store(tmp_path, 0.2, notices.append)) as store:
        yield store


def test_any_text_comes_back(store):
    store.update(Note, ["k"], lambda *_: Note("caf\udce9\0"))
    assert store.get(Note, ["k", "missing"]) == {"k": Note("caf\udce9\0")}


def test_the_least_recently_used_go_first(store, tmp_path):
    store.update(Note, [str(n) for n in range(500)], lambda *_: Note("x" * 1000))
    with closing(Store(tmp_path, 0.2, print)) as later:
        later.get(Note, ["250"])
        later.tidy()

    assert (tmp_path / FILE_NAME).stat().st_size <= 200_000
    assert store.get(Note, ["250"])


def test_a_write_that_fails_halfway_leaves_nothing(store):
    with pytest.raises(ZeroDivisionError):
        store.update(Note, ["1", "0"], lambda key, _: Note(str(1 / int(key))))
    assert store.get(Note, ["1"]) == {}


def test_an_altered_value_is_not_believed(store, tmp_path, notices):
    store.update(Note, ["k"], lambda *_: Note("major"))
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database, database:
        database.execute("UPDATE results SET value = ?", (b'{"text": "minor"}',))

    assert store.get(Note, ["k"]) == {} and "damaged" in notices[0]


def test_a_folder_that_cannot_be_made_is_only_a_notice(tmp_path, notices):
    (tmp_path / "file").touch()
    Store(tmp_path / "file/cache", 1, notices.append).update(Note, ["k"], lambda *_: Note(""))
    assert "--review-cache" in notices[0]
