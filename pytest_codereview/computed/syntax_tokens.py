"""A definition as its tokens, so that layout, comments and Python's annotations make no difference."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

    from pytest_codereview.evidence.symbols import Definition

WORD = re.compile(r"\w+")
END_OF_BLOCK = "\n"  # stands for Python's indentation
WHOLE_LITERALS = {
    *("interpreted_string_literal", "raw_string_literal", "string_literal", "string_content"),
    *("verbatim_string_literal", "regex"),
}
INDENT = re.compile(r"\n\s*")
QUOTES = {"'", '"'}


class Token(NamedTuple):
    text: str
    line: int
    is_variable: bool = False  # a bare name, not an attribute or the name of an argument


def tokens_of(tree: Tree, definition: Definition) -> list[Token]:
    is_python = tree.root_node.type == "module"
    tokens: list[Token] = []
    pending: list[Node | Token] = [tree.root_node]
    while pending:
        node = pending.pop()
        if isinstance(node, Token):
            tokens.append(node)
            continue
        kind, line = node.type, node.start_point[0] + 1
        if line > definition.end or node.end_point[0] + 1 < definition.start or kind.endswith("comment"):
            continue
        if is_python and _says_nothing(node):
            continue
        if node.child_count and kind not in WHOLE_LITERALS:
            if is_python and kind == "block" and line > definition.start:
                pending.append(Token(END_OF_BLOCK, node.end_point[0] + 1))
            pending += reversed(
                node.children if line >= definition.start else _children_near(node, definition)
            )
            continue
        # A long string moves with the indentation of the code around it.
        text = INDENT.sub(" ", (node.text or b"").decode(errors="replace"))
        if text in (")", "]", "}") and tokens and tokens[-1].text == ",":
            tokens.pop()
        if kind in ("string_start", "string_end"):
            text = text.replace("'", '"')
        is_variable = kind == "identifier" and not (tokens and tokens[-1].text in (".", "::"))
        tokens.append(
            Token('"' if text in QUOTES else text, line, is_variable and not _names_an_argument(node))
        )
    return tokens


def _children_near(node: Node, definition: Definition) -> list[Node]:
    """Listing all children of a long file or class, once for each function, would take quadratic time."""
    cursor, children = node.walk(), []
    has_more = cursor.goto_first_child_for_point((definition.start - 1, 0)) is not None
    while has_more and cursor.node and cursor.node.start_point[0] < definition.end:
        children.append(cursor.node)
        has_more = cursor.goto_next_sibling()
    return children


def _says_nothing(node: Node) -> bool:
    """A docstring, an annotation, or the sign before an annotation."""
    if node.type == "expression_statement":
        return node.child_count == 1 and node.children[0].type == "string"
    if node.type == ":":
        return node.next_sibling is not None and node.next_sibling.type == "type"
    return node.type in ("type", "->", "line_continuation")


def _names_an_argument(node: Node) -> bool:
    following = node.next_sibling
    if following is None or following.type != "=" or node.parent is None:
        return False
    return node.parent.type == "keyword_argument"
