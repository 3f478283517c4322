"""Splits what must be read into parts that fit a request. Nothing is left out."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from pytest_codereview.evidence.passages import Passage

CONTAINERS = frozenset({"src", "lib", "pkg", "packages", "internal", "apps", "app", "services", "crates"})
TEST_AFFIX = re.compile(r"^test_|[._-](test|spec)s?$|Tests?$")


def split_into_parts(
    passages: Sequence[Passage], most_characters: int, *, by_subsystem: bool
) -> list[list[Passage]]:
    parts: list[list[Passage]] = []
    room, current_subsystem = 0, ""
    for home, group in sorted(_related_files(passages).items()):
        subsystem = _subsystem(home) if by_subsystem else ""
        for piece in _pieces(group, most_characters):
            size = sum(passage.characters for passage in piece)
            if not parts or size > room or subsystem != current_subsystem:
                parts.append([])
                room, current_subsystem = most_characters, subsystem
            parts[-1] += piece
            room -= size
    order = {passage: index for index, passage in enumerate(passages)}
    return [sorted(part, key=order.__getitem__) for part in parts]


def _related_files(passages: Sequence[Passage]) -> dict[str, list[Passage]]:
    """Each file's passages, with those of its tests."""
    sources = {PurePosixPath(p.file.path).stem: p.file.path for p in passages if p.file.kind == "source"}
    groups = defaultdict(list)
    for passage in passages:
        path = passage.file.path
        if passage.file.kind == "test":
            path = sources.get(TEST_AFFIX.sub("", PurePosixPath(path).stem), path)
        groups[path].append(passage)
    return groups


def _pieces(group: list[Passage], most_characters: int) -> Iterator[list[Passage]]:
    """The group whole if it fits, else file by file, else passage by passage."""
    paths = dict.fromkeys(passage.file.path for passage in group)
    if len(group) == 1 or sum(passage.characters for passage in group) <= most_characters:
        yield group
    elif len(paths) > 1:
        for path in paths:
            yield from _pieces([passage for passage in group if passage.file.path == path], most_characters)
    else:
        yield from ([passage] for passage in group)


def _subsystem(path: str) -> str:
    folders = PurePosixPath(path).parts[:-1]
    depth = next((index for index, name in enumerate(folders) if name not in CONTAINERS), len(folders))
    return "/".join(folders[: depth + 2])
