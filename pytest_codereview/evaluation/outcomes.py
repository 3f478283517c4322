"""What a review made of a case, and which of its findings answer which expectations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from pytest_codereview.errors import ReviewError, suggest
from pytest_codereview.evaluation.cases import Expectation, Kind, Place, parse_json, read_text
from pytest_codereview.judgement.finding import Disposition, Finding, Severity
from pytest_codereview.judgement.result import LensResult, Result, Usage

NEARBY_LINES = 3


@dataclass(frozen=True, kw_only=True)
class Reported:
    id: str  # `CASE/FINDING`, since two cases can give a finding the same id
    lenses: tuple[str, ...]  # the reporter, then those that agreed
    severity: Severity
    disposition: Disposition
    reason: str
    blocks: bool
    place: Place
    explanation: str
    matches: tuple[str, ...] = ()  # ids of expectations
    expected_here: dict[str, str] = field(default_factory=dict)  # explanations, by id, for a judge

    @property
    def counts(self) -> bool:
        return self.disposition == "kept"


@dataclass(frozen=True, kw_only=True)
class Outcome:
    id: str
    kind: Kind
    verdict: str | None = None
    unscored: str | None = None  # why the review did not finish
    left_out: tuple[str, ...] = ()  # unchanged files whose content the clone lacks
    seconds: float = 0.0
    usage: Usage = field(default_factory=Usage)
    lenses: tuple[LensResult, ...] = ()  # those that were seated
    expected: tuple[Expectation, ...] = ()
    findings: tuple[Reported, ...] = ()
    baseline: tuple[Reported, ...] = ()  # what the trivial rule reports


def reported(case: str, finding: Finding, result: Result) -> Reported:
    return Reported(
        id=f"{case}/{finding.id}",
        lenses=(finding.lens, *finding.agreed),
        severity=finding.severity,
        disposition=finding.disposition,
        reason=finding.reason,
        blocks=result.blocks(finding),
        place=Place(finding.file, finding.line, finding.end_line, finding.side),
        explanation="\n".join(filter(None, (finding.title, finding.claim, finding.failure_scenario))),
    )


def matched_by_location(
    findings: Sequence[Reported], expected: Sequence[Expectation]
) -> tuple[Reported, ...]:
    """One finding to one expectation, with as many pairs as can be made."""

    def near(finding: Reported) -> list[Expectation]:
        gaps = {
            e: min((_gap(finding.place, place) for place in e.places), default=float("inf")) for e in expected
        }
        return sorted((each for each in expected if gaps[each] <= NEARBY_LINES), key=gaps.__getitem__)

    candidates = {finding.id: near(finding) for finding in findings}
    holders: dict[str, str] = {}

    def assign(finding: str, tried: set[str]) -> bool:
        for each in sorted(candidates[finding], key=lambda each: each.id in holders):
            if each.id not in tried:
                tried.add(each.id)
                if each.id not in holders or assign(holders[each.id], tried):
                    holders[each.id] = finding
                    return True
        return False

    for finding in findings:
        if finding.counts:
            assign(finding.id, set())
    return tuple(
        replace(
            finding,
            matches=tuple(name for name, holder in holders.items() if holder == finding.id),
            expected_here={each.id: each.explanation for each in candidates[finding.id]},
        )
        for finding in findings
    )


def _gap(found: Place, wanted: Place) -> float:
    if found.file != wanted.file or (wanted.first and found.side != wanted.side):
        return float("inf")
    return max(0, found.first - wanted.last, wanted.first - found.last) if wanted.first else NEARBY_LINES


def matched_by_judgement(outcomes: Sequence[Outcome], file: Path) -> list[Outcome]:
    try:
        judgements = TypeAdapter(dict[str, str | list[str] | None]).validate_python(
            parse_json(read_text(file), file)
        )
    except ValidationError:
        raise ReviewError(
            f'{file} should map each finding\'s id to an expectation\'s id or null: {{"CASE/FINDING": "E1"}}.'
        ) from None

    def judged(outcome: Outcome, finding: Reported) -> Reported:
        if outcome.unscored or not finding.counts or not outcome.expected:
            return replace(finding, matches=())
        if finding.id not in judgements:
            raise ReviewError(f"{file} has no judgement of '{finding.id}'. Add an expectation's id, or null.")
        given, valid = judgements[finding.id], [each.id for each in outcome.expected]
        names = [given] if isinstance(given, str) else given or []
        for name in set(names) - {*valid, "none"}:
            raise ReviewError(f"{file}: {outcome.id} has no expectation '{name}'. {suggest(name, valid)}")
        return replace(finding, matches=tuple(name for name in valid if name in names))

    return [replace(each, findings=tuple(judged(each, f) for f in each.findings)) for each in outcomes]


def load_outcomes(file: Path) -> list[Outcome]:
    """From a file that `--json` wrote. Judgements that it was scored with are set aside."""
    saved = parse_json(read_text(file), file)
    try:
        outcomes = TypeAdapter(list[Outcome]).validate_python(isinstance(saved, dict) and saved.get("cases"))
    except ValidationError:
        raise ReviewError(f"{file} is not the output of `eval --json`. Give that file unedited.") from None
    return [replace(each, findings=matched_by_location(each.findings, each.expected)) for each in outcomes]
