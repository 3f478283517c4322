"""One hook from start to end: the reviews that it runs, and whether they stop git."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_codereview import statuses
from pytest_codereview.change.git import Repository
from pytest_codereview.errors import ReviewError
from pytest_codereview.flags import as_arguments
from pytest_codereview.git_hooks import pushes
from pytest_codereview.options import NESTED_VARIABLE, Options
from pytest_codereview.reports.text import plain
from pytest_codereview.subreview import subreview

REMEDIES = {
    "fix": 'Fix it, or dismiss a finding that is wrong: `pytest-codereview dismiss ID --reason "..."`.',
    "retry": "The review did not finish. Remove the cause and try again: finished work is kept.",
}


def run_hook(given: Mapping[str, Any], *, remote: str | None, is_commit: bool) -> int:
    """`given` are the fields of `Options` that the user set."""
    if os.environ.get(NESTED_VARIABLE):
        return 0  # a gate that commits or pushes is already under review
    environment = _without_own_virtualenv(os.environ)
    with tempfile.TemporaryDirectory(prefix="codereview-") as scratch:
        repository = Repository(Path.cwd(), environment, Path(scratch))
        if is_commit:
            if (repository.git_dir / "MERGE_HEAD").exists():
                _say("a merge stages other people's work, so it is left for the review of the push.")
                return 0
            staged = ["--review-profile=commit", "--review-head=staged"]
            return _review("commit", staged, given, repository.root, environment)

        remote = remote or environment.get("PRE_COMMIT_REMOTE_NAME") or "origin"
        if "PRE_COMMIT_REMOTE_NAME" in environment or "PRE_COMMIT_TO_REF" in environment:
            updates = pushes.from_pre_commit(environment, repository)
        elif sys.stdin.isatty() or environment.get("PRE_COMMIT"):
            raise ReviewError("No push was given. git runs this hook; by hand, use `pytest-codereview run`.")
        else:
            updates = pushes.from_git(os.fsdecode(sys.stdin.buffer.read()))
        base = given.get("base")
        for plan in pushes.plan_reviews(updates, repository, remote=remote, base=base):
            for note in plan.notes:
                _say(note)
            chosen = ["--review-profile=pre-push", *plan.arguments]
            # One blocked ref stops the whole push. Going on would cost money and overwrite its report.
            if plan.arguments and (status := _review("push", chosen, given, repository.root, environment)):
                return status
    return 0


def _review(
    action: str, chosen: list[str], given: Mapping[str, Any], root: Path, environment: Mapping[str, str]
) -> int:
    out = Options(cwd=Path.cwd(), environment=dict(environment), **given).report_folder(root)
    bypass = f"`git {action} --no-verify` skips this hook."
    arguments = [*chosen, *as_arguments(given)]
    try:
        result = subreview(arguments, cwd=Path.cwd(), out=out, environment=environment, show=True)
    except ReviewError as error:
        raise ReviewError(f"{error} {bypass}") from None
    if result.status in (0, statuses.NEEDS_HUMAN):
        if result.verdict == "NEEDS_HUMAN":
            _say(f"NEEDS_HUMAN: {result.reason} The {action} goes ahead; ask a maintainer to look at it.")
        return 0
    _say(f"the {action} is stopped. {REMEDIES[result.next]} {bypass}")
    if result.subject.dirty and any(gate.outcome == "fail" for gate in result.gates):
        _say("gates ran on your working tree, which has other edits. If those are the cause, stash them.")
    return result.status


def _without_own_virtualenv(environment: Mapping[str, str]) -> dict[str, str]:
    """pre-commit activates the virtualenv that it made for us, whose `pytest` would hide the project's."""
    variables, prefix = dict(environment), Path(sys.prefix)
    if variables.get("PRE_COMMIT") and prefix.name.startswith("py_env-"):
        folders = variables.get("PATH", "").split(os.pathsep)
        variables["PATH"] = os.pathsep.join(folder for folder in folders if Path(folder).parent != prefix)
        variables.pop("VIRTUAL_ENV", None)
    return variables


def _say(text: str) -> None:
    print(plain(f"review: {text}"), flush=True)
