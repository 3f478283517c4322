"""Reads the data file that pytest-cov wrote in this run. Imported only when there is one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from coverage import Coverage, CoverageData, CoverageException
from coverage.python import PythonFileReporter

from pytest_codereview.errors import ReviewError
from pytest_codereview.evidence.line_coverage import FileCoverage, Measured
from pytest_codereview.evidence.measurements import TestRun
from pytest_codereview.evidence.report_files import Locator

# In the order in which coverage.py looks, each with what shows that it holds settings.
SETTINGS_FILES = {
    ".coveragerc": b"",
    ".coveragerc.toml": b"",
    "setup.cfg": b"[coverage:",
    "tox.ini": b"[coverage:",
    "pyproject.toml": b"[tool.coverage",
}
# Tried only where a field begins, or a long one without `::` would take quadratic time.
TEST_ID = re.compile(r"(?<![^|\[])[^|\[]+::[^|\[]+")


def read_data_file(tests: TestRun, data_file: Path, locator: Locator, wanted: dict[str, Path]) -> Measured:
    """`wanted` holds the files to analyse, each with its place on disk."""
    if not data_file.is_file():
        raise ReviewError(f"pytest-cov wrote no {data_file.name}. Check that `--cov` names your package")
    if data_file.stat().st_mtime < tests.started:
        raise ReviewError(f"{data_file.name} is stale: it is older than this run. Run the tests with `--cov`")
    data = CoverageData(str(data_file))
    try:
        data.read()
        settings = _settings(tests)
        names = defaultdict(list)
        for name in sorted(data.measured_files()):
            if path := locator.locate(name, tests.rootdir):
                names[path].append(name)
        files = {}
        for path in names.keys() & wanted.keys():
            # A template that a plugin traced, or a file that does not parse, stays unmeasured.
            with suppress(CoverageException):
                files[path] = _file(data, names[path], wanted[path], settings, tests.rootdir)
        return Measured(files, frozenset(names))
    except CoverageException as error:
        raise ReviewError(f"{data_file.name} cannot be read ({error}). Delete it and run again") from None
    finally:
        with suppress(AttributeError, TypeError):  # before coverage 7.10
            data.close(force=True)


def _settings(tests: TestRun) -> Coverage:
    """The project's exclusions. Its plugins are never loaded, since this object is never started."""
    candidates = ((tests.rootdir / name, sign) for name, sign in SETTINGS_FILES.items())
    found = (file for file, sign in candidates if file.is_file() and sign in file.read_bytes())
    file = tests.coverage_config or next(found, None)
    return Coverage(data_file=None, config_file=str(file) if file else False)


def _file(
    data: CoverageData, names: list[str], file: Path, settings: Coverage, rootdir: Path
) -> FileCoverage:
    omitted = settings.config.report_omit or ()
    if any(fnmatch(str(file), pattern) or fnmatch(str(file), str(rootdir / pattern)) for pattern in omitted):
        return FileCoverage({})
    reporter = PythonFileReporter(str(file), settings)
    statements = reporter.lines()
    # A statement counts on its first line, and the tracer may have seen any of them.
    firsts = {
        line: first
        for line in range(1, reporter.source().count("\n") + 2)
        for first in reporter.translate_lines([line]) & statements
    }
    ran = reporter.translate_lines([line for name in names for line in data.lines(name) or ()])
    tests: defaultdict[int, set[str]] = defaultdict(set)
    for name in names:
        for line, contexts in data.contexts_by_lineno(name).items():
            tests[firsts.get(line, line)].update(_tests_in(contexts))
    return FileCoverage({line: line in ran for line in statements}, firsts, dict(tests))


def _tests_in(contexts: Iterable[str]) -> set[str]:
    """pytest-cov writes `path::test[case]|phase`."""
    found = (TEST_ID.search(context) for context in contexts)
    return {match[0] for match in found if match}
