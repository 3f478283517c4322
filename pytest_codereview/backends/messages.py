"""The Messages format: a request as a body, and a stream of events as a reply."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from pytest_codereview.backends.protocol import (
    CHARACTERS_PER_TOKEN,
    NO_TOOLS_NOTE,
    BackendError,
    Json,
    Reply,
    Request,
    ToolCall,
    Turn,
    estimated_usage,
)
from pytest_codereview.judgement.result import Usage

SMALLER_PARTS = "Lower `limits.part-tokens` in the review's configuration"
DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}
# Tokenisers differ, but none reads ordinary text in so small a share of the estimate.
LEAST_PLAUSIBLE_SHARE = 0.6


def request_body(request: Request, without: Collection[str]) -> Json:
    """`without` names the parameters that this server does not accept."""
    lost_tools = request.tools and "tools" in without
    opening = [
        *(block | {"cache_control": {"type": "ephemeral"}} for block in _text(request.shared)),
        *_text(NO_TOOLS_NOTE if lost_tools else ""),
        *_text(request.task),
    ]
    messages = [{"role": "user", "content": opening}]
    for turn in request.turns:
        messages += _exchange(turn)
    optional = {
        "tools": [vars(tool) for tool in request.tools],
        "output_config": request.schema and {"format": {"type": "json_schema", "schema": request.schema}},
        "system": _text(request.system),
    }
    body = {"model": request.model, "max_tokens": request.max_tokens, "stream": True, "messages": messages}
    body |= {name: value for name, value in optional.items() if value and name not in without}
    return {name: _encodable(value) for name, value in body.items()}


def _exchange(turn: Turn) -> list[Json]:
    results = [
        {"type": "tool_result", "tool_use_id": call, "content": result}
        for call, result in turn.tool_results.items()
    ]
    return [
        {"role": "assistant", "content": list(turn.reply.blocks) or _text(turn.reply.text)},
        {"role": "user", "content": results + _text(turn.follow_up)},
    ]


def _text(text: str) -> list[Json]:
    """The API refuses a blank block."""
    return [{"type": "text", "text": text}] if text and not text.isspace() else []


def _encodable(value: Any) -> Any:
    """Without lone surrogates, which undecodable file names bring and UTF-8 cannot carry."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {key: _encodable(item) for key, item in value.items()}
    return [_encodable(item) for item in value] if isinstance(value, list) else value


class StreamedReply:
    """Collects events. `usage` may be read from another thread at any time."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.has_started = False
        self._stopped = False
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._characters = 0
        self._counts: dict[str, int] = {}
        self._ending: Json = {}

    @property
    def has_content(self) -> bool:
        return bool(self._blocks)

    def add(self, event: Json) -> None:
        match event["type"]:
            case "content_block_delta":
                if field := DELTA_FIELDS.get(event["delta"]["type"]):
                    piece = event["delta"][field]
                    self._pieces[event["index"], field].append(piece)
                    self._characters += 0 if field == "signature" else len(piece)
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "message_start":
                self.has_started = True
                self._count(event["message"])
            case "message_delta":
                self._ending = event["delta"]
                self._count(event)
            case "message_stop":
                self._stopped = True

    def _count(self, holder: Json) -> None:
        reported = holder.get("usage") or {}
        self._counts |= {name: count for name, count in reported.items() if type(count) is int and count > 0}

    @property
    def usage(self) -> Usage:
        if not self.has_started:
            return Usage(requests=1)
        usage = Usage(
            requests=1,
            input_tokens=self._counts.get("input_tokens", 0),
            cache_write_tokens=self._counts.get("cache_creation_input_tokens", 0),
            cache_read_tokens=self._counts.get("cache_read_input_tokens", 0),
        )
        if not usage.tokens:
            return estimated_usage(self._request, self._characters, "the server reports no usage")
        # The count of output comes last, so a broken stream is charged for what arrived.
        arrived = 0 if self._ending else self._characters // CHARACTERS_PER_TOKEN
        return replace(usage, output_tokens=max(self._counts.get("output_tokens", 0), arrived))

    def finish(self) -> Reply:
        self._check_ending()
        self._check_prompt_was_read()
        blocks = _encodable(self._joined_blocks())
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        calls = tuple(
            ToolCall(block["id"], block["name"], block["input"])
            for block in blocks
            if block["type"] == "tool_use"
        )
        if not calls and (not text or self._ending["stop_reason"] == "tool_use"):
            raise self._error("The model's reply was empty. Run the review again.", retryable=True)
        return Reply(text=text, tool_calls=calls, blocks=tuple(blocks), usage=self.usage)

    def _joined_blocks(self) -> list[Json]:
        for (index, field), pieces in self._pieces.items():
            block, joined = self._blocks[index], "".join(pieces)
            if field != "partial_json":
                block[field] = (block.get(field) or "") + joined
            elif joined:
                block["input"] = {**json.loads(joined)}
        return [block for block in self._blocks.values() if block["type"] != "text" or block["text"].strip()]

    def _check_ending(self) -> None:
        model = self._request.model
        match self._ending.get("stop_reason") if self._stopped else None:
            case "end_turn" | "tool_use":
                return
            case None:
                raise self._error("The reply's stream ended early. Run the review again.", retryable=True)
            case "refusal":
                category = (self._ending.get("stop_details") or {}).get("category") or "no reason given"
                raise self._error(
                    f"{model} refused to answer ({category}). Choose another model under `models` "
                    "in the review's configuration, or have a person review this change."
                )
            case "max_tokens":
                limit = self._request.max_tokens
                raise self._error(
                    f"The reply was cut off at max_tokens ({limit:,}). {SMALLER_PARTS}, "
                    "or raise --review-budget: a tight one shortens replies."
                )
            case "model_context_window_exceeded":
                raise self._error(f"The reply was cut off by the context window of {model}. {SMALLER_PARTS}.")
            case reason:
                raise self._error(
                    f"{model} stopped without finishing ({reason}). Run the review again.", retryable=True
                )

    def _check_prompt_was_read(self) -> None:
        usage = self.usage
        read = usage.tokens - usage.output_tokens
        sent = self._request.input_tokens
        if read >= sent * LEAST_PLAUSIBLE_SHARE:
            return
        # Look closer: a server may ignore the schema and tools, and indentation or a ruled line is one token.
        request = self._request
        texts = [request.system, request.shared, request.task]
        texts += [result for turn in request.turns for result in turn.tool_results.values()]
        characters = sum(len(re.sub(r"(.)\1+", r"\1", text, flags=re.DOTALL)) for text in texts)
        if read < characters // CHARACTERS_PER_TOKEN * LEAST_PLAUSIBLE_SHARE:
            raise self._error(
                f"The server shortened the prompt: it read {read:,} tokens of about {sent:,}. "
                f"{SMALLER_PARTS}, or give the server a larger context."
            )

    def _error(self, message: str, *, retryable: bool = False) -> BackendError:
        return BackendError(message, retryable=retryable, usage=self.usage)
