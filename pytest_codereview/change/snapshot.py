"""One frozen version of the repository's files."""

from __future__ import annotations

import os
import posixpath
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Protocol

from pytest_codereview.change.git import Repository
from pytest_codereview.change.globs import Globs
from pytest_codereview.change.masking import mask
from pytest_codereview.change.names import masked_name, masked_paths
from pytest_codereview.change.notebooks import cell_sources, is_notebook
from pytest_codereview.errors import ReviewError

LINK_MODE, SUBMODULE_MODE = "120000", "160000"
BINARY_PROBE_BYTES = 8000  # as far as git looks
MOST_LINKS = 40  # on the way to one file


class Documents(Protocol):
    """Where the configuration, and everything that it refers to, is read from."""

    def text(self, path: str) -> str | None: ...

    def paths_under(self, folder: str) -> list[str]: ...

    def real_path(self, path: str) -> str | None:
        """Where the path's links lead. None if that is outside the repository."""


@dataclass(frozen=True, slots=True)
class Entry:
    mode: str
    blob: str


@dataclass(frozen=True, slots=True)
class Match:
    path: str
    line: int
    text: str  # not masked


def decode(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def split_lines(text: str) -> list[str]:
    """Lines as git counts them. `splitlines` would also break at form feeds and U+2028."""
    return text.removesuffix("\n").split("\n") if text else []


class Snapshot:
    """A git tree. A link reads as its target's name, so no path can lead outside it."""

    def __init__(self, repository: Repository, tree: str, never_send: Globs | None = None) -> None:
        self.repository = repository
        self.tree = tree
        self._never_send = never_send or Globs([])
        self.text = lru_cache(maxsize=512)(self._text)
        self.shown = lru_cache(maxsize=512)(self._shown)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        records = (
            row.split("\t", 1) for row in masked_paths(self.repository.run("ls-tree", "-rz", self.tree))
        )
        return {path: Entry(about[:6], about.rpartition(" ")[2]) for about, path in records}

    def paths_under(self, folder: str) -> list[str]:
        prefix = f"{folder.rstrip('/')}/" if folder else ""
        return [path for path in self.entries if path.startswith(prefix)]

    def real_path(self, path: str) -> str | None:
        for _ in range(MOST_LINKS):
            parts = path.split("/")
            ways = ("/".join(parts[:count]) for count in range(1, len(parts) + 1))
            link = next((w for w in ways if w in self.entries and self.entries[w].mode == LINK_MODE), None)
            if link is None:
                return None if parts[0] in ("", "..") and path else path
            target = posixpath.join(posixpath.dirname(link), os.fsdecode(self.content(link) or b""))
            path = posixpath.normpath(target + path.removeprefix(link))
        return None

    def content(self, path: str) -> bytes | None:
        entry = self.entries.get(path)
        return None if entry is None or entry.mode == SUBMODULE_MODE else self.repository.blob(entry.blob)

    def may_send(self, path: str) -> bool:
        return self._never_send.matching(path) is None

    def _text(self, path: str) -> str | None:
        """A file's text for local analysis, not masked. None when it is missing or binary."""
        content = self.content(path)
        if content is None or b"\0" in content[:BINARY_PROBE_BYTES]:
            return None
        return cell_sources(decode(content)) if is_notebook(path) else decode(content)

    def _shown(self, path: str) -> list[str] | None:
        """A file's lines as a model or a report may see them. None when they may not."""
        text = self.text(path) if self.may_send(path) else None
        return None if text is None else split_lines(mask(text))

    def grep(
        self,
        patterns: Sequence[str],
        *,
        pathspecs: Sequence[str] = (),
        whole_words: bool = False,
        regex: bool = False,
        timeout: float | None = None,
    ) -> list[Match]:
        """Lines that hold any pattern. Never-send files are left out."""
        if not patterns:
            return []
        flags = ["-nzI", "--full-name", "--no-textconv", "-E" if regex else "-F", *["-w"] * whole_words]
        output = self.repository.run(
            *("grep", *flags, "-f", "-", self.tree, "--", *pathspecs),
            stdin="\n".join(patterns).encode(errors="replace"),
            allow=(0, 1),
            timeout=timeout,
        )
        matches, position, may_send = [], 0, lru_cache(maxsize=None)(self.may_send)
        known_as = lru_cache(maxsize=None)(masked_name)
        while position < len(output):
            path_end = output.index(b"\0", position)
            number_end = output.index(b"\0", path_end + 1)
            text_end = output.index(b"\n", number_end)
            path = os.fsdecode(output[position + len(self.tree) + 1 : path_end])
            if may_send(path) and not is_notebook(path):
                text = decode(output[number_end + 1 : text_end]).removesuffix("\r")
                matches.append(Match(known_as(path), int(output[path_end + 1 : number_end]), text))
            position = text_end + 1
        return matches

    def export(self, folder: Path) -> None:
        """Write the files to `folder`, leaving the user's index and working tree alone."""
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.repository.scratch) as scratch:
            index = Path(scratch, "index")
            self.repository.run("read-tree", "--no-sparse-checkout", self.tree, index=index)
            self.repository.run("checkout-index", "-af", f"--prefix={folder.as_posix()}/", index=index)


@dataclass(frozen=True)
class CommittedFiles:
    """A commit's files as a checkout would show them, so that a linked file means the same in CI."""

    snapshot: Snapshot

    def real_path(self, path: str) -> str | None:
        return self.snapshot.real_path(path)

    def text(self, path: str) -> str | None:
        real = self.real_path(path)
        return None if real is None else self.snapshot.text(real)

    def paths_under(self, folder: str) -> list[str]:
        if (real := self.real_path(folder := folder.rstrip("/"))) is None:
            return []
        return [folder + path.removeprefix(real) for path in self.snapshot.paths_under(real)]


@dataclass(frozen=True)
class WorkingFiles:
    """The files on disk, tracked or not."""

    root: Path

    def real_path(self, path: str) -> str | None:
        file = Path(os.path.realpath(self.root / path))  # Path.resolve raises on a loop before Python 3.13
        return file.relative_to(self.root).as_posix() if file.is_relative_to(self.root) else None

    def text(self, path: str) -> str | None:
        file = self.root / path
        try:
            return decode(file.read_bytes()) if self.real_path(path) and file.is_file() else None
        except OSError as error:
            raise ReviewError(f"{path} cannot be read: {error.strerror}. Check the file.") from None

    def paths_under(self, folder: str) -> list[str]:
        files = (file for file in (self.root / folder).rglob("*") if file.is_file())
        return sorted(file.relative_to(self.root).as_posix() for file in files)
