"""What kind of report a tool wrote, and which of the repository's files it speaks of."""

from __future__ import annotations

import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pytest_codereview.change.snapshot import Snapshot, WorkingFiles, decode

LARGEST_REPORT_BYTES = 50_000_000
COVERAGE_START = re.compile(r"\A\s*<|^(?:TN|SF):", re.MULTILINE)


def report_text(report: bytes) -> str:
    """Windows PowerShell's `>` writes UTF-16."""
    return report.decode(json.detect_encoding(report), errors="replace")


def is_coverage(report: bytes) -> bool:
    return bool(COVERAGE_START.search(report_text(report[:4096])))


def is_absolute(path: str) -> bool:
    return bool(re.match(r"/|[A-Za-z]:/", path))


def is_as_reviewed(head: Snapshot, path: str) -> bool:
    """Tools read the file on disk, so their line numbers hold only if it is the reviewed one."""
    try:
        return WorkingFiles(head.repository.root).text(path) == head.text(path)
    except OSError:
        return False


class Locator:
    """Finds the tracked file behind a path that a tool wrote, perhaps in a container."""

    def __init__(self, head: Snapshot) -> None:
        self._head = head
        self._root = head.repository.root
        self._found: dict[tuple[str, ...], str | None] = {}

    def locate(self, name: str, cwd: Path, sources: Sequence[str] = ()) -> str | None:
        """`sources` are the folders that the report says its relative paths start from."""
        key = (name, str(cwd), *sources)
        if key not in self._found:
            self._found[key] = self._search(name, cwd, sources) if name and "\0" not in name else None
        return self._found[key]

    def _search(self, name: str, cwd: Path, sources: Sequence[str]) -> str | None:
        name = name.replace("\\", "/")
        if is_absolute(name):
            return self._at(name)
        for folders in (sources, [cwd.as_posix()], [self._root.as_posix()]):
            starts = (folder.replace("\\", "/") for folder in folders)
            paths = (f"{s}/{name}" if is_absolute(s) else f"{cwd.as_posix()}/{s}/{name}" for s in starts)
            if found := {path for path in map(self._at, paths) if path}:
                return found.pop() if len(found) == 1 else None
        if os.path.lexists(cwd / name):
            return None
        # Java's tools name a file from its package, and Go's from its module.
        ending = f"/{posixpath.normpath(name)}"
        longer = [path for path in self._namesakes(name) if f"/{path}".endswith(ending)]
        return longer[0] if len(longer) == 1 else None if longer else self._longest_ending(name)

    def _at(self, absolute: str) -> str | None:
        absolute = posixpath.normpath(absolute)
        file = Path(os.path.realpath(absolute))
        is_inside = Path(absolute).is_absolute() and file.is_relative_to(self._root)
        if is_inside and (path := file.relative_to(self._root).as_posix()) in self._head.entries:
            return path
        if Path(absolute).is_absolute() and os.path.isfile(file):  # noqa: PTH113 - never raises
            return self._original_of(file)
        return None if is_inside else self._longest_ending(absolute)

    def _original_of(self, copy: Path) -> str | None:
        """tox measures an installed copy. A dependency's file that only shares the name is not one."""
        ending = f"/{copy.parent.name}/{copy.name}"
        candidates = [path for path in self._namesakes(copy.name) if f"/{path}".endswith(ending)]
        if not candidates or not os.access(copy, os.R_OK):
            return None
        text = decode(copy.read_bytes())
        same = [path for path in candidates if self._head.text(path) == text]
        return same[0] if len(same) == 1 else None

    def _longest_ending(self, foreign: str) -> str | None:
        if re.search(r"/(?:site-packages|dist-packages|node_modules)/", foreign):
            return None
        endings = (path for path in self._namesakes(foreign) if foreign.endswith(f"/{path}"))
        return max(endings, key=len, default=None)

    def _namesakes(self, path: str) -> list[str]:
        return self._by_name.get(posixpath.basename(path), [])

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self._head.entries:
            paths[posixpath.basename(path)].append(path)
        return paths
