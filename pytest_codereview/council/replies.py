"""The one reply schema, and the local check that a reply keeps to it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from pytest_codereview.backends.protocol import Json
from pytest_codereview.change.names import masked_name
from pytest_codereview.council.prompts import as_written
from pytest_codereview.judgement.finding import Finding, Ruling, RulingOutcome, Severity

MOST_FINDINGS = 200
LONGEST_TEXT = 20_000
MOST_OPENING_BRACES = 200
ShapeT = TypeVar("ShapeT", bound=BaseModel)


class InvalidReply(Exception):
    """The message says what is wrong, in words that the model is then sent."""


def closed_object(**properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


TEXT: Json = {"type": "string"}
INTEGER: Json = {"type": "integer"}
# Severity and confidence come last, so that they are given after the evidence.
SCHEMA = closed_object(
    findings={
        "type": "array",
        "items": closed_object(
            lens=TEXT,
            file=TEXT,
            line=INTEGER,
            excerpt=TEXT,
            title=TEXT,
            claim=TEXT,
            evidence=TEXT,
            failure_scenario=TEXT,
            suggestion=TEXT,
            replacement=TEXT,
            severity={"type": "string", "enum": ["critical", "major", "minor"]},
            confidence=INTEGER,
        ),
    },
    ruling={
        "anyOf": [
            closed_object(
                reason=TEXT,
                file=TEXT,
                line=INTEGER,
                excerpt=TEXT,
                outcome={"type": "string", "enum": ["upheld", "refuted", "pre-existing", "undecided"]},
            ),
            {"type": "null"},
        ]
    },
)

# The API may return an enum's value in another letter case.
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Text = Annotated[str, Field(max_length=LONGEST_TEXT), AfterValidator(as_written)]
FileName = Annotated[Text, AfterValidator(masked_name)]


class Shape(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Finding(Shape):
    lens: Text
    severity: Annotated[Severity, AnyCase]
    confidence: int = Field(ge=1, le=10)
    file: FileName
    line: int = Field(ge=0, lt=2**31)
    excerpt: Text
    title: Text
    claim: Text
    evidence: Text
    failure_scenario: Text
    suggestion: Text
    replacement: Text = ""


class _Ruling(Shape):
    outcome: Annotated[RulingOutcome, AnyCase]
    reason: Annotated[Text, Field(min_length=1)]
    file: FileName = ""
    line: int = Field(default=0, ge=0, lt=2**31)
    excerpt: Text = ""


class _Review(Shape):
    findings: list[_Finding] = Field(max_length=MOST_FINDINGS)


class _Refutation(Shape):
    ruling: _Ruling


def parse_findings(text: str, lenses: Sequence[str]) -> list[Finding]:
    """A finding under a lens that was not asked goes to the first that was, and so is not lost."""
    findings = (Finding(**dict(found)) for found in parse_reply(text, _Review).findings)
    return [finding if finding.lens in lenses else replace(finding, lens=lenses[0]) for finding in findings]


def parse_ruling(text: str) -> Ruling:
    return Ruling(**dict(parse_reply(text, _Refutation).ruling))


def parse_reply(text: str, shape: type[ShapeT]) -> ShapeT:
    try:
        return shape.model_validate(_only_object(text))
    except ValidationError as failure:
        error = failure.errors()[0]
        raise InvalidReply(f"{'.'.join(map(str, error['loc']))}: {error['msg']}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A second, empty `findings` would silently replace the first."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise InvalidReply("an object in it repeats a key")
    return fields


def _only_object(text: str) -> Any:
    """Servers that ignore the schema wrap the object in fences or chatter."""
    decoder, objects, position = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats), [], 0
    for _ in range(MOST_OPENING_BRACES):
        if (start := text.find("{", position)) < 0:
            break
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            # An object that was begun and is broken must not give way to a fragment of itself.
            if text[start + 1 : start + 100].lstrip().startswith('"'):
                raise InvalidReply("its JSON is broken or cut off") from None
            position = start + 1
        else:
            objects += [value] * bool(value)
    else:
        raise InvalidReply("it holds too much besides the JSON object")
    if len(objects) != 1:
        raise InvalidReply(f"it holds {len(objects)} JSON objects, not one")
    if "<change-data>" in text and "</task>" in text:
        raise InvalidReply("it repeats the request")
    return objects[0]
