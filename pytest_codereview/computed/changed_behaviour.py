"""The code that a change edits and keeps, and whether a test exercises it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.computed.suite_model import Check
from pytest_codereview.computed.syntax_tokens import tokens_of
from pytest_codereview.computed.word_search import WORD
from pytest_codereview.evidence.symbols import Definition, grammar_of, outline, parse

FARTHEST_CALLER = 2  # steps from the edited function, within its file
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
        for word in sorted(check.vocabulary & self._edits.keys()):
            for edit in self._edits[word]:
                if self._reaches(check, edit):
                    return edit
        return None

    def retires(self, words: set[str] | frozenset[str]) -> bool:
        """Whether the change takes one of these names out of the project's code."""
        return not self._retired.isdisjoint(words)

    def _reaches(self, check: Check, edit: Edit) -> bool:
        text, source = self._change.base.text(check.path) or "", PurePosixPath(edit.path)
        text = text or self._change.head.text(check.path) or ""
        *owners, name = edit.entry.qualified_name.split(".")
        if grammar_of(edit.path) == "python":
            homes = {source.stem, *source.parent.parts} - {"src", "lib", "__init__"}
            imports = " ".join(re.findall(r"(?m)^\s*(?:from|import) .*", text))
            is_imported = not homes.isdisjoint(WORD.findall(imports)) or "from ." in imports
        else:
            is_imported = source.parent == PurePosixPath(check.path).parent or source.stem in text
        if not is_imported or source.suffix[:3] != PurePosixPath(check.path).suffix[:3]:
            return False
        if not owners or _is_special(name):
            return (
                re.search(rf"(?<![\"'\w]){re.escape(_called_as(edit.entry))}\b", check.body + check.context)
                is not None
            )
        return owners[-1] in text and f".{name}" in check.body + check.context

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
        mentions = {d: set(WORD.findall("\n".join(lines[d.start - 1 : d.end]))) for d in now.values()}
        for definition in now.values():
            starts = (
                max(h.added.start, definition.start) for h in file.hunks if h.added.stop >= definition.start
            )
            line, old = next(starts, None), before.get(definition.qualified_name)
            if old is None or line is None or line > definition.end + 1:
                continue
            if [t.text for t in tokens_of(old_tree, old)] == [t.text for t in tokens_of(tree, definition)]:
                continue
            entries = {definition: None}
            for _ in range(FARTHEST_CALLER):
                names = {entry.name for entry in entries if not _is_special(entry.name)}
                entries |= {caller: None for caller, words in mentions.items() if words & names}
            yield from (Edit(file.path, definition, min(line, definition.end), entry) for entry in entries)

    @cached_property
    def _retired(self) -> set[str]:
        """Names of definitions and parameters that the changed files had, and have no more."""
        counts: Counter[tuple[str, str]] = Counter()
        for file in self._sources:
            for snapshot, path, step in (
                (self._change.base, file.old_path, 1),
                (self._change.head, file.path, -1),
            ):
                for definition in outline(path, snapshot.text(path) or "").definitions:
                    for word in {definition.name, *PARAMETER.findall(definition.signature)}:
                        counts[definition.qualified_name, word] += step
        return {word for (_, word), count in counts.items() if count > 0} - {"self", "cls"}


def _is_special(name: str) -> bool:
    return name == "constructor" or (name.startswith("__") and name.endswith("__"))


def _called_as(definition: Definition) -> str:
    *owners, name = definition.qualified_name.split(".")
    return owners[-1] if owners and _is_special(name) else name
