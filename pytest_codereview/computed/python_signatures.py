"""The parameters that a Python callee takes, and whether a call fits them."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field, replace

from pytest_codereview.computed.python_resolver import Receiver, Resolver, Routine, Value, is_transformed
from pytest_codereview.computed.python_source import Function, Scope, keyword, last_name
from pytest_codereview.phrases import counted

# Any other decorator may supply arguments of its own.
PLAIN_DECORATORS = {
    *("staticmethod", "classmethod", "abstractmethod", "final", "override", "deprecated"),
    *("cache", "lru_cache", "contextmanager", "asynccontextmanager", "no_type_check"),
}


@dataclass(frozen=True, kw_only=True)
class Signature:
    scope: Scope = field(compare=False)  # where it is declared
    positional: tuple[str, ...]
    named: frozenset[str]
    required: frozenset[str]
    takes_more_positional: bool = False
    takes_more_named: bool = False

    def without_first(self) -> Signature:
        first = set(self.positional[:1])
        return replace(
            self, positional=self.positional[1:], named=self.named - first, required=self.required - first
        )

    def accepts_all_of(self, old: Signature) -> bool:
        """Whether every call that fitted the old signature fits this one."""
        return (
            self.positional[: len(old.positional)] == old.positional
            and (self.positional == old.positional or not old.takes_more_positional)
            and self.named >= old.named
            and self.required <= old.required
            and self.takes_more_positional >= old.takes_more_positional
            and self.takes_more_named >= old.takes_more_named
        )

    def misfit(self, call: ast.Call) -> str | None:
        """What is wrong with the call, whatever its `*` and `**` arguments hold."""
        count = sum(not isinstance(argument, ast.Starred) for argument in call.args)
        names = [given.arg for given in call.keywords if given.arg]
        if count > len(self.positional) and not self.takes_more_positional:
            return f"passes {counted(count, 'positional argument')}, but it takes {len(self.positional)}"
        for name in names:
            if name not in self.named and not self.takes_more_named:
                return f"passes `{name}=`, which it does not take"
            if name in self.named and name in self.positional[:count]:
                return f"passes `{name}` both by position and by name"
        absent = self.required - {*self.positional[:count], *self.named.intersection(names)}
        if count < len(call.args):
            absent -= set(self.positional)
        if len(names) < len(call.keywords):
            absent -= self.named
        return f"does not pass {', '.join(f'`{name}`' for name in sorted(absent))}" if absent else None


def signature_of(callee: Value, resolver: Resolver) -> Signature | None:
    if isinstance(callee, Receiver):
        return None if callee.is_instance or not callee.is_exact else _constructor(callee.scope, resolver)
    if not isinstance(callee, Routine) or not (signature := declared_signature(callee.scope)):
        return None
    decorators, receiver = set(map(last_name, callee.scope.decorators)), callee.receiver
    if receiver is None or "staticmethod" in decorators or callee.scope.name == "__new__":
        return signature
    is_on_class = "classmethod" in decorators or callee.scope.name in (
        "__init_subclass__",
        "__class_getitem__",
    )
    return signature.without_first() if receiver.is_instance or is_on_class else signature


def declared_signature(scope: Scope) -> Signature | None:
    if not isinstance(scope.node, Function) or not set(map(last_name, scope.decorators)) <= PLAIN_DECORATORS:
        return None
    arguments = scope.node.args
    positional = [parameter.arg for parameter in (*arguments.posonlyargs, *arguments.args)]
    keyword_only = dict(zip((p.arg for p in arguments.kwonlyargs), arguments.kw_defaults, strict=True))
    required = positional[: len(positional) - len(arguments.defaults)]
    return Signature(
        scope=scope,
        positional=tuple(positional),
        named=frozenset([*positional[len(arguments.posonlyargs) :], *keyword_only]),
        required=frozenset([*required, *(name for name, default in keyword_only.items() if not default)]),
        takes_more_positional=bool(arguments.vararg),
        takes_more_named=bool(arguments.kwarg),
    )


def _constructor(scope: Scope, resolver: Resolver) -> Signature | None:
    classes = resolver.classes(scope)
    if any(is_transformed(base) or "__new__" in base.bindings for base in classes):
        return None
    if isinstance(scope.node, ast.ClassDef) and list(map(last_name, scope.node.bases)) == ["NamedTuple"]:
        return _from_fields([scope])
    for base in resolver.order(scope):
        if base is object:
            continue
        if not isinstance(base, Scope):
            return None
        if "__init__" in base.bindings:
            initialiser = base.definition("__init__")
            signature = declared_signature(initialiser) if initialiser else None
            return signature.without_first() if signature else None
        if decorator := _dataclass_decorator(base):
            is_known = None not in resolver.order(base) and not keyword(decorator, "init")
            return (
                _from_fields(list(filter(_dataclass_decorator, resolver.classes(base)))) if is_known else None
            )
    return Signature(scope=scope, positional=(), named=frozenset(), required=frozenset())


def _dataclass_decorator(scope: Scope) -> ast.expr | None:
    return next((decorator for decorator in scope.decorators if last_name(decorator) == "dataclass"), None)


def _from_fields(classes: list[Scope]) -> Signature:
    by_position: dict[str, bool] = {}
    optional: set[str] = set()
    for scope in reversed(classes):
        keyword_only = _is(keyword(_dataclass_decorator(scope), "kw_only"), True)
        for node in ast.iter_child_nodes(scope.node):
            if not isinstance(node, ast.AnnAssign) or "ClassVar" in ast.unparse(node.annotation):
                continue
            name, value = last_name(node.target), node.value
            if last_name(node.annotation) == "KW_ONLY":
                keyword_only = True
            elif last_name(value) == "field" and _is(keyword(value, "init"), False):
                by_position.pop(name, None)
            else:
                own_choice = keyword(value, "kw_only")
                by_position[name] = not (_is(own_choice, True) if own_choice else keyword_only)
                has_default = keyword(value, "default") or keyword(value, "default_factory")
                optional |= {name} if value and (has_default or last_name(value) != "field") else set()
    return Signature(
        scope=classes[0],
        positional=tuple(name for name, is_positional in by_position.items() if is_positional),
        named=frozenset(by_position),
        required=frozenset(by_position) - optional,
    )


def _is(node: ast.expr | None, value: bool) -> bool:
    return isinstance(node, ast.Constant) and node.value is value
