"""Which findings are patched together, and in what order: smallest blast radius first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal

from pytest_codereview.change.kinds import is_program, kind_of
from pytest_codereview.change.snapshot import Snapshot
from pytest_codereview.judgement.finding import Finding

LARGEST_BATCH = 5
FAR_REACHING = ("migration", "infra", "manifest", "config")

# `patched` is on the branch, but nothing could confirm it. `proposed` is a dry run's.
State = Literal["open", "fixed", "patched", "proposed", "too-big", "needs-person"]


@dataclass(eq=False)
class Item:
    """One finding on its way to a fix."""

    finding: Finding
    state: State = "open"
    note: str = "it was not reached"  # why it is in that state
    setbacks: list[str] = field(default_factory=list)  # told to the model on the next try

    def settle(self, state: State, note: str) -> None:
        self.state, self.note = state, note


@dataclass(frozen=True)
class Batch:
    items: tuple[Item, ...]
    users: int  # other files that name the code

    @property
    def file(self) -> str:
        return self.items[0].finding.file


def plan_batches(items: Sequence[Item], head: Snapshot) -> list[Batch]:
    """A file's findings go together. One that had a setback goes alone, so that it cannot sink others."""
    users = {item: _users(item.finding, head) for item in items if item.state == "open"}
    groups = defaultdict(list)
    for item in sorted(users, key=users.__getitem__):
        groups[item if item.setbacks else item.finding.file].append(item)
    batches = [
        Batch(tuple(some), max(users[item] for item in some))
        for group in groups.values()
        for some in (group[at : at + LARGEST_BATCH] for at in range(0, len(group), LARGEST_BATCH))
    ]
    return sorted(batches, key=lambda b: (kind_of(b.file) in FAR_REACHING, b.users, len(b.items), b.file))


def _users(finding: Finding, head: Snapshot) -> int:
    if kind_of(finding.file) in ("test", "prose"):
        return 0
    module = PurePosixPath(finding.file.removesuffix("/__init__.py")).stem
    # Callers never spell `__init__` or `__eq__`: they name the class.
    names = [module, *(name for name in finding.symbol.split(".") if name and not name.endswith("__"))]
    paths = {match.path for match in head.grep(names[-1:], whole_words=True)} - {finding.file}
    return sum(is_program(path) and kind_of(path) != "test" for path in paths)
