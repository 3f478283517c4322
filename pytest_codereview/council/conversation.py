"""One exchange with a model: tool rounds, then a reply that is valid or an error."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from pytest_codereview.backends.protocol import BackendError, Json, Reply, Request, Turn
from pytest_codereview.council.prompts import SYSTEM, reply_again
from pytest_codereview.council.replies import SCHEMA, InvalidReply
from pytest_codereview.council.tools import TOOLS, Read, Toolbox

MAX_OUTPUT_TOKENS = 16_000
MOST_TOOL_ROUNDS, MOST_CALLS_PER_ROUND = 6, 10

T = TypeVar("T")


def request_for(
    model: str, shared: str, task: str, *, system: str = SYSTEM, schema: Json = SCHEMA
) -> Request:
    return Request(
        model=model,
        tools=TOOLS,
        schema=schema,
        system=system,
        shared=shared,
        task=task,
        max_tokens=MAX_OUTPUT_TOKENS,
    )


@dataclass
class Conversation:
    request: Request
    send: Callable[[Request], Reply]  # budgets and retries; raises BackendError
    toolbox: Toolbox
    keep_invalid: Callable[[str], str]  # saves a reply, and says where
    reads: set[Read] = field(default_factory=set)
    _last: Reply | None = None

    def ask(self, parse: Callable[[str], T], follow_up: str = "") -> T:
        """Raises BackendError unless a reply is complete and `parse` accepts it."""
        try:
            return parse(self._next_reply(follow_up))
        except InvalidReply as problem:
            repaired = self._next_reply(reply_again(str(problem)))
        try:
            return parse(repaired)
        except InvalidReply as problem:
            raise BackendError(
                f"The model's reply was not valid, twice: {problem}. It is kept in "
                f"{self.keep_invalid(repaired)}. Run again, or choose a more capable model."
            ) from None

    def _next_reply(self, follow_up: str) -> str:
        if self._last:
            self._add(Turn(reply=self._last, follow_up=follow_up))
        self._last = self._answer()
        return self._last.text

    def _answer(self) -> Reply:
        for rounds_left in range(MOST_TOOL_ROUNDS, -1, -1):
            reply = self.send(self.request)
            if not reply.tool_calls:
                return reply
            if not rounds_left:
                break
            results = dict.fromkeys((call.id for call in reply.tool_calls), "Too many calls at once.")
            for call in reply.tool_calls[:MOST_CALLS_PER_ROUND]:
                results[call.id], read = self.toolbox.run(call)
                self.reads.update([read] if read else [])
            last_call = "That was the last round of tools. Give your reply now." * (rounds_left == 1)
            self._add(Turn(reply=reply, tool_results=results, follow_up=last_call))
        raise BackendError(f"The model gave no answer after {MOST_TOOL_ROUNDS} rounds of tools. Run again.")

    def _add(self, turn: Turn) -> None:
        self.request = replace(self.request, turns=(*self.request.turns, turn))
