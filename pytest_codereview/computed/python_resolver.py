"""What a Python expression refers to, as far as that is certain. None always means "unsure"."""

from __future__ import annotations

import ast
import builtins
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from pytest_codereview.computed.python_bases import may_supply, standard_base
from pytest_codereview.computed.python_modules import Modules, module_of, relative_to
from pytest_codereview.computed.python_source import Binding, Function, Scope, last_name

WRITES_GLOBALS = re.compile(
    r"globals\(\)(?!\.get|\.items|\.keys|\.values|\[.*\](?!.* = ))"
    r"|^\S.*\b(?:vars|locals)\(\)|^ {0,8}(?:vars|locals)\(\)[.\[]"
    r"|sys\.modules\[__name__|^ {0,4}exec\(|global_enum|^__path__|^__getattr__",
    re.MULTILINE,
)
SERVES_ATTRIBUTES = {"__getattr__", "__getattribute__"}
WRITES_ATTRIBUTES = re.compile(
    r"(?:setattr(?:__)?\((?:self|cls)|self\.__dict__(?:\.update|\[| =)|vars\(self\)).*"
)
LONGEST_CHAIN = 60  # of imports and aliases
MODULE_NAMES = {"__name__", "__doc__", "__file__", "__path__", "__package__", "__spec__", "__dict__"}
PLAIN_CLASS_DECORATORS = {"dataclass", "final", "total_ordering", "runtime_checkable"}


@dataclass(frozen=True)
class Module:
    name: str  # its path, without the suffix


@dataclass(frozen=True)
class Receiver:
    """A class or an instance of it."""

    scope: Scope
    is_instance: bool = False
    is_exact: bool = True  # otherwise it may be of a subclass
    is_super: bool = False


@dataclass(frozen=True)
class Routine:
    scope: Scope
    receiver: Receiver | None = None


@dataclass(frozen=True)
class Missing:
    owner: Module | Receiver
    name: str
    setters: frozenset[str] = frozenset()  # a `setattr` call, a decorator or a metaclass that may supply it


@dataclass(frozen=True)
class Found:
    scope: Scope
    bindings: list[Binding]


Value = Module | Receiver | Routine | None


