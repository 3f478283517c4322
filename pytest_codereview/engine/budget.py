"""The spending limit. Each request reserves its worst case first, so parallel work cannot overshoot."""

from __future__ import annotations

import re
import threading
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from pytest_codereview.backends.prices import priced
from pytest_codereview.backends.protocol import BackendError, Request
from pytest_codereview.config import Price
from pytest_codereview.errors import ReviewError
from pytest_codereview.judgement.result import Usage

DEFAULT_USD, DEFAULT_TOKENS = 5.0, 2_000_000
REFUTATION_RESERVE = 0.2
LARGEST_SHARE = 1.5  # of a lens's fair share
TOKENIZER_MARGIN = 1.5  # code takes more tokens than our estimate of four characters each
FEWEST_OUTPUT_TOKENS = 4_000  # with less, a reply would only be cut off and wasted
AMOUNT = re.compile(r"(\$?)(\d+(?:\.\d+)?|\.\d+) ?(usd|k|m|)(?: ?tokens)?")


@dataclass(frozen=True)
class Limit:
    amount: float
    in_dollars: bool

    def __str__(self) -> str:
        return f"${self.amount:,.4g}" if self.in_dollars else f"{self.amount:,.0f} tokens"


def parse_limit(text: str) -> Limit:
    parts = AMOUNT.fullmatch(text.strip().lower())
    if parts and float(parts[2]) > 0:
        amount, unit = float(parts[2]), parts[3]
        if unit == "usd" or (parts[1] and not unit):
            return Limit(amount, in_dollars=True)
        if not parts[1] and (unit or amount >= 1000):  # a bare `5` could mean dollars
            return Limit(amount * {"k": 1e3, "m": 1e6, "": 1}[unit], in_dollars=False)
    raise ReviewError(f"'{text}' is not a budget. Write dollars as 2usd, or tokens as 150k.")


def choose_limit(text: str | None, models: Collection[str], prices: Mapping[str, Price]) -> Limit:
    asked = parse_limit(text) if text else None
    unpriced = {model for model in models if priced(Usage(input_tokens=1), model, prices).cost_usd is None}
    if asked and asked.in_dollars and unpriced:
        raise ReviewError(
            f"A budget in dollars cannot be kept, since no price is known for {', '.join(sorted(unpriced))}. "
            "Give the budget in tokens, such as 500k, or add the model under `prices`."
        )
    return asked or (
        Limit(DEFAULT_TOKENS, in_dollars=False) if unpriced else Limit(DEFAULT_USD, in_dollars=True)
    )


@dataclass(frozen=True)
class Reservation:
    request: Request  # its `max_tokens` may have been lowered to fit
    charges: Mapping[str, float]  # by account


TOTAL, FINDING = "<total>", "<finding>"


class Budget:
    """Accounts: the total, the part that finding defects may take, and each lens's share of that."""

    def __init__(self, limit: Limit, prices: Mapping[str, Price], lenses: int) -> None:
        self.limit = limit
        self._prices = prices
        self._caps: dict[str, float] = defaultdict(lambda: LARGEST_SHARE * limit.amount / max(lenses, 1))
        self._caps |= {TOTAL: limit.amount, FINDING: limit.amount * (1 - REFUTATION_RESERVE)}
        self._spent: dict[str, float] = defaultdict(float)
        self._held: list[Reservation] = []
        self._changed = threading.Condition()

    def affords(self, estimate: Usage) -> bool:
        amount = estimate.cost_usd or 0 if self.limit.in_dollars else estimate.tokens
        # With the margin that requests reserve, or the last of them would be turned away.
        return amount * TOKENIZER_MARGIN <= self._caps[FINDING]

    def reserve(self, request: Request, lenses: Sequence[str]) -> Reservation:
        """`lenses` is empty for a refutation. Waits while requests in flight may yet leave room."""
        with self._changed:
            while True:
                affordable = request
                while (
                    self._short_account(affordable, lenses, ())
                    and affordable.max_tokens > FEWEST_OUTPUT_TOKENS
                ):
                    affordable = replace(
                        request, max_tokens=max(FEWEST_OUTPUT_TOKENS, affordable.max_tokens // 2)
                    )
                if account := self._short_account(affordable, lenses, ()):
                    what = "The budget" if account in (TOTAL, FINDING) else "Its share of the budget"
                    raise BackendError(
                        f"{what} of {self.limit} cannot cover another request. "
                        "Run again with a larger --review-budget: finished work is kept."
                    )
                if not self._short_account(affordable, lenses, self._held):
                    self._held.append(Reservation(affordable, self._worst_case(affordable, lenses)))
                    return self._held[-1]
                self._changed.wait()

    def settle(self, reservation: Reservation, usage: Usage) -> None:
        lenses = [account for account in reservation.charges if account not in (TOTAL, FINDING)]
        with self._changed:
            self._held = [held for held in self._held if held is not reservation]
            for account, amount in self._charges(usage, reservation.request.model, lenses).items():
                self._spent[account] += amount
            self._changed.notify_all()

    def _short_account(
        self, request: Request, lenses: Sequence[str], held: Sequence[Reservation]
    ) -> str | None:
        for account, amount in self._worst_case(request, lenses).items():
            taken = self._spent[account] + sum(other.charges.get(account, 0) for other in held)
            if taken + amount > self._caps[account]:
                return account
        return None

    def _worst_case(self, request: Request, lenses: Sequence[str]) -> dict[str, float]:
        later = [request.task, *(text for turn in request.turns for text in turn.tool_results.values())]
        usage = Usage(
            cache_write_tokens=round(request.prefix_tokens * TOKENIZER_MARGIN) + _wide(request.shared),
            input_tokens=round((request.input_tokens - request.prefix_tokens) * TOKENIZER_MARGIN)
            + sum(map(_wide, later)),
            output_tokens=request.max_tokens,
        )
        return self._charges(usage, request.model, lenses)

    def _charges(self, usage: Usage, model: str, lenses: Sequence[str]) -> dict[str, float]:
        total = self._amount(usage, model)
        if not lenses:
            return {TOTAL: total}
        # The lens that happens to go first writes the cache for all, so that is not held against it.
        cached = usage.cache_read_tokens + usage.cache_write_tokens
        own = self._amount(replace(usage, cache_write_tokens=0, cache_read_tokens=cached), model)
        return {TOTAL: total, FINDING: total} | dict.fromkeys(lenses, own / len(lenses))

    def _amount(self, usage: Usage, model: str) -> float:
        if not self.limit.in_dollars:
            return usage.tokens
        # Where the backend could only estimate tokens, the estimate is priced.
        return priced(replace(usage, cost_usd=0.0), model, self._prices).cost_usd or 0.0


def _wide(text: str) -> int:
    """The further tokens of text outside ASCII, where one character is often a whole token."""
    return (len(text.encode(errors="replace")) - len(text)) // 2
