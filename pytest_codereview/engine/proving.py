"""--review-prove: a test for each finding. A proof adds to a finding, and never drops or demotes one."""

from __future__ import annotations

import os
import posixpath
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pytest_codereview.backends.protocol import BackendError
from pytest_codereview.change.edits import BadEdit, check_path
from pytest_codereview.change.masking import mask
from pytest_codereview.council.proof_request import (
    PROVE,
    Draft,
    nearest_test,
    parse_draft,
    proof_task,
    repair_request,
)
from pytest_codereview.digests import digest
from pytest_codereview.engine.hearing import Hearing
from pytest_codereview.engine.messages import Progress
from pytest_codereview.engine.proof_trials import Experiment, Showing, headed, path_of
from pytest_codereview.engine.setting import Setting
from pytest_codereview.engine.threads import explain_fault, spawn
from pytest_codereview.errors import ReviewError
from pytest_codereview.evidence.tool_output import clean_line
from pytest_codereview.judgement.duplicates import merge_duplicates, same_defect
from pytest_codereview.judgement.finding import Finding, Proof, worst_first
from pytest_codereview.sandbox import Sandbox, open_sandbox

MOST_PROOFS = 20
FOLDER = "proofs"
# pytest does not enter what it takes for a virtualenv: by the first file since 8.3, by the second before.
# A conftest.py would do too, but would displace the project's own in `from conftest import ...`.
MARKERS = ("pyvenv.cfg", "bin/activate")
MARKER_TEXT = "# Written by pytest-codereview, so that pytest does not collect the proofs from here.\n"


@dataclass(frozen=True, kw_only=True)
class Stored:
    draft: Draft
    proof: Proof
    trees: str  # a digest of the base and head that it was run on


def check_can_prove(setting: Setting) -> None:
    options = setting.options
    if not options.may_execute:
        other = "--review-pr" if options.pr else "--review-no-exec"
        raise ReviewError(f"--review-prove runs the repository's code, which {other} forbids. Drop one.")
    if options.offline:
        raise ReviewError("--review-prove needs a model, which --review-offline forbids. Drop one.")
    _sandbox(setting)


def prove_findings(findings: Sequence[Finding], hearing: Hearing, setting: Setting) -> list[Finding]:
    provable = [finding for finding in findings if _is_provable(finding, setting)]
    leaders = sorted((finding for finding in merge_duplicates(provable) if finding.is_open), key=worst_first)
    if not leaders:
        return list(findings)
    try:
        prover = _Prover(hearing, setting, _sandbox(setting))
    except ReviewError as error:
        proofs = [Proof(proved=False, reason=str(error))] * len(leaders)
    else:
        running = [spawn(partial(prover.prove, finding)) for finding in leaders[:MOST_PROOFS]]
        proofs = [_saved(future.result(), hearing.out) for future in running]
        proofs += [Proof(proved=False, reason=f"only the worst {MOST_PROOFS} findings are tried")] * len(
            leaders[MOST_PROOFS:]
        )

    def proof_of(finding: Finding) -> Proof | None:
        pairs = list(zip(leaders, proofs, strict=True))
        own = [proof for leader, proof in pairs if replace(leader, agreed=finding.agreed) == finding]
        return next(iter(own or (proof for leader, proof in pairs if same_defect(leader, finding))), None)

    return [replace(f, proof=proof_of(f)) if f in provable else f for f in findings]


def _sandbox(setting: Setting) -> Sandbox:
    try:
        return open_sandbox(setting.change.repository.root, setting.options.environment)
    except ReviewError as error:
        raise ReviewError(f"--review-prove runs model-written code only in a sandbox. {error}") from None


def _is_provable(finding: Finding, setting: Setting) -> bool:
    lens = setting.catalogue.lenses.get(finding.lens)
    # The other computed lenses state facts about the text, which no test can add to.
    is_behaviour = not lens or lens.runner != "computed" or lens.id == "broken-references"
    is_python = finding.file.endswith(".py") and setting.change.head.may_send(finding.file)
    return finding.disposition in ("kept", "undecided") and is_python and is_behaviour


