"""The names whose meaning a change alters, and the Python files that may use them."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from pytest_codereview.change.model import FileChange
from pytest_codereview.computed.python_modules import Modules, module_of
from pytest_codereview.computed.python_resolver import Module, Receiver, Resolver
from pytest_codereview.computed.python_signatures import declared_signature, signature_of
from pytest_codereview.computed.python_source import Scope, last_name
from pytest_codereview.computed.syntax_tokens import WORD
from pytest_codereview.evidence.mentions import files_mentioning

FROM_IMPORT = re.compile(r"from\s+([\w.]+)\s+import\s*(\((?:#.*|[^)])*|(?:\\\n|.)*)")
CLASS_HEADER = re.compile(r"class\s+(\w+)\s*(?:\[[^\]]*\])?\(([^:]*)")
ALIAS = re.compile(r"\b(\w+) as (\w+)")
ASSIGNED = re.compile(r"\n(\w+)(?::[^=\n]+)? = (?:\w+\.)*(\w+)(?=[(\n])")


@dataclass(frozen=True)
class Altered:
    name: str
    path: str
    owner: str = ""  # the class, for a member
    is_class: bool = False
    is_import: bool = False  # the module had only imported it


class ReferenceSearch:
    def __init__(self, files: list[FileChange], base: Modules, head: Modules) -> None:
        self._head = head
        self._files = files
        self._searched: set[str] = set()
        self._words: dict[str, set[str]] = {}  # by file, those of the searched words that it holds
        self._altered = [altered for file in files if file.old for altered in _altered_in(file, base, head)]
        self._altered += _moved_definitions(files, base, head)
        self.is_assigned_from_outside = cache(self._is_assigned_from_outside)

    def candidates(self) -> dict[str, set[str]]:
        """For each file worth parsing, the names whose uses should be checked."""
        names = {altered.name for altered in self._altered if not altered.owner and not altered.is_import}
        names |= self.family({altered.name for altered in self._altered if altered.is_class})
        members = [altered for altered in self._altered if altered.owner]
        imports = [altered for altered in self._altered if altered.is_import]
        owners = {altered.owner for altered in members if altered.name != "__init__"}
        member_names = {altered.name for altered in members} - {"__init__"}
        found = self._global_uses(names, {*owners, *member_names, *(altered.name for altered in imports)})
        if any(altered.is_class for altered in self._altered):
            for used in found.values():
                used.add("__init__")
        self._add_member_uses(found, member_names, owners)
        for altered in imports:
            for path in self._holding(altered.name):
                if _may_borrow(path, self._text(path), altered):
                    found.setdefault(path, set()).add(altered.name)
        for file in self._files:
            if file.status == "renamed":  # its relative imports start somewhere else now
                found.setdefault(file.path, set()).add("import")
        return found

    def family(self, classes: set[str]) -> set[str]:
        """The classes and everything that may inherit from them, by name alone."""
        family, pending = set(classes), list(classes)
        while pending:
            children = {name for name, _ in self._children.get(pending.pop(), ())} - family
            family |= children
            pending += children
        return family

    def subclass_files(self, name: str) -> set[str]:
        return {path for parent in self.family({name}) for _, path in self._children.get(parent, ())}

    def _is_assigned_from_outside(self, name: str) -> bool:
        """Whether some file has `thing.name = ...`, which may be what supplies it."""
        store = re.compile(rf"(?<!\bself)\.{re.escape(name)}(?::[^=\n]+)? = ")
        return any(store.search(self._text(path)) for path in self._holding(name))

    def _global_uses(self, names: set[str], others: set[str]) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        own = {altered.path for altered in self._altered}
        self._search(names | others)
        fresh = set(names)
        while fresh:
            aliases: set[str] = set()
            for path, held in self._words.items():
                if not (held := held & fresh):
                    continue
                text = self._text(path)
                if reachable := held if path in own else _reachable(text, held):
                    local = {new for old, new in ALIAS.findall(text) if old in reachable}
                    assigned = {new for new, old in ASSIGNED.findall(text) if old in reachable}
                    found.setdefault(path, set()).update(reachable, local, assigned)
                    aliases |= local | assigned
            fresh = aliases - names
            names = names | fresh
            self._search(fresh)
        return found

    def _add_member_uses(self, found: dict[str, set[str]], members: set[str], owners: set[str]) -> None:
        texts = (self._text(path) for path, held in self._words.items() if held & owners)
        shared = {new for text in texts for new, old in ASSIGNED.findall(text) if old in owners}
        receivers = self.family(owners) | shared  # `shared` is for such as `registry = Registry()`
        for path, held in self._words.items():
            used = {
                name
                for name in members & held
                if f".{name}" in self._text(path) or "patch" in self._text(path)
            }
            if used and not receivers.isdisjoint(WORD.findall(self._text(path))):
                found.setdefault(path, set()).update(used)

    def _search(self, words: set[str]) -> None:
        snapshot, fresh = self._head.snapshot, words - self._searched
        for word, paths in files_mentioning(snapshot, "python", fresh).items() if fresh else ():
            for path in paths:
                if path.endswith(".py") and snapshot.may_send(path):
                    self._words.setdefault(path, set()).add(word)
        self._searched |= words

    def _holding(self, name: str) -> list[str]:
        return [path for path, held in self._words.items() if name in held]

    def _text(self, path: str) -> str:
        return self._head.snapshot.text(path) or ""

    @cached_property
    def _children(self) -> dict[str, set[tuple[str, str]]]:
        children: dict[str, set[tuple[str, str]]] = {}
        for match in self._head.snapshot.grep(["class "], pathspecs=["*.py"]):
            text = match.text
            if text.endswith(("(", ",")):
                text = " ".join(self._text(match.path).split("\n")[match.line - 1 : match.line + 20])
            if header := CLASS_HEADER.match(text.lstrip()):
                for parent in WORD.findall(header[2]):
                    children.setdefault(parent, set()).add((header[1], match.path))
        return children


def _reachable(text: str, names: set[str]) -> set[str]:
    """The names that the file imports, or reads from something that it imports."""
    imported: set[str] = set()
    for module, listed in FROM_IMPORT.findall(text):
        if module.partition(".")[0] not in sys.stdlib_module_names:
            imported.update(WORD.findall(f"{module} {listed}"), names if listed.startswith("*") else ())
    for listed in re.findall(r"import (.*)", text):
        imported.update(word for word in WORD.findall(listed) if word not in names or "." in listed)
        imported.update(re.findall(r"^\w+", listed))
    dotted = {name for name in names - imported if f".{name}" in text or "patch" in text}
    for name in dotted:
        # `patch("pkg.name")` and `patch.object(pkg, "name")` count too.
        quoted, owner = re.escape(name), r"(?:(\w+)(?:\.|, [\"'])|[\"'][\w.]+\.)"
        lines = re.findall(rf"(?m)^.*[.\"']{quoted}\b", text)
        owners = {found for line in lines for found in re.findall(rf"{owner}{quoted}\b", line)}
        imported |= {name} if "" in owners or owners & imported else set()
    return names & imported


def _may_borrow(path: str, text: str, altered: Altered) -> bool:
    """Whether the file may take a name from a module that had only imported it."""
    module, name = module_of(altered.path).rpartition("/")[2], altered.name
    if path == altered.path or f"{module}.{name}" in text or f'{module}, "{name}"' in text:
        return True
    is_inside = path.startswith(f"{module_of(altered.path)}/")
    if is_inside and re.search(rf"from \.[\w.]*\b(?<=\.){re.escape(name)}\b", text):
        return True
    if f"{module} as " in text and f".{name}" in text:
        return True
    return any(
        source.rpartition(".")[2] in (module, "") and (name in listed or listed.startswith("*"))
        for source, listed in FROM_IMPORT.findall(text)
    )


def _altered_in(file: FileChange, base: Modules, head: Modules) -> Iterator[Altered]:
    module = module_of(file.old_path)
    while module and not head.exists(module):
        module, _, name = module.rpartition("/")
        package = f"{module}/__init__.py"
        # A package lends its modules just as a module lends what it imports.
        is_lent = package in base.snapshot.entries
        yield Altered(name, package if is_lent else file.path, is_import=is_lent)
    old, new = (base.scope(file.old_path), head.scope(file.path)) if file.hunks else (None, None)
    if old is None or (new is None and (file.new or not file.path.endswith("__init__.py"))):
        return
    for star in old.bindings.get("*", []):
        if new and ast.dump(star.node) not in [ast.dump(kept.node) for kept in new.bindings.get("*", [])]:
            yield from (Altered(name, file.path) for name in _star_names(star.node, old, base))
    for name, bindings in old.bindings.items():
        before, after = old.definition(name), new.definition(name) if new else None
        is_import = all(binding.alias for binding in bindings)
        if name == "*":
            continue
        if before and before.is_class and after and after.is_class:
            yield from _altered_members(before, after, base, head)
        elif new is None or name not in new.bindings or _narrows(before, after):
            yield Altered(name, file.path, is_class=bool(before and before.is_class), is_import=is_import)


def _star_names(node: ast.AST, scope: Scope, base: Modules) -> list[str]:
    assert isinstance(node, ast.ImportFrom)
    source = Resolver(base).imported(node.module or "", node.level, scope.path)
    file = base.file_of(source.name) if isinstance(source, Module) else None
    exporter = base.scope(file) if file else None
    return [name for name in exporter.bindings if name != "*"] if exporter else []


def _altered_members(old: Scope, new: Scope, base: Modules, head: Modules) -> Iterator[Altered]:
    if old.source == new.source and [*map(ast.dump, old.decorators)] == [*map(ast.dump, new.decorators)]:
        return
    path = new.path
    before, after = signature_of(Receiver(old), Resolver(base)), signature_of(Receiver(new), Resolver(head))
    takes_less = before and after and not after.accepts_all_of(before)
    if takes_less or (
        "__init__" in old.bindings and _narrows(old.definition("__init__"), new.definition("__init__"))
    ):
        yield Altered(old.name, path, is_class=True)
    for name in {*old.bindings, *old.stored_attributes}:
        is_gone = name not in new.bindings and name not in new.stored_attributes
        if is_gone or _narrows(old.definition(name), new.definition(name)):
            yield Altered(name, path, owner=old.name)


def _narrows(old: Scope | None, new: Scope | None) -> bool:
    """Whether a call that fitted the old definition may not fit the new one."""
    if old is None or new is None:
        return old is not new
    before, after = declared_signature(old), declared_signature(new)
    if before and after and not after.accepts_all_of(before):
        return True
    return (
        list(map(last_name, old.decorators)) != list(map(last_name, new.decorators))
        or old.is_class != new.is_class
    )


def _moved_definitions(files: list[FileChange], base: Modules, head: Modules) -> Iterator[Altered]:
    """Uses of a deleted module fail at their import, unless its definitions live on somewhere else."""
    deleted = [scope for file in files if not file.new and (scope := base.scope(file.old_path))]
    homes = [scope for file in files if deleted and file.new and (scope := head.scope(file.path))]
    for old in deleted:
        for name in old.bindings:
            before = old.definition(name)
            for after in filter(None, (home.definition(name) for home in homes)):
                if before and before.is_class and after.is_class:
                    yield from _altered_members(before, after, base, head)
                elif before and _narrows(before, after):
                    yield Altered(name, after.path)
