"""Joins the results of jobs that each reviewed a share of one change. No model and no I/O."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar, get_args

from pytest_codereview.errors import ReviewError
from pytest_codereview.judgement.finding import OPEN, SEVERITY_RANK, Finding, worst_first
from pytest_codereview.judgement.identity import without_ordinal
from pytest_codereview.judgement.result import (
    Depth,
    EvidenceSection,
    FileResult,
    GateResult,
    LensResult,
    Policy,
    Review,
    Subject,
    total_usage,
)
from pytest_codereview.phrases import some

DESELECTED = "deselected"
RAN_NOWHERE = "Ran in no shard:"
# The first that any shard recorded stands. A deselected check is missing unless a shard ran it, or found
# that it does not apply: another shard's --review-offline is no reason why this one did not run it.
OUTCOMES = ("fail", "timeout", "error", "warn", "pass", "skipped", DESELECTED, "not-run")
NO_SUBJECT = Subject(base="unknown", base_reason="no result says", head="unknown", commit=None, tree="")

T = TypeVar("T")
Check = TypeVar("Check", GateResult, LensResult)


def merge(shards: Mapping[str, Review | None]) -> Review:
    """`shards` go by the names that the user knows them by. None stands for a file that is missing."""
    present = {name: review for name, review in sorted(shards.items()) if review}
    # A run that broke down before it froze the change has no subject, and only its failure to add.
    known = {name: review for name, review in present.items() if review.subject.tree}
    _refuse_strangers(known)
    reviews = list(dict.fromkeys(known.values()))

    # A merged result can be merged again, with the shard that it lacked.
    failures = {text for r in present.values() for text in r.failures if not text.startswith(RAN_NOWHERE)}
    failures -= {_missing(name) for name in present}
    failures |= {_missing(name) for name in shards.keys() - present.keys()}
    failures |= {f"{name} does not say what was reviewed." for name in present.keys() - known.keys()}
    if not reviews:
        return Review(subject=NO_SUBJECT, failures=tuple(sorted(failures)))

    gates = [_worst(same) for same in _grouped((g for r in reviews for g in r.gates), lambda g: g.id)]
    lenses = [_lens(same) for same in _grouped((x for r in reviews for x in r.lenses), lambda x: x.id)]
    nowhere = [f"gate {gate.id}" for gate in gates if _outcome(gate) == DESELECTED]
    nowhere += [lens.id for lens in lenses if _outcome(lens) == DESELECTED]
    if nowhere:
        failures.add(f"{RAN_NOWHERE} {some(nowhere)}. Add the missing job's result, or widen a job's -k.")

    findings = _findings(reviews)
    still_open = {finding.id for finding in findings if finding.is_open}
    resolved = (f for review in reviews for f in review.resolved if f.id not in still_open)
    deepest = max(reviews, key=lambda r: ((None, *get_args(Depth)).index(r.depth), r.depth_reason))
    return Review(
        subject=replace(
            min((review.subject for review in reviews), key=repr),
            dirty=any(review.subject.dirty for review in reviews),
        ),
        policy=_policy([review.policy for review in reviews]),
        depth=deepest.depth,
        depth_reason=deepest.depth_reason,
        files=tuple(map(_file, _grouped((f for r in reviews for f in r.files), lambda file: file.path))),
        gates=tuple(gates),
        lenses=tuple(lenses),
        findings=tuple(findings),
        resolved=tuple(min(same, key=worst_first) for same in _grouped(resolved, lambda f: f.id)),
        claims=tuple(
            min(same, key=repr)
            for same in _grouped((c for r in reviews for c in r.claims), lambda c: c.topic)
        ),
        evidence=_evidence(reviews),
        notices=tuple(sorted({notice for review in reviews for notice in review.notices})),
        failures=tuple(sorted(failures)),
        nothing_selected=all(review.nothing_selected for review in reviews),
    )


def _missing(name: str) -> str:
    return f"The result {name} is missing. Run the job that writes it."


def _grouped(items: Iterable[T], key: Callable[[T], str]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return [groups[name] for name in sorted(groups)]


def _refuse_strangers(reviews: Mapping[str, Review]) -> None:
    def change(review: Review) -> str:
        subject = review.subject
        return f"{(subject.commit or subject.head)[:12]} (tree {subject.tree[:10]}, base {subject.base[:10]})"

    def policy(review: Review) -> str:
        return f"profile {review.policy.profile} from {review.policy.source} ({review.policy.digest[:8]})"

    def refuse(
        what: str, key: Callable[[Review], Hashable], shown: Callable[[Review], str], fix: str
    ) -> None:
        kinds = {key(review): f"{name} has {shown(review)}" for name, review in reviews.items()}
        if len(kinds) > 1:
            raise ReviewError(f"The results are for different {what}: {'; '.join(kinds.values())}. {fix}")

    refuse(
        "commits",
        lambda review: (review.subject.commit, review.subject.tree, review.subject.base),
        change,
        "Have every job check out the same commit, and compare it with the same base.",
    )
    refuse(
        "policies",
        lambda review: replace(review.policy, source="", trusted=False, advisory=False, signed_off=False),
        policy,
        "Give every job the same profile and configuration. If the target's changed, run them all again.",
    )
    refuse(
        "files",
        lambda review: frozenset(file.path for file in review.files if not file.excluded_by),
        lambda review: some(file.path for file in review.files) or "none",
        "Give every job the same --review-path.",
    )


def _policy(policies: Sequence[Policy]) -> Policy:
    """No job can loosen the rules for the others: the one that runs gates also runs the change's code."""
    return replace(
        min(policies, key=repr),
        trusted=any(policy.trusted for policy in policies),
        advisory=all(policy.advisory for policy in policies),
        signed_off=all(policy.signed_off for policy in policies),
    )


