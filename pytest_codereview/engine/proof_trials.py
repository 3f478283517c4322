"""Decides what a model's test proves, by running it.

A failure alone proves nothing, since any test can fail. It must be the failure that was predicted,
it must repeat, and the same test must pass on code without the defect.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from pytest_codereview.change.edits import BadEdit, Edit, apply_edits
from pytest_codereview.change.kinds import is_program, kind_of
from pytest_codereview.change.model import Change
from pytest_codereview.change.snapshot import Snapshot
from pytest_codereview.council.proof_request import Draft
from pytest_codereview.errors import ReviewError
from pytest_codereview.evidence.pytest_files import PYTEST_SETTINGS
from pytest_codereview.evidence.tool_output import clean_line
from pytest_codereview.evidence.withheld import without_private_lines
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.sandbox import Sandbox
from pytest_codereview.trial import Case, Overlay, Trial, run_trial

SECONDS = 60
HEADER = "# Save as "
# Raised by the test's own lines, these show a mistake in the test.
SLIPS = frozenset({"ImportError", "ModuleNotFoundError", "NameError", "UnboundLocalError", "SyntaxError"})
SOURCE_READING = re.compile(r"\bgetsource(?:lines)?\(|(?:\.py[\"']|\.__file__)\)\s*\.read")


@dataclass(frozen=True, kw_only=True)
class Showing:
    proved: bool = False
    reason: str
    is_faulty: bool = False  # the test never got as far as an answer, so it earns a repair
    output: str = ""  # pytest's, for that repair


def headed(test: str, path: str) -> str:
    return f"{HEADER}{path}\n{test}"


def path_of(test: str) -> str:
    return test.partition("\n")[0].removeprefix(HEADER)


def run_proof(
    test: str,
    snapshot: Snapshot,
    *,
    environment: Mapping[str, str],
    sandbox: Sandbox | None,
    overlay: Overlay | None = None,
) -> Trial:
    """`test` is headed. It runs under the nearest pytest settings, as it would by hand."""
    path = path_of(test)
    configured = {posixpath.dirname(name) or "." for name in filter(PYTEST_SETTINGS.search, snapshot.entries)}
    rootdir = next((str(above) for above in PurePosixPath(path).parents if str(above) in configured), ".")
    keys = [name for name in snapshot.entries if not snapshot.may_send(name) and not is_program(name)]
    return run_trial(
        snapshot,
        [path.removeprefix(f"{rootdir}/")],
        overlay={**(overlay or {}), **dict.fromkeys(keys), path: test.encode(errors="replace")},
        rootdir=rootdir,
        environment={**environment, "PYTHONHASHSEED": "0"},
        timeout=SECONDS,
        sandbox=sandbox,
    )


def passes(cases: Sequence[Case]) -> bool:
    outcomes = {case.outcome for case in cases}
    return "passed" in outcomes and outcomes <= {"passed", "skipped"}


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """Raises ReviewError when the sandbox or the copy, and not the test, is at fault."""

    finding: Finding
    draft: Draft
    test: str  # headed
    change: Change
    environment: Mapping[str, str]
    sandbox: Sandbox

    def run(self) -> Showing:
        showing = self._show()
        reason, output = (
            without_private_lines(t, self.change.head) for t in (showing.reason, showing.output)
        )
        return replace(showing, reason=reason, output=output)

    def _show(self) -> Showing:
        if SOURCE_READING.search(self.test):
            return Showing(reason="the test reads the source and does not run it", is_faulty=True)
        head = self._trial(self.change.head)
        if objection := self._objection(head):
            return objection
        failures = self._predicted(head)
        control = self._control(failures)
        if isinstance(control, Showing):
            return control
        again = {case.node_id for case in self._predicted(self._trial(self.change.head))}
        if not (repeated := [case for case in failures if case.node_id in again]):
            return Showing(reason="the test failed once, and not when it was run again")
        return Showing(proved=True, reason=f"the test fails with {_said(repeated[0])}, and passes {control}")

    def _objection(self, head: Trial) -> Showing | None:
        def faulty(reason: str) -> Showing:
            return Showing(reason=reason, is_faulty=True, output=head.output)

        for case in head.cases:
            if case.outcome in ("error", "timeout", "not-run") or self._is_slip(case):
                return faulty(f"the test could not run: {_said(case)}")
        failed = [case for case in head.cases if case.failed]
        if passes(head.cases):
            return Showing(reason="the test passes on the changed code")
        if not failed:
            return faulty("the test was skipped")
        if not self._predicted(head):
            return faulty(f"{self.draft.exception} was predicted, but the test fails with {_said(failed[0])}")
        return None

    def _control(self, failures: Sequence[Case]) -> str | Showing:
        """Where the test passes, or else why it proves nothing."""

        def is_cured(trial: Trial) -> bool:
            passed = {case.node_id for case in trial.cases if case.outcome == "passed"}
            return passes(trial.cases) and all(case.node_id in passed for case in failures)

        file, output = self.change.by_path.get(self.finding.file), ""
        if not self.change.whole_files and not (file and file.status == "added"):
            base = self._trial(self.change.base, self._test_support())
            if is_cured(base):
                return "on the base"
            if {_symptom(case) for case in failures} & {_symptom(case) for case in base.cases}:
                return Showing(reason="the test fails in the same way on the base")
            output = f"On the base:\n{base.output}"
        try:
            repaired = self._trial(self.change.head, self._repair())
        except BadEdit as problem:
            reason = f"the test does not pass on the base, and {problem}"
            return Showing(reason=reason, is_faulty=True, output=output)
        if is_cured(repaired):
            return "once the code is repaired (it does not apply to the base)"
        return Showing(reason="the test passes neither on the base nor once the code is repaired")

    def _repair(self) -> Overlay:
        finding, edits = self.finding, self.draft.repair
        if not edits and finding.replacement and finding.side == "head":
            edits = (
                Edit(file=finding.file, line=finding.line, old=finding.excerpt, new=finding.replacement),
            )
        if not edits:
            raise BadEdit("no repair was given with which it would")
        files = apply_edits(self.change.head, edits)
        for path in files.keys() - {finding.file}:
            if path not in self.change.by_path or kind_of(path) != "source":
                raise BadEdit(f"its repair edits {path}, which is not the code at fault")
        return files

    def _test_support(self) -> Overlay:
        """The test was written for the head's fixtures."""
        files = (file for file in self.change.files if file.new and file.path != self.finding.file)
        return {f.path: f.new for f in files if f.kind == "test" or PYTEST_SETTINGS.search(f.path)}

    def _predicted(self, trial: Trial) -> list[Case]:
        def is_predicted(case: Case) -> bool:
            if case.outcome == "assertion":
                return self.draft.exception in ("AssertionError", "Failed")
            return case.outcome == "exception" and case.exception == self.draft.exception

        return [case for case in trial.cases if is_predicted(case)]

    def _is_slip(self, case: Case) -> bool:
        return case.exception in SLIPS and case.raised_at.rpartition(":")[0] == path_of(self.test)

    def _trial(self, snapshot: Snapshot, overlay: Overlay | None = None) -> Trial:
        trial = run_proof(
            self.test, snapshot, environment=self.environment, sandbox=self.sandbox, overlay=overlay
        )
        if trial.problem:
            raise ReviewError(trial.problem)
        return trial


def _said(case: Case) -> str:
    rows = case.message.strip().split("\n")
    return f"`{clean_line(rows[-1] if case.outcome == 'error' else rows[0], limit=200) or case.outcome}`"


def _symptom(case: Case) -> tuple[str, str, str]:
    """Without what differs from run to run: addresses and temporary paths."""
    return case.node_id, case.outcome, re.sub(r"0x\w+|/\S+", "", case.message.partition("\n")[0])
