"""The functions, classes and constants that a source file defines, found with tree-sitter."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Literal, NamedTuple

from tree_sitter import Language, Node, Parser, Query, QueryCursor, Tree

from pytest_codereview.change.kinds import language_of
from pytest_codereview.change.masking import mask
from pytest_codereview.change.notebooks import cell_at, is_notebook

Kind = Literal["function", "class", "constant"]
LARGEST_PARSED_FILE = 1_000_000  # characters; a syntax tree takes some 50 times the memory of its text
DEEPEST_NESTING = 12  # deeper definitions count as part of the one that holds them


class Grammar(NamedTuple):
    """Where a grammar lives, and its node types, separated by spaces."""

    loader: str
    functions: str
    classes: str
    bindings: str  # a function or a constant, depending on the value and the place


SCRIPT = Grammar(
    "javascript.language",
    "function_declaration generator_function_declaration method_definition",
    "class_declaration",
    "variable_declarator assignment_expression pair call_expression export_statement field_definition",
)
TYPED_SCRIPT = Grammar(
    "typescript.language_typescript",
    f"{SCRIPT.functions} function_signature method_signature abstract_method_signature",
    f"{SCRIPT.classes} abstract_class_declaration interface_declaration enum_declaration "
    "type_alias_declaration internal_module",
    SCRIPT.bindings.replace("field_definition", "public_field_definition"),
)
GRAMMARS = {
    "python": Grammar("python.language", "function_definition", "class_definition", "assignment"),
    "javascript": SCRIPT,
    "typescript": TYPED_SCRIPT,
    "tsx": TYPED_SCRIPT._replace(loader="typescript.language_tsx"),
    "go": Grammar(
        "go.language",
        "function_declaration method_declaration",
        "type_spec type_alias",
        "const_spec var_spec",
    ),
    "java": Grammar(
        "java.language",
        "method_declaration constructor_declaration compact_constructor_declaration",
        "class_declaration interface_declaration enum_declaration record_declaration "
        "annotation_type_declaration",
        "field_declaration constant_declaration",
    ),
    "csharp": Grammar(
        "c_sharp.language",
        "method_declaration constructor_declaration destructor_declaration local_function_statement "
        "operator_declaration",
        "class_declaration interface_declaration enum_declaration record_declaration struct_declaration",
        "field_declaration property_declaration",
    ),
    "rust": Grammar(
        "rust.language",
        "function_item function_signature_item macro_definition",
        "struct_item enum_item union_item trait_item impl_item mod_item type_item",
        "const_item static_item",
    ),
}
OTHER_SYNTAX = (".pyx", ".cshtml", ".razor")  # counted as those languages, but not written in them
FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function", "func_literal", "lambda"}
WRAPPERS = {
    *("decorated_definition", "export_statement", "expression_statement", "lexical_declaration"),
    *("variable_declaration", "type_declaration", "const_declaration", "var_declaration"),
}
DECORATIONS = {"decorator", "attribute_item"}
TEST_CALL = re.compile(
    rb"(?:test\.)?(?:(?P<group>[fx]?describe|context|suite)|[fx]?it|x?test|(?:before|after)(?:Each|All))\b"
)
IDENTIFIER = re.compile(r"[#\w$]+")


@dataclass(frozen=True, slots=True)
class Definition:
    """Lines count from 1, and both ends are included."""

    name: str
    qualified_name: str
    kind: Kind
    start: int  # of its first decorator, if it has one
    end: int
    body_start: int  # in a language with braces, the line of the opening one
    signature: str  # on one line, without decorators; not masked

    def __hash__(self) -> int:
        return self.start  # it is looked up for every line of a changed file


@dataclass(frozen=True)
class Outline:
    definitions: tuple[Definition, ...] = ()  # in order, each before those that it holds
    problem: str | None = None  # why some or all definitions may be missing

    def enclosing(self, line: int) -> Definition | None:
        """The innermost function or class that holds the line."""
        return self._innermost.get(line)

    @cached_property
    def _innermost(self) -> dict[int, Definition]:
        scopes = (found for found in self.definitions if found.kind != "constant")
        return {line: scope for scope in scopes for line in range(scope.start, scope.end + 1)}


def grammar_of(path: str) -> str | None:
    language = language_of(path)
    return language if language in GRAMMARS and not path.lower().endswith(OTHER_SYNTAX) else None


def parse(path: str, text: str) -> Tree | None:
    """None for a language without a grammar, and for a file over the size limit."""
    language = grammar_of(path)
    return _parse(language, text) if language and len(text) <= LARGEST_PARSED_FILE else None


def outline(path: str, text: str) -> Outline:
    """A language without a grammar has no definitions, and that is not a problem."""
    if not (language := grammar_of(path)):
        return Outline()
    if len(text) > LARGEST_PARSED_FILE:
        return Outline(problem=f"over {LARGEST_PARSED_FILE:,} characters, so not parsed")
    return _outline(language, text)


def symbol_at(path: str, lines: list[str], line: int) -> str:
    if is_notebook(path):
        return cell_at(lines, line)
    found = outline(path, "".join(f"{text}\n" for text in lines)).enclosing(line)
    return found.qualified_name if found else ""


@cache
def _language(name: str) -> Language:
    module, function = GRAMMARS[name].loader.split(".")
    return Language(getattr(importlib.import_module(f"tree_sitter_{module}"), function)())


@cache
def _query(name: str) -> Query:
    node_types = " ".join(GRAMMARS[name][1:]).split()
    return Query(_language(name), f"[{' '.join(f'({node_type})' for node_type in node_types)}] @found")


def _parse(language: str, text: str) -> Tree:
    # A parser holds state, so threads cannot share one. Trees are too large to be worth keeping.
    return Parser(_language(language)).parse(text.encode(errors="replace"))


@lru_cache(maxsize=512)
def _outline(language: str, text: str) -> Outline:
    root = _parse(language, text).root_node
    nodes = QueryCursor(_query(language)).captures(root).get("found", [])
    nodes.sort(key=lambda node: (node.start_byte, -node.end_byte))
    problem = f"syntax error near line {_first_error(root).start_point[0] + 1}" if root.has_error else None
    return Outline(tuple(_definitions(nodes, GRAMMARS[language], text.encode(errors="replace"))), problem)


def _first_error(node: Node) -> Node:
    while not node.is_error and (child := next((c for c in node.children if c.has_error), None)):
        node = child
    return node


class _Found(NamedTuple):
    kind: Kind
    name: str
    body: Node | None


def _definitions(nodes: list[Node], grammar: Grammar, source: bytes) -> Iterator[Definition]:
    kinds: dict[str, Kind] = dict.fromkeys(grammar.functions.split(), "function")
    kinds |= dict.fromkeys(grammar.classes.split(), "class")
    scopes: list[tuple[int, Definition]] = []
    for node in nodes:
        while scopes and scopes[-1][0] <= node.start_byte:
            scopes.pop()
        if len(scopes) >= DEEPEST_NESTING:
            continue
        scope = scopes[-1][1] if scopes else None
        if kind := kinds.get(node.type):
            found: _Found | None = _Found(kind, _declared_name(node), node.child_by_field_name("body"))
        else:
            found = _binding(node, is_local=scope is not None and scope.kind == "function")
        if found is None or not found.name:
            continue
        owner = scope.qualified_name if scope else _receiver(node)
        first, last = _extent(node)
        header = source[_header_start(node) : found.body.start_byte if found.body else node.end_byte]
        definition = Definition(
            name=found.name,
            qualified_name=f"{owner}.{found.name}" if owner else found.name,
            kind=found.kind,
            start=first,
            end=last,
            body_start=min(last, (found.body or node).start_point[0] + 1),
            signature=" ".join(header.decode(errors="replace").split()).rstrip(":;= "),
        )
        if found.kind != "constant":
            scopes.append((node.end_byte, definition))
        yield definition


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _plain_type(node: Node | None) -> str:
    """`Stack` from `*Stack[T]`, `&'a Stack<T>` or `store::Stack`."""
    words: list[str] = IDENTIFIER.findall(re.split(r"[<\[]", _text(node))[0])
    return words[-1] if words else ""


def _declared_name(node: Node) -> str:
    if node.type == "impl_item":
        return _plain_type(node.child_by_field_name("type")) or "impl"
    name = _text(_field(node, "name", "operator"))
    return name if name.isidentifier() else " ".join(mask(name).split())  # a string can name a method


def _receiver(node: Node) -> str:
    return _plain_type(node.child_by_field_name("receiver"))


def _binding(node: Node, *, is_local: bool) -> _Found | None:
    if node.type == "call_expression":
        return _test_callback(node)
    if node.type in ("field_declaration", "constant_declaration"):
        return _constant_field(node)
    if node.type == "property_declaration":
        body = _field(node, "accessors", "value")
        has_code = body and ("=>" in _text(body) or "\n" in _text(body))
        return _Found("function", _declared_name(node), body) if has_code else None
    value = _field(node, "value", "right")
    function = _function_in(value)
    if function is None and (is_local or node.type in ("pair", "assignment_expression", "export_statement")):
        return None
    target = _text(_field(node, "name", "left", "key", "property"))
    name = "default" if node.type == "export_statement" else target.rpartition(".")[2]
    if not IDENTIFIER.fullmatch(name):
        return None
    if function:
        return _Found("function", name, function.child_by_field_name("body"))
    if value and value.type == "class":
        return _Found("class", name, value.child_by_field_name("body"))
    return _Found("constant", name, value) if name == target else None


def _function_in(value: Node | None) -> Node | None:
    if value and value.type == "expression_list" and value.named_child_count == 1:
        value = value.named_child(0)
    return value if value and value.type in FUNCTION_VALUES else None


def _constant_field(node: Node) -> _Found | None:
    modifiers = " ".join(_text(child) for child in node.children if child.type.startswith("modifier"))
    if node.type == "field_declaration" and not {"const", "static"} & set(modifiers.split()):
        return None
    holder = next((child for child in node.children if child.type == "variable_declaration"), node)
    declarator = next((child for child in holder.children if child.type == "variable_declarator"), node)
    name = declarator.child_by_field_name("name")
    return _Found("constant", _text(name), name.next_named_sibling) if name else None


def _test_callback(call: Node) -> _Found | None:
    """`it("adds", () => {})` is a function, and `describe` holds such functions as a class would."""
    arguments = call.child_by_field_name("arguments")
    callback = next(filter(_function_in, arguments.named_children), None) if arguments else None
    if not arguments or not callback:
        return None
    if not (match := TEST_CALL.match(_text(call.child_by_field_name("function")).encode())):
        return None
    first = arguments.named_children[0]
    title = "" if first == callback else " ".join(mask(_text(first)).strip("'\"`").split())[:100]
    name = f'{match[0].decode()}("{title}")' if title else match[0].decode()
    return _Found("class" if match["group"] else "function", name, callback.child_by_field_name("body"))


def _header_start(node: Node) -> int:
    """Past the annotations, which some grammars keep inside the definition."""
    for child in node.children:
        for part in child.children if child.type == "modifiers" else [child]:
            if not part.type.endswith(("annotation", "attribute_list", "decorator", "comment")):
                return part.start_byte
    return node.start_byte


def _extent(node: Node) -> tuple[int, int]:
    while (parent := node.parent) and parent.type in WRAPPERS:
        if parent.type.endswith("declaration") and parent.named_child_count > 1:
            break
        node = parent
    first = node
    while (previous := first.prev_named_sibling) and previous.type in DECORATIONS:
        first = previous
    row, column = node.end_point
    return first.start_point[0] + 1, max(row + (column > 0), node.start_point[0] + 1)