def _file(same: Sequence[FileResult]) -> FileResult:
    wariest = max(same, key=lambda f: (bool(f.reserved_by), bool(f.unreadable), f.is_review_config, repr(f)))
    return replace(wariest, lenses=tuple(sorted({lens for file in same for lens in file.lenses})))


def _outcome(check: GateResult | LensResult) -> str:
    return DESELECTED if (check.outcome, check.reason) == ("not-run", DESELECTED) else check.outcome


def _worst(same: Sequence[Check]) -> Check:
    return min(same, key=lambda check: (OUTCOMES.index(_outcome(check)), repr(check)))


def _lens(same: Sequence[LensResult]) -> LensResult:
    # A lens fails through its findings, which stand anyway. Its `fail` must not hide another shard's error.
    worst = _worst([lens for lens in same if lens.outcome == "error"] or same)
    return replace(worst, usage=total_usage(sorted((lens.usage for lens in same), key=repr)))


def _findings(reviews: Sequence[Review]) -> list[Finding]:
    """Where shards report on the same code, the gravest account stands, and the others add nothing to it."""
    accounts: dict[str, list[list[Finding]]] = defaultdict(list)
    for review in reviews:
        for account in _grouped(review.findings, lambda finding: without_ordinal(finding.id)):
            accounts[without_ordinal(account[0].id)].append(account)
    findings: list[Finding] = []
    for same in accounts.values():
        # Each open disposition apart, so that a kept finding cannot hide another shard's doubt.
        for disposition in OPEN:
            findings += max(
                ([f for f in each if f.disposition == disposition] for each in same), key=_gravity
            )
        findings += [finding for finding in max(same, key=_gravity) if not finding.is_open]
    return sorted(findings, key=worst_first)


def _gravity(account: Sequence[Finding]) -> tuple[object, ...]:
    severities = Counter(finding.severity for finding in account if finding.is_open)
    disputed = sum(bool(finding.contradicts) for finding in account)
    return *(severities[severity] for severity in SEVERITY_RANK), disputed, sorted(map(repr, account))


def _evidence(reviews: Sequence[Review]) -> tuple[EvidenceSection, ...]:
    places = sorted((place, s.name) for review in reviews for place, s in enumerate(review.evidence))
    sections = sorted(
        (s for review in reviews for s in review.evidence), key=lambda s: (s.present, s.summary)
    )
    fullest = {section.name: section for section in sections}
    return tuple(fullest[name] for name in dict.fromkeys(name for _, name in places))
