"""The code that a change edits and keeps, and whether a test exercises it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import zip_longest
from pathlib import PurePosixPath

from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.change.snapshot import Snapshot
from pytest_codereview.computed.quoting import changed_text
from pytest_codereview.computed.suite_model import Check
from pytest_codereview.computed.syntax_tokens import WORD, Token, tokens_of
from pytest_codereview.evidence.mentions import SourceFile, family_of
from pytest_codereview.evidence.symbols import Definition, grammar_of, outline, parse

FARTHEST_CALLER = 2  # steps from the edited function, within its file
OWN_USE = re.compile(
    r"(?:\b(?:self|this|cls)\.|(?<![\w.]))(\w+(?=\()|_?[A-Z][A-Z\d_]+\b)"
)  # a call, or a constant
WITHDRAWAL = re.compile(
    r"^Revert\b|\breverts commit\b|\b(?:remove|drop) (?:\S+ ){0,3}support\b", re.IGNORECASE | re.MULTILINE
)
OLD_PLATFORM = re.compile(r"version_info|\bPY_?\d|(?i:deprecat)")
TYPE_CHECK = re.compile(r"if not isinstance\(.*\n\s*raise TypeError")
PARAMETER = re.compile(r"[(,] ?\**(\w+)(?= ?[:=,)])")


@dataclass(frozen=True)
class Edit:
    path: str
    definition: Definition
    line: int  # the first that changed
    entry: Definition  # what a test calls to get there: the definition itself, or a caller


class ChangedBehaviour:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._sources = [file for file in change.reviewable if file.kind == "source"]

    def covered_by(self, check: Check) -> Edit | None:
        edits = (edit for word in sorted(check.vocabulary & self._edits.keys()) for edit in self._edits[word])
        reached = (edit for edit in edits if self._reaches(check, edit))
        return min(reached, key=lambda edit: edit.entry != edit.definition, default=None)

    def retires(self, words: frozenset[str]) -> bool:
        """Whether the change takes one of these names out of the project's code."""
        return any(not retired.isdisjoint(words) for retired in self._retired.values())

    def is_withdrawal(self, edit: Edit) -> bool:
        """Whether the edit belongs to a revert, a removal or a deprecation, which rightly end tests."""
        if self._retired[edit.path] or any(map(WITHDRAWAL.search, self._change.intent)):
            return True
        file = self._change.by_path[edit.path]
        removed = changed_text(self._change, file, "base").values()
        added = changed_text(self._change, file, "head").values()
        return any(map(OLD_PLATFORM.search, removed)) or any("deprecat" in line.lower() for line in added)

    def drops_type_check(self, edit: Edit) -> bool:
        """Whether the file stops checking a type at run time, as code does when it gains annotations."""
        file = self._change.by_path[edit.path]
        removed, added = (
            "\n".join(changed_text(self._change, file, side).values()) for side in ("base", "head")
        )
        return bool(TYPE_CHECK.search(removed)) and "raise TypeError" not in added

    def _reaches(self, check: Check, edit: Edit) -> bool:
        source, tests = PurePosixPath(edit.path), PurePosixPath(check.path)
        text = self._change.base.text(check.path) or self._change.head.text(check.path) or ""
        if grammar_of(edit.path) == "python":
            homes = {source.stem, *source.parent.parts} - {"src", "lib", "__init__"}
            is_imported = not homes.isdisjoint(_imported_words(text)) or "from ." in text
        else:
            is_imported = source.parent == tests.parent or source.stem in text
        if not is_imported or source.suffix[:3] != tests.suffix[:3]:
            return False
        *owners, name = edit.entry.qualified_name.split(".")
        code = SourceFile(check.path, family_of(check.path) or "", f"{check.body}\n{check.context}").code
        if owners and not _is_special(name):
            return owners[-1] in text and f".{name}" in code
        return bool(re.search(rf"(?<!\w){re.escape(_called_as(edit.entry))}\b", code))

    @cached_property
    def _edits(self) -> dict[str, list[Edit]]:
        edits: dict[str, list[Edit]] = {}
        for file in self._sources:
            if file.old and file.new and file.hunks and grammar_of(file.path):
                for edit in self._edits_in(file):
                    edits.setdefault(_called_as(edit.entry), []).append(edit)
        return edits

    def _edits_in(self, file: FileChange) -> Iterator[Edit]:
        old_text, text = self._change.base.text(file.old_path) or "", self._change.head.text(file.path) or ""
        old_tree, tree = parse(file.old_path, old_text), parse(file.path, text)
        if not old_tree or not tree:
            return
        before = {d.qualified_name: d for d in outline(file.old_path, old_text).definitions}
        now = {d.qualified_name: d for d in outline(file.path, text).definitions if d.kind != "class"}
        lines = text.split("\n")
        users: dict[str, list[Definition]] = {}
        for user in (user for user in now.values() if not _is_special(user.name)):
            for name in set(OWN_USE.findall("\n".join(lines[user.body_start - 1 : user.end]))):
                users.setdefault(name, []).append(user)
        for definition in now.values():
            hunks = (hunk for hunk in file.hunks if hunk.added.stop >= definition.start)
            hunk, old = next(hunks, None), before.get(definition.qualified_name)
            if old is None or hunk is None or hunk.added.start > definition.end + 1:
                continue
            old_tokens, tokens = tokens_of(old_tree, old), tokens_of(tree, definition)
            pairs = zip_longest(old_tokens, tokens, fillvalue=Token("", definition.end))
            line = next((new.line for was, new in pairs if was.text != new.text), None)
            entries = dict.fromkeys([definition] if line else [])
            for _ in range(FARTHEST_CALLER):
                entries |= {user: None for entry in entries for user in users.get(entry.name, [])}
            yield from (Edit(file.path, definition, line or 0, entry) for entry in entries)

    @cached_property
    def _retired(self) -> dict[str, set[str]]:
        """By file, the names of definitions and parameters that the change does not keep anywhere."""
        kept = {name for file in self._sources for name in _declared(self._change.head, file.path)}
        had = {file.path: _declared(self._change.base, file.old_path) for file in self._sources}
        return {path: {word for _, word in names - kept} - {"self", "cls"} for path, names in had.items()}


def _declared(snapshot: Snapshot, path: str) -> set[tuple[str, str]]:
    return {
        (definition.qualified_name, word)
        for definition in outline(path, snapshot.text(path) or "").definitions
        for word in (definition.name, *PARAMETER.findall(definition.signature))
    }


@lru_cache(maxsize=16)
def _imported_words(text: str) -> set[str]:
    return set(WORD.findall(" ".join(re.findall(r"(?m)^[ \t]*(?:from|import) .*", text))))


def _is_special(name: str) -> bool:
    return name == "constructor" or (name.startswith("__") and name.endswith("__"))


def _called_as(definition: Definition) -> str:
    *owners, name = definition.qualified_name.split(".")
    return owners[-1] if owners and _is_special(name) else name
