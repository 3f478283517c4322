"""Runs the model lenses: each request, then at once the refutation of what it found."""

from __future__ import annotations

import itertools
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pytest_codereview.backends.protocol import BackendError, Request
from pytest_codereview.change.masking import mask
from pytest_codereview.council import prompts
from pytest_codereview.council.conversation import Conversation, request_for
from pytest_codereview.council.examination import examine, is_known
from pytest_codereview.council.refutation import MOST_ROUNDS, refute
from pytest_codereview.council.tools import Read
from pytest_codereview.engine.dispatch import Dispatcher
from pytest_codereview.engine.memory import Allegation, Archive, Memory
from pytest_codereview.engine.messages import UNFINISHED, FromEngine, LensUpdate, Progress
from pytest_codereview.engine.plan import Cell, Planner
from pytest_codereview.engine.threads import spawn
from pytest_codereview.evidence.passages import Passage
from pytest_codereview.judgement import adjudication
from pytest_codereview.judgement.duplicates import same_defect
from pytest_codereview.judgement.finding import SEVERITY_RANK, Finding, Ruling
from pytest_codereview.judgement.result import Depth, LensResult

MOST_PASSES = 3


@dataclass
class Docket:
    """One lens's work in this run."""

    memory: Memory
    rechecks: list[Future[None]] = field(default_factory=list)
    refutations: list[Future[None]] = field(default_factory=list)
    recalled: list[Allegation] = field(default_factory=list)  # and not yet reported again
    errors: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(kw_only=True)
