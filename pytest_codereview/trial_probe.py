"""Runs inside a trial, as `sitecustomize` in every Python process and as a plugin of its pytest.

An editable install points at the user's working tree. The finder turns such imports to the copy,
and the audit hook reports whatever still gets past it. Standard library only.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import importlib.util
import json
import os
import re
import sys
import sysconfig
from _thread import get_ident  # `threading` must stay unimported until gevent has patched it
from collections.abc import Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

HERE = Path(__file__).resolve().parent
PLAN_FILE, RECORD_FILE = "plan.json", "record.jsonl"
INSTALLED = re.compile(r".*/(?:site|dist)-packages/(.+)")
LONGEST_MESSAGE = 4000


@cache
def _plan() -> Any:
    return json.loads((HERE / PLAN_FILE).read_bytes())


def _record(event: str, **facts: object) -> None:
    # Not `open`, which a test may have replaced.
    descriptor = os.open(HERE / RECORD_FILE, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(descriptor, json.dumps({"event": event, **facts}).encode() + b"\n")
    os.close(descriptor)


class Guard:
    def __init__(self) -> None:
        self.root, self.copy = Path(_plan()["root"]), Path(_plan()["copy"])
        self.scripts = Path(sysconfig.get_path("scripts")).resolve()
        self.not_ours = [HERE.parent, self.scripts, Path(sysconfig.get_path("stdlib")).resolve()]
        self.seen: set[tuple[str, bool]] = set()
        self.checking: set[int] = set()  # the threads whose events are our own

    def install(self) -> None:
        for index, entry in enumerate(sys.path):
            if (twin := self.twin(entry)) and twin.is_dir():
                sys.path[index] = str(twin)
        sys.meta_path.insert(0, self)
        sys.addaudithook(self.audit)

    def twin(self, name: str) -> Path | None:
        """Where the copy keeps this file, if it is the working tree's or was installed from there."""
        path = Path(os.path.realpath(name))
        if installed := INSTALLED.fullmatch(path.as_posix()):
            places = (folder / installed[1] for folder in (self.copy / "src", self.copy))
            return next((place for place in places if place.is_file()), None)
        if path.name.endswith("-packages") or any(map(path.is_relative_to, self.not_ours)):
            return None
        return self.copy / path.relative_to(self.root) if path.is_relative_to(self.root) else None

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = (
            finder
            for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]
            if hasattr(finder, "find_spec")
        )
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        twin = self.twin(spec.origin) if spec and spec.has_location and spec.origin else None
        if twin is None:
            return spec
        if not twin.is_file():
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return importlib.util.spec_from_file_location(name, twin)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("exec", "open", "subprocess.Popen") or get_ident() in self.checking:
            return
        self.checking.add(get_ident())
        try:
            if event == "exec":
                self.check(getattr(arguments[0], "co_filename", ""), is_code=True)
            elif event == "open" and isinstance(arguments[0], str | os.PathLike):
                self.check(os.fsdecode(arguments[0]), is_code=False)
            elif event == "subprocess.Popen":
                self.check_child(arguments[1], arguments[3])
        except Exception:  # a test's mocks may break these checks, but the checks must not break it
            return
        finally:
            self.checking.discard(get_ident())

    def check(self, name: str, *, is_code: bool) -> None:
        if (name, is_code) in self.seen or name.endswith(".pyc") or not Path(name).is_absolute():
            return
        self.seen.add((name, is_code))
        twin = self.twin(name)
        if twin and Path(name).is_file():
            if twin.read_bytes() != Path(name).read_bytes() if twin.is_file() else is_code:
                _record("leak", what=f"the working tree's {twin.relative_to(self.copy).as_posix()}")
        elif installed := INSTALLED.fullmatch(Path(name).as_posix()):
            for path in _plan()["differing"]:
                is_namesake = f"/{path}".endswith(f"/{installed[1]}")
                if is_namesake and (self.root / path).read_bytes() == Path(name).read_bytes():
                    _record("leak", what=f"an installed copy of {path}")

    def check_child(self, argv: Any, environment: Any) -> None:
        words = argv.split() if isinstance(argv, str) else list(map(os.fsdecode, argv))
        program = Path(words[0])
        is_python = program.name.startswith("python") or (self.scripts / program.name).exists()
        search_path = (os.environ if environment is None else environment).get("PYTHONPATH", "")
        if is_python and (str(HERE) not in search_path or {"-I", "-E"} & set(words[1:3])):
            _record("unwatched", what=f"a {program.name} process with a search path of its own")


def _run_hidden_sitecustomize() -> None:
    spec = PathFinder.find_spec(
        "sitecustomize", [entry for entry in sys.path if Path(entry).resolve() != HERE]
    )
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    Guard().install()
    _run_hidden_sitecustomize()


_raised: dict[str, dict[str, object]] = {}


def pytest_cmdline_main(config: Any) -> None:
    """The project's `addopts` may be needed to import it, but must not choose or spread the tests."""
    neutral = {"numprocesses": 0, "dist": "no", "tx": []}
    if _plan()["node_ids"]:
        neutral |= {"markexpr": "", "keyword": "", "deselect": []}
    vars(config.option).update(neutral, maxfail=int(_plan()["stop_at_failure"]), usepdb=False, stepwise=False)


def pytest_collection_modifyitems(items: list[Any]) -> None:
    wanted = set(_plan()["node_ids"])

    def is_wanted(node_id: str) -> bool:
        ends = (match.start() for match in re.finditer(r"::|\[|$", node_id))
        return any(node_id[:end] in wanted for end in ends)

    items[:] = [item for item in items if not wanted or is_wanted(item.nodeid)]


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        lines = report.longreprtext.strip().splitlines()
        message = "\n".join(line[1:].strip() for line in lines if line.startswith("E ")) or "\n".join(lines)
        outcome = "skipped" if report.skipped else "error"
        _record("collector", node_id=report.nodeid, outcome=outcome, message=message[:LONGEST_MESSAGE])


def pytest_runtest_logstart(nodeid: str) -> None:
    _record("start", node_id=nodeid)


def pytest_runtest_makereport(item: Any, call: Any) -> None:
    if call.excinfo:
        frames = [(Path(str(entry.path)), entry.lineno + 1) for entry in call.excinfo.traceback]
        copy = _plan()["copy"]
        places = [
            f"{path.relative_to(copy).as_posix()}:{n}" for path, n in frames if path.is_relative_to(copy)
        ]
        _raised[item.nodeid] = {
            "exception": call.excinfo.typename,
            "message": call.excinfo.exconly(tryshort=True)[:LONGEST_MESSAGE],
            "raised_at": places[-1] if places else "",
        }


def pytest_runtest_logreport(report: Any) -> None:
    raised = _raised.pop(report.nodeid, {})
    if report.skipped:
        outcome = "skipped"
    elif not report.failed:
        outcome = "passed" if report.passed and report.when == "call" else ""
    elif str(raised.get("message")).startswith("Failed: Timeout"):  # pytest-timeout
        outcome = "timeout"
    elif report.when != "call":
        outcome = "error"
    else:
        outcome = (
            "assertion" if raised.get("exception") in (None, "AssertionError", "Failed") else "exception"
        )
    if outcome:
        _record("outcome", node_id=report.nodeid, outcome=outcome, **raised)


def pytest_runtest_logfinish(nodeid: str) -> None:
    _record("finish", node_id=nodeid)


def pytest_sessionfinish() -> None:
    _record("end")
