"""Which file of a snapshot a Python import means. A module is named by its path without the suffix."""

from __future__ import annotations

import posixpath
import sys
from collections.abc import Callable
from functools import cached_property

from pytest_codereview.change.snapshot import LINK_MODE, Snapshot
from pytest_codereview.computed.python_source import Scope, parse_python

SOURCE_FOLDERS = ("", "src", "lib")


def module_of(path: str) -> str:
    return path.removesuffix(".py").removesuffix("__init__").rstrip("/")


class Modules:
    def __init__(self, snapshot: Snapshot, note: Callable[[str], None]) -> None:
        self.snapshot = snapshot
        self._note = note
        self._scopes: dict[str, Scope | None] = {}

    def scope(self, path: str) -> Scope | None:
        if path not in self._scopes:
            entry = self.snapshot.entries.get(path)
            is_readable = entry and entry.mode != LINK_MODE and self.snapshot.may_send(path)
            text = self.snapshot.text(path) if is_readable else None
            self._scopes[path] = None if text is None else parse_python(path, text, self._note)
        return self._scopes[path]

    def file_of(self, module: str) -> str | None:
        candidates = (posixpath.join(module, "__init__.py"), f"{module}.py")
        return next((path for path in candidates if path in self.snapshot.entries), None)

    def exists(self, module: str) -> bool:
        """Also true of a namespace package, and of a module that is compiled or generated."""
        return module in self._importable

    def root_for(self, name: str, importer: str) -> str | None:
        """The folder in which `import name` finds it; None when it is not this repository's."""
        if name in sys.stdlib_module_names:
            return None
        folders = _ancestors(importer)
        packages = [index for index, folder in enumerate(folders) if folder and self._is_package(folder)]
        outside = folders[packages[-1] + 1 :] if packages else folders
        roots = [posixpath.join(folder, sub).rstrip("/") for folder in outside for sub in SOURCE_FOLDERS]
        for root in roots:
            if self.file_of(posixpath.join(root, name)) not in (None, importer):
                return root
        elsewhere = self._package_roots.get(name, [])
        if len(elsewhere) == 1:
            return elsewhere[0]
        namespaces = (root for root in roots if posixpath.join(root, name) in self.folders)
        return None if elsewhere else next(namespaces, None)

    def _is_package(self, folder: str) -> bool:
        return f"{folder}/__init__.py" in self.snapshot.entries

    @cached_property
    def folders(self) -> set[str]:
        parents = {path.rpartition("/")[0] for path in self.snapshot.entries if path.endswith(".py")}
        return {folder for parent in parents for folder in _ancestors(f"{parent}/_")}

    @cached_property
    def _importable(self) -> set[str]:
        suffixes = (".py", ".pyi", ".pyx", ".c", ".cpp", ".rs", ".so", ".pyd", ".in", ".tpl")
        files = (path.rpartition("/") for path in self.snapshot.entries if path.endswith(suffixes))
        links = {path for path, entry in self.snapshot.entries.items() if not entry.mode.startswith("100")}
        return (
            {folder + slash + name.partition(".")[0] for folder, slash, name in files} | self.folders | links
        )

    @cached_property
    def _package_roots(self) -> dict[str, list[str]]:
        roots: dict[str, list[str]] = {}
        for folder in filter(self._is_package, self.folders):
            if not any(map(self._is_package, _ancestors(folder))):
                root, _, name = folder.rpartition("/")
                roots.setdefault(name, []).append(root)
        return roots


def relative_to(importer: str, level: int) -> str | None:
    folders = _ancestors(importer)
    return folders[level - 1] if level <= len(folders) else None


def _ancestors(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in reversed(range(len(parts)))]
