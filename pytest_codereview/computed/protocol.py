"""What a computed lens is given. Each is a function from a `Scene` to findings."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pytest_codereview.change.model import Change
from pytest_codereview.config import Config
from pytest_codereview.evidence.measurements import Measurements
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.options import Options


class NotApplicable(Exception):
    """The lens has nothing to look at. The message is its skip reason."""


@dataclass(frozen=True, kw_only=True)
class Scene:
    change: Change
    config: Config
    options: Options
    measurements: Measurements = field(default_factory=Measurements)  # filled as far as the lens `needs`
    note: Callable[[str], None] = lambda _: None  # shows a limit, such as a file that does not parse


# The engine gives each finding its id and symbol, masks its text and applies suppressions.
ComputedLens = Callable[[Scene], Iterable[Finding]]
