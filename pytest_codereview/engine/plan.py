"""Lays out the requests for what is still unread, and says what they will cost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_codereview.backends.prices import priced
from pytest_codereview.backends.protocol import CHARACTERS_PER_TOKEN, Request
from pytest_codereview.config import Config
from pytest_codereview.council import prompts
from pytest_codereview.council.catalogue import Lens
from pytest_codereview.council.conversation import request_for
from pytest_codereview.engine.memory import Memory
from pytest_codereview.engine.parts import split_into_parts
from pytest_codereview.evidence.pack import Pack
from pytest_codereview.evidence.passages import Passage
from pytest_codereview.judgement.result import Depth, Usage, total_usage

TYPICAL_OUTPUT_TOKENS = 1_500  # a guess, thinking included
FIRST_LENS = "correctness"  # the likeliest to need a refutation, so it gets the head start

# What was measured for a lens, about some passages.
Measured = Callable[[Lens, Sequence[Passage]], str]


@dataclass(frozen=True, eq=False)
class Part:
    """Passages that share one cached prefix."""

    passages: tuple[Passage, ...]
    pack: Pack
    intent: tuple[str, ...]

    @cached_property
    def labels(self) -> dict[Passage, str]:
        return {passage: f"P{number}" for number, passage in enumerate(self.passages, 1)}

    @cached_property
    def shared(self) -> str:
        return prompts.shared_block(self.pack.render(self.passages, labels=self.labels), self.intent)


@dataclass(frozen=True, eq=False)
class Cell:
    """One request's worth of work: some lenses over one part."""

    part: Part
    model: str
    work: Mapping[Memory, tuple[Passage, ...]]
    measured: Measured

    @property
    def lenses(self) -> list[str]:
        return [memory.seat.lens.id for memory in self.work]

    def request(self, *more_notes: str) -> Request:
        briefs, notes = {}, []
        for memory, passages in self.work.items():
            seat, paths = memory.seat, {passage.file.path for passage in passages}
            briefs[seat.lens.id] = seat.brief_for(passages)
            if len(passages) < sum(passage in self.part.labels for passage in seat.scope):
                notes.append(prompts.only_passages(seat.lens.id, [self.part.labels[p] for p in passages]))
            if text := self.measured(seat.lens, passages):
                notes.append(prompts.measured(seat.lens.id, text))
            elsewhere = {passage.file.path for passage in memory.pending} - paths
            if edited := [finding for finding in memory.edited if finding.file not in elsewhere]:
                notes.append(prompts.edited_since(edited))
        return request_for(self.model, self.part.shared, prompts.review_task(briefs, *notes, *more_notes))


class Planner:
    def __init__(self, pack: Pack, config: Config, intent: tuple[str, ...]) -> None:
        self._pack = pack
        self._config = config
        self._intent = intent
        self._parts: dict[Passage, Part] = {}

    def lay_out(self, memories: Sequence[Memory], depth: Depth) -> None:
        """Passages that already have a part keep it, so that a lens which waited still finds it cached."""
        wanted = {passage for memory in memories for passage in memory.pending}
        self._place([p for p in self._pack.passages if p in wanted], by_subsystem=depth == "ultra")

    def cells(self, memories: Sequence[Memory], depth: Depth, measured: Measured) -> list[Cell]:
        self.lay_out(memories, depth)
        work: dict[tuple[Part, str, str], dict[Memory, list[Passage]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for memory in sorted(memories, key=lambda memory: memory.seat.lens.id != FIRST_LENS):
            lens = memory.seat.lens
            # The fast model's lenses ride along in a light request, unless they are alone.
            together = depth == "light" and any(m.seat.lens.runner != "fast" for m in memories if m.pending)
            model = self._config.models.judgement if together else self.model_for(lens, depth)
            for passage in memory.pending:
                work[self._parts[passage], model, "" if depth == "light" else lens.id][memory].append(passage)
        return [
            Cell(part, model, {memory: tuple(passages) for memory, passages in shares.items()}, measured)
            for (part, model, _), shares in work.items()
        ]

    def part_of(self, passage: Passage) -> Part:
        self._place([passage], by_subsystem=False)
        return self._parts[passage]

    def model_for(self, lens: Lens, depth: Depth) -> str:
        tier = lens.ultra_model if depth == "ultra" and lens.ultra_model else lens.runner
        return str(getattr(self._config.models, tier))

    def estimate(self, cells: Sequence[Cell]) -> Usage:
        """For the first pass. Refutations and tool calls cannot be foreseen."""
        usages, written = [], set()
        for cell in cells:
            request = cell.request()
            usage = Usage(
                requests=1,
                input_tokens=request.input_tokens - request.prefix_tokens,
                output_tokens=TYPICAL_OUTPUT_TOKENS,
            )
            if (cell.part, cell.model) in written:
                usage = replace(usage, cache_read_tokens=request.prefix_tokens)
            else:
                usage = replace(usage, cache_write_tokens=request.prefix_tokens)
            written.add((cell.part, cell.model))
            usages.append(priced(usage, cell.model, self._config.prices))
        return total_usage(usages)

    def _place(self, passages: Sequence[Passage], *, by_subsystem: bool) -> None:
        unplaced = [passage for passage in passages if passage not in self._parts]
        most_characters = self._config.limits.part_tokens * CHARACTERS_PER_TOKEN
        for group in split_into_parts(unplaced, most_characters, by_subsystem=by_subsystem):
            part = Part(tuple(group), self._pack, self._intent)
            for passage in group:
                self._parts.setdefault(passage, part)
