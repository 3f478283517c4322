"""What `fix` starts from: a recorded review, and the code and rules that it was made of."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pytest_codereview.change.diff import changed_files
from pytest_codereview.change.exclusions import Exclusions
from pytest_codereview.change.git import Repository
from pytest_codereview.change.model import Change
from pytest_codereview.change.snapshot import Snapshot
from pytest_codereview.change.target import STAGED, WORKING_TREE
from pytest_codereview.engine.setting import Setting, open_setting
from pytest_codereview.errors import ReviewError, suggest
from pytest_codereview.judgement.finding import Finding, worst_first
from pytest_codereview.judgement.result import Result
from pytest_codereview.options import Options
from pytest_codereview.reports.record import load_result

AGAIN = "Run the review again, then `fix`."


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The options of `fix` itself. Its help explains each."""

    dry_run: bool
    finding: Sequence[str]
    branch: str | None
    worktree: str | None
    rounds: int
    max_lines: int
    tests: Sequence[str]
    test_timeout: int
    skip_gate: Sequence[str]
    sandbox_read: Sequence[str]
    no_sandbox: bool


@dataclass(frozen=True, kw_only=True)
class Job:
    choices: Choices
    setting: Setting  # as it was for the review; no patch can alter it
    result: Result
    out: Path
    parent: str | None  # the commit at, or beneath, the reviewed code

    @property
    def repository(self) -> Repository:
        return self.setting.change.repository

    @cached_property
    def findings(self) -> list[Finding]:
        standing = {finding.id: finding for finding in self.result.findings if finding.is_open}
        for name in self.choices.finding:
            if name not in standing:
                advice = suggest(name, standing) if standing else "It has none."
                raise ReviewError(f"--finding: '{name}' is not an open finding of the review. {advice}")
        return sorted((standing[name] for name in {*(self.choices.finding or standing)}), key=worst_first)

    def between(self, base: Snapshot, head: Snapshot) -> Change:
        config = self.setting.config
        exclusions = Exclusions(config.exclude, config.never_send)
        base, head = (Snapshot(self.repository, side.tree, exclusions.never_send) for side in (base, head))
        files = tuple(exclusions.apply(file, base, head) for file in changed_files(base, head))
        return replace(self.setting.change, base=base, head=head, files=files, whole_files=False)


def open_job(options: Options, choices: Choices, scratch: Path) -> Job:
    """Refuses a review that is not of the present code, or was held to other rules."""
    repository = Repository(options.cwd, options.environment, scratch)
    out = options.report_folder(repository.root)
    if not (out / "review.json").exists():
        raise ReviewError(
            f"There is no review in {out}. Run `pytest --review` first, or name its folder with --review-out."
        )
    result = load_result(out / "review.json")
    subject = result.subject
    parent = repository.commit_of("HEAD" if subject.head in (WORKING_TREE, STAGED) else subject.head)
    if not parent and subject.head not in (WORKING_TREE, STAGED):
        raise ReviewError(f"The review is of {subject.head}, which is not here. Check it out. {AGAIN}")
    options = replace(options, head=subject.head, profile=result.policy.profile, no_exec=True)
    if subject.base == repository.empty_tree():
        paths = (repository.root / file.path for file in result.files if file.added)
        options = replace(options, path=tuple(map(str, paths)) or (str(repository.root),))
    else:
        options = replace(options, base=options.base or subject.base)
    try:
        setting = open_setting(options, scratch)
    except ReviewError as error:
        raise ReviewError(f"The review in {out} cannot be taken up. {error}") from None
    now = setting.change.subject
    if (now.tree, now.base) != (subject.tree, subject.base):
        what = "the code" if now.tree != subject.tree else "its base"
        raise ReviewError(f"The review in {out} is out of date: {what} has changed since. {AGAIN}")
    if setting.review.policy.digest != result.policy.digest:
        raise ReviewError(
            f"The review in {out} had another configuration ({result.policy.source}). "
            "Give `fix` the same --review-config and --review-base, or run the review again."
        )
    return Job(choices=choices, setting=setting, result=result, out=out, parent=parent)
