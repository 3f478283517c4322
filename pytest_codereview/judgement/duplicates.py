"""Counts a defect once, however many lenses report it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache

from pytest_codereview.judgement.finding import SEVERITY_RANK, Finding, worst_first

FILLER = frozenset(
    re.findall(
        r"\w+",
        "the a an and or of to in on at by for from with as is are was be been it its this that these when "
        "which so if not no now can any but than then into has have does line code change new",
    )
)
# The share of the shorter statement's words that the other must repeat. A lens that reports
# twice on the same lines usually means two defects, so it is held to more.
SHARED_WORDS, SHARED_WORDS_WITHIN_A_LENS = 0.45, 0.8
LARGEST_EXACT_GROUP = 40


def overlap(a: Finding, b: Finding) -> bool:
    return (a.file, a.side) == (b.file, b.side) and a.line <= b.end_line and b.line <= a.end_line


def same_defect(a: Finding, b: Finding) -> bool:
    if not overlap(a, b):
        return False
    # Two defects in one line both use that line's names, so those prove nothing.
    code = _words(a.excerpt) | _words(b.excerpt)
    first, second = (_words(f"{finding.title} {finding.claim}") - code for finding in (a, b))
    if not first or not second:
        return (a.title, a.claim) == (b.title, b.claim)
    needed = SHARED_WORDS_WITHIN_A_LENS if a.lens == b.lens else SHARED_WORDS
    return len(first & second) / min(len(first), len(second)) >= needed


def merge_duplicates(findings: Iterable[Finding]) -> list[Finding]:
    """Only findings of one disposition are merged, so that a duplicate can never hide an open doubt."""
    merged: list[Finding] = []
    groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=_most_concrete_first):
        (groups[finding.file, finding.disposition] if finding.is_open else merged).append(finding)
    for group in groups.values():
        leaders: list[Finding] = []
        for severity in SEVERITY_RANK:
            tier = [
                f for f in group if f.severity == severity and not any(same_defect(f, x) for x in leaders)
            ]
            leaders += _most_distinct(tier)
        followers: dict[int, list[Finding]] = {id(leader): [] for leader in leaders}
        for finding in group:
            if id(finding) not in followers:
                followers[id(next(x for x in leaders if same_defect(finding, x)))].append(finding)
        for leader in leaders:
            merged += _merged(leader, followers[id(leader)])
    return merged


def _merged(leader: Finding, followers: list[Finding]) -> list[Finding]:
    agreed = {lens for finding in (leader, *followers) for lens in (finding.lens, *finding.agreed)}
    reason = f"The same defect as {leader.id}."
    return [
        replace(leader, agreed=tuple(sorted(agreed - {leader.lens}))),
        *(replace(f, disposition="duplicate", duplicate_of=leader.id, reason=reason) for f in followers),
    ]


def _most_distinct(findings: Sequence[Finding]) -> list[Finding]:
    """As many mutually distinct findings as there are.

    Likeness is not transitive. Picking greedily, one vague finding that resembles two real
    defects could absorb both, and so lower the count that blocks.
    """
    alike = [
        frozenset(j for j, other in enumerate(findings) if i == j or same_defect(finding, other))
        for i, finding in enumerate(findings)
    ]

    @cache
    def best(remaining: frozenset[int]) -> tuple[int, ...]:
        if not remaining:
            return ()
        choices = sorted(alike[min(remaining)] & remaining)
        return max(((choice, *best(remaining - alike[choice])) for choice in choices), key=len)

    chosen: list[int] = []
    unseen = set(range(len(findings)))
    while unseen:
        component = alike[min(unseen)]
        while (grown := component.union(*(alike[i] for i in component))) != component:
            component = grown
        unseen -= component
        if len(component) <= LARGEST_EXACT_GROUP:
            chosen += best(component)
        else:  # too many to search; leaving them unmerged errs towards blocking
            chosen += component
    return [findings[i] for i in sorted(chosen)]


def _most_concrete_first(finding: Finding) -> tuple[object, ...]:
    detail = len(finding.evidence) + len(finding.failure_scenario)
    is_proved = bool(finding.proof and finding.proof.proved)
    return SEVERITY_RANK[finding.severity], not is_proved, -detail, -finding.confidence, worst_first(finding)


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(word[:5] for word in re.findall(r"[^\W_]+", text.lower()) if word not in FILLER)