class Resolver:
    def __init__(
        self, modules: Modules, is_renamed: Callable[[list[Scope], str], bool] = lambda *_: False
    ) -> None:
        """`is_renamed` tells that a method was these classes' own, so that nothing unseen supplies it."""
        self.modules = modules
        self._is_renamed = is_renamed
        self._open: set[object] = set()  # what is being resolved, since imports may form a cycle
        self._orders: dict[Scope, list[Scope | type | None]] = {}
        self._dynamic: dict[Scope, bool] = {}
        self._member = cache(self._find_member)
        self._setters = cache(_setters)

    def value(self, node: ast.expr, scope: Scope) -> Value:
        result = self.resolve(node, scope)
        return None if isinstance(result, Missing) else result

    def resolve(self, node: ast.expr, scope: Scope) -> Value | Missing:
        """`Missing` only when the expression's own last step fails, so that a fault is named once."""
        match node:
            case ast.Name():
                return self._name(node.id, scope)
            case ast.Attribute():
                return self.attribute(self.value(node.value, scope), node.attr)
            case ast.Call(func=ast.Name(id="super")) if scope.parent and scope.parent.is_class:
                is_own = not node.args or last_name(node.args[0]) == scope.parent.name
                return Receiver(scope.parent, True, False, is_super=True) if is_own else None
            case ast.Call():
                made = self.value(node.func, scope)
                if isinstance(made, Receiver) and not made.is_instance:
                    is_factory = any("__new__" in base.bindings for base in self.classes(made.scope))
                    return None if is_factory else Receiver(made.scope, True, made.is_exact)
        return None

    def attribute(self, owner: Value, name: str) -> Value | Missing:
        if not isinstance(owner, Module | Receiver):
            return None
        found = self.lookup(owner, name)
        if isinstance(owner, Module) and self.modules.exists(child := posixpath.join(owner.name, name)):
            # `from . import child` in a package binds the very name that it looks up.
            bound = self._bound(found) if isinstance(found, Found) else None
            is_import = not isinstance(found, Found) or all(_imports_sibling(b) for b in found.bindings)
            return Module(child) if is_import else bound
        if not isinstance(found, Found):
            return found
        value = self._bound(found)
        if isinstance(owner, Receiver) and isinstance(value, Routine):
            return Routine(value.scope, owner) if value.scope.parent is found.scope else None
        return value

    def lookup(self, owner: Module | Receiver, name: str) -> Found | Missing | None:
        with self._visiting((owner, name)) as is_first:
            if not is_first:
                return None
            return self._global(owner, name) if isinstance(owner, Module) else self._member(owner, name)

    def imported(self, dotted: str, level: int, importer: str) -> Module | Missing | None:
        parts = dotted.split(".") if dotted else []
        root = relative_to(importer, level) if level else self.modules.root_for(parts[0], importer)
        if root is None:
            return None
        module = Module(root)
        for part in parts:
            if not self.modules.exists(child := posixpath.join(module.name, part)):
                file = self.modules.file_of(module.name)
                registers = file and "sys.modules" in (self.modules.snapshot.text(file) or "")
                return None if registers else Missing(module, part)
            module = Module(child)
        return module

    def order(self, scope: Scope) -> list[Scope | type | None]:
        """A class and its ancestors, in the order in which Python searches them."""
        if scope not in self._orders:
            self._orders[scope] = [scope, None]  # stands if the class inherits from itself
            chain: list[Scope | type | None] = [scope]
            for base in scope.node.bases if isinstance(scope.node, ast.ClassDef) else []:
                plain = base.value if isinstance(base, ast.Subscript) else base
                parent = self.value(plain, scope.parent or scope)
                if isinstance(parent, Receiver) and not parent.is_instance:
                    chain += self.order(parent.scope)
                else:
                    chain.append(standard_base(plain, scope))
            self._orders[scope] = [c for at, c in enumerate(chain) if c is None or c not in chain[at + 1 :]]
        return self._orders[scope]

    def classes(self, scope: Scope) -> list[Scope]:
        return [base for base in self.order(scope) if isinstance(base, Scope)]

    def setters(self, scope: Scope) -> frozenset[str]:
        return frozenset(code for base in self.classes(scope) for code in self._setters(base))

    @contextmanager
    def _visiting(self, key: object) -> Iterator[bool]:
        is_first = key not in self._open and len(self._open) < LONGEST_CHAIN
        if is_first:
            self._open.add(key)
        try:
            yield is_first
        finally:
            if is_first:
                self._open.discard(key)

    def _name(self, name: str, scope: Scope) -> Value | Missing:
        current = scope
        while current.parent:
            if (current is scope or not current.is_class) and name in current.bindings:
                return self._bound(Found(current, current.bindings[name]))
            if name in [getattr(each, "name", "") for each in getattr(current.node, "type_params", ())]:
                return None
            current = current.parent
        found = self.lookup(Module(module_of(scope.path)), name)
        if isinstance(found, Found):
            return self._bound(found)
        is_submodule = self.modules.exists(posixpath.join(module_of(scope.path), name))
        # gettext installs `_` among the builtins.
        return None if hasattr(builtins, name) or is_submodule or name == "_" else found

    def _global(self, module: Module, name: str) -> Found | Missing | None:
        file = self.modules.file_of(module.name)
        scope = self.modules.scope(file) if file else None
        if scope is None:
            is_namespace = file is None and module.name in self.modules.folders
            return Missing(module, name) if is_namespace else None
        if name in scope.bindings:
            return Found(scope, scope.bindings[name])
        is_sure = not self._is_dynamic(scope) and not _may_serve(scope, name)
        for star in reversed(scope.bindings.get("*", [])):
            source = self._source_of(star, scope)
            found = self.lookup(source, name) if isinstance(source, Module) else None
            if isinstance(found, Found):
                return found
            is_sure = is_sure and found is not None
        return Missing(module, name) if is_sure and name not in MODULE_NAMES else None

    def _find_member(self, receiver: Receiver, name: str) -> Found | Missing | None:
        classes = self.classes(receiver.scope)
        if receiver.is_instance and not receiver.is_super:
            for base in classes:
                if _stores(base, name):
                    return Found(base, [base.stored_attributes[name]])
        for entry in self.order(receiver.scope)[receiver.is_super :]:
            if isinstance(entry, Scope):
                if name in entry.bindings:
                    return Found(entry, entry.bindings[name])
            elif entry is None:
                if not self._is_renamed(classes, name):
                    return None
            elif entry is not object and may_supply(entry, name):
                return None
        is_open = any(map(self._is_dynamic, classes)) and not self._is_renamed(classes, name)
        is_open = is_open or any(_stores(base, name) or _has_slot(base, name) for base in classes)
        if is_open or name.startswith("__"):
            return None
        return Missing(receiver, name, self.setters(receiver.scope))

    def _is_dynamic(self, scope: Scope) -> bool:
        if scope not in self._dynamic:
            self._dynamic[scope] = (
                not SERVES_ATTRIBUTES.isdisjoint(scope.bindings)
                if scope.is_class
                else bool(WRITES_GLOBALS.search(scope.text))
            )
        return self._dynamic[scope]

    def _source_of(self, binding: Binding, scope: Scope) -> Module | Missing | None:
        node, alias = binding
        if isinstance(node, ast.ImportFrom):
            return self.imported(node.module or "", node.level, scope.path)
        assert alias
        return self.imported(alias.name if alias.asname else alias.name.partition(".")[0], 0, scope.path)

    def _bound(self, found: Found) -> Value:
        """A name with several bindings has a value only when they all agree."""
        if len(found.bindings) > 1 and not all(binding.alias for binding in found.bindings):
            return None
        values = {self._binding(binding, found.scope) for binding in found.bindings}
        return values.pop() if len(values) == 1 else None

    def _binding(self, binding: Binding, scope: Scope) -> Value:
        with self._visiting(binding) as is_first:
            match binding.node if is_first else None:
                case ast.ClassDef() as definition:
                    return Receiver(scope.inner(definition))
                case ast.FunctionDef() | ast.AsyncFunctionDef() as function:
                    return Routine(scope.inner(function))
                case ast.Import() | ast.ImportFrom() as statement if binding.alias:
                    result: Value | Missing = self._source_of(binding, scope)
                    if isinstance(statement, ast.ImportFrom) and isinstance(result, Module):
                        result = self.attribute(result, binding.alias.name)
                    return None if isinstance(result, Missing) else result
                case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                    # In a class it may be a descriptor, or a default that subclasses replace.
                    return None if scope.is_class else self.value(value, scope)
                case ast.arg() as parameter:
                    return self._parameter(parameter, scope)
        return None

    def _parameter(self, parameter: ast.arg, scope: Scope) -> Value:
        if not isinstance(scope.node, Function) or not scope.parent:
            return None
        arguments, decorators = scope.node.args, set(map(last_name, scope.decorators))
        is_first = [parameter] == [*arguments.posonlyargs, *arguments.args][:1]
        if scope.parent.is_class and is_first and "staticmethod" not in decorators:
            is_instance = parameter.arg == "self" and not parameter.annotation
            is_known = is_instance or "classmethod" in decorators
            return Receiver(scope.parent, is_instance, is_exact=False) if is_known else None
        if parameter.annotation and parameter not in (arguments.vararg, arguments.kwarg):
            declared = self.value(parameter.annotation, scope.parent)
            if isinstance(declared, Receiver) and f"isinstance({parameter.arg}," not in scope.source:
                return Receiver(declared.scope, is_instance=True, is_exact=False)
        return None


