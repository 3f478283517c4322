"""The model lenses of one run: what each still has to read, at what depth, and within what budget."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

from pytest_codereview.backends.choice import choose_backend
from pytest_codereview.council.prompts import SYSTEM
from pytest_codereview.council.replies import SCHEMA
from pytest_codereview.council.routing import Seat
from pytest_codereview.council.sources import Sources
from pytest_codereview.council.tools import Toolbox
from pytest_codereview.digests import digest
from pytest_codereview.engine.budget import Budget
from pytest_codereview.engine.depth import DEPTHS, automatic_depth
from pytest_codereview.engine.dispatch import Dispatcher
from pytest_codereview.engine.hearing import Hearing
from pytest_codereview.engine.history import Tracker
from pytest_codereview.engine.measuring import Readings
from pytest_codereview.engine.memory import Archive, Memory
from pytest_codereview.engine.messages import FromEngine, Progress
from pytest_codereview.engine.moorings import Moorings
from pytest_codereview.engine.plan import Cell, Planner
from pytest_codereview.engine.provisions import server_of, spending_limit
from pytest_codereview.engine.setting import Setting
from pytest_codereview.engine.store import Store
from pytest_codereview.evidence.measurements import Measurements
from pytest_codereview.evidence.pack import Pack
from pytest_codereview.evidence.passages import Passage
from pytest_codereview.judgement.adjudication import Standards
from pytest_codereview.judgement.result import Depth, Usage


class Sitting:
    def __init__(
        self,
        setting: Setting,
        pack: Pack,
        *,
        waves: Mapping[frozenset[str], Sequence[Seat]],
        sources: Sources,
        store: Store,
        tracker: Tracker,
    ) -> None:
        """`waves` groups the lenses by the measurements that they wait for."""
        self._setting, self._pack, self._tracker = setting, pack, tracker
        self.backend = choose_backend(setting.options)
        self.planner = Planner(pack, setting.config, setting.change.intent)
        self._reserved = {file.path for file in setting.review.files if file.reserved_by}
        self.depth, self.depth_reason = self._depth_for(pack.passages, first_review=True)
        self._archive = Archive(
            store=store,
            sources=sources,
            toolbox=Toolbox(setting.change),
            moorings=Moorings(pack, sources),
            depth=self.depth,
            automatic=setting.depth == "auto",
            fresh=setting.options.fresh,
            delta=setting.catalogue.profile.delta,
        )
        self._unmeasured = Readings(setting.change, Measurements())
        # For lenses that wait, this is a forecast: their measurements may change what is pending.
        self.forecast = {awaited: self.recall(seats, None) for awaited, seats in waves.items()}
        memories = [memory for wave in self.forecast.values() for memory in wave]
        if working := [memory for memory in memories if memory.pending]:
            # A reworded description sends the intent lens over everything, but is no larger an edit.
            sizing = [memory for memory in working if "intent" not in memory.seat.lens.needs] or working
            pending = dict.fromkeys(passage for memory in sizing for passage in memory.pending)
            is_first = all(memory.is_first_review for memory in sizing)
            self.depth, self.depth_reason = self._depth_for(pending, first_review=is_first)

        models = {self.planner.model_for(memory.seat.lens, self.depth) for memory in memories}
        limit = spending_limit(setting, {*models, setting.config.models.judgement})
        self.budget = Budget(limit, setting.config.prices, len(working))
        self.estimate = self._estimate()
        while setting.depth == "auto" and self.depth != "light" and not self.budget.affords(self.estimate):
            self.depth_reason += f"; stepped down from {self.depth}, which may not fit the budget"
            self.depth = DEPTHS[DEPTHS.index(self.depth) - 1]
            self.estimate = self._estimate()

    def recall(self, seats: Sequence[Seat], readings: Readings | None) -> list[Memory]:
        return [
            Memory(
                seat,
                self._archive,
                conditions=partial(self._conditions, seat, self._fingerprint(seat)),
                measured=partial(readings.key_for, seat.lens) if readings else None,
                intent=self._setting.change.intent if "intent" in seat.lens.needs else None,
                trail=self._tracker.trail(seat.lens.id),
            )
            for seat in seats
        ]

    def cells(self, memories: Sequence[Memory], readings: Readings | None) -> list[Cell]:
        return self.planner.cells(memories, self.depth, (readings or self._unmeasured).text_for)

    def open_hearing(self, standards: Standards, out: Path, send: Callable[[FromEngine], None]) -> Hearing:
        config = self._setting.config
        return Hearing(
            archive=self._archive,
            planner=self.planner,
            dispatcher=Dispatcher(self.backend, self.budget, config, lambda text: send(Progress(text))),
            standards=standards,
            depth=self.depth,
            refuter=config.models.judgement,
            out=out,
            send=send,
        )

    def _estimate(self) -> Usage:
        self.planner.lay_out([m for wave in self.forecast.values() for m in wave], self.depth)
        return self.planner.estimate(
            [cell for wave in self.forecast.values() for cell in self.cells(wave, None)]
        )

    def _depth_for(self, passages: Collection[Passage], *, first_review: bool) -> tuple[Depth, str]:
        setting = self._setting
        if setting.depth == "auto":
            return automatic_depth(passages, first_review=first_review, reserved=self._reserved)
        source = (
            "--review-depth" if setting.options.depth else f"the profile '{setting.catalogue.profile_name}'"
        )
        return setting.depth, f"set by {source}"

    def _fingerprint(self, seat: Seat) -> str:
        models = {self.planner.model_for(seat.lens, depth) for depth in DEPTHS}
        judge = self._setting.config.models.judgement
        return digest(SYSTEM, SCHEMA, sorted(models), judge, server_of(self.backend), self._pack.context_key)

    def _conditions(self, seat: Seat, fingerprint: str, passage: Passage) -> str:
        return digest(fingerprint, seat.brief_for([passage]), self._pack.evidence_key(passage))
