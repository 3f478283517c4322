"""The review as it is shown at the end of a run."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.result import GateResult, Result
from pytest_codereview.phrases import counted
from pytest_codereview.reports import wording
from pytest_codereview.reports.text import clip, one_line, plain, visible

NARROWEST, WIDEST = 40, 110  # prose is hard to read across a very wide window
MOST_FINDINGS = 25
MOST_LISTED = 10
MOST_CODE_LINES = 12
MOST_OUTPUT_LINES = 15
LONGEST_PARAGRAPH = 1500
LONGEST_CODE_LINE = 300

Style = Mapping[str, bool]
BOLD: Style = {"bold": True}
FAINT: Style = {"light": True}
RED: Style = {"red": True}
YELLOW: Style = {"yellow": True}
GREEN: Style = {"green": True}
CYAN: Style = {"cyan": True}
_SEVERITY_COLOURS = {"critical": RED, "major": RED, "minor": YELLOW}
_VERDICT_COLOURS = {"APPROVE": GREEN, "REQUEST_CHANGES": RED, "INCOMPLETE": RED}


@dataclass(frozen=True)
class Line:
    text: str = ""
    style: dict[str, bool] = field(default_factory=dict)  # markup for pytest's terminal writer


def summary(result: Result, *, width: int) -> list[Line]:
    """Everything that needs attention, with the verdict last, where the eye lands."""
    page = Page(max(NARROWEST, min(width, WIDEST)), abridged=True)
    findings = wording.open_findings(result)
    blocks = [
        [line for notice in result.notices for line in page.prose("Note: ", notice, YELLOW)],
        *(page.gate(gate) for gate in result.gates if wording.gate_went_wrong(gate)),
        *(page.finding(finding) for finding in findings[:MOST_FINDINGS]),
        _more(findings, MOST_FINDINGS, "finding"),
        _questions(result, page),
        _set_aside(result, page),
        _gaps(result, page),
        _verdict(result, page),
    ]
    lines: list[Line] = []
    for block in filter(None, map(list, blocks)):
        lines += [Line(), *block]
    return lines[1:]


def finding_text(finding: Finding) -> str:
    """The whole finding, with nothing cut."""
    return "\n".join(line.text for line in Page(100, abridged=False).finding(finding))


def gate_text(gate: GateResult) -> str:
    return "\n".join(line.text for line in Page(100, abridged=False).gate(gate))


def _line(text: str, style: Style | None = None) -> Line:
    return Line(plain(text).replace("\n", r"\n").rstrip(), dict(style or {}))


@dataclass(frozen=True)
class Page:
    width: int
    abridged: bool

    def prose(self, label: str, text: str, style: Style | None = None) -> Iterator[Line]:
        """Wrapped under its label. Words stay whole, so that paths and commands can be copied."""
        text = visible(clip(text, LONGEST_PARAGRAPH) if self.abridged else text)
        hanging = " " * min(len(label), self.width // 3)
        for paragraph in text.strip().split("\n"):
            pieces = textwrap.wrap(
                paragraph,
                self.width,
                initial_indent=label,
                subsequent_indent=hanging,
                break_long_words=False,
                break_on_hyphens=False,
            )
            yield from (_line(piece, style) for piece in pieces or [label])
            label = hanging

    def field(self, label: str, text: str) -> Iterator[Line]:
        return self.prose(f"  {label + ':':<10}", text)

    def code(self, text: str, first: int = 0, mark: str = "|", style: Style = CYAN) -> Iterator[Line]:
        lines = textwrap.dedent(visible(text).expandtabs(4)).rstrip("\n").split("\n") if text else []
        shown = lines[:MOST_CODE_LINES] if self.abridged and len(lines) > MOST_CODE_LINES + 1 else lines
        for offset, line in enumerate(shown):
            yield _line(f"{first + offset if first else '':>9} {mark} {self._code_line(line)}", style)
        if len(lines) > len(shown):
            yield _line(f"{'':>9} {mark} ... {counted(len(lines) - len(shown), 'more line')}", FAINT)

    def _code_line(self, line: str) -> str:
        return clip(line, LONGEST_CODE_LINE) if self.abridged else line

    def finding(self, finding: Finding) -> Iterator[Line]:
        heading = {**BOLD, **_SEVERITY_COLOURS[finding.severity]}
        yield from self.prose(f"{finding.severity.upper()}  ", one_line(finding.title), heading)
        yield _line(f"  {wording.place(finding)}{f'  in {finding.symbol}' if finding.symbol else ''}", BOLD)
        yield from self.prose("  ", ", ".join([finding.lens, f"id {finding.id}", *wording.tags(finding)]))
        yield from self.code(finding.excerpt, finding.line)
        if other := finding.counterpart:
            yield from self.field("Compare", f"{other.file}:{other.line}")
            yield from self.code(other.excerpt, other.line)
        is_upheld = finding.ruling is not None and finding.ruling.outcome == "upheld"
        for label, text in wording.explanation(finding):
            # An undecided ruling is shown among the questions.
            is_background = label == "Evidence" or (label == "Checked" and (is_upheld or finding.question))
            if not (self.abridged and is_background):
                yield from self.field(label, text)
        yield from self.code(finding.replacement, mark="+", style=GREEN)
        if finding.proof:
            yield from self.field("Proof", wording.proof_text(finding))
            if not (self.abridged and (finding.proof.saved_as or not finding.proof.proved)):
                yield from self.code(finding.proof.test)

    def gate(self, gate: GateResult) -> Iterator[Line]:
        yield from self.prose("", wording.gate_headline(gate), {**BOLD, **(RED if gate.blocking else YELLOW)})
        if gate.argv:
            yield _line(f"  $ {self._code_line(wording.command(gate))}", FAINT)
        for line in wording.gate_output(gate, MOST_OUTPUT_LINES if self.abridged else None):
            yield _line(f"  | {self._code_line(line)}")
        if gate.log:
            yield _line(f"  Whole output: {gate.log} in the report folder", FAINT)


def _more(items: Sequence[object], shown: int, noun: str, indent: str = "") -> Iterator[Line]:
    if len(items) > shown:
        yield _line(f"{indent}... and {counted(len(items) - shown, f'more {noun}')}: see review.json", FAINT)


def _questions(result: Result, page: Page) -> Iterator[Line]:
    if questions := wording.questions(result):
        yield _line("Questions that the repository cannot answer", {**BOLD, **YELLOW})
    for finding in questions[:MOST_FINDINGS]:
        text = f"{wording.question_text(finding)} ({finding.location})"
        yield from page.prose(f"  {finding.question}  ", text)
    yield from _more(questions, MOST_FINDINGS, "question", "  ")


def _set_aside(result: Result, page: Page) -> Iterator[Line]:
    if dropped := wording.dropped_findings(result):
        kinds = wording.tally(sorted(finding.disposition for finding in dropped))
        yield from page.prose("Dropped: ", f"{kinds}. The reasons are in report.md.")
    if result.resolved:
        yield from page.prose("Resolved: ", f"{counted(len(result.resolved), 'earlier finding')}.", GREEN)


def _gaps(result: Result, page: Page) -> Iterator[Line]:
    """What was not looked at, with one entry for each cause."""
    for cause, ids in wording.lenses_by_cause(result, "error").items():
        subject = f"{'Lens' if len(ids) == 1 else 'Lenses'} {', '.join(ids)}"
        yield from page.prose("Error: ", f"{subject} could not finish: {cause}", RED)
    unread: dict[str, list[str]] = {}
    for file in result.files:
        if file.review == "unread":
            unread.setdefault(file.reason, []).append(file.path)
    for reason, paths in list(unread.items())[:MOST_LISTED]:
        rest = f" and {len(paths) - MOST_LISTED:,} more" if len(paths) > MOST_LISTED else ""
        yield from page.prose("Unread: ", f"{', '.join(paths[:MOST_LISTED])}{rest} ({reason})", YELLOW)
    yield from _more(list(unread), MOST_LISTED, "reason", " " * len("Unread: "))


def _verdict(result: Result, page: Page) -> Iterator[Line]:
    colour = _VERDICT_COLOURS.get(result.verdict, YELLOW)
    yield _line(f"Verdict: {result.verdict} (risk {result.risk})", {**BOLD, **colour})
    for rule, reason in wording.reasons(result):
        if rule == "incomplete":
            # These causes stand just above.
            for cause in sorted(
                filter(None, wording.lenses_by_cause(result, "error")), key=len, reverse=True
            ):
                reason = reason.replace(f". {cause}", ".")
        yield from page.field("Rule" if rule else "Why", f"{rule}: {reason}" if rule else reason)
    yield from page.field("Covered", wording.coverage_text(result))
    if step := wording.NEXT_STEPS[result.next]:
        yield from page.field("Next", step)
    yield from page.field("Cost", wording.cost_text(result))
