"""The tests in a Python file, for pytest and unittest: their marks, cases and assertions."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from pytest_codereview.computed.python_source import Function, Scope, keyword, last_name
from pytest_codereview.computed.suite_model import Check, Piece, Silencer
from pytest_codereview.computed.syntax_tokens import WORD

ASSERTING_CALL = re.compile(r"(?i)assert|^(?:raises|warns|fail$|deprecated_call)|match_lines?$|^(?:eq|ok)_$")
# These may assert, or may be the very code under test.
CHECKING_CALL = re.compile(r"(?i)expect|check|verify|validate|compare|ensure|snapshot|match|raise_for")
ONLY_RUNS = re.compile(
    r"smoke|bench|crash|would raise|return \w"
    r"|(?:no|not|n't|nt|without)[ _](?:\w+[ _])?(?:rais|error|fail|exc|throw)"
)
MARKS = {
    **dict.fromkeys(["skip", "skipif", "skipIf", "skipUnless"], "skip"),
    **dict.fromkeys(["xfail", "expectedFailure"], "xfail"),
}
STOPPING_CALLS = {
    "skip": "skip",
    "skipTest": "skip",
    "SkipTest": "skip",
    "xfail": "xfail",
    "importorskip": "skip",
}


def python_checks(module: Scope) -> list[Check]:
    return list(_File(module).checks(module, [], []))


class _File:
    def __init__(self, module: Scope) -> None:
        self._module = module
        self._lines = module.lines
        self._asserts: dict[ast.AST, bool] = {}

    def checks(self, scope: Scope, silencers: list[Silencer], cases: list[Piece]) -> Iterator[Check]:
        assert not isinstance(scope.node, ast.Lambda)
        marks = [*scope.decorators, *filter(None, [self._assigned("pytestmark", scope)])]
        silencers = [*silencers, *self._marks(marks), *_stops(scope.node.body)]
        cases = [*cases, *self._cases(marks)]
        if isinstance(scope.node, Function):
            yield self._check(scope, scope.node, silencers, cases)
            return
        switch = self._assigned("__test__", scope)
        if isinstance(switch, ast.Constant) and not switch.value:
            silencers.append(Silencer("__test__ = False", switch.lineno))
        for name in ("setUp", "setUpClass", "setup_method", "setup_class", "setup_module"):
            if (setup := scope.definition(name)) and isinstance(setup.node, Function):
                silencers += _stops(setup.node.body)
        for name, bindings in scope.bindings.items():
            # Of two definitions with one name, only the last is collected.
            match bindings[-1].node:
                case ast.ClassDef() as group if group.bases or re.search("Test|Mixin|Base", name):
                    yield from self.checks(scope.inner(group), silencers, cases)
                case ast.FunctionDef() | ast.AsyncFunctionDef() as test if name.startswith("test"):
                    if "fixture" not in map(last_name, test.decorator_list):
                        yield from self.checks(scope.inner(test), silencers, cases)

    def _check(self, scope: Scope, test: Function, silencers: list[Silencer], cases: list[Piece]) -> Check:
        statements = test.body[ast.get_docstring(test) is not None :]
        body = self._source(statements[0].lineno, test.end_lineno) if statements else ""
        header = self._source(min(n.lineno for n in [test, *test.decorator_list]), test.body[0].lineno - 1)
        helpers = self._helpers.keys() & {*WORD.findall(f"{header} {body}"), "setUp", "setup_method"}
        assertions = [_piece(node) for node in self._assertions(statements)]
        calls = (node for node in ast.walk(test) if isinstance(node, ast.Call))
        return Check(
            path=scope.path,
            name=test.name,
            qualified_name=".".join(scope.names),
            line=test.lineno,
            body=body,
            context="\n".join(
                [header, *(self._source(h.lineno, h.end_lineno) for n in helpers for h in self._helpers[n])]
            ),
            silencers=tuple(silencers),
            assertions=tuple(assertions),
            cases=tuple(cases),
            may_assert=bool(assertions)
            or bool(ONLY_RUNS.search(self._source(test.lineno, test.end_lineno).lower()))
            or any(self._is_unseen_helper(call, scope) for call in calls),
        )

    def _source(self, first: int, last: int | None) -> str:
        return "\n".join(self._lines[first - 1 : last])

    @cached_property
    def _helpers(self) -> dict[str, list[Function]]:
        helpers: dict[str, list[Function]] = {}
        for outer in ast.iter_child_nodes(self._module.node):
            for node in outer.body if isinstance(outer, ast.ClassDef) else [outer]:
                if isinstance(node, Function) and not node.name.startswith("test_"):
                    helpers.setdefault(node.name, []).append(node)
        return helpers

    def _assertions(self, statements: list[ast.stmt]) -> Iterator[ast.stmt | ast.expr]:
        pending: list[ast.AST] = [*reversed(statements)]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Assert):
                yield from [] if _always_holds(node.test) else [node]
            elif isinstance(node, ast.Raise | ast.Call) and self._is_asserting(node):
                yield node
            elif isinstance(node, ast.Try) and _swallows_failures(node):
                pending += [*node.orelse, *node.finalbody]
            elif isinstance(node, ast.If) and isinstance(node.test, ast.Constant) and not node.test.value:
                pending += node.orelse
            else:
                pending += reversed(list(ast.iter_child_nodes(node)))

    def _is_asserting(self, call: ast.Call | ast.Raise) -> bool:
        if isinstance(call, ast.Raise):
            return last_name(call.exc) == "AssertionError"
        name = last_name(call)
        if name == "assertTrue" and call.args:
            return not _always_holds(call.args[0])
        if ASSERTING_CALL.search(name):
            return True
        for helper in self._helpers.get(name, []):
            if helper not in self._asserts:
                self._asserts[helper] = False  # while it calls itself
                self._asserts[helper] = any(self._assertions(helper.body))
        return any(self._asserts[helper] for helper in self._helpers.get(name, []))

    def _is_unseen_helper(self, call: ast.Call, scope: Scope) -> bool:
        """A fixture, an inherited method or a helper of another test file may assert for the test."""
        name = last_name(call)
        if name in self._helpers:
            return False
        if isinstance(call.func, ast.Attribute) and last_name(call.func.value) in ("self", "super"):
            return not name.startswith("assert")
        first = next(iter(WORD.findall(ast.unparse(call.func))), "")
        if any(isinstance(node, ast.arg) for node, _ in scope.bindings.get(name, [])):
            return True
        sources = (ast.unparse(node) for node, alias in self._module.bindings.get(first, []) if alias)
        is_shared = any(re.search(r"from \.|(?<!py)test|helper", source) for source in sources)
        return is_shared or bool(CHECKING_CALL.search(name))

    def _assigned(self, name: str, scope: Scope) -> ast.expr | None:
        nodes = (binding.node for binding in reversed(scope.bindings.get(name, [])))
        return next((node.value for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign)), None)

    def _followed(self, node: ast.expr) -> ast.expr:
        """A mark or a list of cases may be kept in a constant."""
        return (self._assigned(node.id, self._module) if isinstance(node, ast.Name) else None) or node

    def _marks(self, marks: list[ast.expr], case: str = "") -> Iterator[Silencer]:
        for written in _flattened(marks):
            mark = self._followed(written)
            name = last_name(mark)
            if name in MARKS:
                yield Silencer(MARKS[name], written.lineno, _condition(mark), case)
            for row in self._rows(mark):
                if own := keyword(row, "marks"):
                    yield from self._marks([own], _case_text(row))

    def _cases(self, marks: list[ast.expr]) -> Iterator[Piece]:
        for mark in _flattened(marks):
            rows = self._rows(self._followed(mark))
            yield from (Piece(_case_text(row), row.lineno, row.end_lineno or row.lineno) for row in rows)

    def _rows(self, mark: ast.expr) -> list[ast.expr]:
        if not isinstance(mark, ast.Call) or last_name(mark) != "parametrize":
            return []
        values = mark.args[1] if len(mark.args) > 1 else keyword(mark, "argvalues")
        if values is None:
            return []
        listed = self._followed(values)
        is_literal = isinstance(listed, ast.List | ast.Tuple | ast.Set)
        return list(_flattened([listed])) if is_literal else [ast.copy_location(ast.Starred(listed), values)]


def _flattened(nodes: list[ast.expr]) -> Iterator[ast.expr]:
    for node in nodes:
        yield from node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else [node]


def _piece(node: ast.stmt | ast.expr) -> Piece:
    text = ast.unparse(node.test if isinstance(node, ast.Assert) else node)
    return Piece(text, node.lineno, node.end_lineno or node.lineno)


def _case_text(row: ast.expr) -> str:
    values = row.args if isinstance(row, ast.Call) and last_name(row) == "param" else _flattened([row])
    return ", ".join(map(ast.unparse, values))


def _condition(mark: ast.expr) -> str:
    name = last_name(mark)
    if name == "skip" or not isinstance(mark, ast.Call):
        return ""
    condition = mark.args[0] if mark.args else keyword(mark, "condition")
    if isinstance(condition, ast.Constant) and not isinstance(condition.value, str):
        return "" if bool(condition.value) != (name == "skipUnless") else "never"
    return ast.unparse(condition) if condition else ""


def _stops(statements: list[ast.stmt], condition: str = "") -> Iterator[Silencer]:
    """Calls such as `pytest.skip()`, and a `return` that cuts the test short."""
    for statement in statements:
        match statement:
            case ast.Expr(value=ast.Call() as call) | ast.Raise(exc=ast.expr() as call):
                name = last_name(call)
                if name in STOPPING_CALLS and ast.unparse(call).startswith(
                    ("pytest.", "self.", "unittest.", name)
                ):
                    needs = ast.unparse(call) if name == "importorskip" else ""
                    yield Silencer(STOPPING_CALLS[name], statement.lineno, condition or needs)
            case ast.Return() if not condition and statement is not statements[-1]:
                yield Silencer("return", statement.lineno)
            case ast.If():
                test = "" if _always_holds(statement.test) else ast.unparse(statement.test)
                yield from _stops(statement.body, condition or test)
                yield from _stops(statement.orelse, condition or f"not ({test})")
            case ast.Try():
                for handler in statement.handlers:
                    yield from _stops(handler.body, condition or "an exception")


def _always_holds(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or):
        return any(map(_always_holds, test.values))
    return (isinstance(test, ast.Constant) and bool(test.value)) or (
        isinstance(test, ast.Tuple) and bool(test.elts)
    )


def _swallows_failures(statement: ast.Try) -> bool:
    return any(
        last_name(handler.type) in ("AssertionError", "Exception", "BaseException") or handler.type is None
        for handler in statement.handlers
        if all(isinstance(node, ast.Pass) for node in handler.body)
    )
