"""What the Messages API refuses, as its documentation describes it."""

import hashlib
import json
import re

PARAMETERS = {
    *("model", "max_tokens", "messages", "system", "stream", "tools", "tool_choice", "output_config"),
    *("thinking", "metadata", "stop_sequences", "service_tier", "cache_control"),
}
BLOCK_FIELDS = {
    "text": {"text"},
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
    "tool_use": {"id", "name", "input"},
    "tool_result": {"tool_use_id"},
}
OPTIONAL_BLOCK_FIELDS = {"type", "cache_control", "citations", "content", "is_error"}
SCHEMA_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "minItems", "enum", "const"),
    *("anyOf", "allOf", "$ref", "$defs", "pattern", "format", "title", "description", "default"),
}
MAX_TOKENS = 128_000
MAX_BREAKPOINTS = 4
MAX_OPTIONAL_PROPERTIES = 24
MAX_UNIONS = 16


class Invalid(Exception):
    """The request earns a 400."""


def require(condition, message):
    if not condition:
        raise Invalid(message)


def parse(raw):
    try:
        body = json.loads(raw.decode())
        json.dumps(body, ensure_ascii=False).encode()  # fails on a lone surrogate
    except ValueError as error:
        raise Invalid(f"The request body is not valid JSON: {error}") from None
    require(isinstance(body, dict), "The request body must be an object")
    return body


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def prompt_blocks(body):
    """The system and message blocks, in the order in which the model reads them."""
    contents = [body.get("system", []), *(message["content"] for message in body["messages"])]
    return [block for content in contents for block in blocks_of(content)]


def fingerprint(*values):
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def unmarked(blocks):
    return [{key: value for key, value in block.items() if key != "cache_control"} for block in blocks]


def thinking_signature(body, message_count):
    """Binds a thinking block to everything that came before it."""
    earlier = prompt_blocks(body | {"messages": body["messages"][:message_count]})
    return fingerprint(body["model"], unmarked(body.get("tools", [])), unmarked(earlier))


def check_request(body):
    try:
        _check_parameters(body)
        _check_blocks(body)
        _check_conversation(body)
    except (KeyError, TypeError, AttributeError) as error:
        raise Invalid(f"A field is missing or has the wrong type: {error!r}") from None


def _check_parameters(body):
    for name in body:
        require(name in PARAMETERS, f"{name}: Extra inputs are not permitted")
    require(isinstance(body["model"], str) and body["model"], "model: a name is required")
    require(type(body["max_tokens"]) is int, "max_tokens: an integer is required")
    require(1 <= body["max_tokens"] <= MAX_TOKENS, f"max_tokens: must be from 1 to {MAX_TOKENS}")
    require(body.get("thinking", {}).get("type") in (None, "adaptive"), "thinking: only adaptive is allowed")
    require(
        body.get("tool_choice", {}).get("type") in (None, "auto", "none"), "tool_choice: cannot be forced"
    )

    output = body.get("output_config", {})
    require(set(output) <= {"format", "effort"}, "output_config: Extra inputs are not permitted")
    require(output.get("effort", "low") in ("low", "medium", "high", "xhigh", "max"), "effort: unknown level")
    strict_schemas = []
    if "format" in output:
        require(output["format"]["type"] == "json_schema", "format.type: must be json_schema")
        strict_schemas.append(output["format"]["schema"])

    tools = body.get("tools", [])
    require(len({tool["name"] for tool in tools}) == len(tools), "Tool names must be unique")
    for index, tool in enumerate(tools):
        require(re.fullmatch(r"[A-Za-z0-9_-]{1,128}", tool["name"]), f"tools.{index}.name: invalid")
        require(tool["input_schema"]["type"] == "object", f"tools.{index}.input_schema: must be an object")
        if tool.get("strict"):
            strict_schemas.append(tool["input_schema"])
    _check_schemas(strict_schemas)


def _check_schemas(schemas):
    optional = unions = 0
    for node in (node for schema in schemas for node in _walk(schema, schema, ())):
        for keyword in node:
            require(keyword in SCHEMA_KEYWORDS, f"schema: '{keyword}' is not supported")
        require(node.get("minItems", 0) in (0, 1), "schema: 'minItems' must be 0 or 1")
        types = node.get("type", [])
        if "object" in types or "properties" in node:
            require(node.get("additionalProperties") is False, "schema: 'additionalProperties' must be false")
        optional += len(set(node.get("properties", ())) - set(node.get("required", ())))
        unions += "anyOf" in node or (isinstance(types, list) and len(types) > 1)
    require(optional <= MAX_OPTIONAL_PROPERTIES, "schema: too many optional properties")
    require(unions <= MAX_UNIONS, "schema: too many union types")


def _walk(node, root, references):
    yield node
    children = [*node.get("properties", {}).values(), *node.get("anyOf", ()), *node.get("allOf", ())]
    if "items" in node:
        children.append(node["items"])
    if reference := node.get("$ref"):
        require(reference.startswith("#/$defs/"), "schema: only local references are supported")
        require(reference not in references, "schema: recursion is not supported")
        references = (*references, reference)
        children.append(root["$defs"][reference.removeprefix("#/$defs/")])
    for child in children:
        yield from _walk(child, root, references)


def _check_blocks(body):
    blocks = prompt_blocks(body)
    for block in blocks:
        fields = BLOCK_FIELDS[block["type"]]
        require(fields <= set(block) <= fields | OPTIONAL_BLOCK_FIELDS, f"{block['type']}: wrong fields")
        if block["type"] == "text":
            require(block["text"].strip(), "text content blocks must contain non-whitespace text")
        if block["type"] == "tool_use":
            require(isinstance(block["input"], dict), "tool_use.input: must be an object")
        require(
            block["type"] != "thinking" or "cache_control" not in block, "thinking cannot be a breakpoint"
        )
    marks = [
        item["cache_control"] for item in (*body.get("tools", ()), *blocks, body) if "cache_control" in item
    ]
    require(len(marks) <= MAX_BREAKPOINTS, f"At most {MAX_BREAKPOINTS} blocks may have cache_control")
    require(all(mark["type"] == "ephemeral" for mark in marks), "cache_control.type: must be ephemeral")


def _check_conversation(body):
    messages = body["messages"]
    require(messages, "messages: at least one message is required")
    require(messages[-1]["role"] == "user", "This model does not support assistant message prefill")
    open_calls = []
    for index, message in enumerate(messages):
        where = f"messages.{index}"
        blocks = blocks_of(message["content"])
        require(message["role"] in ("user", "assistant"), f"{where}.role: must be user or assistant")
        require(blocks, f"{where}: content must not be empty")
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(
            sorted(results) == sorted(open_calls)
            and all(block["type"] == "tool_result" for block in blocks[: len(results)]),
            f"{where}: must open with one tool_result for each tool_use of the message before",
        )
        open_calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        thoughts = [block for block in blocks if block["type"] == "thinking"]
        require(thoughts or not open_calls, f"{where}: the thinking block before a tool_use was dropped")
        for block in thoughts:
            require(
                block["thinking"] == "" and block["signature"] == thinking_signature(body, index),
                f"{where}: the thinking block, or something before it, was changed",
            )
