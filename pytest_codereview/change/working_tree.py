"""Turns the index or the working tree into a git tree, without touching either."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from pytest_codereview.change.git import GitError, Repository, split_paths
from pytest_codereview.errors import ReviewError


def staged_tree(repository: Repository) -> str:
    try:
        return repository.line("write-tree", index=_copy_of_index(repository))
    except GitError as error:
        raise ReviewError(f"The index cannot be read. Resolve any merge conflict first. {error}") from None


def working_tree(repository: Repository, untracked: Sequence[str] = ()) -> str:
    """The tracked files as they are on disk, and the given untracked ones."""
    index = _copy_of_index(repository)
    if index.exists() and repository.run("ls-files", "-z", index=index):
        repository.run("add", "--update", index=index)
    if untracked:
        names = b"".join(os.fsencode(path) + b"\0" for path in untracked)
        repository.run(
            "update-index", "--add", "--replace", "--remove", "-z", "--stdin", stdin=names, index=index
        )
    return repository.line("write-tree", index=index)


def split_untracked(repository: Repository, belongs: Callable[[str], bool]) -> tuple[list[str], list[str]]:
    """The untracked, unignored files that belong to the change, and the others."""
    listing = repository.run("ls-files", "-z", "--others", "--exclude-standard", index=repository.index)
    inside: list[str] = []
    outside: list[str] = []
    for path in split_paths(listing):
        is_nested_repository = path.endswith("/")
        (inside if not is_nested_repository and belongs(path) else outside).append(path)
    return inside, outside


def _copy_of_index(repository: Repository) -> Path:
    copy = repository.scratch / "index"
    if repository.index.exists():
        # With its time stamp: git relies on it to notice an edit made in the same instant.
        shutil.copy2(repository.index, copy)
    return copy