@dataclass
class _Prover:
    hearing: Hearing
    setting: Setting
    sandbox: Sandbox
    _cores: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(os.cpu_count() or 1))

    def prove(self, finding: Finding) -> Proof:
        try:
            return self._recalled_or_new(finding)
        except (BackendError, BadEdit) as error:
            return Proof(proved=False, reason=mask(str(error)))
        except Exception as error:
            return Proof(proved=False, reason=mask(explain_fault(error)))

    def _recalled_or_new(self, finding: Finding) -> Proof:
        archive, subject = self.hearing.archive, self.setting.change.subject
        moorings, trees = archive.moorings, digest(subject.base, subject.tree)
        basis = moorings.basis(finding, moorings.host(finding, list(moorings.keys)))
        key = digest("proof", PROVE, self.hearing.refuter, basis, finding.id, finding.claim)
        stored = None if archive.fresh else archive.store.get(Stored, [key]).get(key)
        if stored and stored.trees == trees:
            return stored.proof
        self.hearing.send(Progress(f"{finding.lens}: proving the finding at {finding.location}"))
        neighbour = nearest_test(finding, self.setting.change.head)
        if stored:  # other code has changed, so the test is run again, which is free
            draft = stored.draft
            proof, showing = self._try(finding, draft, neighbour)
        if not stored or showing.is_faulty:
            draft, proof, showing = self._ask(finding, neighbour)
        if not showing.is_faulty:
            archive.store.update(Stored, [key], lambda *_: Stored(draft=draft, proof=proof, trees=trees))
        return proof

    def _ask(self, finding: Finding, neighbour: str | None) -> tuple[Draft, Proof, Showing]:
        task = proof_task(finding, self.setting.change.head, neighbour)
        conversation = self.hearing.conversation_about(finding, task)
        draft = conversation.ask(parse_draft)
        proof, showing = self._try(finding, draft, neighbour)
        if showing.is_faulty:
            repaired = conversation.ask(parse_draft, repair_request(showing.reason, showing.output))
            # A prediction that was made after seeing the failure would be none.
            draft = replace(repaired, exception=draft.exception)
            proof, showing = self._try(finding, draft, neighbour)
        return draft, proof, showing

    def _try(self, finding: Finding, draft: Draft, neighbour: str | None) -> tuple[Proof, Showing]:
        if not draft.test:
            reason = f"the model wrote no test: {clean_line(draft.explanation)}"
            return Proof(proved=False, reason=reason), Showing(reason=reason)
        change = self.setting.change
        beside = draft.beside if draft.beside in change.head.entries else neighbour or ""
        name = f"test_proof_{digest(finding.id, finding.claim, length=8)}.py"
        path = posixpath.join(posixpath.dirname(beside), name)
        check_path(change.head, path)
        test = headed(draft.test, path)
        experiment = Experiment(
            finding=finding,
            draft=draft,
            test=test,
            change=change,
            environment=self.setting.options.environment,
            sandbox=self.sandbox,
        )
        with self._cores:
            showing = experiment.run()
        return Proof(proved=showing.proved, reason=showing.reason, test=test), showing


def _saved(proof: Proof, out: Path) -> Proof:
    if not proof.proved:
        return proof
    folder, name = out / FOLDER, posixpath.basename(path_of(proof.test))
    if any(not file.name.startswith("test_proof_") for file in folder.rglob("*.py")):
        # The markers would hide that code's tests too.
        return replace(proof, reason=f"{proof.reason}; not saved, since {folder} holds other code")
    ignored = "".join(f"/{pattern}\n" for pattern in (".gitignore", *MARKERS, "test_proof_*.py"))
    files = {".gitignore": ignored, **dict.fromkeys(MARKERS, MARKER_TEXT), name: proof.test}
    try:
        for relative, text in files.items():
            file = folder / relative
            if not os.path.lexists(file) and not file.parent.is_symlink():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        return replace(proof, reason=f"{proof.reason}; not saved: {error.strerror}")
    return replace(proof, saved_as=f"{FOLDER}/{name}")
