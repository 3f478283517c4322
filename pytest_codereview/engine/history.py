"""Follows findings from one version of a change to the next."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace

from pytest_codereview.change.model import Change
from pytest_codereview.change.target import STAGED
from pytest_codereview.digests import digest
from pytest_codereview.engine.store import Store
from pytest_codereview.judgement.finding import Finding, History, Severity

MOST_REMEMBERED = 200


@dataclass(frozen=True, kw_only=True)
class Tracked:
    finding: Finding  # its `history` is as of `tree`
    tree: str


@dataclass(frozen=True, kw_only=True)
class Trail:
    """One lens's findings on one branch."""

    base: str
    paths: tuple[str, ...]
    findings: tuple[Tracked, ...] = ()

    @property
    def standing(self) -> list[Finding]:
        """The serious findings of a model that are still open."""
        findings = (tracked.finding for tracked in self.findings)
        return [finding for finding in findings if finding.history != "resolved" and _was_disputed(finding)]


@dataclass(frozen=True)
class FirstSeen:
    severity: Severity


class Tracker:
    def __init__(self, store: Store, change: Change, paths: Sequence[str]) -> None:
        subject = change.subject
        self._store = store
        self._change = change
        self._lineage = (subject.pull_request or subject.branch, subject.head == STAGED, sorted(paths))

    def trail(self, lens: str) -> Trail | None:
        """None when the branch's name has been reused for other work."""
        trail = self._store.get(Trail, [self._key(lens)]).get(self._key(lens))
        paths = {path for file in self._change.files for path in (file.path, file.old_path)}
        is_this_work = trail and (trail.base == self._change.subject.base or paths.intersection(trail.paths))
        return trail if is_this_work else None

    def track(
        self, lens: str, findings: Sequence[Finding], *, finished: bool
    ) -> tuple[list[Finding], list[Finding]]:
        """The findings with their history, and those resolved. A re-run of the same code changes neither.

        A lens that has not finished can add to its trail, but resolves nothing.
        """
        subject, trail = self._change.subject, self.trail(lens)
        tree, before = subject.tree, trail.findings if trail else ()
        known = {name: tracked for tracked in reversed(before) for name in _names(tracked.finding)}

        def history_of(finding: Finding) -> History:
            if (earlier := next((known[name] for name in _names(finding) if name in known), None)) is None:
                return "new"
            if earlier.finding.history == "resolved":
                return "regressed"
            return earlier.finding.history if earlier.tree == tree else "recurring"

        labelled = [replace(f, history=history_of(f)) if f.is_open else f for f in findings]
        unrefuted = defaultdict(list)
        for finding in findings:
            for name in _names(finding) if finding.disposition != "refuted" else ():
                unrefuted[name].append(finding)
        after = [Tracked(finding=finding, tree=tree) for finding in labelled if finding.is_open]
        for earlier in before:
            now = [finding for name in _names(earlier.finding) for finding in unrefuted[name]]
            itself = [finding for finding in now if wording(finding) == wording(earlier.finding)]
            if any(finding.is_open for finding in (now if finished else itself)):
                continue
            if itself or not finished or earlier.finding.history == "resolved":
                after.append(earlier)
            elif not now:
                after.append(Tracked(finding=replace(earlier.finding, history="resolved"), tree=tree))
        after.sort(
            key=lambda tracked: (tracked.finding.history == "resolved", not tracked.finding.is_serious)
        )
        paths = tuple(file.path for file in self._change.files[:MOST_REMEMBERED])
        kept = tuple(after[:MOST_REMEMBERED])
        # The base says that a first review has been had.
        base = subject.base if finished else trail.base if trail else ""
        updated = Trail(base=base, paths=paths, findings=kept)
        if updated != trail:
            self._store.update(Trail, [self._key(lens)], lambda *_: updated)
            severities = {_severity_key(f.id): FirstSeen(f.severity) for f in labelled if f.is_open}
            self._store.update(FirstSeen, severities, lambda key, first: first or severities[key])
        resolved = [t.finding for t in kept if t.finding.history == "resolved" and t.tree == tree]
        return labelled, resolved

    def first_severities(self, identifiers: Collection[str]) -> dict[str, Severity]:
        """How severe each finding was when first reported, for a suppression that does not say."""
        stored = self._store.get(FirstSeen, [_severity_key(identifier) for identifier in identifiers])
        return {i: stored[_severity_key(i)].severity for i in identifiers if _severity_key(i) in stored}

    def _key(self, lens: str) -> str:
        return digest("trail", self._lineage, lens)


def wording(finding: Finding) -> Hashable:
    """Tells apart two defects in one line, and stays the same when the code moves to another file."""
    return (
        finding.title,
        finding.claim,
        finding.severity,
        finding.confidence,
        "".join(finding.excerpt.split()),
    )


def _names(finding: Finding) -> list[Hashable]:
    return [finding.id, wording(finding)] if _was_disputed(finding) else [finding.id]


def _was_disputed(finding: Finding) -> bool:
    """False for minors, and for what a tool or a computed lens reported."""
    return finding.ruling is not None or finding.disposition == "unverified"


def _severity_key(identifier: str) -> str:
    return digest("first seen", identifier)
