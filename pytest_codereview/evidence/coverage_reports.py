"""Reads line coverage from Cobertura and LCOV reports."""

from __future__ import annotations

import io
from dataclasses import dataclass, field
from xml.parsers import expat

from pytest_codereview.errors import ReviewError
from pytest_codereview.evidence.report_files import report_text

ADVICE = "Have the tool write Cobertura XML or LCOV"


@dataclass(frozen=True)
class CoverageReport:
    files: dict[str, dict[int, bool]] = field(default_factory=dict)  # whether each executable line ran
    sources: list[str] = field(default_factory=list)  # the folders that relative names start from


def read_report(report: bytes) -> CoverageReport:
    text = report_text(report).lstrip()
    read = _Cobertura().read(text) if text.startswith("<") else _read_lcov(text)
    if not any(read.files.values()):
        raise ReviewError(f"the report measures no line. {ADVICE}, and check what it is told to measure")
    return read


def _record(lines: dict[int, bool], number: str, hits: str) -> None:
    # Large counts come as `1e+06`. A line that is listed twice ran if either entry says so.
    line = int(number)
    lines[line] = float(hits) > 0 or lines.get(line, False)


def _read_lcov(text: str) -> CoverageReport:
    report = CoverageReport()
    lines: dict[int, bool] | None = None
    for position, row in enumerate(io.StringIO(text, newline=None), 1):
        tag, _, value = row.strip().partition(":")
        if tag == "SF":
            lines = report.files.setdefault(value.strip(), {})
        elif tag == "end_of_record":
            lines = None
        elif tag == "DA":
            try:
                if lines is None:
                    raise ValueError
                number, hits, *_ = value.split(",")
                _record(lines, number, hits)
            except ValueError:
                raise ReviewError(
                    f"line {position} of the LCOV report is not `DA:LINE,COUNT` after `SF:`. Write it again"
                ) from None
    if lines is not None:
        raise ReviewError("the LCOV report ends in the middle of a record. Write it again")
    return report


class _Cobertura:
    """Read as a stream, since a tree of a large report would take ten times its size."""

    def __init__(self) -> None:
        self._report = CoverageReport()
        self._open: list[str] = []
        self._lines: dict[int, bool] = {}

    def read(self, text: str) -> CoverageReport:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = self._doctype
        parser.StartElementHandler = self._start
        parser.EndElementHandler = lambda _: self._open.pop()
        parser.CharacterDataHandler = self._text
        try:
            parser.Parse(text, True)
        except expat.ExpatError as error:
            raise ReviewError(f"the report is not well-formed XML ({error}). Write it again") from None
        except (KeyError, ValueError):
            raise ReviewError(
                f"line {parser.CurrentLineNumber} of the report is not Cobertura. {ADVICE}"
            ) from None
        return CoverageReport(self._report.files, [s.strip() for s in self._report.sources if s.strip()])

    def _doctype(self, name: str, system: str | None, public: str | None, has_declarations: int) -> None:
        if has_declarations:
            raise ReviewError(f"the report declares XML entities, which can expand without end. {ADVICE}")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if not self._open and name != "coverage":
            raise ReviewError(f"the report is XML that opens with <{name}>, so not Cobertura. {ADVICE}")
        self._open.append(name)
        if name == "source":
            self._report.sources.append("")
        elif name == "class":
            self._lines = self._report.files.setdefault(attributes["filename"], {})
        elif name == "line":
            _record(self._lines, attributes["number"], attributes["hits"])

    def _text(self, text: str) -> None:
        if self._open[-1] == "source":
            self._report.sources[-1] += text
