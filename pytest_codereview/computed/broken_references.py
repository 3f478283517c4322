"""Finds Python imports and calls that the change leaves pointing at nothing, or no longer fitting."""

from __future__ import annotations

import ast
import builtins
import difflib
import posixpath
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

from pytest_codereview.computed.protocol import NotApplicable, Scene
from pytest_codereview.computed.python_bases import renames_own_method
from pytest_codereview.computed.python_modules import Modules, module_of
from pytest_codereview.computed.python_resolver import (
    SERVES_ATTRIBUTES,
    Found,
    Missing,
    Module,
    Receiver,
    Resolver,
    Routine,
    Value,
)
from pytest_codereview.computed.python_signatures import Signature, signature_of
from pytest_codereview.computed.python_source import Scope, keyword, last_name
from pytest_codereview.computed.python_uses import Place, uses
from pytest_codereview.computed.quoting import changed_text, excerpt, quote
from pytest_codereview.computed.reference_search import ReferenceSearch
from pytest_codereview.computed.syntax_tokens import WORD
from pytest_codereview.judgement.finding import Finding, Quote

MOST_USES = 50  # listed for one definition
MOST_CHARACTERS = 8_000_000  # of files that are parsed for their uses


@dataclass(frozen=True, kw_only=True)
class Fault:
    name: str  # as the use spells it
    subject: str
    line: int
    error: str
    title: str
    claim: str
    evidence: str
    suggestion: str
    definition: Quote | None


def find(scene: Scene) -> Iterator[Finding]:
    if scene.change.whole_files:
        raise NotApplicable("whole files have no earlier version to compare with")
    for path, fault, place in _Checker(scene).faults():
        yield Finding(
            lens="broken-references",
            severity="major" if place.runs else "minor",
            file=path,
            line=fault.line,
            excerpt=excerpt(scene.change, path, fault.line),
            title=fault.title,
            claim=fault.claim,
            evidence=fault.evidence,
            failure_scenario=f"Python raises {fault.error} when it reaches this line."
            if place.runs
            else "The line does not run, but type checkers and `typing.get_type_hints` fail on it.",
            suggestion=fault.suggestion,
            counterpart=fault.definition,
        )


