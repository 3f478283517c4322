"""A test as `test-integrity` sees it, in any language."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from pytest_codereview.computed.syntax_tokens import WORD


@dataclass(frozen=True, slots=True)
class Piece:
    """An assertion, a parameter case or a mark."""

    text: str  # without layout
    line: int
    end: int


@dataclass(frozen=True, slots=True)
class Silencer:
    kind: str  # `skip`, `xfail`, `only`, ...
    line: int
    condition: str = ""  # empty when it always applies
    case: str = ""  # the one parameter case that it applies to


@dataclass(frozen=True, kw_only=True, eq=False)
class Check:
    """One test. Assertions and cases are known for Python only."""

    path: str
    name: str
    qualified_name: str
    line: int
    body: str
    context: str = ""  # its decorators, and the helpers and fixtures of its file that it uses
    silencers: tuple[Silencer, ...] = ()
    assertions: tuple[Piece, ...] = ()
    cases: tuple[Piece, ...] = ()
    may_assert: bool = True  # itself, or through something that it calls

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(WORD.findall(self.body))

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset([*self.words, *WORD.findall(self.context)])

    def likeness(self, other: Check) -> float:
        return 2 * (self.words & other.words).total() / (self.words.total() + other.words.total() or 1)


def squeezed(code: str) -> str:
    """Code without the layout and quotes that a formatter may change."""
    return re.sub(r"[\s,'\"()\\]+", "", code)
