"""New tests that would pass with the change reverted."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.change.snapshot import Entry, Snapshot, split_lines
from pytest_codereview.computed.protocol import NotApplicable, Scene
from pytest_codereview.evidence.pytest_files import PYTEST_SETTINGS
from pytest_codereview.evidence.symbols import Definition, outline
from pytest_codereview.evidence.tool_output import clean_line
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.phrases import listed
from pytest_codereview.trial import Case, Overlay, run_trial

LENS = "test-bite"
SECONDS = 120
COMPILED = frozenset({"c", "cpp", "rust", "protobuf"})


@dataclass(frozen=True)
class _Test:
    node_id: str
    file: FileChange
    definition: Definition
    is_new: bool  # otherwise edited


def find(scene: Scene) -> Iterable[Finding]:
    change, run = scene.change, scene.measurements.tests
    if run is None or not scene.options.may_execute:
        raise NotApplicable("it runs only under `pytest --review`, after the project's own tests")
    if change.whole_files:
        raise NotApplicable("whole files are reviewed, so there is no base to run the tests on")
    if not run.rootdir.resolve().is_relative_to(change.repository.root):
        raise NotApplicable("pytest's rootdir is outside the repository")
    rootdir = run.rootdir.resolve().relative_to(change.repository.root).as_posix()
    tests = list(_touched_tests(change, run.passed, rootdir))
    holding_tests = {test.file.path for test in tests}
    # With the settings, since the new tests may need a marker or a path that they declare.
    kept = [
        f
        for f in change.files
        if f.kind == "test" or f.path in holding_tests or PYTEST_SETTINGS.search(f.path)
    ]
    sources = [
        file for file in change.reviewable if file.kind in ("source", "migration") and file not in kept
    ]
    if not sources:
        raise NotApplicable("no source file changed")
    if not any(test.is_new for test in tests):
        raise NotApplicable("the change adds no test that passed in this run")
    if any(file.language in COMPILED or file.path.endswith(".pyx") for file in sources):
        raise NotApplicable("could not tell: the change edits compiled code, and the base is not built")
    if _bites(scene, [test.node_id for test in tests], rootdir, _overlay(kept)):
        return []
    return [_finding(change, [test for test in tests if test.is_new], sources)]


def _bites(scene: Scene, node_ids: Sequence[str], rootdir: str, overlay: Overlay) -> bool:
    def run(snapshot: Snapshot, ids: Sequence[str], files: Overlay) -> tuple[Case, ...]:
        trial = run_trial(
            snapshot,
            ids,
            overlay=files,
            rootdir=rootdir,
            environment=scene.options.environment,
            timeout=SECONDS,
            stop_at_failure=True,
        )
        if trial.problem:
            raise NotApplicable(f"could not tell: {clean_line(trial.problem)}")
        return trial.cases

    cases = run(scene.change.base, node_ids, overlay)
    if failed := next((case for case in cases if case.failed), None):
        # It may have failed only for want of something that the copy lacks.
        _require_passes(run(scene.change.head, [failed.node_id], {}), "in a copy of the change itself")
        return True
    _require_passes(cases, "on the base")
    return False


def _require_passes(cases: Iterable[Case], where: str) -> None:
    for case in cases:
        if case.outcome != "passed":
            raise NotApplicable(
                clean_line(f"could not tell: {case.node_id} {where}: {case.outcome}, {case.message}")
            )


def _overlay(files: Sequence[FileChange]) -> dict[str, Entry | None]:
    removed: dict[str, Entry | None] = {file.old_path: None for file in files if file.old}
    return removed | {file.path: file.new for file in files}


def _touched_tests(change: Change, passed: Iterable[str], rootdir: str) -> Iterator[_Test]:
    """Edited tests run too: if one of them fails on the base, the change is tested."""
    files = {file.path: file for file in change.reviewable if file.language == "python" and file.new}
    old = {
        path: _functions(change.base, file.old_path)
        for path, file in change.by_path.items()
        if file.language == "python"
    }
    old_bodies = {body for functions in old.values() for _, body in functions.values()}
    new = {path: _functions(change.head, path) for path in files}
    for node_id in sorted(passed):
        name, _, rest = node_id.partition("::")
        rest = re.sub(r"@[^\[\]]*$", "", rest)  # xdist appends the test's group
        path = posixpath.normpath(posixpath.join(rootdir, name))
        qualified_name = rest.partition("[")[0].replace("::", ".")
        if qualified_name not in new.get(path, {}):
            continue
        definition, body = new[path][qualified_name]
        hunks = (hunk.added for hunk in files[path].hunks)
        if any(added.start <= definition.end and added.stop > definition.start for added in hunks):
            is_new = qualified_name not in old[path] and body not in old_bodies  # else moved or renamed
            yield _Test(f"{name}::{rest}", files[path], definition, is_new)


def _functions(snapshot: Snapshot, path: str) -> dict[str, tuple[Definition, str]]:
    """Each with its code, apart from its name and layout."""
    text = snapshot.text(path) or ""
    lines = split_lines(text)

    def code(found: Definition) -> str:
        return "".join("".join(lines[found.start - 1 : found.end]).replace(found.name, "", 1).split())

    functions = (found for found in outline(path, text).definitions if found.kind == "function")
    return {found.qualified_name: (found, code(found)) for found in functions}


def _finding(change: Change, tests: list[_Test], sources: list[FileChange]) -> Finding:
    first = min(tests, key=lambda test: (test.file.path, test.definition.start))
    lines, found = change.shown(first.file.path) or [], first.definition
    line = next(
        (n for n in range(found.start, found.end + 1) if f"def {found.name}" in lines[n - 1]), found.start
    )
    names = sorted({test.node_id.partition("[")[0] for test in tests})
    return Finding(
        lens=LENS,
        severity="minor",
        file=first.file.path,
        line=line,
        excerpt=lines[line - 1],
        title="The new tests pass without the change",
        claim="None of the tests that this change adds or edits fails on the base's source.",
        evidence=f"With {listed([f.path for f in sources])} as on the base, these pass: {listed(names)}.",
        failure_scenario="The change can be reverted or broken, and its new tests stay green.",
        suggestion="Assert on what the change does differently. If it only refactors, nothing is needed.",
    )
