"""Paging, rate limits and refusals, which GitHub and GitLab handle alike."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from time import sleep, time
from typing import Any

from pytest_codereview.errors import ReviewError
from pytest_codereview.reports.text import clip, one_line

ATTEMPTS = 3
LONGEST_WAIT = 60  # also the pause that GitHub asks for when it names none
TIMEOUT = 60
LARGEST_PAGE = 100


class Refusal(ReviewError):
    """The service answered, with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]  # names in lower case
    text: str

    @property
    def rate_limit_wait(self) -> float | None:
        """Seconds until the request may be made again. None unless a rate limit stopped it."""
        if self.status not in (403, 429):
            return None
        if (seconds := self.headers.get("retry-after", "")).isdecimal():
            return int(seconds)
        reset = self.headers.get("x-ratelimit-reset", "")
        if self.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return max(int(reset) - time(), 1)
        return LONGEST_WAIT if self.status == 429 or "rate limit" in self.text.lower() else None


class RestApi(ABC):
    name: str
    remedies: Mapping[int, str]  # by HTTP status

    @abstractmethod
    def send(self, method: str, path: str, body: object) -> Reply: ...

    def api(self, path: str, *, method: str = "GET", body: object = None) -> Any:
        return self._parsed(self._reply(method, path, body), path)

    def pages(self, path: str, size: int = LARGEST_PAGE) -> Iterator[Any]:
        """Every item of a list, however many pages it takes."""
        for page in count(1):
            reply = self._reply(
                "GET", f"{path}{'&' if '?' in path else '?'}per_page={size}&page={page}", None
            )
            yield from self._parsed(reply, path)
            if 'rel="next"' not in reply.headers.get("link", ""):
                return

    def _reply(self, method: str, path: str, body: object) -> Reply:
        for attempt in range(ATTEMPTS):
            reply = self.send(method, path, body)
            if reply.status < 300:
                return reply
            wait = reply.rate_limit_wait
            # A POST that ended in a server error may have taken effect, and must not do so twice.
            if reply.status >= 500 and (method != "POST" or path == "graphql"):
                wait = attempt
            if wait is None or wait > LONGEST_WAIT or attempt == ATTEMPTS - 1:
                break
            sleep(wait)
        raise Refusal(
            f"{self.name} answered {reply.status} to {method} {path.partition('?')[0]}: "
            f"{clip(one_line(reply.text), 300)}. {self._remedy(reply)}",
            reply.status,
        )

    def _remedy(self, reply: Reply) -> str:
        if (wait := reply.rate_limit_wait) is not None:
            return f"That is a rate limit: try again in {wait:.0f} s."
        return self.remedies.get(reply.status, "Try again later.")

    def _parsed(self, reply: Reply, path: str) -> Any:
        try:
            return json.loads(reply.text or "null")
        except ValueError:
            raise ReviewError(
                f"{self.name}'s answer for {path} is not JSON. Check the address, and any proxy before it."
            ) from None
