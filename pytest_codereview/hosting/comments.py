"""The text of our comments, and the hidden first line by which a later run knows them."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from pytest_codereview.change.masking import MASK
from pytest_codereview.digests import digest
from pytest_codereview.hosting.patches import Placement
from pytest_codereview.judgement.finding import SEVERITY_RANK, Finding
from pytest_codereview.judgement.identity import without_ordinal
from pytest_codereview.judgement.result import Result
from pytest_codereview.reports.markdown import finding_markdown, markdown_within
from pytest_codereview.reports.text import plain

# Only at the very start, where no text from a model or a change can stand.
STAMP = re.compile(r"<!-- pytest-codereview summary commit=(\w+) written=(\d+) -->")
TRACE = re.compile(r"<!-- pytest-codereview finding (\w+) (\w+) (\w+) (\d) ([\w,]*) -->")
FOLDED_FROM = "\n## Council coverage\n"
FRAME_SIZE = 500  # what a summary adds to the report
MOST_TRACED_LINES = 40
LONGEST_SUGGESTION = 6000
# A suggestion must be exact, so it cannot be indented out of reach of slash commands, as listings are.
UNFIT_TO_SUGGEST = re.compile(rf"```|^/\w|{MASK}", re.MULTILINE)


@dataclass(frozen=True)
class Stamp:
    commit: str
    written: int  # when the result was, in milliseconds since 1970


def read_stamp(body: str) -> Stamp | None:
    found = STAMP.match(body)
    return Stamp(found[1], int(found[2])) if found else None


def summary_body(result: Result, stamp: Stamp, size: int) -> str:
    # A gate can print anything, a never-send file included.
    public = replace(result, gates=tuple(replace(gate, output="", log=None) for gate in result.gates))
    report = markdown_within(public, size - FRAME_SIZE) or f"# Code review: {result.verdict}\n"
    shown, heading, folded = report.partition(FOLDED_FROM)
    blocks = [
        f"<!-- pytest-codereview summary commit={stamp.commit} written={stamp.written} -->",
        shown.strip(),
        folded and f"<details><summary>Coverage, files and cost</summary>\n{heading}{folded}\n</details>",
        f"Reviewed commit {stamp.commit}. Gate output is not posted: it is in the report folder.",
    ]
    return "\n\n".join(filter(None, blocks))


@dataclass(frozen=True)
class Trace:
    """What a finding is about, whatever its words and line numbers. The texts are digests."""

    id: str
    lens: str
    file: str
    rank: int
    code: frozenset[str]  # each quoted line, with its symbol

    def repeats(self, earlier: Trace, files: Collection[str]) -> bool:
        """`files` are those that the change has now. Code from any other may have moved to this one."""
        is_same_file = earlier.file == self.file or earlier.file not in files
        # Lenses take turns at reporting one defect. Another lens is news only if it finds a graver one.
        is_news = self.lens != earlier.lens and self.rank < earlier.rank
        return self.id == earlier.id or (is_same_file and bool(self.code & earlier.code) and not is_news)

    @property
    def marker(self) -> str:
        fields = f"{self.id} {self.lens} {self.file} {self.rank} {','.join(sorted(self.code))}"
        return f"<!-- pytest-codereview finding {fields} -->"


def short_digest(*parts: str) -> str:
    return digest(*parts, length=8)


def trace_of(finding: Finding) -> Trace:
    lines = [line.strip() for line in finding.excerpt.split("\n") if re.search(r"\w", line)]
    return Trace(
        id=short_digest(without_ordinal(finding.id)),
        lens=short_digest(finding.lens),
        file=short_digest(finding.file),
        rank=SEVERITY_RANK[finding.severity],
        code=frozenset(short_digest(finding.symbol, line) for line in lines[:MOST_TRACED_LINES]),
    )


def read_trace(body: str) -> Trace | None:
    if not (found := TRACE.match(body)):
        return None
    identifier, lens, file, rank, code = found.groups()
    return Trace(identifier, lens, file, int(rank), frozenset(code.split(",")))


def inline_body(finding: Finding, placement: Placement, *, label: str, size: int) -> str:
    marker = trace_of(finding).marker
    suggestion = ""
    if _can_be_applied(finding, placement):
        suggestion = f"\n\n```{label}\n{finding.replacement.rstrip()}\n```"
        finding = replace(finding, replacement="")
    body = f"{marker}\n\n{finding_markdown(finding, quote=False)}{suggestion}"
    if len(body.encode()) > size:
        heading = finding_markdown(finding).partition("\n")[0]
        return f"{marker}\n\n{heading}\n\nThe rest is too long for a comment. See review.json."
    return body


def _can_be_applied(finding: Finding, placement: Placement) -> bool:
    """One click commits a suggestion, so it must replace exactly the lines that it was written for."""
    text = finding.replacement.rstrip()
    return (
        finding.disposition == "kept"
        and finding.side == "head"
        and [line.text for line in placement.lines] == finding.excerpt.split("\n")
        and 0 < len(text) <= LONGEST_SUGGESTION
        and text != finding.excerpt.rstrip()
        and _indent(text) == _indent(finding.excerpt)
        and plain(text) == text
        and not UNFIT_TO_SUGGEST.search(text)
    )


def _indent(code: str) -> str:
    return code[: len(code) - len(code.lstrip())].rpartition("\n")[2]