class _Checker:
    """Resolves each use in the head, and blames the change only if the base had what the use needs."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._change = scene, scene.change
        self._files = [file for file in scene.change.files if file.old_path.endswith(".py")]
        self._old = Resolver(Modules(scene.change.base, lambda _: None))
        self._new = Resolver(Modules(scene.change.head, scene.note), self._is_renamed)
        self._search = ReferenceSearch(self._files, self._old.modules, self._new.modules)
        self._subclass_supplies = cache(self._any_subclass_supplies)

    def faults(self) -> Iterator[tuple[str, Fault, Place]]:
        candidates, budget = self._search.candidates(), MOST_CHARACTERS
        paths = sorted(candidates, key=lambda path: (path not in self._change.by_path, path))
        counts: Counter[tuple[str, bool]] = Counter()
        settled: set[str] = set()  # names with more broken uses than are worth listing
        for index, path in enumerate(paths):
            if budget < 0:
                self._scene.note(
                    f"{len(paths) - index} of {len(paths)} files with possible uses were not read"
                )
                return
            names = candidates[path] - settled
            module = self._new.modules.scope(path) if names and path.endswith(".py") else None
            if module is None or not self._change.head.may_send(self._old_path(path)):
                continue
            budget -= len(module.text)
            for fault, place in self._faults_in(module, names):
                counts[fault.subject, place.runs] += 1
                if (count := counts[fault.subject, place.runs]) <= MOST_USES:
                    yield path, fault, place
                elif count == MOST_USES + 1:
                    self._scene.note(f"only the first {MOST_USES} broken uses of {fault.subject} are listed")
                    settled |= {fault.name} if place.runs else set()

    def _faults_in(self, module: Scope, names: set[str]) -> Iterator[tuple[Fault, Place]]:
        seen = set()
        for node, place in uses(module, names):
            for fault in filter(None, self._faults_of(node, place.scope, names)):
                is_expected = fault.error in place.expected or fault.name in place.expected
                if not is_expected and (fault.subject, fault.line) not in seen:
                    seen.add((fault.subject, fault.line))
                    yield fault, place

    def _faults_of(self, node: ast.AST, scope: Scope, names: set[str]) -> Iterator[Fault | None]:
        match node:
            case ast.Import():
                yield from (self._module_fault(alias.name, 0, scope, alias.lineno) for alias in node.names)
            case ast.ImportFrom():
                yield self._module_fault(node.module or "", node.level, scope, node.lineno)
                source = self._new.imported(node.module or "", node.level, scope.path)
                if isinstance(source, Module):
                    before = self._old.imported(node.module or "", node.level, self._old_path(scope.path))
                    for alias in (alias for alias in node.names if {alias.name, "import"} & names):
                        result = self._new.attribute(source, alias.name)
                        yield self._name_fault(result, alias.lineno, "ImportError", before)
            case ast.Name(ctx=ast.Load()) if node.id in names:
                yield self._name_fault(self._new.resolve(node, scope), node.lineno, "NameError")
            case ast.Attribute(ctx=ast.Load()) if node.attr in names:
                line = node.end_lineno or node.lineno
                yield self._name_fault(self._new.resolve(node, scope), line, "AttributeError")
            case ast.Call() if last_name(node.func) in names:
                yield self._call_fault(node, scope)
            case ast.Call():
                texts = (part for part in node.args[:2] if isinstance(part, ast.Constant))
                yield self._name_fault(self._patched(node, scope), next(texts, node).lineno, "AttributeError")

    def _patched(self, call: ast.Call, scope: Scope) -> Value | Missing:
        """The target of `mock.patch`, `patch.object` or `monkeypatch.setattr`."""
        if last_name(call) not in ("patch", "object", "setattr") or "patch" not in ast.unparse(call.func):
            return None
        if keyword(call, "create") or keyword(call, "raising"):
            return None
        match call.args:
            case [ast.Constant(value=str(target)), *_] if "." in target:
                first, *middle, name = target.split(".")
                owner: Value | Missing = self._new.imported(first, 0, scope.path)
                for part in middle:
                    owner = owner if isinstance(owner, Missing) else self._new.attribute(owner, part)
            case [holder, ast.Constant(value=str(name)), *_]:
                owner = self._new.value(holder, scope)
            case _:
                return None
        if isinstance(owner, Missing):
            return owner
        return None if hasattr(builtins, name) else self._new.attribute(owner, name)

    def _module_fault(self, dotted: str, level: int, scope: Scope, line: int) -> Fault | None:
        now = self._new.imported(dotted, level, scope.path)
        is_gone = isinstance(now, Missing) or (
            now is None and not level and not self._may_be_installed(dotted.partition(".")[0], scope.path)
        )
        before = self._old.imported(dotted, level, self._old_path(scope.path)) if is_gone else None
        if not isinstance(before, Module):
            return None
        return self._removed_module("." * level + dotted, before.name, line, "ImportError")

    def _may_be_installed(self, name: str, importer: str) -> bool:
        """Whether a top-level name still leads somewhere, perhaps through an edited search path."""
        if self._new.modules.root_for(name, importer) is not None or name in self._words_of_new_settings:
            return True
        root = self._old.modules.root_for(name, self._old_path(importer))
        if root is None or self._new.modules.exists(posixpath.join(root, name)):
            return True
        return any(module_of(file.path).endswith(f"/{name}") for file in self._change.files if file.new)

    def _removed_module(self, name: str, module: str, line: int, error: str) -> Fault | None:
        old_file = self._old.modules.file_of(module)
        if old_file is None or module.rpartition("/")[2] in self._words_of_new_settings:
            return None  # the build may generate it now
        file = self._change.by_path.get(old_file)
        new_file = (
            old_file if file is None or old_file in self._change.head.entries else file.new and file.path
        )
        what = "moves this file" if new_file == old_file else "moves it" if new_file else "deletes it"
        return Fault(
            name=name.rpartition(".")[2],
            subject=old_file,
            line=line,
            error=error,
            title=f"The module `{name}` is no longer there",
            claim=f"This line needs the module `{name}`, which the change takes away.",
            evidence=f"It meant {old_file}, and the change {what}.",
            suggestion=f"Import it from {new_file}." if new_file else "Remove this use, or keep the module.",
            definition=quote(self._change, old_file, 1, side="base"),
        )

    def _name_fault(
        self, result: Value | Missing, line: int, error: str, moved_from: Value | Missing = None
    ) -> Fault | None:
        if not isinstance(result, Missing) or result.name == "*":
            return None
        name, owner = result.name, result.owner
        old_owner = moved_from if isinstance(moved_from, Module) else self._earlier(owner)
        before = self._old.lookup(old_owner, name) if isinstance(old_owner, Module | Receiver) else None
        if not isinstance(before, Found):
            if not isinstance(old_owner, Module) or error == "NameError":
                return None
            return self._removed_module(name, posixpath.join(old_owner.name, name), line, error)
        if result.setters and isinstance(old_owner, Receiver):
            # Code that sets attributes by name may replace a field, but hardly a method that it stood beside.
            is_method = before.scope.definition(name) is not None
            if not is_method or result.setters != self._old.setters(old_owner.scope):
                return None
        if self._search.is_assigned_from_outside(name) or self._subclass_supplies(owner, name):
            return None
        holder = (
            f"`{owner.scope.name}`" if isinstance(owner, Receiver) else self._new.modules.file_of(owner.name)
        )
        old_line = before.bindings[0].line
        return Fault(
            name=name,
            subject=f"`{name}` of {before.scope.path}",
            line=line,
            error=error,
            title=f"`{name}` is used here, but the change removes it",
            claim=f"{holder or 'The package'} no longer has `{name}`, and this line still needs it.",
            evidence=f"Before the change it was at {before.scope.path}:{old_line}. Nothing defines, imports "
            "or inherits it there now.",
            suggestion=self._advice(before.scope, name),
            definition=quote(self._change, before.scope.path, old_line, side="base"),
        )

    def _advice(self, old: Scope, name: str) -> str:
        file = self._change.by_path.get(old.path)
        new = _descend(self._new.modules.scope(file.path), old.names) if file else None
        added = sorted({*new.bindings} - {*old.bindings}) if new else []
        if likely := difflib.get_close_matches(name, added, 1) or added[: len(added) == 1]:
            return f"If `{likely[0]}` is its new name, use that here. Otherwise keep `{name}`."
        return f"Use what replaces `{name}`, remove this use, or keep `{name}`."

    def _is_renamed(self, classes: list[Scope], name: str) -> bool:
        """Whether one of the classes renames the method, and none gains another way to come by it."""
        pairs = [
            (_descend(self._old.modules.scope(self._old_path(new.path)), new.names), new)
            for new in classes
            if new.path in self._change.by_path
        ]
        if any(old and _suppliers(old) != _suppliers(new) for old, new in pairs):
            return False
        return any(old and renames_own_method(old, new, name) for old, new in pairs)

    def _any_subclass_supplies(self, owner: Module | Receiver, name: str) -> bool:
        """A base class or a mixin may count on what its subclasses have."""
        if isinstance(owner, Module) or owner.is_exact:
            return False
        modules = map(self._new.modules.scope, sorted(self._search.subclass_files(owner.scope.name)))
        for scope in (inner for module in modules if module for inner in _classes_in(module)):
            if scope is not owner.scope and owner.scope in self._new.order(scope):
                subclass = Receiver(scope, owner.is_instance)
                if not isinstance(self._new.lookup(subclass, name), Missing):
                    return True
        return False

    def _call_fault(self, call: ast.Call, scope: Scope) -> Fault | None:
        callee = self._new.value(call.func, scope)
        signature = signature_of(callee, self._new)
        misfit = signature.misfit(call) if signature else None
        before = signature_of(self._earlier(callee), self._old) if misfit else None
        if not signature or not before or before == signature:
            return None
        line, file = call.func.end_lineno or call.lineno, self._change.by_path.get(scope.path)
        if before.misfit(call) and not (file and line in file.changed_lines()):
            return None  # it was wrong already
        name, declared = last_name(call.func), signature.scope
        return Fault(
            name=name,
            subject=f"`{'.'.join(declared.names)}` of {declared.path}",
            line=line,
            error="TypeError",
            title=f"This call no longer fits `{name}`",
            claim=f"The change alters the parameters of `{name}`, and this call {misfit}.",
            evidence=f"It took ({_describe(before)}). At {declared.path}:{declared.line} it now takes "
            f"({_describe(signature)}).",
            suggestion="Update this call, or keep the old form working, for example with a default value.",
            definition=quote(self._change, declared.path, declared.line, _header_end(declared)),
        )

    def _earlier(self, value: Value) -> Value:
        """The same module, class or function in the base."""
        if isinstance(value, Module):
            file = self._new.modules.file_of(value.name)
            return Module(module_of(self._old_path(file))) if file else value
        if value is None:
            return None
        if isinstance(value, Routine) and value.receiver:
            result = self._old.attribute(self._earlier(value.receiver), value.scope.name)
            return None if isinstance(result, Missing) else result
        scope = _descend(self._old.modules.scope(self._old_path(value.scope.path)), value.scope.names)
        if scope is None and value.scope.path in self._change.by_path:  # it may have moved between files
            moved = [s for s in (self._left(file.old_path, value.scope.names) for file in self._files) if s]
            scope = moved[0] if len(moved) == 1 else None
        return replace(value, scope=scope) if scope and scope.is_class == value.scope.is_class else None

    def _left(self, old_path: str, names: tuple[str, ...]) -> Scope | None:
        """The definition, if the change takes it out of that file."""
        stays = _descend(self._new.modules.scope(old_path), names)
        return None if stays else _descend(self._old.modules.scope(old_path), names)

    def _old_path(self, path: str) -> str:
        file = self._change.by_path.get(path)
        return file.old_path if file else path

    @cached_property
    def _words_of_new_settings(self) -> set[str]:
        """A module that a manifest or an ignore file starts to name may be installed or generated now."""
        words: set[str] = set()
        for file in self._change.reviewable:
            if file.kind == "manifest" or file.path.endswith(".gitignore"):
                added = " ".join(changed_text(self._change, file, "head").values())
                words.update(WORD.findall(added), WORD.findall(added.lower().replace("-", "_")))
        return words


def _descend(scope: Scope | None, names: tuple[str, ...]) -> Scope | None:
    for name in names:
        scope = scope.definition(name) if scope else None
    return scope


def _suppliers(scope: Scope) -> list[str]:
    hooks = filter(None, map(scope.definition, sorted(SERVES_ATTRIBUTES)))
    return [ast.dump(node) for node in (*getattr(scope.node, "bases", ()), *(hook.node for hook in hooks))]


def _classes_in(scope: Scope) -> Iterator[Scope]:
    for bindings in scope.bindings.values():
        for node, _ in bindings:
            if isinstance(node, ast.ClassDef):
                yield scope.inner(node)
                yield from _classes_in(scope.inner(node))


def _header_end(scope: Scope) -> int:
    parameters = ast.iter_child_nodes(getattr(scope.node, "args", scope.node))
    lines = [node.lineno for node in parameters if isinstance(node, ast.arg | ast.AnnAssign)]
    return max([scope.line, *lines])


def _describe(signature: Signature) -> str:
    def shown(name: str) -> str:
        return name if name in signature.required else f"{name}=..."

    keyword_only = sorted(signature.named - set(signature.positional))
    star = ["*args"] if signature.takes_more_positional else ["*"] if keyword_only else []
    more = ["**kwargs"] * signature.takes_more_named
    return ", ".join([*map(shown, signature.positional), *star, *map(shown, keyword_only), *more])
