"""Runs the lenses that need no model, and stores what they find like any other result."""

from __future__ import annotations

import hashlib
import importlib
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from pytest_codereview.change.globs import Globs
from pytest_codereview.computed.protocol import ComputedLens, NotApplicable, Scene
from pytest_codereview.council.catalogue import Lens
from pytest_codereview.council.sources import Sources
from pytest_codereview.digests import digest
from pytest_codereview.engine.messages import LensUpdate
from pytest_codereview.engine.setting import Setting
from pytest_codereview.engine.store import Store
from pytest_codereview.evidence.analyzers import Analysis
from pytest_codereview.evidence.measurements import Measurements
from pytest_codereview.extensions import merged_answers
from pytest_codereview.judgement.adjudication import Standards, suppress
from pytest_codereview.judgement.duplicates import overlap
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.result import LensResult

PACKAGE = Path(__file__).parent.parent


@dataclass(frozen=True, kw_only=True)
class Computation:
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Computer:
    setting: Setting
    sources: Sources
    store: Store
    standards: Standards
    notify: Callable[[str], None]

    def run(self, lens: Lens, measurements: Measurements) -> LensUpdate:
        started = time.monotonic()
        key = self._key(lens, measurements)
        stored = (
            self.store.get(Computation, [key]).get(key) if key and not self.setting.options.fresh else None
        )
        try:
            computation = stored or self._compute(lens, measurements)
        except NotApplicable as reason:
            return LensUpdate(
                LensResult(id=lens.id, runner="computed", outcome="skipped", reason=str(reason))
            )
        # A note marks something that could not be looked at, which may be possible next time.
        if key and not stored and not (lens.needs and computation.notes):
            self.store.update(Computation, [key], lambda *_: computation)
        for note in computation.notes:
            self.notify(f"{lens.id}: {note}")
        seconds = round(time.monotonic() - started, 2)
        result = LensResult(
            id=lens.id, runner="computed", outcome="pass", seconds=seconds, replayed=bool(stored)
        )
        return LensUpdate(result, self._screened(lens, computation.findings))

    def with_tool_findings(
        self, lens: Lens, update: LensUpdate, analysis: Analysis, *, weighed: bool
    ) -> LensUpdate:
        """Analyzer results stand at the tool's own level until a model has weighed them."""
        findings, standing = [], set(analysis.unweighed if weighed else analysis.findings)
        for reported in analysis.findings:
            finding, rule = self.sources.identified(reported), reported.title.partition(" ")[0].rstrip(":")
            if reported in standing:
                findings.append(finding)
            elif not any(overlap(finding, other) and rule in other.title for other in update.findings):
                reason = "The model weighed this result, and did not find it a real defect of the change."
                findings.append(replace(finding, disposition="refuted", reason=reason))
        return replace(update, findings=(*update.findings, *self._screened(lens, findings)))

    def _compute(self, lens: Lens, measurements: Measurements) -> Computation:
        setting, notes = self.setting, list[str]()
        scene = Scene(
            change=setting.change,
            config=setting.config,
            options=setting.options,
            measurements=measurements,
            note=notes.append,
        )
        findings = tuple(map(self.sources.identified, _function_of(lens)(scene)))
        return Computation(findings=findings, notes=tuple(notes))

    def _screened(self, lens: Lens, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        confined = Globs(self.setting.config.lenses.paths.get(lens.id) or ["*"])
        dismissals = self.standards.dismissals
        return tuple(
            suppress(finding, self.sources.lines_of(finding), self.standards, from_model=False)
            if dismissals and finding.disposition == "kept"
            else finding
            for finding in findings
            if not finding.file or confined.matching(finding.file)
        )

    def _key(self, lens: Lens, measurements: Measurements) -> str | None:
        if "coverage" in lens.needs or "gates" in lens.needs or lens.id in _extensions():
            return None  # we cannot name all that its result depends on
        change, config = self.setting.change, self.setting.config
        files = [(file.old_path, file.path) for file in change.files]
        passed = sorted(measurements.tests.passed) if measurements.tests else None
        ends = (change.subject.base, change.subject.tree, change.subject.dirty and passed, files)
        return digest(
            "computed", lens.id, _code_digest(), ends, config.model_dump(exclude={"policy"}), passed
        )


def _function_of(lens: Lens) -> ComputedLens:
    module = f"pytest_codereview.computed.{lens.id.replace('-', '_')}"
    find: ComputedLens = _extensions().get(lens.id) or importlib.import_module(module).find
    return find


def _extensions() -> dict[str, ComputedLens]:
    return merged_answers("codereview_computed_lenses")


@cache
def _code_digest() -> str:
    """A computed result is only as good as the code that produced it."""
    files = (
        file for folder in ("change", "computed", "evidence") for file in (PACKAGE / folder).rglob("*.py")
    )
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()
