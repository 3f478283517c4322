"""The tests in a JavaScript, TypeScript, Go, Java, C# or Rust file, and what silences them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pytest_codereview.change.kinds import kind_of
from pytest_codereview.computed.suite_model import Check, Silencer
from pytest_codereview.evidence.symbols import Definition, Outline, grammar_of

SCRIPT_TEST = re.compile(r'[fx]?(?:it|test)\("(.*)"\)')
SCRIPT_GROUP = re.compile(r'(?:test\.)?[fx]?(?:describe|context|suite)\("')
SCRIPT_MARKS = {
    "skip": r"^\s*(?:x(?:it|test|describe)\b|(?:\w+\.)+(?:skip|todo|fixme|failing|fails)\b)",
    "only": r"^\s*(?:f(?:it|describe)\b|(?:\w+\.)+only\b)",
}
ATTRIBUTES = {  # what makes a function a test, and what skips it
    "java": (r"@(?:\w+\.)*(?:Parameterized|Repeated)?Test\b", r"@(?:\w+\.)*(?:Disabled|Ignore)\b"),
    "csharp": (r"\[(?:Fact|Theory|Test|TestCase|TestMethod)\b", r"\bSkip\s*=|[\[,]\s*Ignore\b"),
    "rust": (r"#\[(?:\w+::)*(?:rs)?test\b", r"#\[ignore\b"),
}
GO_SKIP = re.compile(r"^(\t+)\w+\.Skip(?:f|Now)?\(")


def may_hold_checks(path: str) -> bool:
    return grammar_of(path) is not None and (kind_of(path) == "test" or grammar_of(path) == "rust")


def other_checks(path: str, text: str, outline: Outline) -> Iterator[Check]:
    language, lines = str(grammar_of(path)), text.split("\n")
    open_groups: list[Definition] = []
    for definition in outline.definitions:
        open_groups = [group for group in open_groups if group.end >= definition.end]
        if definition.kind == "class":
            open_groups.append(definition)
        elif definition.kind == "function" and (name := _test_name(definition, language, lines)):
            marks = [mark for owner in [*open_groups, definition] for mark in _marks(owner, language, lines)]
            titles = [SCRIPT_GROUP.sub("", group.name).removesuffix('")') for group in open_groups]
            yield Check(
                path=path,
                name=name,
                qualified_name=".".join([*titles, name]),
                line=definition.start,
                body="\n".join(lines[min(definition.body_start, definition.end - 1) : definition.end]),
                silencers=tuple(marks),
            )


def _test_name(definition: Definition, language: str, lines: list[str]) -> str | None:
    if language == "go":
        is_test = re.match(r"(?:Test|Fuzz)(?![a-z]|Main$)", definition.name)
    elif language in ATTRIBUTES:
        header = "\n".join(lines[definition.start - 1 : definition.body_start])
        is_test = re.search(ATTRIBUTES[language][0], header)
    else:
        return title[1] if (title := SCRIPT_TEST.fullmatch(definition.name)) else None
    return definition.name if is_test else None


def _marks(definition: Definition, language: str, lines: list[str]) -> Iterator[Silencer]:
    if language == "go":
        for number in range(definition.start, definition.end + 1):
            if call := GO_SKIP.match(lines[number - 1]):  # gofmt indents whatever is under a condition
                yield Silencer("skip", number, "" if call[1] == "\t" else "a condition in the test holds")
    elif language in ATTRIBUTES:
        for number in range(definition.start, definition.body_start + 1):
            if re.search(ATTRIBUTES[language][1], lines[number - 1].partition("//")[0]):
                yield Silencer("skip", number)
    else:
        first = lines[definition.start - 1]
        yield from (
            Silencer(k, definition.start) for k, mark in SCRIPT_MARKS.items() if re.search(mark, first)
        )
