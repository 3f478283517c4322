"""One review from start to end: freeze, seat, announce, and run every check at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from pytest_codereview.change.masking import mask
from pytest_codereview.council.catalogue import Lens
from pytest_codereview.council.routing import Seat, left_out_reason
from pytest_codereview.council.sources import Sources
from pytest_codereview.engine import announcement
from pytest_codereview.engine.computing import Computer
from pytest_codereview.engine.contradictions import settle_contradictions
from pytest_codereview.engine.hearing import Hearing
from pytest_codereview.engine.history import Tracker
from pytest_codereview.engine.measuring import Measuring, planned_gate
from pytest_codereview.engine.messages import (
    UNFINISHED,
    Announcement,
    Begin,
    Finished,
    FromEngine,
    Go,
    LensUpdate,
    Roster,
    Selection,
    TestsEnded,
    ToEngine,
)
from pytest_codereview.engine.provisions import (
    gather_evidence,
    open_store,
    seating_of,
    spending_limit,
    standards_of,
)
from pytest_codereview.engine.setting import Setting, open_setting
from pytest_codereview.engine.sitting import Sitting
from pytest_codereview.engine.threads import explain_fault, spawn
from pytest_codereview.evidence.analyzers import LENS as TRIAGE
from pytest_codereview.evidence.pack import Pack
from pytest_codereview.judgement.merging import DESELECTED
from pytest_codereview.judgement.result import LensOutcome, LensResult, Review

T = TypeVar("T")
Send = Callable[[FromEngine], None]
SECRETS = "secrets"


def conduct(receive: Callable[[], ToEngine], send: Send) -> None:
    def expect(kind: type[T]) -> T:
        message = receive()
        assert isinstance(message, kind), message
        return message

    begin = expect(Begin)
    setting = open_setting(begin.options, begin.scratch)
    if begin.options.prove:
        from pytest_codereview.engine.proving import check_can_prove

        check_can_prove(setting)
    lenses = setting.catalogue.lenses
    gates = tuple(planned_gate(gate, setting, [gate.id]) for gate in setting.config.gates)
    unfinished = tuple(_result(lens, "error", UNFINISHED) for lens in lenses.values())
    review = replace(setting.review, gates=gates, lenses=unfinished)
    send(Roster(review, {lens.id: lens.source for lens in lenses.values()}))

    run = Run(setting, begin.out, send)  # gathers evidence while pytest collects
    send(run.plan(expect(Selection)))
    expect(Go)
    spawn(lambda: run.measuring.tests.set_result(expect(TestsEnded).run))
    send(run.perform())


class Run:
    def __init__(self, setting: Setting, out: Path, send: Send) -> None:
        self._setting, self._out, self._send = setting, out, send
        options, change = setting.options, setting.change
        spending_limit(setting, ())  # a mistyped budget is an error even when nothing is spent
        self._notices: set[str] = set()
        self._store = open_store(setting, self._notices.add)
        self._tracker = Tracker(self._store, change, options.path)
        self._sources = Sources(change)
        self._standards = standards_of(setting, self._tracker)
        self._computer = Computer(
            setting=setting,
            sources=self._sources,
            store=self._store,
            standards=self._standards,
            notify=lambda note: self._notices.add(mask(note)),
        )
        self._pack: Pack | None = None
        if change.files and (not setting.is_too_large or setting.depth == "ultra"):
            self._pack = gather_evidence(setting)
        self._seating = seating_of(setting, self._pack)
        self._seat_for_open_findings()
        self._sitting: Sitting | None = None
        self._computed: list[Seat] = []
        self._waves: dict[frozenset[str], list[Seat]] = defaultdict(list)

    def _seat_for_open_findings(self) -> None:
        """An edit that takes away a lens's reason to sit does not settle what it found."""
        catalogue, choice = self._setting.catalogue, self._setting.config.lenses
        for name in self._seating.skipped if self._pack and self._pack.passages else ():
            lens = catalogue.lenses[name]
            may_sit = lens.runner != "computed" and not left_out_reason(lens, catalogue, choice)
            if may_sit and (trail := self._tracker.trail(name)) and trail.standing:
                self._seating.seats[name] = Seat(lens=lens, scope=())

    def plan(self, selection: Selection) -> Announcement:
        setting = self._setting
        self.measuring = Measuring(setting, selection)
        lenses = [self._place(lens, selection) for lens in setting.catalogue.lenses.values()]
        if self._waves and self._pack:
            self._sitting = Sitting(
                setting,
                self._pack,
                waves=self._waves,
                sources=self._sources,
                store=self._store,
                tracker=self._tracker,
            )
        sitting, review = self._sitting, self._with_readers(setting.review, lenses)
        repeats_tests = [g.id for g in setting.config.gates if selection.runs_tests and "pytest" in g.run]
        review = replace(
            review,
            depth=sitting.depth if sitting else None,
            depth_reason=sitting.depth_reason if sitting else "no model lens ran",
            gates=tuple(self.measuring.planned.values()),
            lenses=tuple(lenses),
            evidence=self._pack.sections if self._pack else (),
            notices=(
                *review.notices,
                *(
                    f"The gate '{id}' runs pytest while this session runs the tests too."
                    for id in repeats_tests
                ),
            ),
            nothing_selected=bool(setting.change.files) and not selection.lenses and not selection.gates,
        )
        is_costly = bool(sitting and sitting.depth == "ultra" and sitting.estimate.requests)
        return Announcement(
            review,
            tuple(announcement.headline(review, sitting)),
            tuple(announcement.preview(review)),
            needs_consent=is_costly and not setting.options.budget,
        )

    def _place(self, lens: Lens, selection: Selection) -> LensResult:
        seat = self._seating.seats.get(lens.id)
        if seat is None:
            return _result(lens, "skipped", self._seating.skipped[lens.id])
        if self._pack is None and lens.id != SECRETS:
            return _result(lens, "not-run", "the change is too large")
        is_offline = self._setting.options.offline
        needs_model = lens.runner != "computed" and not (lens.id == TRIAGE and is_offline)
        if needs_model and is_offline:
            return _result(lens, "not-run", "--review-offline")
        if lens.id not in selection.lenses:
            return _result(lens, "not-run", DESELECTED)
        if not needs_model:
            self._computed.append(seat)
        elif lens.id == TRIAGE and not self.measuring.awaited(lens.needs):
            return _result(lens, "skipped", "no gate runs, so there is no output to weigh")
        else:
            self._waves[self.measuring.awaited(lens.needs)].append(seat)
        return _result(lens, "error", UNFINISHED)

    def _with_readers(self, review: Review, lenses: Sequence[LensResult]) -> Review:
        readers = defaultdict(list)
        for lens in lenses:
            seat = self._seating.seats.get(lens.id)
            if seat and lens.runner != "computed" and lens.id != TRIAGE:
                paths = {p.file.path for p in seat.scope} if self._pack else [f.path for f in review.files]
                for path in paths:
                    readers[path].append(lens.id)
        return replace(review, files=tuple(replace(f, lenses=tuple(readers[f.path])) for f in review.files))

    def perform(self) -> Finished:
        self.measuring.start(self._out, self._send)
        sitting = self._sitting
        hearing = sitting.open_hearing(self._standards, self._out, self._relay) if sitting else None
        waves = [
            spawn(partial(self._hear, sitting, hearing, awaited))
            for awaited in self._waves
            if sitting and hearing
        ]
        if sitting and sitting.estimate.requests:
            # Computed lenses would compete with the SDK's import, and so delay every request.
            sitting.backend.prepare()
        checks = [
            spawn(partial(self._finish, s.lens, partial(self._compute, s.lens))) for s in self._computed
        ]
        checks += [check for wave in waves for check in wave.result()]
        updates = [check.result() for check in checks]
        findings = [finding for update in updates for finding in update.findings]
        if hearing:
            hearing.dispatcher.restart_clock()
            findings = settle_contradictions(findings, hearing)
            if self._setting.options.prove:
                from pytest_codereview.engine.proving import prove_findings

                findings = prove_findings(findings, hearing, self._setting)
            for update in updates:
                if (usage := hearing.dispatcher.usage[update.result.id]) != update.result.usage:
                    self._send(replace(update, result=replace(update.result, usage=usage)))
        self._store.tidy()
        readings = self.measuring.wait_for_all()
        measured = (*readings.analysis.sections, readings.coverage.section) if self._pack else ()
        evidence = (*(self._pack.sections if self._pack else ()), *measured)
        return Finished(tuple(findings), evidence, tuple(self._notices))

    def _relay(self, message: FromEngine) -> None:
        """What has been upheld is tracked at once, in case its lens never finishes."""
        if isinstance(message, LensUpdate) and (
            upheld := [f for f in message.findings if f.is_open and f.ruling]
        ):
            self._tracker.track(message.result.id, upheld, finished=False)
        self._send(message)

    def _compute(self, lens: Lens) -> LensUpdate:
        readings = self.measuring.wait_for(self.measuring.awaited(lens.needs))
        if lens.id == TRIAGE:
            passed = LensUpdate(replace(_result(lens, "pass", ""), runner="computed"))
            return self._computer.with_tool_findings(lens, passed, readings.analysis, weighed=False)
        return self._computer.run(lens, readings.measurements)

    def _hear(self, sitting: Sitting, hearing: Hearing, awaited: frozenset[str]) -> list[Future[LensUpdate]]:
        seats = self._waves[awaited]
        readings = self.measuring.wait_for(awaited)
        memories = sitting.recall(seats, readings) if awaited else sitting.forecast[awaited]
        memories = [m for m in memories if m.seat.lens.id != TRIAGE or readings.analysis.text]
        conclusions = hearing.start(memories, sitting.cells(memories, readings))

        def conclude(lens: Lens) -> LensUpdate:
            if lens.id not in conclusions:
                return LensUpdate(_result(lens, "skipped", "no gate said anything of the changed lines"))
            update = conclusions[lens.id]()
            if lens.id != TRIAGE:
                return update
            return self._computer.with_tool_findings(
                lens, update, readings.analysis, weighed=update.result.finished
            )

        return [spawn(partial(self._finish, seat.lens, partial(conclude, seat.lens))) for seat in seats]

    def _finish(self, lens: Lens, work: Callable[[], LensUpdate]) -> LensUpdate:
        try:
            update = work()
            if (finished := update.result.finished) or update.findings:
                findings, resolved = self._tracker.track(lens.id, update.findings, finished=finished)
                update = LensUpdate(update.result, tuple(findings), tuple(resolved))
        except Exception as error:
            update = LensUpdate(_result(lens, "error", mask(explain_fault(error))))
        self._send(update)
        return update


def _result(lens: Lens, outcome: LensOutcome, reason: str) -> LensResult:
    return LensResult(id=lens.id, runner=lens.runner, outcome=outcome, reason=reason)
