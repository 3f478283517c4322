"""What the user asked for on the command line."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

# Set for every process that a review starts, so that a gate which runs pytest does not review again.
NESTED_VARIABLE = "PYTEST_CODEREVIEW_NESTED"
DEFAULT_REPORT_FOLDER = "review-report"


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each `--review-NAME` option, with the folder and environment in which it was given."""

    cwd: Path
    environment: dict[str, str] = field(repr=False)
    base: str | None = None
    head: str | None = None
    path: tuple[str, ...] = ()
    pr: str | None = None
    no_exec: bool = False
    profile: str | None = None
    depth: str | None = None
    budget: str | None = None
    context: tuple[str, ...] = ()
    intent: str | None = None
    offline: bool = False
    advisory: bool = False
    signed_off: str | None = None
    fresh: bool = False
    cache: str | None = None
    out: str | None = None
    config: str | None = None
    prove: bool = False
    save: bool = False
    backend: str | None = None
    command: str | None = None

    @property
    def in_ci(self) -> bool:
        return self.environment.get("CI", "").lower() not in ("", "0", "false")

    @property
    def may_execute(self) -> bool:
        return not (self.no_exec or self.pr)

    def report_folder(self, root: Path) -> Path:
        return self.cwd / self.out if self.out else root / DEFAULT_REPORT_FOLDER