def is_transformed(scope: Scope) -> bool:
    """Whether a decorator or a metaclass may have changed the class."""
    keywords = scope.node.keywords if isinstance(scope.node, ast.ClassDef) else []
    has_metaclass = any(last_name(given.value) != "ABCMeta" for given in keywords)
    return has_metaclass or not set(map(last_name, scope.decorators)) <= PLAIN_CLASS_DECORATORS


def _setters(scope: Scope) -> list[str]:
    makers = [*scope.decorators, *getattr(scope.node, "keywords", ())] if is_transformed(scope) else []
    return [*WRITES_ATTRIBUTES.findall(scope.source), *map(ast.dump, makers)]


def _imports_sibling(binding: Binding) -> bool:
    node, alias = binding
    return isinstance(node, ast.ImportFrom) and not node.module and alias is not None and not alias.asname


def _stores(scope: Scope, name: str) -> bool:
    return f".{name}" in scope.source and name in scope.stored_attributes


def _has_slot(scope: Scope, name: str) -> bool:
    return "__slots__" in scope.bindings and _quotes(scope, name)


def _quotes(scope: Scope, name: str) -> bool:
    return f'"{name}"' in scope.source or f"'{name}'" in scope.source


def _local_value(function: Scope, node: ast.expr) -> ast.expr:
    bindings = function.bindings.get(node.id, []) if isinstance(node, ast.Name) else []
    return bindings[0].node.value if len(bindings) == 1 and isinstance(bindings[0].node, ast.Assign) else node


def _may_serve(module: Scope, name: str) -> bool:
    """Whether the module's `__getattr__` may supply the name: most only compare it with a few strings."""
    if "__getattr__" not in module.bindings:
        return False
    hook = module.definition("__getattr__")
    if hook is None or not isinstance(hook.node, Function) or _quotes(hook, name):
        return True
    pending = list(hook.node.body)
    while pending:
        match pending.pop():
            case ast.If(test=ast.Compare(ops=[ast.Eq() | ast.In()], comparators=[right]), orelse=otherwise):
                pending += otherwise
                if not isinstance(
                    _local_value(hook, right), ast.Constant | ast.Set | ast.Tuple | ast.List | ast.Dict
                ):
                    return True
            case ast.Raise() | ast.Import() | ast.ImportFrom() | ast.Expr() | ast.Assign():
                pass
            case _:
                return True
    return False
