"""Runs the gates, and hands what they and the project's tests measured to the lenses that wait for it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from pytest_codereview.change.globs import Globs
from pytest_codereview.change.model import Change
from pytest_codereview.config import Gate
from pytest_codereview.council.catalogue import Lens, Need
from pytest_codereview.digests import digest
from pytest_codereview.engine.messages import UNFINISHED, Selection
from pytest_codereview.engine.setting import Setting
from pytest_codereview.engine.threads import explain_fault, spawn
from pytest_codereview.evidence.analyzers import Analysis, read_analysis
from pytest_codereview.evidence.coverage import CoverageEvidence, read_coverage
from pytest_codereview.evidence.gates import run_gate
from pytest_codereview.evidence.measurements import GateRun, Measurements, TestRun
from pytest_codereview.evidence.passages import Passage
from pytest_codereview.evidence.withheld import withheld_texts
from pytest_codereview.judgement.merging import DESELECTED
from pytest_codereview.judgement.result import GateOutcome, GateResult

TESTS = "<tests>"


class Readings:
    """Measurements, as lenses are shown them."""

    def __init__(self, change: Change, measurements: Measurements) -> None:
        self._change = change
        self.measurements = measurements

    @cached_property
    def analysis(self) -> Analysis:
        return read_analysis(self._change, self.measurements)

    @cached_property
    def coverage(self) -> CoverageEvidence:
        return read_coverage(self._change, self.measurements)

    def text_for(self, lens: Lens, passages: Sequence[Passage]) -> str:
        gates = self.analysis.text if "gates" in lens.needs else ""
        coverage = self.coverage.text_for(passages) if "coverage" in lens.needs else ""
        return "\n\n".join(filter(None, (gates, coverage)))

    def key_for(self, lens: Lens, passage: Passage) -> str:
        gates = self._analysis_key if "gates" in lens.needs else ""
        return gates + (self.coverage.key_for(passage) if "coverage" in lens.needs else "")

    @cached_property
    def _analysis_key(self) -> str:
        return digest(self.analysis.text)


class Measuring:
    def __init__(self, setting: Setting, selection: Selection) -> None:
        self._setting = setting
        self._selection = selection
        self.planned = {
            gate.id: planned_gate(gate, setting, selection.gates) for gate in setting.config.gates
        }
        self._gates = [gate for gate in setting.config.gates if self.planned[gate.id].reason == UNFINISHED]
        self._runs: dict[str, Future[GateRun]] = {gate.id: Future() for gate in self._gates}
        self.tests: Future[TestRun | None] = Future()

    def start(self, out: Path, report: Callable[[GateResult], None]) -> None:
        for gate in self._gates:
            spawn(partial(self._run, gate, out, report))

    def awaited(self, needs: Collection[Need]) -> frozenset[str]:
        """What a lens with these needs must wait for in this run. Often nothing."""
        selection = self._selection
        names = {
            gate.id
            for gate in self._gates
            if "gates" in needs or ("coverage" in needs and _may_report_coverage(gate))
        }
        wants_tests = "tests" in needs or ("coverage" in needs and selection.measures_coverage)
        return frozenset(names | ({TESTS} if wants_tests and selection.runs_tests else set()))

    def wait_for(self, names: Collection[str]) -> Readings:
        gates = tuple(run.result() for name, run in self._runs.items() if name in names)
        tests = self.tests.result() if TESTS in names else None
        return Readings(self._setting.change, Measurements(gates=gates, tests=tests))

    def wait_for_all(self) -> Readings:
        return self.wait_for([*self._runs, TESTS])

    @cached_property
    def _withheld(self) -> tuple[str, ...]:
        return withheld_texts(self._setting.change.head)

    def _run(self, gate: Gate, out: Path, report: Callable[[GateResult], None]) -> None:
        for earlier in gate.after:
            if earlier in self._runs:
                self._runs[earlier].result()
            elif earlier not in self.planned:
                self.tests.result()
        root = self._setting.change.repository.root
        try:
            environment, withheld = self._setting.options.environment, self._withheld
            run = run_gate(gate, root=root, environment=environment, out=out, withheld=withheld)
        except Exception as error:
            run = GateRun(result=replace(self.planned[gate.id], reason=explain_fault(error)), cwd=root)
        report(run.result)
        self._runs[gate.id].set_result(run)


def planned_gate(gate: Gate, setting: Setting, selected: Collection[str]) -> GateResult:
    def result(outcome: GateOutcome, reason: str) -> GateResult:
        return GateResult(id=gate.id, outcome=outcome, reason=reason, blocking=gate.blocking)

    if not setting.change.files:
        return result("skipped", "the change is empty")
    if gate.paths and not any(map(Globs(gate.paths).matching, setting.change.by_path)):
        return result("skipped", f"nothing changed under {', '.join(gate.paths)}")
    if not setting.options.may_execute:
        return result("not-run", "nothing from the repository is run (--review-no-exec)")
    return result("error", UNFINISHED) if gate.id in selected else result("not-run", DESELECTED)


def _may_report_coverage(gate: Gate) -> bool:
    return gate.report is not None and "sarif" not in " ".join((gate.report, *gate.run)).lower()
