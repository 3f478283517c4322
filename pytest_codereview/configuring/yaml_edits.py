"""Sets one value in YAML that a person wrote, and leaves every other character where it was."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

Step = str | int  # a key, or a place in a list; one past its end appends


class _Composer(yaml.SafeLoader):
    def compose_node(self, parent: Node | None, index: Any) -> Any:
        """An alias becomes a leaf where it is written, since its anchor's text is somewhere else."""
        if self.check_event(yaml.AliasEvent):
            event = self.get_event()  # type: ignore[no-untyped-call]
            return ScalarNode("alias", event.anchor, event.start_mark, event.end_mark)
        return super().compose_node(parent, index)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_one_line(self, text: str) -> ScalarNode:
        """On one line, a scalar means the same at any indentation and with any line ending."""
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if text.isprintable() else '"')


_Dumper.add_representer(str, _Dumper.represent_one_line)


def block(value: object) -> str:
    return _dump(value, flow=False)


def flow(value: object) -> str:
    return _dump([value], flow=True).strip()[1:-1]


def _dump(value: object, *, flow: bool) -> str:
    return yaml.dump(
        value, Dumper=_Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=math.inf
    )


def with_value(text: str, path: Sequence[Step], value: object) -> str:
    """Missing steps are created. Anchors and merge keys can defeat this, so parse the result to check it."""
    node, holder, column = yaml.compose(text, _Composer), None, 0
    for depth, step in enumerate(path):
        if node is None:
            return _with_lines(text, len(text), block(_nested(path, value)), 0)
        if child := _child(node, step):
            node, holder, column = child, node, _column(text, node) + 2
            continue
        addition = _nested(path[depth:], value)
        if node.value and not isinstance(node, ScalarNode):
            return _extended(text, node, addition)
        start, end = _span(text, node)
        if _is_flow(holder) or "#" in text[start:end]:
            return (
                _replaced(text, node, addition)
                if isinstance(node, ScalarNode)
                else _filled(text, node, addition)
            )
        start = len(text[:start].rstrip(" ")) if end > start else start
        return _with_lines(text[:start] + text[end:], start, block(addition), column)
    assert node is not None
    return _replaced(text, node, value)


def _nested(path: Sequence[Step], value: object) -> object:
    for step in reversed(path):
        value = [value] if isinstance(step, int) else {step: value}
    return value


def _child(node: Node, step: Step) -> Node | None:
    if isinstance(node, MappingNode):
        return next((child for key, child in node.value if key.value == step), None)
    return dict(enumerate(node.value)).get(step) if isinstance(node, SequenceNode) else None  # type: ignore[arg-type]


def _is_flow(node: Node | None) -> bool:
    return bool(getattr(node, "flow_style", False))


def _last(node: Node) -> Node:
    last: Node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return last


def _span(text: str, node: Node) -> tuple[int, int]:
    """Without the comments and blank lines that follow, which the parser counts as part of a block."""
    start, end = node.start_mark.index, node.end_mark.index
    if isinstance(node, ScalarNode):
        return start, start + len(text[start:end].rstrip())
    return start, end if _is_flow(node) else _span(text, _last(node))[1]


def _column(text: str, node: Node) -> int:
    """Where a block's keys or dashes stand. The node itself may start at an anchor on the line above."""
    if isinstance(node, MappingNode):
        return int(node.value[0][0].start_mark.column)
    before = text[: node.value[0].start_mark.index]
    return max((len(indent) for indent in re.findall(r"^( *)-(?!\S)", before, re.MULTILINE)[-1:]), default=0)


def _extended(text: str, node: Node, addition: object) -> str:
    end = _span(text, _last(node))[1]
    if _is_flow(node):
        gap = " " * text[:end].endswith(":")
        return f"{text[:end]}{gap}, {flow(addition)[1:-1]}{text[end:]}"
    return _with_lines(text, end, block(addition), _column(text, node))


def _filled(text: str, node: Node, addition: object) -> str:
    closing = node.end_mark.index - 1
    return text[:closing] + flow(addition)[1:-1] + text[closing:]


def _replaced(text: str, node: Node, value: object) -> str:
    start, end = _span(text, node)
    before = " " * text[:start].endswith(":")
    after = " " * text[end:].startswith("#")
    return f"{text[:start]}{before}{flow(value)}{after}{text[end:]}"


def _with_lines(text: str, position: int, lines: str, column: int) -> str:
    """Insert `lines` below the line that holds `position`."""
    ending = "\r\n" if "\r\n" in text else "\n"
    line_end = text.find("\n", position) + 1 or len(text)
    head = text[:line_end]
    head += ending if head and not head.endswith("\n") else ""
    return head + "".join(f"{' ' * column}{line}{ending}" for line in lines.splitlines()) + text[line_end:]
