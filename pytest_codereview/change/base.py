"""Chooses the commit that a change is compared with."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_codereview.change.ci import Build
from pytest_codereview.change.git import Repository
from pytest_codereview.errors import ReviewError

USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
TRIAL_MERGE = "first parent of the trial merge"


@dataclass(frozen=True)
class Base:
    commit: str  # or the empty tree
    target: str  # the tip of the target branch, whose rules apply in CI
    reason: str


def choose_base(
    repository: Repository, head: str, *, requested: str | None, build: Build, merging: str | None = None
) -> Base:
    """`merging` is the other parent of a merge in progress, whose files are in the head already."""

    def merge_base(name: str, candidates: list[str], why: str) -> Base:
        target = next(filter(None, map(repository.commit_of, candidates)), None)
        if target is None:
            raise ReviewError(
                f"The base '{name}' ({why}) is not in this clone. {_fix(repository, name, build)}"
            )
        commit = repository.line("merge-base", target, *filter(None, (head, merging)), allow=(0, 1))
        if not commit:
            raise ReviewError(
                f"The head {head[:10]} and the base '{name}' at {target[:10]} ({why}) have no common "
                f"ancestor in this clone. {_fix(repository, name, build)}"
            )
        return Base(commit, target, f"merge base with {name}, {why}")

    if requested:
        return merge_base(requested, [requested, f"origin/{requested}"], "given by --review-base")
    if head == build.merge_commit and repository.commit_of(f"{head}^2"):
        parent = repository.line("rev-parse", f"{head}^1")
        return Base(parent, parent, f"{TRIAL_MERGE} made by {build.system}")
    if build.target_branch or build.target_commits:
        branch = _branch_refs(build.target_branch) if build.target_branch else []
        name = build.target_branch or build.target_commits[0]
        return merge_base(
            name, [*branch[:2], *build.target_commits, *branch[2:]], f"the target in {build.system}"
        )
    if build.has_no_change:
        return Base(head, head, f"a tag or scheduled build in {build.system} has no change")
    default = build.default_branch or default_branch(repository)
    if default is None:
        raise ReviewError(
            "No default branch was found to compare with. Name one with --review-base REF, "
            "or run `git remote set-head origin --auto`."
        )
    if build.before and build.branch == default:
        why = f"the commit before this push in {build.system}"
        if not build.before.strip("0"):
            empty = repository.empty_tree()
            return Base(empty, empty, f"the first push to {default}")
        return merge_base(build.before, [build.before], why)
    refs = _branch_refs(default)
    if not build.system and _is_behind(repository, *refs[:2]):
        return merge_base(f"upstream/{default}", refs[1:2], "the default branch, which origin's is behind")
    return merge_base(default, refs, "the default branch")


def _is_behind(repository: Repository, fork: str, upstream: str) -> bool:
    if not (newer := repository.commit_of(upstream)) or not (older := repository.commit_of(fork)):
        return False
    return older != newer and repository.line("merge-base", older, newer, allow=(0, 1)) == older


def default_branch(repository: Repository) -> str | None:
    if remote_head := repository.line("symbolic-ref", "-q", "refs/remotes/origin/HEAD", allow=(0, 1)):
        return remote_head.removeprefix("refs/remotes/origin/")
    refs = repository.line("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").split("\n")
    configured = repository.line("config", "init.defaultBranch", allow=(0, 1))
    known = (name for name in (*USUAL_DEFAULT_BRANCHES, configured) if set(_branch_refs(name)) & set(refs))
    only_branch = refs[0].removeprefix("refs/heads/") if len(refs) == 1 and "/heads/" in refs[0] else None
    return next(known, only_branch)


def _branch_refs(branch: str) -> list[str]:
    """Full names, so that a tag with the branch's name cannot stand in for it."""
    return [f"refs/remotes/origin/{branch}", f"refs/remotes/upstream/{branch}", f"refs/heads/{branch}"]


def _fix(repository: Repository, name: str, build: Build) -> str:
    name = name.removeprefix("origin/")
    is_shallow = repository.is_shallow
    is_revision = len(name) >= 40 or any(sign in name for sign in "~^")
    refspec = "" if is_revision else f" +refs/heads/{name}:refs/remotes/origin/{name}"
    command = f"git fetch{' --unshallow' * is_shallow} origin{refspec}"
    advice = f" In {build.system}, {build.fetch_advice}." if build.system else ""
    return (
        f"{'The clone is shallow. ' * is_shallow}Run `{command}`, or name another with --review-base.{advice}"
    )
