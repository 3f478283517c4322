"""Resolves what to review, once, and freezes it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from pytest_codereview.change.base import Base, choose_base
from pytest_codereview.change.ci import Build, detect_build
from pytest_codereview.change.diff import changed_files
from pytest_codereview.change.exclusions import Exclusions
from pytest_codereview.change.git import Repository
from pytest_codereview.change.kinds import is_program, kind_of
from pytest_codereview.change.masking import mask
from pytest_codereview.change.model import Change
from pytest_codereview.change.names import masked_name
from pytest_codereview.change.snapshot import Snapshot
from pytest_codereview.change.working_tree import split_untracked, staged_tree, working_tree
from pytest_codereview.errors import ReviewError
from pytest_codereview.judgement.result import WHOLE_FILES, Subject
from pytest_codereview.options import Options

WORKING_TREE, STAGED = "working tree", "staged"
MOST_COMMITS = 100


@dataclass(frozen=True, kw_only=True)
class Target:
    """The two ends of a change. They are known before the configuration, which may depend on them."""

    base: Base
    head: str  # WORKING_TREE, STAGED, a ref, or the name of an inbound pull request
    tip: str | None  # the commit at, or beneath, the head; None before the first commit
    build: Build


def resolve_target(repository: Repository, options: Options) -> Target:
    build = detect_build(options.environment)
    head = options.head or ("HEAD" if options.in_ci else WORKING_TREE)
    is_uncommitted = head in (WORKING_TREE, STAGED)
    tip = repository.commit_of("HEAD" if is_uncommitted else head)
    if tip is None and not is_uncommitted:
        raise ReviewError(f"--review-head: '{head}' is not a commit. Give a branch, a commit or `staged`.")
    if tip is None:
        empty = repository.empty_tree()
        base = Base(empty, empty, "there is no commit yet")
    elif head == STAGED and not options.base:
        base = Base(tip, tip, "staged changes are compared with HEAD")
    elif options.path and not (options.in_ci and (options.base or build.target_branch)):
        base = Base(tip, tip, "")
    else:
        merging = repository.commit_of("MERGE_HEAD") if is_uncommitted else None
        base = choose_base(repository, tip, requested=options.base, build=build, merging=merging)
    return Target(base=base, head=head, tip=tip, build=build)


def freeze(repository: Repository, target: Target, options: Options, exclusions: Exclusions) -> Change:
    paths = [_inside(repository, options.cwd, path) for path in options.path]
    tip_tree = repository.line("rev-parse", f"{target.tip}^{{tree}}") if target.tip else None
    left_out: list[str] = []
    if target.head == WORKING_TREE:
        untracked, left_out = split_untracked(
            repository, lambda path: _is_source(path) and not exclusions.rule_for(path)
        )
        named = [path for path in paths if (repository.root / path).is_file()]
        tree = working_tree(repository, [*untracked, *named])
    else:
        tree = staged_tree(repository) if target.head == STAGED else str(tip_tree)
    dirty = target.head != WORKING_TREE and options.may_execute and working_tree(repository) != tree

    base_commit = repository.empty_tree() if paths else target.base.commit
    base = Snapshot(repository, base_commit, exclusions.never_send)
    head = Snapshot(repository, tree, exclusions.never_send)
    for path in paths:
        if path != "." and path not in head.entries and not head.paths_under(path):
            raise ReviewError(f"--review-path: '{path}' holds no file. Check it, or `git add` it.")
    files = tuple(exclusions.apply(file, base, head) for file in changed_files(base, head, paths))
    is_committed = target.head not in (WORKING_TREE, STAGED)
    if not files and target.build.pull_request and is_committed and not options.pr:
        raise ReviewError(
            f"This is a pull request's job, but {target.head} does not differ from the base "
            f"{base_commit[:10]} ({target.base.reason}). Check out the pull request's head, "
            "or fix --review-base."
        )
    subject = Subject(
        base=base_commit,
        base_reason=WHOLE_FILES if paths else target.base.reason,
        head=target.head,
        commit=_known_commit(repository, target) if tree == tip_tree else None,
        tree=tree,
        branch=masked_name(target.build.branch or _branch(repository, target) or "") or None,
        pull_request=target.build.pull_request,
        dirty=dirty,
    )
    return Change(
        repository=repository,
        subject=subject,
        base=base,
        head=head,
        files=files,
        untracked=tuple(masked_name(path) for path in left_out if not paths or _is_under(path, paths)),
        whole_files=bool(paths),
        commits=() if paths else _commit_messages(repository, target),
        description=mask(options.intent or target.build.description).strip(),
    )


def _is_source(path: str) -> bool:
    return is_program(path) or kind_of(path) in ("infra", "manifest")


def _is_under(path: str, folders: list[str]) -> bool:
    return any(folder == "." or path.startswith(f"{folder}/") for folder in folders)


def _inside(repository: Repository, cwd: Path, path: str) -> str:
    absolute = Path(os.path.normpath(cwd.resolve() / path))
    if not absolute.is_relative_to(repository.root):  # the checkout may be reached through a link
        absolute = Path(os.path.realpath(absolute))
    if not absolute.is_relative_to(repository.root):
        raise ReviewError(f"--review-path: '{path}' is outside the repository {repository.root}.")
    return absolute.relative_to(repository.root).as_posix()


def _known_commit(repository: Repository, target: Target) -> str | None:
    """People approve a pull request's own head, never the CI system's trial merge of it."""
    is_trial_merge = target.tip == target.build.merge_commit
    return (is_trial_merge and repository.commit_of(f"{target.tip}^2")) or target.tip


def _branch(repository: Repository, target: Target) -> str | None:
    ref = "HEAD" if target.head in (WORKING_TREE, STAGED) else target.head
    name = repository.line("rev-parse", "--verify", "-q", "--symbolic-full-name", ref, allow=(0, 1, 128))
    return name.removeprefix("refs/heads/") if name.startswith("refs/") else None


def _commit_messages(repository: Repository, target: Target) -> tuple[str, ...]:
    if target.tip is None:
        return ()
    span = (target.tip, f"^{target.base.commit}")
    log = repository.run(
        "log", "-z", "--no-merges", "--no-notes", f"-{MOST_COMMITS}", "--format=%B", *span, "--"
    )
    messages = (mask(message).strip() for message in log.decode(errors="replace").split("\0"))
    return tuple(reversed([message for message in messages if message]))
