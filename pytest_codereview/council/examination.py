"""Asks lenses for findings, and holds them to their quotes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from pytest_codereview.backends.protocol import BackendError
from pytest_codereview.council.conversation import Conversation
from pytest_codereview.council.prompts import quote_again
from pytest_codereview.council.replies import parse_findings
from pytest_codereview.council.sources import Sources
from pytest_codereview.judgement.duplicates import same_defect
from pytest_codereview.judgement.finding import Finding


@dataclass
class Examination:
    findings: list[Finding] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)  # by lens


def examine(conversation: Conversation, lenses: Sequence[str], sources: Sources) -> Examination:
    parse = partial(parse_findings, lenses=lenses)
    try:
        findings = [sources.located(finding) for finding in conversation.ask(parse)]
    except BackendError as error:
        return Examination(errors=dict.fromkeys(lenses, str(error)))
    if not (misquoted := _misquoted(findings)):
        return Examination(findings)
    try:
        resent = [sources.located(finding) for finding in conversation.ask(parse, quote_again(misquoted))]
    except BackendError as error:
        return Examination(findings, {finding.lens: str(error) for finding in misquoted})
    corrected = {(finding.lens, finding.title) for finding in resent}
    findings = [f for f in findings if f not in misquoted or (f.lens, f.title) not in corrected]
    findings += [finding for finding in resent if not is_known(finding, findings)]
    return Examination(
        findings,
        {
            finding.lens: f"It made a {finding.severity} claim about code that is not in {finding.file}, "
            "and did so again when asked. Run again, or choose a more capable model."
            for finding in _misquoted(resent)
        },
    )


def is_known(finding: Finding, known: Iterable[Finding]) -> bool:
    alike = (other for other in known if (other.lens, other.severity) == (finding.lens, finding.severity))
    return any(other.disposition == finding.disposition and same_defect(finding, other) for other in alike)


def _misquoted(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.disposition == "unanchored" and finding.is_serious]
