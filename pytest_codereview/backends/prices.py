"""What a request cost."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from pytest_codereview.config import CONFIG_PATH, Price
from pytest_codereview.judgement.result import Usage


@dataclass(frozen=True, kw_only=True)
class ListPrice:
    """US dollars per million tokens, like the `Price` that a configuration can give."""

    input: float
    output: float
    cache_write: float | None = None
    cache_read: float | None = None


# As of January 2027. docs/backends.md says where they come from.
PRICES = {
    "claude-fable-5-2": ListPrice(input=8, output=40, cache_read=0.20),
    "claude-fable-5-1": ListPrice(input=10, output=50, cache_read=0.25),
    "claude-opus-5-6": ListPrice(input=4, output=20, cache_read=0.20),
    "claude-opus-5-5": ListPrice(input=4, output=20, cache_read=0.20),
    "claude-opus-5": ListPrice(input=5, output=25),
    "claude-sonnet-5-6": ListPrice(input=2, output=10, cache_read=0.10),
    "claude-sonnet-5-5": ListPrice(input=2, output=10, cache_read=0.10),
    "claude-sonnet-5": ListPrice(input=2, output=10),
    "claude-sonnet-4-6": ListPrice(input=3, output=15),
    "claude-haiku-5-5": ListPrice(input=0.10, output=0.50),
    "claude-haiku-4-5": ListPrice(input=1, output=5),
}
# A prompt of more than this many tokens makes the whole request dearer.
LONG_PROMPT_PRICES = {"claude-haiku-5-5": (100_000, ListPrice(input=0.50, output=2.50))}
CACHE_WRITE_MULTIPLE = 1.25
CACHE_READ_MULTIPLE = 0.1
# Such as `us.anthropic.claude-haiku-4-5-20251001-v1:0`, in an ARN or not, and `claude-haiku-4-5@20251001`.
CLOUD_SPELLING = re.compile(r"(?:.*[./])?(claude-[a-z0-9-]+?)(?:[-@]\d{8})?(?:-v\d+(?::\d+)?)?")


def priced(usage: Usage, model: str, overrides: Mapping[str, Price]) -> Usage:
    """The usage of one request, with its cost or the reason why that is unknown."""
    if usage.cost_usd is None:
        return usage
    if not usage.tokens:
        return replace(usage, cost_usd=0.0)
    price = _price(model, usage.tokens - usage.output_tokens, overrides)
    if price is None:
        reason = f"no price is known for {model}; add it under `prices` in {CONFIG_PATH}"
        return replace(usage, cost_usd=None, cost_unknown_reason=reason)
    write = price.input * CACHE_WRITE_MULTIPLE if price.cache_write is None else price.cache_write
    read = price.input * CACHE_READ_MULTIPLE if price.cache_read is None else price.cache_read
    millionths = (
        usage.input_tokens * price.input
        + usage.cache_write_tokens * write
        + usage.cache_read_tokens * read
        + usage.output_tokens * price.output
    )
    return replace(usage, cost_usd=round(millionths / 1_000_000, 8))


def _price(model: str, prompt_tokens: int, overrides: Mapping[str, Price]) -> Price | ListPrice | None:
    name = match[1] if (match := CLOUD_SPELLING.fullmatch(model)) else model
    if override := overrides.get(model) or overrides.get(name):
        return override
    if name in LONG_PROMPT_PRICES:
        threshold, price = LONG_PROMPT_PRICES[name]
        if prompt_tokens > threshold:
            return price
    return PRICES.get(name)
