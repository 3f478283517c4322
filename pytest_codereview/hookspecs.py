"""The hooks through which other packages add lenses, evidence, backends and reporters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from pytest_codereview.backends.choice import BackendFactory
    from pytest_codereview.change.model import Change
    from pytest_codereview.computed.protocol import ComputedLens
    from pytest_codereview.judgement.result import Result

__all__ = ["hookimpl"]

PROJECT = "pytest_codereview"  # also the entry point group
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def codereview_lenses() -> Iterable[Path] | None:
    """Briefs to add, in the format of a house lens."""


@hookspec
def codereview_computed_lenses() -> Mapping[str, ComputedLens] | None:
    """The function behind each added brief whose runner is `computed`, by lens id."""


@hookspec
def codereview_evidence(change: Change) -> Mapping[str, str] | None:
    """Text for every model lens, by label. It is masked and bounded like --review-context."""


@hookspec
def codereview_backends() -> Mapping[str, BackendFactory] | None:
    """Backends for --review-backend, by name."""


@hookspec
def codereview_report(result: Result, out: Path) -> None:
    """Write more reports. Ours are already in `out`."""