class Hearing:
    archive: Archive
    planner: Planner
    dispatcher: Dispatcher
    standards: adjudication.Standards
    depth: Depth
    refuter: str  # the model
    out: Path
    send: Callable[[FromEngine], None]
    _disputes: list[tuple[Allegation, Future[None]]] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _reply_numbers: itertools.count[int] = field(default_factory=lambda: itertools.count(1))

    @property
    def is_deep(self) -> bool:
        return self.depth in ("deep", "ultra")

    def start(self, memories: Sequence[Memory], cells: Sequence[Cell]) -> dict[str, Callable[[], LensUpdate]]:
        """Start all the work. Each returned function waits for one lens."""
        self.dispatcher.restart_clock()
        dockets = {memory: Docket(memory, recalled=list(memory.allegations)) for memory in memories}
        for docket in dockets.values():
            with docket.lock:
                docket.rechecks = self._dispute(docket, docket.recalled)
                self._report_early(docket)
        running = defaultdict(list)
        for cell in cells:
            future = spawn(partial(self._examine, cell, dockets))
            for memory in cell.work:
                running[memory].append(future)
        return {m.seat.lens.id: partial(self._conclude, dockets[m], running[m]) for m in memories}

    def converse(self, request: Request, lenses: Sequence[str], *, may_use_reserve: bool) -> Conversation:
        send = partial(self.dispatcher.send, lenses=lenses, may_use_reserve=may_use_reserve)
        return Conversation(request, send, self.archive.toolbox, self._keep_invalid)

    def conversation_about(self, finding: Finding, task: str, host: Passage | None = None) -> Conversation:
        """A fresh conversation on the prefix that shows the finding's code."""
        moorings = self.archive.moorings
        shared = self.planner.part_of(host or moorings.host(finding, list(moorings.keys))).shared
        return self.converse(request_for(self.refuter, shared, task), [finding.lens], may_use_reserve=True)

    def adjudicated(self, allegation: Allegation) -> Finding:
        finding = self._screened(allegation.finding)
        if not adjudication.needs_refutation(finding):
            return finding
        if allegation.ruling:
            return adjudication.apply_ruling(finding, allegation.ruling, self.standards)
        return adjudication.unverified(finding, allegation.failure or UNFINISHED)

    def _screened(self, finding: Finding) -> Finding:
        source = self.archive.sources.file(finding.file) if finding.disposition == "kept" else None
        return adjudication.screen(finding, source, self.standards) if source else finding

    def _examine(self, cell: Cell, dockets: dict[Memory, Docket]) -> None:
        found: dict[Memory, list[Finding]] = defaultdict(list)
        reads: set[Read] = set()
        failed: set[Memory] = set()
        current, notes = cell, ""
        for _ in range(MOST_PASSES if self.is_deep else 1):
            conversation = self.converse(current.request(notes), current.lenses, may_use_reserve=False)
            examination = examine(conversation, current.lenses, self.archive.sources)
            reads |= conversation.reads
            fruitful = {}
            for memory, passages in current.work.items():
                docket, lens = dockets[memory], memory.seat.lens.id
                new = [f for f in examination.findings if f.lens == lens and not is_known(f, found[memory])]
                self._admit(docket, new, passages, conversation.reads)
                found[memory] += new
                if error := examination.errors.get(lens):
                    docket.errors.append(error)
                    failed.add(memory)
                elif any(finding.disposition == "kept" for finding in new):
                    fruitful[memory] = passages
            if not fruitful:
                break
            current = replace(cell, work=fruitful)
            notes = prompts.look_again([finding for memory in fruitful for finding in found[memory]])
        for memory, passages in cell.work.items():
            if memory not in failed:
                with dockets[memory].lock:
                    memory.save(passages, self.depth, reads)

    def _admit(
        self, docket: Docket, findings: list[Finding], passages: Sequence[Passage], reads: set[Read]
    ) -> None:
        if not findings:
            return
        for recheck in docket.rechecks:
            recheck.result()
        with docket.lock:
            memory, admitted = docket.memory, []
            # Each recalled finding answers for one report, so a second defect in its lines still counts.
            for finding in sorted(findings, key=lambda f: not _resembling(f, docket.recalled)):
                earlier = [each for each in docket.recalled if each.finding.id == finding.id]
                covering = [each for each in earlier if self._already_covers(each, finding)]
                if covering:
                    docket.recalled.remove((_resembling(finding, covering) or covering)[0])
                    continue
                superseded = [each for each in earlier if not self._stands_as_serious(each)]
                memory.allegations = [each for each in memory.allegations if each not in superseded]
                host = self.archive.moorings.host(finding, passages)
                admitted.append(Allegation(finding=finding, host=host, reads=set(reads)))
            memory.allegations += admitted
            # Stored before its refutation, so that a failure there cannot roll the finding away.
            memory.save()
            docket.refutations += self._dispute(docket, admitted)
            self._report_early(docket)

    def _already_covers(self, earlier: Allegation, finding: Finding) -> bool:
        is_as_severe = SEVERITY_RANK[earlier.finding.severity] <= SEVERITY_RANK[finding.severity]
        disposition = self.adjudicated(earlier).disposition
        is_settled = disposition == "refuted" and same_defect(earlier.finding, finding)
        return is_as_severe and (disposition in ("kept", "unverified", "suppressed") or is_settled)

    def _stands_as_serious(self, allegation: Allegation) -> bool:
        finding = self.adjudicated(allegation)
        return finding.is_open and finding.is_serious

    def _dispute(self, docket: Docket, allegations: Sequence[Allegation]) -> list[Future[None]]:
        futures = []
        for allegation in allegations:
            if allegation.ruling is None and adjudication.needs_refutation(
                self._screened(allegation.finding)
            ):
                with self._lock:
                    twins = [
                        pair for pair in self._disputes if same_defect(pair[0].finding, allegation.finding)
                    ]
                    futures.append(spawn(partial(self._refute, docket, allegation, twins[:1])))
                    self._disputes.append((allegation, futures[-1]))
        return futures

    def _refute(
        self, docket: Docket, allegation: Allegation, twins: list[tuple[Allegation, Future[None]]]
    ) -> None:
        self._rule_on(docket, allegation, twins)
        if allegation.ruling:
            with docket.lock:
                docket.memory.save()
                self._report_early(docket)

    def _rule_on(
        self, docket: Docket, allegation: Allegation, twins: list[tuple[Allegation, Future[None]]]
    ) -> None:
        finding = self._screened(allegation.finding)
        for twin, its_refutation in twins:
            its_refutation.result()
            # Likeness is a guess, so it may spare a request but never drop a finding.
            if twin.ruling and twin.ruling.outcome == "upheld" and twin.ruling.excerpt:
                allegation.ruling, allegation.reads = twin.ruling, allegation.reads | twin.reads
                return
        self.send(Progress(f"{finding.lens}: checking a {finding.severity} finding at {finding.location}"))
        conversations: list[Conversation] = []

        def ask(task: str, parse: Callable[[str], Ruling]) -> Ruling:
            conversations.append(self.conversation_about(finding, task, allegation.host))
            return conversations[-1].ask(parse)

        try:
            ruling = refute(
                finding,
                ask,
                self.archive.sources,
                brief=docket.memory.seat.lens.brief,
                rounds=MOST_ROUNDS if self.is_deep else 1,
                rechecking=allegation.rechecking,
            )
        except BackendError as error:
            allegation.failure = str(error)
        else:
            allegation.reads = allegation.reads.union(*(conversation.reads for conversation in conversations))
            allegation.ruling = ruling

    def _conclude(self, docket: Docket, cells: Sequence[Future[None]]) -> LensUpdate:
        for future in (*cells, *docket.rechecks):
            future.result()
        for future in docket.refutations:
            future.result()
        update = self._update(docket, min(docket.errors, default=None))
        return replace(update, result=replace(update.result, replayed=not cells and not docket.rechecks))

    def _report_early(self, docket: Docket) -> None:
        if docket.memory.allegations:
            self.send(self._update(docket, UNFINISHED))

    def _update(self, docket: Docket, error: str | None) -> LensUpdate:
        lens = docket.memory.seat.lens
        result = LensResult(
            id=lens.id,
            runner=lens.runner,
            outcome="error" if error else "pass",
            reason=mask(error or ""),
            seconds=round(time.monotonic() - docket.started, 2),
            usage=self.dispatcher.usage[lens.id],
        )
        return LensUpdate(result, tuple(map(self.adjudicated, docket.memory.allegations)))

    def _keep_invalid(self, text: str) -> str:
        name = f"logs/reply-{next(self._reply_numbers)}.txt"
        try:
            (self.out / "logs").mkdir(exist_ok=True)
            (self.out / name).write_text(mask(text), encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            return f"no file ({error.strerror})"
        return "logs/reply-*.txt"


def _resembling(finding: Finding, allegations: Sequence[Allegation]) -> list[Allegation]:
    return [each for each in allegations if same_defect(each.finding, finding)]
