"""What a base class from outside the repository may supply."""

from __future__ import annotations

import ast
import importlib
from functools import cache

from pytest_codereview.computed.python_source import Function, Scope, last_name

# Only these are ever imported: reviewed code must not choose, since some modules act when they load.
KNOWN_MODULES = {
    *("abc", "builtins", "collections", "collections.abc", "numbers", "typing", "typing_extensions"),
    *("argparse", "ast", "cmd", "configparser", "contextlib", "datetime", "io", "json", "string", "unittest"),
    *("asyncio", "html.parser", "http.client", "http.server", "logging", "logging.handlers"),
    *("queue", "socketserver", "threading"),
}
ADD_NOTHING = {"ABC", "Generic", "Protocol"}


def standard_base(base: ast.expr, scope: Scope) -> type | None:
    """The class of the standard library that the expression names, if it is a known one."""
    while scope.parent:
        scope = scope.parent
    first, dot, rest = ast.unparse(base).partition(".")
    origins = {_origin(*binding) for binding in scope.bindings.get(first, [])} or {f"builtins.{first}"}
    found = {_standard_class(origin + dot + rest) for origin in origins}
    return found.pop() if len(found) == 1 else None


def _origin(node: ast.AST, alias: ast.alias | None) -> str:
    if alias is None:
        return ""
    if isinstance(node, ast.ImportFrom):
        return f"{'.' * node.level}{node.module}.{alias.name}"
    return alias.name if alias.asname else alias.name.partition(".")[0]


def _standard_class(dotted: str) -> type | None:
    module, _, name = dotted.rpartition(".")
    if module not in KNOWN_MODULES:
        return None
    if name in ADD_NOTHING:
        return object
    # `typing.Mapping` and its like stand for these.
    module = "collections.abc" if module.startswith("typing") else module
    value = getattr(importlib.import_module(module), name, None)
    return value if isinstance(value, type) else None


def may_supply(base: type, name: str) -> bool:
    return hasattr(base, name) or name in _names_in_methods(base) or hasattr(base, "__getattr__")


@cache
def _names_in_methods(base: type) -> set[str]:
    """Among them are the attributes that only instances have."""
    members = (member for ancestor in base.__mro__ for member in vars(ancestor).values())
    return {name for member in members if hasattr(member, "__code__") for name in member.__code__.co_names}


def renames_own_method(old: Scope, new: Scope, name: str) -> bool:
    """Whether the class keeps the method's body under a new name, with no sign that it was an override."""
    method = old.definition(name)
    if method is None or name in new.bindings or "override" in map(last_name, method.decorators):
        return False
    attributes = (node for node in ast.walk(method.node) if isinstance(node, ast.Attribute))
    if any(node.attr == name and last_name(node.value) not in ("self", "cls") for node in attributes):
        return False  # it hands over to a namesake, as with `super()`
    added = filter(None, map(new.definition, new.bindings.keys() - old.bindings.keys()))
    body = _body(method, name)
    return bool(body) and any(_body(other, name) == body for other in added)


def _body(method: Scope, name: str) -> str:
    """Without the docstring, and as if the method had that name."""
    if not isinstance(method.node, Function):
        return ""
    statements = method.node.body[ast.get_docstring(method.node) is not None :]
    return "".join(map(ast.dump, statements)).replace(f"attr={method.name!r}", f"attr={name!r}")
