"""Which of the changed lines the tests ran."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.change.notebooks import is_notebook
from pytest_codereview.change.snapshot import split_lines
from pytest_codereview.digests import digest
from pytest_codereview.errors import ReviewError
from pytest_codereview.evidence.coverage_reports import read_report
from pytest_codereview.evidence.line_coverage import FileCoverage, Measured, Share, missed_ranges, share_of
from pytest_codereview.evidence.measurements import GateRun, Measurements, TestRun
from pytest_codereview.evidence.passages import Passage
from pytest_codereview.evidence.report_files import Locator, is_as_reviewed, is_coverage
from pytest_codereview.evidence.tool_output import clean_line
from pytest_codereview.judgement.result import EvidenceSection
from pytest_codereview.phrases import listed

MOST_TESTS, MOST_ROWS = 3, 80
NOT_MEASURED = (
    "nothing measured it. Add `--cov` to `pytest --review`, or declare a gate that reports Cobertura or LCOV"
)
OTHER_CODE = (
    "the files on disk differ from the reviewed ones, so the tests ran other code. Commit or stash the rest"
)


@dataclass(frozen=True, kw_only=True)
class CoverageEvidence:
    section: EvidenceSection
    files: Mapping[str, FileCoverage] = field(default_factory=dict)  # changed source files with data
    measured: frozenset[str] = frozenset()  # every tracked file in the data; empty without data

    def text_for(self, passages: Iterable[Passage]) -> str:
        rows = list(dict.fromkeys(filter(None, map(self._row, passages))))
        more = [f"[and {len(rows) - MOST_ROWS} more]"] * (len(rows) > MOST_ROWS)
        return "\n".join(["Coverage of the changed lines:", *rows[:MOST_ROWS], *more]) if rows else ""

    def key_for(self, passage: Passage) -> str:
        """Changes when what `text_for` says of the passage does, but not when the passage moves."""
        file, lines = self.files.get(passage.file.path), _added(passage)
        ran = file.among(lines) if file else {}
        return digest(list(ran.values()), _tests(file, lines)) if file and ran else ""

    def _row(self, passage: Passage) -> str:
        file, lines = self.files.get(passage.file.path), _added(passage)
        ran = file.among(lines) if file else {}
        if not file or not ran:
            return ""
        share = share_of(ran)
        facts = [f"{share.ran} of {share.of} ran"]
        facts += [f"not run: {missed_ranges(ran)}"] * (share.ran < share.of)
        facts += filter(None, [_tests(file, lines)])
        return f"- {clean_line(f'{passage.file.path} {passage.symbol}')}: {'; '.join(facts)}"


def _added(passage: Passage) -> list[int]:
    return [row.number for row in passage.rows if row.mark == "+"]


def _tests(file: FileCoverage, lines: list[int]) -> str:
    tests = file.tests_of(lines)
    more = " and others" * (len(tests) > MOST_TESTS)
    return f"run by {', '.join(map(clean_line, tests[:MOST_TESTS]))}{more}" if tests else ""


def measurable_files(change: Change) -> list[FileChange]:
    sources = (file for file in change.reviewable if file.kind == "source" and not is_notebook(file.path))
    return [file for file in sources if file.new and file.hunks]


def read_coverage(change: Change, measurements: Measurements) -> CoverageEvidence:
    readers = dict(_readers(change, measurements))
    if readers and change.subject.dirty:
        return _unknown(OTHER_CODE)
    files: dict[str, FileCoverage] = {}
    measured: set[str] = set()
    sources, problems = [], []
    for name, read in readers.items():
        try:
            data = read()
            _check(data, change)
        except (ReviewError, OSError) as error:
            problems.append(f"{name}: {error}")
            continue
        sources.append(name)
        measured |= data.paths
        files |= {path: files[path] | file if path in files else file for path, file in data.files.items()}
    if not sources:
        # Nothing tells what kind of report a gate would have written.
        lost = [
            f"gate {run.result.id}: {run.report_problem}" for run in measurements.gates if run.report_problem
        ]
        return _unknown("; ".join(problems + lost) or NOT_MEASURED)
    summary = "; ".join([f"{_summary(change, files)}, by {' and '.join(sources)}", *problems])
    section = EvidenceSection(name="coverage", present=bool(files), summary=clean_line(summary, limit=800))
    return CoverageEvidence(section=section, files=files, measured=frozenset(measured))


def _unknown(reason: str) -> CoverageEvidence:
    summary = clean_line(f"unknown: {reason}", limit=800)
    return CoverageEvidence(section=EvidenceSection(name="coverage", present=False, summary=summary))


def _readers(change: Change, measurements: Measurements) -> Iterator[tuple[str, Callable[[], Measured]]]:
    locator, tests = Locator(change.head), measurements.tests
    wanted = {file.path: change.repository.root / file.path for file in measurable_files(change)}
    if tests and tests.coverage_file:
        yield "pytest-cov", partial(_from_tests, tests, tests.coverage_file, locator, wanted)
    for run in sorted(measurements.gates, key=lambda run: run.result.id):
        if run.report and is_coverage(run.report):
            yield f"gate {run.result.id}", partial(_from_gate, run, run.report, locator, wanted)


def _from_tests(tests: TestRun, data_file: Path, locator: Locator, wanted: dict[str, Path]) -> Measured:
    if tests.result.outcome not in ("pass", "fail"):
        raise ReviewError(f"the tests did not all run ({tests.result.reason or tests.result.outcome})")
    try:
        from pytest_codereview.evidence.coverage_data import read_data_file
    except ImportError:
        raise ReviewError("the coverage package cannot be imported. Install pytest-cov") from None
    return read_data_file(tests, data_file, locator, wanted)


def _from_gate(run: GateRun, content: bytes, locator: Locator, wanted: dict[str, Path]) -> Measured:
    report = read_report(content)
    paths = {name: locator.locate(name, run.cwd, report.sources) for name in report.files}
    files: dict[str, FileCoverage] = {}
    for name, path in paths.items():
        if path in wanted:
            files[path] = files.get(path, FileCoverage({})) | FileCoverage(report.files[name])
    return Measured(files, frozenset(filter(None, paths.values())))


def _check(data: Measured, change: Change) -> None:
    if not data.paths:
        raise ReviewError("it names no file of this repository. Check what is measured, and the gate's `cwd`")
    for path, file in sorted(data.files.items()):
        if not is_as_reviewed(change.head, path):
            raise ReviewError(f"{path} changed on disk during the review. Run it again")
        # Some tools count the empty line after the last newline.
        if max(file.ran, default=0) > len(split_lines(change.head.text(path) or "")) + 1:
            raise ReviewError(f"it is stale: it counts lines past the end of {path}. Measure again")


def _summary(change: Change, files: Mapping[str, FileCoverage]) -> str:
    shares = [share_of(file.among(change.by_path[path].changed_lines())) for path, file in files.items()]
    total = Share(sum(share.ran for share in shares), sum(share.of for share in shares))
    missing = [file.path for file in measurable_files(change) if file.path not in files]
    if not files:
        return "unknown: no changed source file was measured"
    summary = f"{total} of the changed executable lines ran" if total.of else "no executable line was added"
    return summary + f" (no data for {listed(missing, 3)})" * bool(missing)
