"""What one lens has already read and found, so that each line is paid for once.

A record is named by the lens and a passage's code alone. Its findings therefore stay with that
code whatever else changes; its passes say under which brief, model and evidence it was read.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from pytest_codereview.council.routing import Seat
from pytest_codereview.council.sources import Sources
from pytest_codereview.council.tools import Read, Toolbox
from pytest_codereview.digests import digest
from pytest_codereview.engine.depth import DEPTHS
from pytest_codereview.engine.history import Trail, wording
from pytest_codereview.engine.moorings import Moorings
from pytest_codereview.engine.store import Store
from pytest_codereview.evidence.passages import Passage
from pytest_codereview.judgement.adjudication import check_ruling
from pytest_codereview.judgement.finding import Finding, Ruling
from pytest_codereview.judgement.result import Depth

MOST_PASSES = 6


@dataclass(frozen=True, kw_only=True)
class Pass:
    conditions: str  # a digest of the brief, model and evidence
    measured: str = ""  # a digest of the coverage or gate output that the lens was shown
    depth: Depth
    automatic: bool
    reads: tuple[Read, ...] = ()
    premises: tuple[str, ...] = ()  # for a lens that judges intent: what was said, and which files changed


@dataclass(frozen=True, kw_only=True)
class Remembered:
    finding: Finding  # as reported: the policy in force is applied anew on each run
    offset: int
    basis: str
    ruling: Ruling | None = None
    reads: tuple[Read, ...] = ()
    dormant: bool = False  # its quoted code is gone, and the lens has been told; a revert wakes it


@dataclass(frozen=True, kw_only=True)
class Record:
    passes: tuple[Pass, ...] = ()
    findings: tuple[Remembered, ...] = ()


@dataclass(kw_only=True, eq=False)
class Allegation:
    """A finding on its way through refutation."""

    finding: Finding
    host: Passage
    ruling: Ruling | None = None
    reads: set[Read] = field(default_factory=set)
    rechecking: bool = False
    failure: str | None = None  # why its refutation failed


@dataclass(frozen=True, kw_only=True)
class Archive:
    """What the memories of all lenses share."""

    store: Store
    sources: Sources
    toolbox: Toolbox
    moorings: Moorings
    depth: Depth  # that a stored pass must have reached
    automatic: bool
    fresh: bool
    delta: bool


class Memory:
    def __init__(
        self,
        seat: Seat,
        archive: Archive,
        *,
        conditions: Callable[[Passage], str],
        measured: Callable[[Passage], str] | None,
        intent: Sequence[str] | None,
        trail: Trail | None,
    ) -> None:
        """`measured` is None with nothing measured, and `intent` for a lens that does not judge it."""
        self.seat = seat
        self._archive = archive
        self._conditions = conditions
        self._measured = measured or (lambda _: "")
        self._statements = {digest(statement, length=8) for statement in intent or ()}
        paths = {digest(passage.file.path, length=8) for passage in seat.scope}
        self._premises = set() if intent is None else self._statements | paths
        self._keys = {p: digest("record", seat.lens.id, key) for p, key in archive.moorings.keys.items()}
        stored = archive.store.get(Record, self._keys.values())
        self._records = {passage: stored[key] for passage, key in self._keys.items() if key in stored}
        self._written = {_identity(r.finding) for record in stored.values() for r in record.findings}
        self._hosts = {passage for passage, record in self._records.items() if record.findings}
        # A pass must not outlive what it found, or it would be replayed as a clean one.
        self._void: set[Passage] = set()
        self._adrift: dict[Passage, list[Remembered]] = defaultdict(list)
        if archive.fresh:
            self._void, self._records, trail = set(self._records), {}, None

        self.allegations: list[Allegation] = []
        self.edited: list[Finding] = []  # open findings whose quoted code is gone
        pending = self._unread()
        self.is_first_review = len(pending) == len(seat.scope) and not (
            trail and trail.base == archive.sources.change.subject.base
        )
        self._recall_findings(pending)
        self._carry_over(trail.standing if trail else (), pending)
        self.pending = [passage for passage in archive.moorings.keys if passage in pending]

    def _unread(self) -> set[Passage]:
        passes = {passage: self._valid_passes(passage) for passage in self.seat.scope}
        pending = {passage for passage, valid in passes.items() if not valid}
        judged = {premise for valid in passes.values() for each in valid for premise in each.premises}
        # A new commit's message is judged with the code that came with it. Without such code, with all.
        is_unjudged = not pending and not self._statements <= judged
        return set(passes) if is_unjudged or (pending and not self._archive.delta) else pending

    def _valid_passes(self, passage: Passage) -> list[Pass]:
        archive, record = self._archive, self._records.get(passage)
        if record is None:
            return []
        conditions, measured = self._conditions(passage), self._measured(passage)
        return [
            each
            for each in record.passes
            if each.conditions == conditions
            and measured in ("", each.measured)
            and (
                DEPTHS.index(each.depth) >= DEPTHS.index(archive.depth)
                or (each.automatic and archive.automatic)
            )
            and self._premises.issuperset(each.premises)
            and all(map(archive.toolbox.still_holds, each.reads))
        ]

    def _recall_findings(self, pending: set[Passage]) -> None:
        for host, record in self._records.items():
            for stored in record.findings:
                finding = self._archive.moorings.relocated(stored.finding, host, stored.offset)
                stood = stored.finding.disposition == "kept" and finding.is_serious and _stands(stored.ruling)
                if finding.disposition != stored.finding.disposition:
                    self._adrift[host].append(stored)
                    if stood and not stored.dormant:
                        self.edited.append(stored.finding)
                        pending.add(host)
                elif allegation := self._unchanged(stored, finding, host):
                    self.allegations.append(allegation)
                elif stood or host not in pending:
                    self.allegations.append(Allegation(finding=finding, host=host, rechecking=True))
                else:
                    self._void.add(host)

    def _unchanged(self, stored: Remembered, finding: Finding, host: Passage) -> Allegation | None:
        sources = self._archive.sources
        ruling = stored.ruling and check_ruling(stored.ruling, finding, sources.file(stored.ruling.file))
        if isinstance(ruling, str) or stored.basis != self._basis(finding, host, ruling):
            return None
        if not all(map(self._archive.toolbox.still_holds, stored.reads)):
            return None
        return Allegation(finding=finding, host=host, ruling=ruling, reads=set(stored.reads))

    def _carry_over(self, standing: Sequence[Finding], pending: set[Passage]) -> None:
        """An open finding outlives an edit to its passage: it is rechecked, not rolled again."""
        moorings = self._archive.moorings
        known = {(f.id, wording(f)) for f in (*self.edited, *(each.finding for each in self.allegations))}
        for earlier in standing:
            if (earlier.id, wording(earlier)) in known:
                continue
            if (finding := moorings.followed(earlier)) is None:
                self.edited.append(earlier)
                # The edit may have taken those lines out of the lens's scope.
                pending.update(p for p in moorings.at_place_of(earlier) if not self._valid_passes(p))
            elif (finding.id, wording(finding)) not in known:
                host = moorings.host(finding, self.seat.scope or list(moorings.keys))
                self.allegations.append(Allegation(finding=finding, host=host, rechecking=True))

    def _basis(self, finding: Finding, host: Passage, ruling: Ruling | None) -> str:
        lens = self.seat.lens
        # Supplying what a finding missed matters only while it stands.
        code = self._archive.moorings.basis(finding, host, lens if _stands(ruling) else None)
        return digest(lens.brief, sorted(self._statements), code)

    def save(
        self, read: Collection[Passage] = (), depth: Depth = "light", reads: Collection[Read] = ()
    ) -> None:
        """Store the allegations as they stand, and that the passages `read` have been reviewed."""
        archive = self._archive
        findings = defaultdict(list)
        for each in self.allegations:
            remembered = Remembered(
                finding=each.finding,
                offset=archive.moorings.offset(each.finding, each.host),
                basis=self._basis(each.finding, each.host, each.ruling),
                ruling=each.ruling,
                reads=tuple(each.reads),
            )
            findings[each.host].append(remembered)
            self._written.add(_identity(each.finding))
        self._hosts |= set(findings)
        for passage in self._adrift.keys() & read:
            self._adrift[passage] = [replace(each, dormant=True) for each in self._adrift[passage]]
        template = Pass(
            conditions="",
            depth=depth,
            automatic=archive.automatic,
            reads=tuple(reads),
            premises=tuple(sorted(self._premises)),
        )
        passes = {
            p: [replace(template, conditions=self._conditions(p), measured=self._measured(p))] for p in read
        }
        passages = {self._keys[passage]: passage for passage in (*self._hosts, *read)}

        def merged(key: str, current: Record | None) -> Record:
            passage, current = passages[key], current or Record()
            # Findings that we have never seen are another run's, made at the same time.
            theirs = [each for each in current.findings if _identity(each.finding) not in self._written]
            earlier = () if passage in self._void else current.passes
            return Record(
                passes=(*passes.get(passage, ()), *earlier)[:MOST_PASSES],
                findings=(*findings.get(passage, ()), *self._adrift.get(passage, ()), *theirs),
            )

        if passages:
            archive.store.update(Record, passages, merged)
        self._void.difference_update(passages.values())


def _stands(ruling: Ruling | None) -> bool:
    return ruling is None or ruling.outcome in ("upheld", "undecided")


def _identity(finding: Finding) -> tuple[str, str, str]:
    return finding.id, finding.title, finding.claim
