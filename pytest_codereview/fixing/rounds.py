"""The loop: ask for a patch, check it, and keep it only if it helps and nothing is worse."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pytest_codereview.change.masking import mask
from pytest_codereview.change.model import Change
from pytest_codereview.change.snapshot import decode
from pytest_codereview.evidence.withheld import without_private_lines
from pytest_codereview.fixing.branch import Branch
from pytest_codereview.fixing.checks import Checks
from pytest_codereview.fixing.guard import Guard
from pytest_codereview.fixing.job import Job
from pytest_codereview.fixing.models import Models, reported_again
from pytest_codereview.fixing.plan import Batch, Item, plan_batches
from pytest_codereview.judgement.finding import SEVERITY_RANK, Finding
from pytest_codereview.phrases import counted
from pytest_codereview.reports.text import clip, one_line
from pytest_codereview.trial import overlaid

LONGEST_SETBACK = 12_000


@dataclass(frozen=True)
class Workshop:
    """What a dry run does without."""

    checks: Checks
    branch: Branch


class Rounds:
    def __init__(self, job: Job, models: Models, tell: Callable[[str], None]) -> None:
        self._job, self._models, self._tell = job, models, tell
        self._guard = Guard(job)
        self.items = [Item(finding) for finding in job.findings]
        self.change = job.setting.change  # the author's, with every patch that was kept
        self._reported: Sequence[Finding] = job.result.findings  # by the latest review of that
        self._reproduced: set[Item] = set()
        self._commit = ""
        for item in self.items:
            if reason := self._why_not(item.finding):
                item.settle("needs-person", reason)

    def plan(self) -> list[Batch]:
        return plan_batches(self.items, self.change.head)

    def preview(self) -> None:
        for batch in self.plan():
            if patch := self._ask(batch):
                self._tell(_diff(patch))
                self._adopt(patch)
                for item in batch.items:
                    item.settle("proposed", "nothing was run to check the patch")

    def work(self, workshop: Workshop) -> None:
        self._commit = workshop.branch.start()
        self._reported = self._review(self._commit, workshop)
        self._reproduced = {item for item in self.items if reported_again(item.finding, self._reported)}
        for _ in range(self._job.choices.rounds):
            for planned in self.plan():
                # An earlier patch may have cured these too.
                batch = Batch(tuple(item for item in planned.items if item.state == "open"), planned.users)
                if batch.items and (patch := self._ask(batch)):
                    self._try(batch, patch, workshop)
        for item in self.items:
            if item.state == "open":
                tries = f"{counted(self._job.choices.rounds, 'round')} did not fix it"
                item.settle("needs-person", f"{tries}; {item.note}")

    def _why_not(self, finding: Finding) -> str | None:
        if finding.disposition != "kept":
            return f"it is {finding.disposition}: {finding.reason or finding.claim}"
        if not finding.file:
            return "it is about the description, not the code"
        if finding.lens == "secrets":
            return "a secret must be revoked and taken out of the history, which no patch does"
        if not self.change.head.may_send(finding.file):
            return f"{finding.file} is a never-send file"
        return self._guard.protection(finding.file)

    def _ask(self, batch: Batch) -> Change | None:
        """A patch that may be tried. Otherwise the items say why there is none."""
        self._tell(f"{batch.file}: asking for a patch for {counted(len(batch.items), 'finding')}")
        findings = [self._as_it_stands(item.finding) for item in batch.items]
        setbacks = [setback for item in batch.items for setback in item.setbacks]
        answer = self._models.patch_for(findings, setbacks, self.change)
        if isinstance(answer, str):
            self._set_back(batch.items, "refused", answer)
            return None
        patch = self._job.between(self.change.head, overlaid(self.change.head, answer.files))
        size, most = sum(file.added + file.removed for file in patch.files), self._job.choices.max_lines
        if answer.outcome != "fixed" or size > most:
            note = (
                f"its patch has {size:,} lines, over --max-lines {most:,}. " * (size > most) + answer.summary
            )
            if len(batch.items) > 1:  # one of them may be the cause
                self._set_back(batch.items, "not patched together with others", note)
            else:
                batch.items[0].settle("too-big" if answer.outcome == "fixed" else answer.outcome, note)
                self._tell(f"  left: {one_line(note)}")
        elif objection := self._guard.objection(patch, [batch.file]):
            self._set_back(batch.items, "refused", objection, patch)
        else:
            self._tell(f"  {clip(one_line(answer.summary), 300)} ({counted(size, 'line')})")
            return patch
        return None

    def _as_it_stands(self, finding: Finding) -> Finding:
        return replace(reported_again(finding, self._reported) or finding, proof=finding.proof)

    def _try(self, batch: Batch, patch: Change, workshop: Workshop) -> None:
        """Cheapest checks first. Until the last, the patch is on no branch, so to undo it is to forget it."""
        proofs = {
            item: workshop.checks.proof_passes(proof.test, patch.head.tree)
            for item in self.items
            if (proof := item.finding.proof) and proof.proved and item.state in ("open", "fixed")
        }
        hopeful = [item for item in batch.items if proofs.get(item, True)]
        relapsed = [item for item, passes in proofs.items() if item.state == "fixed" and not passes]
        harm = (
            (relapsed and f"the proof of {relapsed[0].finding.id} fails again")
            or (not hopeful and "the proof still fails")
            or workshop.checks.breakage(patch)
        )
        if harm:
            return self._set_back(batch.items, "undone", harm, patch)
        commit = workshop.branch.commit(patch.head.tree, _message(batch))
        is_emptied = not self._job.between(self.change.base, patch.head).files
        reported = () if is_emptied else self._review(commit, workshop)
        candidates = {*hopeful, *(item for item, passes in proofs.items() if passes and item.state == "open")}
        cured = {item for item in candidates if not reported_again(item.finding, reported)}
        harm = self._new_harm(reported)
        if harm or cured.isdisjoint(batch.items):
            self._set_back(batch.items, "undone", harm or "the review still finds it", patch)
            self._review(self._commit, workshop)  # a replay, so that the lenses forget the patch too
            return None
        workshop.branch.keep(commit)
        self._adopt(patch)
        self._commit, self._reported = commit, reported
        self._tell(f"  kept as {commit[:10]}")
        for item in cured:
            if item in proofs or item in self._reproduced:
                shown_by = "its proof passes" if item in proofs else "the review no longer finds it"
                item.settle("fixed", f"in {commit[:10]}: {shown_by}")
            else:
                item.settle("patched", f"in {commit[:10]}, but no lens or proof could check it; review again")
        for item in set(batch.items) - cured:
            item.note = "the patch for the other findings did not fix it"
            item.setbacks.append(item.note)
        return None

    def _new_harm(self, reported: Sequence[Finding]) -> str | None:
        mended = [item.finding for item in self.items if item.state == "fixed"]
        for finding in (finding for finding in reported if finding.is_open):
            before = reported_again(finding, self._reported)
            is_worse = not before or SEVERITY_RANK[finding.severity] < SEVERITY_RANK[before.severity]
            if is_worse and (finding.is_serious or reported_again(finding, mended)):
                return f"it brings a {finding.severity} finding at {finding.location}: {finding.claim}"
        return None

    def _review(self, commit: str, workshop: Workshop) -> Sequence[Finding]:
        with workshop.branch.on_trial(commit) as ref:
            return self._models.review(ref).findings

    def _adopt(self, patch: Change) -> None:
        self.change = self._job.between(self.change.base, patch.head)

    def _set_back(self, items: Sequence[Item], fate: str, reason: str, patch: Change | None = None) -> None:
        reason = without_private_lines(mask(reason), self.change.head)
        headline = clip(one_line(reason.partition("\n")[0]), 300)
        self._tell(f"  {fate}: {headline}")
        for item in items:
            item.note = f"the last patch was {fate}: {headline}"
            setback = f"It was {fate}: {reason}\n{_diff(patch) if patch else ''}"
            item.setbacks.append(clip(setback, LONGEST_SETBACK))


def _diff(patch: Change) -> str:
    sides = (patch.base.tree, patch.head.tree)
    return mask(decode(patch.head.repository.run("diff-tree", "-p", "--text", "--no-textconv", *sides)))


def _message(batch: Batch) -> str:
    """Nothing that a model wrote: a commit message can close issues, skip CI and steer the next review."""
    ids = "\n".join(item.finding.id for item in batch.items)
    return f"Fix review findings in {one_line(batch.file)}\n\nWritten by a model, for:\n{ids}"
