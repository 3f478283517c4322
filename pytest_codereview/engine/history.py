"""Follows findings from one version of a change to the next."""

from __future__ import annotations

from collections.abc import Collection, Sequence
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
        is_this_work = trail and (
            trail.base == self._change.subject.base
            or any(path in self._change.by_path for path in trail.paths)
        )
        return trail if is_this_work else None

    def track(self, lens: str, findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
        """The findings with their history, and those resolved. A re-run of the same code changes neither."""
        tree, trail = self._change.subject.tree, self.trail(lens)
        before = {tracked.finding.id: tracked for tracked in trail.findings} if trail else {}

        def history_of(finding: Finding) -> History:
            if (earlier := before.get(finding.id)) is None:
                return "new"
            if earlier.finding.history == "resolved":
                return "regressed"
            return earlier.finding.history if earlier.tree == tree else "recurring"

        labelled = [replace(f, history=history_of(f)) if f.is_open else f for f in findings]
        after = {f.id: Tracked(finding=f, tree=tree) for f in labelled if f.is_open}
        not_fixed = {finding.id for finding in findings if finding.disposition != "refuted"}
        for identifier, earlier in before.items():
            is_fixed_now = earlier.finding.history != "resolved" and identifier not in not_fixed
            fixed = Tracked(finding=replace(earlier.finding, history="resolved"), tree=tree)
            after.setdefault(identifier, fixed if is_fixed_now else earlier)
        paths = tuple(file.path for file in self._change.files[:MOST_REMEMBERED])
        kept = tuple(after.values())[:MOST_REMEMBERED]
        updated = Trail(base=self._change.subject.base, paths=paths, findings=kept)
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


def _severity_key(identifier: str) -> str:
    return digest("first seen", identifier)
