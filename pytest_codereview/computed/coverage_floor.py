"""Changed files and classes under a declared coverage floor."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from pytest_codereview.change.kinds import language_of
from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.computed.protocol import NotApplicable, Scene
from pytest_codereview.evidence.coverage import measurable_files, read_coverage
from pytest_codereview.evidence.line_coverage import FileCoverage, missed_ranges, share_of
from pytest_codereview.evidence.symbols import Definition, outline
from pytest_codereview.judgement.finding import Finding

LENS = "coverage-floor"


def find(scene: Scene) -> Iterable[Finding]:
    change, floors = scene.change, scene.config.coverage
    if floors.file_line_percent is None and floors.class_line_percent is None:
        raise NotApplicable("no coverage floor is declared")
    files = measurable_files(change)
    if not files:
        raise NotApplicable("no source file was added or edited")
    coverage = read_coverage(change, scene.measurements)
    if not coverage.measured:
        return [_no_data(change, files[0], "this change", f"Coverage is {coverage.section.summary}.")]
    measured_places = set(map(_place, coverage.measured))
    findings: list[Finding] = []
    for file in files:
        if data := coverage.files.get(file.path):
            findings += _under_floors(scene, file, data)
        elif _place(file.path) in measured_places and _has_functions(change, file):
            evidence = "The coverage data has the files beside it but not this one, as when no test loads it."
            findings.append(_no_data(change, file, file.path, evidence))
        else:
            scene.note(f"{file.path} is outside what coverage measures, so no floor was checked for it")
    return findings


def _place(path: str) -> tuple[str, str | None]:
    return posixpath.dirname(path), language_of(path)


def _has_functions(change: Change, file: FileChange) -> bool:
    definitions = outline(file.path, change.head.text(file.path) or "").definitions
    return any(definition.kind == "function" for definition in definitions)


def _under_floors(scene: Scene, file: FileChange, data: FileCoverage) -> Iterator[Finding]:
    change, floors = scene.change, scene.config.coverage
    if floors.file_line_percent and share_of(data.ran).is_under(floors.file_line_percent):
        candidates = [*data.among(file.changed_lines()).items(), *sorted(data.ran.items())]
        line = next(line for line, ran in candidates if not ran)
        yield _under(_at(change, file, line), file.path, data.ran, "file", floors.file_line_percent)
    if not floors.class_line_percent:
        return
    found = outline(file.path, change.head.text(file.path) or "")
    if found.problem:
        scene.note(f"class floors may be unchecked in {file.path}: {found.problem}")
    for definition in found.definitions:
        if definition.kind == "class" and _is_touched(definition, file):
            ran = data.among(range(definition.start, definition.end + 1))
            if share_of(ran).is_under(floors.class_line_percent):
                name, place = f"Class {definition.qualified_name}", _at(change, file, definition.start)
                yield _under(place, name, ran, "class", floors.class_line_percent)


def _is_touched(definition: Definition, file: FileChange) -> bool:
    return any(
        hunk.added.start <= definition.end and hunk.added.stop > definition.start for hunk in file.hunks
    )


def _under(place: Finding, name: str, ran: Mapping[int, bool], unit: str, floor: float) -> Finding:
    return replace(
        place,
        title=f"{name} is under the {floor:g}% coverage floor",
        claim=f"The tests ran {share_of(ran)} of its lines; `coverage.{unit}-line-percent` is {floor:g}.",
        evidence=f"Lines not run: {missed_ranges(ran)}.",
        suggestion="Add tests that run those lines, the changed ones first.",
    )


def _no_data(change: Change, file: FileChange, name: str, evidence: str) -> Finding:
    return replace(
        _at(change, file, file.hunks[0].added.start),
        title=f"No coverage data for {name}",
        claim="A coverage floor is declared, but it could not be checked.",
        evidence=evidence,
        suggestion="Measure this code's coverage in the run that reviews it, or remove the floor.",
    )


def _at(change: Change, file: FileChange, line: int) -> Finding:
    lines = change.shown(file.path) or [""]
    line = max(1, min(line, len(lines)))
    line = next((number for number in range(line, len(lines) + 1) if lines[number - 1].strip()), line)
    return Finding(
        lens=LENS,
        severity="minor",
        file=file.path,
        line=line,
        excerpt=lines[line - 1],
        title="",
        claim="",
        evidence="",
        failure_scenario="A defect in code that no test runs leaves the suite green.",
        suggestion="",
    )
