"""Runs the gates, the project's tests and the proofs on copies, before and after a patch."""

from __future__ import annotations

import graphlib
import os
import subprocess
from collections.abc import Callable, Collection, Sequence
from functools import cache
from pathlib import Path

from pytest_codereview.change.globs import Globs
from pytest_codereview.change.model import Change
from pytest_codereview.change.snapshot import Snapshot
from pytest_codereview.config import Gate
from pytest_codereview.engine.proof_trials import passes, run_proof
from pytest_codereview.errors import ReviewError, suggest
from pytest_codereview.evidence.gates import run_gate
from pytest_codereview.evidence.pytest_files import COLLECTED_FILE
from pytest_codereview.evidence.tool_output import clean_line
from pytest_codereview.fixing.job import Job
from pytest_codereview.judgement.result import GateResult
from pytest_codereview.sandbox import CODE_FOLDERS, Sandbox, open_sandbox
from pytest_codereview.trial import Copy, Trial, copy_of, ignored_paths, run_trial

TESTS = "tests"


class Checks:
    def __init__(self, job: Job, tell: Callable[[str], None]) -> None:
        """Raises ReviewError when there is neither a sandbox nor consent to do without."""
        self._job, self._tell = job, tell
        self._environment = job.setting.options.environment
        declared = {gate.id: gate for gate in job.setting.config.gates}
        for name in set(job.choices.skip_gate) - {*declared, TESTS}:
            raise ReviewError(f"--skip-gate: there is no gate '{name}'. {suggest(name, [*declared, TESTS])}")
        order = graphlib.TopologicalSorter({g.id: g.after for g in declared.values()}).static_order()
        self._gates = [declared[name] for name in order if name in declared.keys() - job.choices.skip_gate]
        self._selection = [node_id for given in job.choices.tests for node_id in _node_ids(given, job)]
        has_tests = any(map(COLLECTED_FILE.search, job.setting.change.head.entries))
        self._runs_tests = bool(has_tests or self._selection) and TESTS not in job.choices.skip_gate
        self._dependencies = _dependency_folders(job)
        self._sandbox = None if job.choices.no_sandbox else self._open_sandbox()
        self._gate_results = cache(self._run_gates)
        self._suite = cache(lambda tree: self._run_tests(tree, self._selection))
        self.proof_passes = cache(self._proof_passes)

    def begin(self) -> None:
        """A check that works for the user but not here would let any patch through, so that is an error."""
        tree = self._job.setting.change.head.tree
        passed = {gate.id for gate in self._job.result.gates if gate.outcome == "pass"}
        problems = {
            gate.id: (f"{gate.reason}. {gate.output[-300:]}", gate.id in passed)
            for gate in self._gate_results(tree, self._applicable(()))
            if gate.outcome != "pass"
        }
        if self._runs_tests:
            trial = self._suite(tree)
            if any(case.outcome == "timeout" and "stopped after" in case.message for case in trial.cases):
                raise ReviewError(
                    f"The tests take over {self._job.choices.test_timeout} s. "
                    "Raise --test-timeout, or choose some with --tests PATH."
                )
            if not _passed(trial):
                problems[TESTS] = (trial.problem or trial.output[-300:], TESTS in passed)
            elif failing := sum(case.failed for case in trial.cases):
                self._tell(f"{failing:,} tests fail before any patch, and so guard nothing.")
        for name, (problem, passed_in_review) in problems.items():
            if passed_in_review:
                raise ReviewError(
                    f"The gate '{name}' passed in the review, but not on a copy of the code: "
                    f"{clean_line(problem, limit=500)} If it needs other files, give --sandbox-read PATH. "
                    f"If it needs a network or credentials, give --skip-gate {name} or --no-sandbox."
                )
            self._tell(
                f"The gate '{name}' fails before any patch, and so guards nothing: {clean_line(problem)}"
            )

    def breakage(self, patch: Change) -> str | None:
        """What passed before the patch, and does not after it."""
        gates = self._applicable(patch.by_path)
        before, after = (self._gate_results(side.tree, gates) for side in (patch.base, patch.head))
        for old, new in zip(before, after, strict=True):
            if old.outcome == "pass" != new.outcome:
                return f"it breaks the gate '{new.id}': {new.reason}\n{new.output}"
        return self._broken_tests(patch.base.tree, patch.head.tree) if self._runs_tests else None

    def still_failing(self, names: Sequence[str], tree: str) -> list[str]:
        passing = {
            gate.id for gate in self._gate_results(tree, self._applicable(())) if gate.outcome == "pass"
        }
        # Part of the suite says nothing of the rest.
        if self._runs_tests and not self._selection and passes(self._suite(tree).cases):
            passing |= {TESTS} - {gate.id for gate in self._job.setting.config.gates}
        return [name for name in names if name not in passing]

    def _broken_tests(self, before: str, after: str) -> str | None:
        old, new = self._suite(before), self._suite(after)
        if new.problem and _passed(old):
            return f"the tests no longer run: {new.problem}"
        known = {case.node_id for case in old.cases if case.outcome != "skipped"}
        if added := [case for case in new.cases if case.failed and case.node_id not in known]:
            return f"it breaks {added[0].node_id}: {added[0].message}"
        # A skipped or uncollected test is lost too. Each is run again on both sides, in case it is flaky.
        if lost := sorted(_passed(old) - _passed(new)):
            new = self._run_tests(after, lost)
            if lost := sorted(_passed(self._run_tests(before, lost)) - _passed(new)):
                others = f", nor {len(lost) - 1:,} more" * (len(lost) > 1)
                return f"{lost[0]} no longer passes{others}\n{new.output}"
        return None

    def _run_tests(self, tree: str, node_ids: Sequence[str]) -> Trial:
        return run_trial(
            Snapshot(self._job.repository, tree),
            node_ids,
            environment=self._environment,
            timeout=self._job.choices.test_timeout,
            sandbox=self._sandbox,
        )

    def _proof_passes(self, test: str, tree: str) -> bool:
        snapshot = Snapshot(self._job.repository, tree)
        return passes(run_proof(test, snapshot, environment=self._environment, sandbox=self._sandbox).cases)

    def _applicable(self, patched: Collection[str]) -> tuple[str, ...]:
        paths = [*self._job.setting.change.by_path, *patched]
        return tuple(g.id for g in self._gates if not g.paths or any(map(Globs(g.paths).matching, paths)))

    def _run_gates(self, tree: str, names: tuple[str, ...]) -> list[GateResult]:
        """In one copy, since a gate may use what an earlier one built."""
        if not names:
            return []
        repository = self._job.repository
        with copy_of(Snapshot(repository, tree), self._sandbox) as copy:
            for command in (["init", "--template="], ["add", "--force", "."]):  # many tools ask git for files
                argv = ["git", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", *command]
                subprocess.run(argv, cwd=copy.root, env=repository.plain_environment, capture_output=True)
            for folder in () if self._sandbox else self._dependencies:
                link = copy.root / folder.relative_to(repository.root)
                if link.parent.is_dir() and not os.path.lexists(link):
                    link.symlink_to(folder, target_is_directory=True)
            environment = copy.environment(self._environment)

            def run(gate: Gate) -> GateResult:
                # Only the outcome matters, and a report's name could by now be a link to any file.
                gate = gate.model_copy(update={"report": None})
                wrap = copy.wrap if self._sandbox else None
                return run_gate(
                    gate, root=copy.root, environment=environment, out=repository.scratch, wrap=wrap
                ).result

            results = [run(gate) for gate in self._gates if gate.id in names]
            if not self._sandbox:
                _check_stayed_in(copy)
            return results

    def _open_sandbox(self) -> Sandbox:
        root, cwd = self._job.repository.root, self._job.setting.options.cwd
        readable = [(cwd / Path(name).expanduser()).resolve() for name in self._job.choices.sandbox_read]
        for path in readable:
            if not path.exists() or root.is_relative_to(path):
                raise ReviewError(f"--sandbox-read: {path} should exist, and not hold the repository.")
        for folder in self._dependencies:
            readable += [folder] if folder.name == "node_modules" else [folder / f for f in CODE_FOLDERS]
        try:
            programs = [gate.run[0] for gate in self._gates]
            return open_sandbox(root, self._environment, programs=programs, readable=readable)
        except ReviewError as error:
            raise ReviewError(
                f"`fix` runs model-written code when it checks a patch. {error} "
                "To run that code with all your rights, give --no-sandbox. --dry-run runs none."
            ) from None


def _check_stayed_in(copy: Copy) -> None:
    try:
        copy.events()
    except ReviewError as error:
        raise ReviewError(
            f"A gate may have checked your working tree and not the patch: {error}. "
            "Use the sandbox, or leave that gate out with --skip-gate."
        ) from None


def _passed(trial: Trial) -> set[str]:
    return {case.node_id for case in trial.cases if case.outcome == "passed"}


def _node_ids(given: str, job: Job) -> list[str]:
    name, colons, rest = given.partition("::")
    head, file = job.setting.change.head, (job.setting.options.cwd / name).resolve()
    path = Path(os.path.relpath(file, job.repository.root)).as_posix()
    if path in head.entries:
        return [path + colons + rest]
    if files := list(filter(COLLECTED_FILE.search, head.paths_under("" if path == "." else path))):
        return files
    raise ReviewError(f"--tests: '{given}' holds no test of the reviewed code. Give a file or a folder.")


def _dependency_folders(job: Job) -> list[Path]:
    """Installed packages that git ignores, so that the copy lacks them."""
    repository = job.repository
    folders = (repository.root / path for path in ignored_paths(repository) if path.endswith("/"))
    return [folder for folder in folders if folder.name == "node_modules" or (folder / "pyvenv.cfg").exists()]
