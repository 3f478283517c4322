"""Other tests prove little unless the fake really is strict."""

import contextlib
import json
from http.client import HTTPConnection

import pytest

from tests import fake_api as fake
from tests.backends.calls import ask, closed_object, failure_of

USER = {"role": "user", "content": "Hello"}
VALID = {"model": "m", "max_tokens": 10, "stream": True, "messages": [USER]}
MARKED = {"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}}
CALL = {"type": "tool_use", "id": "1", "name": "read_file", "input": {}}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "x"}]}
FORGED = {"type": "thinking", "thinking": "", "signature": "forged"}


def post(api, raw, key="dummy"):
    with contextlib.closing(HTTPConnection(api.url.removeprefix("http://"))) as connection:
        connection.request("POST", "/v1/messages", raw, {"x-api-key": key, "anthropic-version": "1"})
        response = connection.getresponse()
        response.read()
        return response.status


def with_schema(schema):
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"temperature": 0}, "temperature"),
        ({"tool_choice": {"type": "any"}}, "forced"),
        ({"thinking": {"type": "enabled", "budget_tokens": 1024}}, "adaptive"),
        ({"max_tokens": 200_000}, "max_tokens"),
        (with_schema(closed_object(score={"type": "integer", "minimum": 1})), "'minimum'"),
        (with_schema(closed_object(inner={"anyOf": [{"type": "object"}]})), "additionalProperties"),
        (with_schema({"$ref": "#/$defs/a", "$defs": {"a": {"items": {"$ref": "#/$defs/a"}}}}), "recursion"),
        ({"system": [MARKED] * 5}, "At most 4"),
        ({"system": " "}, "non-whitespace"),
        ({"system": "\udce9"}, "not valid JSON"),
        ({"messages": [USER, {"role": "assistant", "content": "{"}]}, "prefill"),
        ({"messages": [RESULT]}, "one tool_result for each"),
        ({"messages": [USER, assistant(CALL), RESULT]}, "was dropped"),
        ({"messages": [USER, assistant(FORGED, CALL), RESULT]}, "was changed"),
    ],
)
def test_invalid_requests_are_rejected(api, changes, message):
    assert post(api, json.dumps(VALID | changes)) == 400
    assert message in api.rejections[0]
    assert not api.requests


def test_a_key_and_utf8_are_required(api):
    raw = json.dumps(VALID).encode()
    assert [post(api, raw), post(api, raw, key=""), post(api, raw.replace(b"Hello", b"\xe9"))] == [
        200,
        401,
        400,
    ]


def test_a_prefix_is_readable_only_after_first_content_and_per_model(api, backend):
    api.answer = lambda _: fake.stall(0)
    failure_of(backend)
    api.answer = fake.nothing_found
    for model in ("claude-sonnet-5-6", "claude-sonnet-5-6", "claude-haiku-5-5"):
        ask(backend, model=model)
    assert [round(sent.billed / sent.tokens, 1) for sent in api.requests] == [1.2, 1.2, 0.1, 1.2]
    assert (api.requests[0].kind, api.requests[0].lenses) == ("review", ("correctness", "security"))
