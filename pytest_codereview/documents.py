"""Reads the YAML that people write, and explains what is wrong with it."""

from __future__ import annotations

import re
import typing
from collections.abc import Hashable, Iterator
from typing import Annotated, Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from pytest_codereview.errors import ReviewError, suggest

LARGEST_DOCUMENT = 1_000_000
DEEPEST_NESTING = 20
MOST_VALUES = 100_000  # with aliases expanded

NOT_UTF8 = "\N{REPLACEMENT CHARACTER}"  # what decoding leaves of a byte in another encoding
# What people most often meant, by the look of the line that YAML refuses.
HINTS = (
    (r"^\s*\t|[:-]\t", "Indent with spaces, not tabs."),
    ("\xa0", "The line holds a no-break space; type ordinary ones."),
    ("^```", "Remove the Markdown fence."),
    (r"(^|[\s\[,])[*!@`%]", "Put quotes around a value that begins with *, !, @, ` or %."),
    (r'".*\\', "Put a value with backslashes in single quotes."),
    (r"^[^#:]*: +[^\s\[{\"'].*: ", "Put quotes around a value that holds a colon."),
)

SchemaT = TypeVar("SchemaT", bound="Schema")
T = TypeVar("T")
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]


class Schema(BaseModel):
    """A mapping with hyphenated keys, none of them unknown."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        alias_generator=lambda name: name.replace("_", "-"),
    )


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    # Values stay as typed until the schema says what they are. YAML's own guess would turn the
    # argument 3.10 into 3.1, the id 0123 into 83 and the folder `no` into false.
    yaml_implicit_resolvers: ClassVar = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_scalar(self, node: yaml.ScalarNode) -> str:
        text: str = super().construct_scalar(node)
        if NOT_UTF8 in text:
            problem = "this is not UTF-8; save the file as UTF-8"
        elif not node.style and re.match("[\u2018\u2019\u201c\u201d]", text):
            problem = "curly quotes do not quote; type straight ones"
        elif not node.style and text != text.strip():
            problem = "this holds a no-break space; type ordinary ones"
        else:
            return text
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key '{key.value}' is repeated; keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        # A key with nothing after it, as when its entries are commented out, is as good as absent.
        return {k: v for k, v in super().construct_mapping(node, deep).items() if v is not None}


def load_yaml(text: str, name: str, *, first_line: int = 1) -> object:
    if len(text) > LARGEST_DOCUMENT:
        raise ReviewError(f"{name} is over {LARGEST_DOCUMENT:,} characters. Shorten it.")
    if "\0" in text:
        raise ReviewError(f"{name} holds NUL bytes, as UTF-16 does. Save it as UTF-8.")
    try:
        _check_extent(text, name)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        source = "".join(text.split("\n")[line : line + 1])
        if gap := re.search(":\xa0", text):  # YAML only stumbles some lines later
            line, source = text.count("\n", 0, gap.start()), gap[0]
        hint = next((f" {hint}" for sign, hint in HINTS if re.search(sign, source[:500])), "")
        raise ReviewError(f"{name}, line {line + first_line}: {error.problem}.{hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise ReviewError(f"{name} is not valid YAML: {error}") from None
    except (LookupError, AttributeError, TypeError):  # PyYAML trusts a tag to fit its value
        raise ReviewError(
            f"{name} has a tag, such as !!bool, that does not fit its value. Remove it."
        ) from None


def _check_extent(text: str, name: str) -> None:
    """Refuse deep nesting and alias bombs before anything is built from them."""
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    count = 0
    for event in yaml.parse(text, _Loader):
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes[anchor] = count - start
        if len(open_collections) > DEEPEST_NESTING or count > MOST_VALUES:
            raise ReviewError(
                f"{name} nests over {DEEPEST_NESTING} deep or has over {MOST_VALUES:,} values. Simplify it."
            )


def validate(schema: type[SchemaT], data: object, name: str) -> SchemaT:
    try:
        return schema.model_validate({} if data is None else data)
    except ValidationError as failure:
        problems = [_explain(schema, dict(error)) for error in failure.errors()[:5]]
        raise ReviewError("\n".join(f"{name}: {problem}" for problem in problems)) from None


def _explain(schema: type[Schema], error: dict[str, Any]) -> str:
    location = error["loc"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if error["type"] == "extra_forbidden":
        return f"unknown key '{key}'. {suggest(str(location[-1]), _keys_at(schema, location[:-1]))}"
    if error["type"] == "missing":
        return f"'{key}' is missing. Add it."
    expected = {
        "string_type": "should be text: put it in quotes",
        "string_pattern_mismatch": "should be up to 64 letters, digits, dots, hyphens and underscores",
        "bool_parsing": "should be true or false",
        "int_parsing": "should be a whole number, in digits alone",
        "float_parsing": "should be a number such as 90 or 0.5, with no unit",
        "date_from_datetime_parsing": "should be a date written as YYYY-MM-DD",
        "date_from_datetime_inexact": "should be a date written as YYYY-MM-DD",
        "dict_type": "should be a mapping of keys to values",
        "tuple_type": "should be a list, such as [a, b]",
        "model_type": "should be a mapping of keys to values",
        "too_short": "should not be empty",
    }.get(error["type"]) or error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    found = "" if error["type"] == "value_error" else f" (found {str(error['input'])[:60]!r})"
    return f"{key or 'the file'}: {expected}{found}."


def _keys_at(schema: type[Schema], location: tuple[int | str, ...]) -> list[str]:
    for part in location:
        fields = {field.alias: field.annotation for field in schema.model_fields.values()}
        schema = next(_schemas_in(fields.get(str(part))), schema)
    return [str(field.alias) for field in schema.model_fields.values()]


def _schemas_in(annotation: object) -> Iterator[type[Schema]]:
    if isinstance(annotation, type) and issubclass(annotation, Schema):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _schemas_in(argument)
