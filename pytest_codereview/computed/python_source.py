"""Python files as syntax trees, and the names that each scope in them binds."""

from __future__ import annotations

import ast
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from pytest_codereview.evidence.symbols import LARGEST_PARSED_FILE

Function = ast.FunctionDef | ast.AsyncFunctionDef
ScopeNode = ast.Module | ast.ClassDef | Function | ast.Lambda
FILE_NAME = "<reviewed>"
MAIN_GUARD = re.compile(r"\nif __name__ == .__main__.:(?=.*(?:\n(?:[ \t#].*)?)*\Z)")
_PARSER_LOCK = threading.Lock()  # Python 3.11 keeps one recursion count for the parsers of all threads


def parse_python(path: str, text: str, note: Callable[[str], None]) -> Scope | None:
    tree = _parse(text)
    if isinstance(tree, str):
        note(f"{path} was not checked: {tree}")
        return None
    return Scope(tree, None, path, text)


@lru_cache(maxsize=32)
def _parse(text: str) -> ast.Module | str:
    if len(text) > LARGEST_PARSED_FILE:
        return f"it has over {LARGEST_PARSED_FILE:,} characters"
    with _PARSER_LOCK:
        # Under `-W error`, a bad escape in the reviewed code would otherwise stop the parser.
        warnings.filterwarnings("ignore", module=FILE_NAME)
        try:
            return ast.parse(text, FILE_NAME)
        except SyntaxError as error:
            return f"this version of Python finds a syntax error at line {error.lineno}"
        except (ValueError, RecursionError, MemoryError):
            return "this version of Python cannot parse it"


def last_name(node: ast.AST | None) -> str:
    """`skip` from `pytest.mark.skip(...)`, and `Generic` from `typing.Generic[T]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def keyword(call: ast.AST | None, name: str) -> ast.expr | None:
    keywords = call.keywords if isinstance(call, ast.Call) else []
    return next((given.value for given in keywords if given.arg == name), None)


class Binding(NamedTuple):
    node: ast.AST  # a definition, an import, a plain assignment or a parameter; anything else is opaque
    alias: ast.alias | None = None

    @property
    def line(self) -> int:
        return int(getattr(self.alias or self.node, "lineno", 1))


@dataclass(eq=False)
class Scope:
    node: ScopeNode
    parent: Scope | None
    path: str
    text: str  # of the whole file
    _inner: dict[ast.AST, Scope] = field(default_factory=dict)

    def inner(self, node: ScopeNode) -> Scope:
        if node not in self._inner:
            self._inner[node] = Scope(node, self, self.path, self.text)
        return self._inner[node]

    @property
    def name(self) -> str:
        return str(getattr(self.node, "name", ""))

    @property
    def line(self) -> int:
        return int(getattr(self.node, "lineno", 1))

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.parent.names, self.name) if self.parent else ()

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def decorators(self) -> list[ast.expr]:
        return list(getattr(self.node, "decorator_list", ()))

    @cached_property
    def lines(self) -> list[str]:
        """Those of the whole file."""
        return self.parent.lines if self.parent else self.text.split("\n")

    @cached_property
    def source(self) -> str:
        return "\n".join(self.lines[self.line - 1 : getattr(self.node, "end_lineno", None)])

    @cached_property
    def bindings(self) -> dict[str, list[Binding]]:
        """A star import is listed under `*`."""
        found: dict[str, list[Binding]] = {}
        for name, binding in _bindings(self.node):
            found.setdefault(name, []).append(binding)
        if self.parent is None:
            if guard := MAIN_GUARD.search(self.text):  # an importer never sees what that block rebinds
                line = self.text.count("\n", 0, guard.end()) + 1
                found = {name: [b for b in each if b.line < line] or each for name, each in found.items()}
            for names in re.findall(r"global ([\w, ]+)", self.text):
                for name in names.split(","):
                    found.setdefault(name.strip(), []).append(Binding(self.node))
        return found

    @cached_property
    def stored_attributes(self) -> dict[str, Binding]:
        """What the methods of a class assign, as in `self.total = 0`."""
        attributes = (node for node in ast.walk(self.node) if isinstance(node, ast.Attribute))
        return {node.attr: Binding(node) for node in attributes if isinstance(node.ctx, ast.Store)}

    def definition(self, name: str) -> Scope | None:
        """The function or class that is the name's only meaning here."""
        found = self.bindings.get(name, [])
        node = found[0].node if len(found) == 1 else None
        return self.inner(node) if isinstance(node, ast.ClassDef | Function) else None


def _bindings(scope: ScopeNode) -> Iterator[tuple[str, Binding]]:
    if isinstance(scope, Function | ast.Lambda):
        parameters = (node for node in ast.iter_child_nodes(scope.args) if isinstance(node, ast.arg))
        yield from ((parameter.arg, Binding(parameter)) for parameter in parameters)
    pending: list[ast.AST] = [scope.body] if isinstance(scope, ast.Lambda) else [*reversed(scope.body)]
    while pending:
        match node := pending.pop():
            case ast.Name(id=name, ctx=ast.Store()):
                yield name, Binding(node)
            case ast.Name() | ast.Constant() | ast.Lambda():
                pass
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                if "overload" not in map(last_name, node.decorator_list):
                    yield node.name, Binding(node)
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    yield alias.asname or alias.name.partition(".")[0], Binding(node, alias)
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield name, Binding(node)
                pending += [node.value] if node.value else []
            case _:
                is_capture = isinstance(node, ast.ExceptHandler | ast.pattern)
                if is_capture and (captured := getattr(node, "name", None) or getattr(node, "rest", None)):
                    yield captured, Binding(node)
                pending += reversed(list(ast.iter_child_nodes(node)))
