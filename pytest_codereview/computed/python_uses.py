"""The places in a Python file that import, read or call certain names."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pytest_codereview.computed.python_source import Function, Scope, last_name
from pytest_codereview.computed.syntax_tokens import WORD

ANY_ERROR = frozenset({"ImportError", "AttributeError", "NameError", "TypeError"})
EXPECTS_ERROR = re.compile(r"raises|suppress", re.IGNORECASE)
PROBE = re.compile(r"version_info|__version__|VERSION|\bPY_?\d|find_spec|^False$|^0$")
ATTRIBUTE_PROBE = re.compile(r"(?:has|get)attr\([^,]+, '(\w+)'")


@dataclass(frozen=True)
class Place:
    scope: Scope
    expected: frozenset[str] = (
        frozenset()
    )  # errors that the code around it is ready for, and names it tests for
    runs: bool = True  # false where only a type checker looks


def uses(module: Scope, names: set[str]) -> Iterator[tuple[ast.AST, Place]]:
    """Every node of the statements that mention one of the names."""
    lines = enumerate(module.lines, 1)
    mentions = [number for number, line in lines if not names.isdisjoint(WORD.findall(line))]
    defers_annotations = "annotations" in module.bindings
    pending: list[tuple[ast.AST, Place]] = [(module.node, Place(module))]
    while pending:
        node, place = pending.pop()
        if isinstance(node, ast.stmt):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            index = bisect_left(mentions, first)
            if index == len(mentions) or mentions[index] > (node.end_lineno or first):
                continue
        yield node, place
        for field, value in reversed(list(ast.iter_fields(node))):
            children = value if isinstance(value, list) else [value]
            if children and isinstance(children[-1], ast.AST):
                inside = _place_of(node, field, place, defers_annotations)
                pending += [(child, inside) for child in reversed(children) if child]


def _place_of(node: ast.AST, field: str, place: Place, defers_annotations: bool) -> Place:
    if field in ("annotation", "returns"):
        return replace(place, runs=False) if defers_annotations else place
    expected: frozenset[str] = frozenset()
    if isinstance(node, ast.ClassDef | Function | ast.Lambda) and field == "body":
        is_expected_to_fail = any(
            last_name(d) in ("xfail", "skip", "expectedFailure") for d in _decorators(node)
        )
        place = replace(place, scope=place.scope.inner(node))
        expected = ANY_ERROR if is_expected_to_fail else expected
    elif isinstance(node, ast.Try) and field == "body":
        handlers = [h for h in node.handlers if not _gives_up(h.body[-1])]
        expected = _errors_in([handler.type or ast.Name("Exception") for handler in handlers])
    elif isinstance(node, ast.With | ast.AsyncWith) and field == "body":
        managers = [item.context_expr for item in node.items]
        expected = _errors_in([manager for manager in managers if EXPECTS_ERROR.search(last_name(manager))])
    elif isinstance(node, ast.Call) and field == "args" and EXPECTS_ERROR.search(last_name(node)):
        expected = _errors_in(node.args[:1]) if len(node.args) > 1 else expected
    elif isinstance(node, ast.If | ast.IfExp) and field != "test":
        if last_name(node.test) == "TYPE_CHECKING" and field == "body":
            return replace(place, runs=False)
        test = ast.unparse(node.test)
        expected = ANY_ERROR if PROBE.search(test) else frozenset(ATTRIBUTE_PROBE.findall(test))
    elif isinstance(node, ast.BoolOp) and last_name(node.values[0]) == "hasattr":
        expected = frozenset(ATTRIBUTE_PROBE.findall(ast.unparse(node)))
    return replace(place, expected=place.expected | expected) if expected else place


def _gives_up(statement: ast.stmt) -> bool:
    is_failed_test = isinstance(statement, ast.Expr) and last_name(statement.value) == "fail"
    return is_failed_test or isinstance(statement, ast.Raise)


def _decorators(node: ast.AST) -> list[ast.expr]:
    return list(getattr(node, "decorator_list", ()))


def _errors_in(nodes: list[ast.expr]) -> frozenset[str]:
    names = {last_name(part) for node in nodes for part in ast.walk(node)}
    # A catch-all makes an import optional. Around a call, it only hides the fault.
    optional = {"ImportError"} if names & {"ModuleNotFoundError", "Exception", "BaseException"} else set()
    return ANY_ERROR & (names | optional)
