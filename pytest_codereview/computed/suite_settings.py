"""Edits to settings that weaken the suite: a lower coverage floor, or tests left out of the run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.computed.quoting import changed_text, excerpt, quote
from pytest_codereview.judgement.finding import Finding, Side

FLOOR = re.compile(
    r"(fail[-_]under(?:-lines)?|(?:file|class)[-_]line[-_]percent)[\"']?[ =:,\"']+(\d+(?:\.\d+)?)"
)
SCRIPT_FLOOR = re.compile(r"\b(branches|functions|lines|statements)[\"']?: *(\d+(?:\.\d+)?)")
LEFT_OUT = re.compile(r"--(?:deselect|ignore|ignore-glob)[ =,\"']+([\w./*:\[\]-]*test[\w./*:\[\]-]*)")


class Setting(NamedTuple):
    name: str
    value: float
    path: str
    line: int


def weakened_settings(change: Change) -> Iterator[Finding]:
    files = [
        file
        for file in change.reviewable
        if file.kind in ("config", "manifest", "infra")
        or file.language in ("make", "shell")
        or re.search(r"(noxfile|conftest)\.py$|\.config\.\w+$", file.path)
    ]
    old = [floor for file in files for floor in _floors(change, file, "base")]
    new = [floor for file in files for floor in _floors(change, file, "head")]
    for floor in old:
        # A floor may move to another file, and from `--cov-fail-under` to `fail_under`.
        rivals = [other for other in new if other.name == floor.name]
        rivals = [other for other in rivals if other.path == change.by_path[floor.path].path] or rivals
        if not any(other.value >= floor.value for other in rivals):
            yield _lowered(change, floor, rivals[0] if rivals else None)
    for file in files:
        before = change.base.text(file.old_path) or ""
        for line, text in _changed(change, file, "head") if "pytest" in f"{file.path} {before}" else []:
            for target in LEFT_OUT.findall(text):
                if target not in before and _is_ours(change, target):
                    yield _left_out(change, file, line, target)


def _is_ours(change: Change, target: str) -> bool:
    """A script may also run the tests of other projects."""
    start = re.split(r"::|\*", target)[0].removeprefix("./")
    return any(f"/{start}" in f"/{path}" for path in change.base.entries)


def _changed(change: Change, file: FileChange, side: Side) -> list[tuple[int, str]]:
    changed = changed_text(change, file, side).items()
    return [(line, text) for line, text in changed if not text.lstrip().startswith(("#", ";", "//"))]


def _floors(change: Change, file: FileChange, side: Side) -> Iterator[Setting]:
    is_script = re.search(r"coverageThreshold|thresholds", change.base.text(file.old_path) or "")
    for line, text in _changed(change, file, side):
        for name, value in FLOOR.findall(text) + (SCRIPT_FLOOR.findall(text) if is_script else []):
            yield Setting(name.replace("-", "_"), float(value), file.path, line)


def _lowered(change: Change, old: Setting, new: Setting | None) -> Finding:
    place = new or old
    side: Side = "head" if new else "base"
    outcome = f"lowered from {old.value:g}% to {new.value:g}%" if new else f"of {old.value:g}% is removed"
    return Finding(
        lens="test-integrity",
        severity="minor",
        file=place.path,
        line=place.line,
        side=side,
        excerpt=excerpt(change, place.path, place.line, side=side),
        title=f"The coverage floor {'is ' * bool(new)}{outcome}",
        claim="The change lets less tested code pass the coverage check.",
        evidence=f"`{old.name}` was {old.value:g} in {old.path}, and no changed file sets it as high now.",
        failure_scenario="Untested code is merged, and the check that would have shown it passes.",
        suggestion="Keep the floor and test the new code, or say in the commit why it must fall.",
        counterpart=quote(change, old.path, old.line, side="base") if new else None,
    )


def _left_out(change: Change, file: FileChange, line: int, target: str) -> Finding:
    return Finding(
        lens="test-integrity",
        severity="minor",
        file=file.path,
        line=line,
        excerpt=excerpt(change, file.path, line),
        title=f"{target} is left out of the test run",
        claim=f"The change tells pytest not to run {target}.",
        evidence=f"{file.path} did not name it before.",
        failure_scenario="What those tests check breaks, and the run does not even show a skip.",
        suggestion="Run the tests, or skip them with a mark that gives the reason.",
    )
