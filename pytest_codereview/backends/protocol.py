"""What the council asks of a backend. Nothing here imports an SDK."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from pytest_codereview.judgement.result import Usage

Json = dict[str, Any]
CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    input_schema: Json


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Json


@dataclass(frozen=True, kw_only=True)
class Reply:
    """A complete answer, or a complete request for tools. Anything less is a BackendError."""

    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    blocks: tuple[Json, ...] = ()  # the content as received, to be sent back unchanged
    usage: Usage = field(default_factory=Usage)  # tokens only: the caller prices them


@dataclass(frozen=True, kw_only=True)
class Turn:
    """An earlier reply in the same conversation, and our response to it."""

    reply: Reply
    tool_results: Mapping[str, str] = field(default_factory=dict)  # by the call's id
    follow_up: str = ""


@dataclass(frozen=True, kw_only=True)
class Request:
    """Everything up to and including `shared` is the cached prefix."""

    model: str
    tools: tuple[Tool, ...]
    schema: Json
    system: str
    shared: str
    task: str
    turns: tuple[Turn, ...] = ()
    max_tokens: int

    @property
    def prefix_tokens(self) -> int:
        """An estimate, as is `input_tokens`."""
        fixed = len(str(self.schema)) + sum(len(str(tool)) for tool in self.tools)
        return (fixed + len(self.system) + len(self.shared)) // CHARACTERS_PER_TOKEN

    @property
    def input_tokens(self) -> int:
        ours = sum(len(turn.follow_up) + sum(map(len, turn.tool_results.values())) for turn in self.turns)
        # A reply goes back whole. Its thinking is billed again, as input, though its text is not shown.
        replies = sum(
            max(turn.reply.usage.output_tokens, len(turn.reply.text) // CHARACTERS_PER_TOKEN)
            for turn in self.turns
        )
        return self.prefix_tokens + replies + (len(self.task) + ours) // CHARACTERS_PER_TOKEN


class BackendError(Exception):
    """One request failed. The message names the cause and the fix."""

    def __init__(
        self,
        message: str,
        *,
        retryable: bool = False,
        throttled: bool = False,
        retry_after: float | None = None,
        fatal: bool = False,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.throttled = throttled  # the service asks everyone to slow down
        self.retry_after = retry_after
        self.fatal = fatal  # every other request would fail too, as with missing credentials
        self.usage = usage or Usage()  # what the failed request was billed for


class Backend(Protocol):
    """Called from many threads at once."""

    @property
    def destination(self) -> str:
        """Where code is sent, for people to read. It is cheap and holds no credential."""

    def prepare(self) -> None:
        """Do slow start-up work, such as importing an SDK. Never raises; may be called repeatedly."""

    def send(self, request: Request, *, timeout: float, on_first_content: Callable[[], None]) -> Reply:
        """Make exactly one attempt, within `timeout` seconds. The caller retries and budgets."""


NO_TOOLS_NOTE = "No tools are available for this request. Answer from the text that you were given."


def estimated_usage(request: Request, reply_characters: int, reason: str) -> Usage:
    """For a backend that cannot measure. The cost stays unknown; the estimate lets a token budget work."""
    return Usage(
        requests=1,
        input_tokens=request.input_tokens,
        output_tokens=reply_characters // CHARACTERS_PER_TOKEN,
        cost_usd=None,
        cost_unknown_reason=f"{reason}, so token counts are estimates",
    )
