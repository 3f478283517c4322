"""How much scrutiny a change, or the part of it that is new, deserves."""

from __future__ import annotations

import re
from collections.abc import Collection

from pytest_codereview.evidence.passages import Passage
from pytest_codereview.judgement.result import Depth
from pytest_codereview.phrases import counted

DEPTHS: tuple[Depth, ...] = ("light", "standard", "deep", "ultra")
LINES_PER_NEW_FILE = 20
LIGHT_FILES, LIGHT_LINES = 3, 50
STANDARD_FILES, STANDARD_LINES = 10, 300
SENSITIVE = re.compile(
    r"(?<![a-z])(o?auth(?!or(?!i[sz]))|secur|crypt|passw|credential|secret|permission|login|payment|billing)",
    re.IGNORECASE,
)


def automatic_depth(
    passages: Collection[Passage], *, first_review: bool, reserved: Collection[str]
) -> tuple[Depth, str]:
    readable = [passage for passage in passages if passage.file.is_reviewable]
    files = {passage.file.path: passage.file for passage in readable}.values()
    new_files = sum(file.status == "added" for file in files)
    lines = sum(passage.changed_lines for passage in readable) + LINES_PER_NEW_FILE * new_files
    size = f"{counted(len(files), 'file')} and {counted(lines, 'line')}"
    size += f", counting {LINES_PER_NEW_FILE} for each new file" * bool(new_files)
    size += " to review since the last run" * (not first_review)
    if len(files) > STANDARD_FILES or lines > STANDARD_LINES:
        return "deep", size
    if len(files) > LIGHT_FILES or lines > LIGHT_LINES:
        return "standard", size
    concerns = (_concern(passage, reserved) for passage in passages if first_review)
    if concern := next(filter(None, concerns), None):
        return "standard", f"{size}, but {concern}"
    return "light", size


def _concern(passage: Passage, reserved: Collection[str]) -> str | None:
    file = passage.file
    if file.path in reserved or file.kind == "migration" or SENSITIVE.search(file.path):
        return f"{file.path} is a sensitive path"
    if file.status == "added":
        return f"{file.path} is a new file"
    if file.kind in ("config", "manifest", "infra"):
        return f"{file.path} is configuration"
    return f"a signature changed in {file.path}" if passage.changes_signature else None
