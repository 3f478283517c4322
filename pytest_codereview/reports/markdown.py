"""report.md. Every section is always there, and says so when it is empty."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pytest_codereview.judgement.finding import Finding, worst_first
from pytest_codereview.judgement.result import FileResult, GateResult, LensResult, Result
from pytest_codereview.phrases import counted
from pytest_codereview.reports import wording
from pytest_codereview.reports.markup import code, fenced, inline, language_of, prose, table
from pytest_codereview.reports.text import clip

MOST_LISTED = 200
MOST_OUTPUT_LINES = 40
LONGEST_PASSAGE = 6000
LONGEST_CELL = 600

T = TypeVar("T")


def markdown(result: Result, *, most: int = MOST_LISTED) -> str:
    """The report, with at most `most` entries in each list."""
    return "\n\n".join(_Report(result, most).blocks()) + "\n"


def markdown_within(result: Result, size: int) -> str | None:
    """The fullest report that fits in `size` bytes, if any does. Lists shorten; no section goes."""
    attempts = (markdown(result, most=most) for most in (MOST_LISTED, 100, 50, 25, 10, 5, 2, 1, 0))
    return next((text for text in attempts if len(text.encode()) <= size), None)


def finding_markdown(finding: Finding, *, quote: bool = True) -> str:
    """One finding under a heading. Without `quote` its code is left out, as beside that code in a diff."""
    language = language_of(finding.file)
    where = code(finding.location) + (" (removed lines)" if finding.side == "base" else "")
    facts = [
        where + (f" in {code(finding.symbol)}" if finding.symbol else "") if finding.file else "",
        inline(finding.lens),
        f"id {code(finding.id)}",
        f"confidence {finding.confidence}/10",
        *map(_short, wording.tags(finding)),
    ]
    blocks = [
        f"### {finding.severity.capitalize()}: {_short(finding.title)}",
        " · ".join(filter(None, facts)),
    ]
    if quote and finding.excerpt:
        blocks.append(_listing(finding.excerpt, language))
    if other := finding.counterpart:
        blocks += [
            f"**Compare:** {code(f'{other.file}:{other.line}')}",
            _listing(other.excerpt, language_of(other.file)),
        ]
    blocks += [prose(clip(text, LONGEST_PASSAGE), label) for label, text in wording.explanation(finding)]
    if finding.replacement:
        blocks.append(_listing(finding.replacement, language))
    if finding.proof:
        blocks.append(f"**Proof:** {_short(wording.proof_text(finding))}")
        blocks += [_listing(finding.proof.test, "py")] if finding.proof.test else []
    return "\n\n".join(blocks)


def _short(text: str) -> str:
    return inline(clip(text, LONGEST_CELL))


def _listing(text: str, language: str = "") -> str:
    return fenced(clip(textwrap.dedent(text).rstrip("\n"), LONGEST_PASSAGE), language)


def _finding_row(finding: Finding) -> list[str]:
    title = f"{_short(finding.title)} ({inline(finding.lens)}, {code(finding.id)})"
    return [finding.severity, code(clip(wording.place(finding), LONGEST_CELL)), title]


def _dropped_row(finding: Finding) -> list[str]:
    reason = finding.reason or (finding.ruling.reason if finding.ruling else "")
    return [*_finding_row(finding), f"**{finding.disposition}**{f': {_short(reason)}' if reason else ''}"]


def _gate_row(gate: GateResult) -> list[str]:
    outcome = f"**{gate.outcome}**" if wording.gate_went_wrong(gate) else gate.outcome
    seconds = f"{gate.seconds:.1f} s" if gate.seconds else ""
    return [inline(gate.id), outcome, "yes" if gate.blocking else "no", seconds, _short(gate.reason)]


def _lens_row(lens: LensResult) -> list[str]:
    outcome = f"**{lens.outcome}**" if lens.outcome in ("fail", "error") else lens.outcome
    return [inline(lens.id), outcome + (" (replayed)" if lens.replayed else ""), _short(lens.reason)]


def _usage_row(lens: LensResult) -> list[str]:
    usage = lens.usage
    tokens = (usage.input_tokens, usage.cache_write_tokens, usage.cache_read_tokens, usage.output_tokens)
    numbers = [f"{number:,}" for number in (usage.requests, *tokens)]
    return [inline(lens.id), *numbers, f"{lens.seconds:.1f} s", inline(wording.price(usage))]


def _file_row(file: FileResult) -> list[str]:
    path = code(file.path) + (f" (was {code(file.old_path)})" if file.old_path else "")
    review = "**unread**" if file.review == "unread" else file.review
    return [path, f"+{file.added:,} -{file.removed:,}", review, _short(file.reason)]


@dataclass(frozen=True)
class _Report:
    result: Result
    most: int

    def blocks(self) -> Iterator[str]:
        yield f"# Code review: {self.result.verdict}"
        sections = {
            "Verdict": self.verdict(),
            "Gates": self.gates(),
            "Findings": self.findings(),
            "Questions": self.questions(),
            "Needs triage": self.triage(),
            "Resolved": self.resolved(),
            "Claims": self.claims(),
            "Council coverage": self.council(),
            "Evidence": self.evidence(),
            "Files": self.files(),
            "Dropped": self.dropped(),
            "Cost": self.cost(),
        }
        for heading, section in sections.items():
            if blocks := list(section):
                yield from [f"## {heading}", *blocks]

    def rest(self, items: Sequence[object]) -> Iterator[str]:
        if len(items) > self.most:
            yield f"*{len(items) - self.most:,} more not shown here. review.json has all {len(items):,}.*"

    def table(self, headings: str, items: Sequence[T], row: Callable[[T], list[str]]) -> Iterator[str]:
        if shown := items[: self.most]:
            yield table(headings.split(", "), map(row, shown))
        yield from self.rest(items)

    def bullets(self, items: Sequence[str]) -> Iterator[str]:
        if shown := items[: self.most]:
            yield "\n".join(f"- {item}" for item in shown)
        yield from self.rest(items)

    def verdict(self) -> Iterator[str]:
        result, policy = self.result, self.result.policy
        rule = f", by the rule {code(result.rule)}" if result.rule else ""
        yield f"**{result.verdict}**{rule}. Risk: **{result.risk}**."
        yield "\n".join(
            f"- {f'{code(rule)}: ' if rule else ''}{inline(clip(reason, LONGEST_PASSAGE))}"
            for rule, reason in wording.reasons(result)
        )
        if step := wording.NEXT_STEPS[result.next]:
            yield f"**Next:** {step}"
        signed = ", signed off by a person" if policy.signed_off else ""
        yield "  \n".join(
            [
                f"**Change:** {_short(wording.subject_text(result.subject))}{signed}",
                f"**Covered:** {wording.coverage_text(result)}",
                f"**Policy:** profile {code(policy.profile)}, from {_short(policy.source)}",
            ]
        )
        yield from self.bullets([f"**Note:** {_short(notice)}" for notice in result.notices])

    def gates(self) -> Iterator[str]:
        gates = self.result.gates
        if not any(gate.declared for gate in gates):
            yield "No gates are declared."
        yield from self.table("Gate, Outcome, Blocking, Time, Reason", gates, _gate_row)
        for gate in filter(wording.gate_went_wrong, gates[: self.most]):
            command = [f"$ {clip(wording.command(gate), LONGEST_CELL)}"] if gate.argv else []
            if lines := [clip(line, LONGEST_CELL) for line in wording.gate_output(gate, MOST_OUTPUT_LINES)]:
                yield f"### Output of {inline(gate.id)}"
                yield fenced("\n".join(command + lines))
                if gate.log:
                    yield f"The whole output is in {code(gate.log)} in the report folder."

    def findings(self) -> Iterator[str]:
        findings = wording.open_findings(self.result)
        if not findings:
            is_whole = self.result.verdict == "APPROVE"
            yield "No open findings." if is_whole else "No open findings from the lenses that finished."
            return
        yield f"{counted(len(findings), 'open finding')}: {wording.tally(f.severity for f in findings)}."
        yield from map(finding_markdown, findings[: self.most])
        yield from self.rest(findings)

    def questions(self) -> Iterator[str]:
        return self.bullets(
            [
                f"**{inline(f.question or '')}** ({code(f.location)}, {code(f.id)}): "
                + inline(clip(wording.question_text(f), LONGEST_PASSAGE))
                for f in wording.questions(self.result)
            ]
        )

    def triage(self) -> Iterator[str]:
        findings = [f for f in wording.dropped_findings(self.result) if f.disposition == "out-of-scope"]
        if findings and not self.result.policy.strict_scope:
            yield "These are outside the change, and do not count."
            yield from self.table(
                "Severity, Where, Finding, Failure, Fix",
                findings,
                lambda f: [*_finding_row(f), _short(f.failure_scenario), _short(f.suggestion)],
            )

    def resolved(self) -> Iterator[str]:
        findings = sorted(self.result.resolved, key=worst_first)
        return self.table("Severity, Where it was, Finding", findings, _finding_row)

    def claims(self) -> Iterator[str]:
        return self.table(
            "The description says, Status, Gate",
            self.result.claims,
            lambda claim: [_short(claim.text), claim.status, inline(claim.gate or "none covers it")],
        )

    def council(self) -> Iterator[str]:
        result = self.result
        if result.depth:
            why = f" ({_short(result.depth_reason)})" if result.depth_reason else ""
            yield f"Depth: **{result.depth}**{why}."
        else:
            yield "No model lens was seated."
        order = ["fail", "error", "warn", "pass", "not-run", "skipped"]
        lenses = sorted(result.lenses, key=lambda lens: (order.index(lens.outcome), lens.id))
        if lenses:
            yield f"Lenses, worst first: {wording.tally(lens.outcome for lens in lenses)}."
        yield from self.table("Lens, Outcome, Reason", lenses, _lens_row)

    def evidence(self) -> Iterator[str]:
        return self.table(
            "Evidence, Present, Summary",
            self.result.evidence,
            lambda section: [
                inline(section.name),
                "yes" if section.present else "no",
                _short(section.summary),
            ],
        )

    def files(self) -> Iterator[str]:
        order = ["unread", "reviewed", "excluded"]
        files = sorted(self.result.files, key=lambda file: (order.index(file.review), file.path))
        yield f"{wording.tally(file.review for file in files)}." if files else "No file changed."
        yield from self.table("File, Lines, Review, Reason", files, _file_row)

    def dropped(self) -> Iterator[str]:
        if not (findings := wording.dropped_findings(self.result)):
            yield "Nothing was dropped."
        yield from self.table("Severity, Where, Finding, Why it was dropped", findings, _dropped_row)

    def cost(self) -> Iterator[str]:
        yield f"Total: {_short(wording.cost_text(self.result))}."
        lenses = [lens for lens in self.result.lenses if lens.usage.requests or lens.usage.tokens]
        headings = "Lens, Requests, Input, Cache write, Cache read, Output, Time, Cost"
        yield from self.table(headings, lenses, _usage_row)
