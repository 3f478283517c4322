"""What a push sends, and how each of its refs is reviewed."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pytest_codereview.change.base import default_branch
from pytest_codereview.change.git import Repository
from pytest_codereview.errors import ReviewError
from pytest_codereview.phrases import counted
from pytest_codereview.processes import run_process

BRANCHES, TAGS, NOTES = "refs/heads/", "refs/tags/", "refs/notes/"
REMOTE_SECONDS = 5
# The local side is whatever was typed, such as `HEAD@{1 day ago}`, so it may hold spaces.
LINE = re.compile(r"(.+) ([0-9a-f]{40,64}) (\S+) ([0-9a-f]{40,64})")


@dataclass(frozen=True)
class Update:
    local_ref: str
    new: str | None  # None for a deletion
    remote_ref: str
    old: str | None  # None for a new ref, and when it is not known

    @property
    def name(self) -> str:
        return self.remote_ref.removeprefix(BRANCHES).removeprefix(TAGS)


@dataclass(frozen=True)
class Plan:
    notes: Sequence[str]
    arguments: Sequence[str] = ()  # of the review; none when there is nothing to review


def from_git(text: str) -> list[Update]:
    updates = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        if not (match := LINE.fullmatch(line)):
            raise ReviewError(
                f"'{line[:100]}' is not a line that git gives a pre-push hook. Pass its input on unchanged."
            )
        new, old = (name if name.strip("0") else None for name in (match[2], match[4]))
        updates.append(Update(match[1], new, match[3], old))
    return updates


def from_pre_commit(variables: Mapping[str, str], repository: Repository) -> list[Update]:
    """PRE_COMMIT_FROM_REF is not used: for a new branch it is a guess, not the remote's commit."""
    local = variables.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    remote = variables.get("PRE_COMMIT_REMOTE_BRANCH") or local
    return [Update(local, variables.get("PRE_COMMIT_TO_REF") or repository.commit_of(local), remote, None)]


def plan_reviews(
    updates: Sequence[Update], repository: Repository, *, remote: str, base: str | None
) -> Iterator[Plan]:
    planner = _Planner(repository, remote, base, updates)
    # Branches first, so that a tag on one of them is not reviewed again.
    return map(planner.plan, sorted(updates, key=lambda update: update.remote_ref.startswith(TAGS)))


class _Planner:
    def __init__(
        self, repository: Repository, remote: str, base: str | None, updates: Sequence[Update]
    ) -> None:
        self._repository, self._remote, self._base = repository, remote, base
        self._default = default_branch(repository)
        self._planned: list[str] = []
        self._reviews: set[tuple[str, str | None]] = set()
        wanted = [update.remote_ref for update in updates if update.new]
        self._tips = (
            _remote_tips(repository, remote, [*wanted, f"{BRANCHES}{self._default}"]) if wanted else {}
        )

    def plan(self, update: Update) -> Plan:
        repository, name = self._repository, update.name
        if update.new is None:
            return Plan([f"{name} is being deleted, so there is nothing to review."])
        commit = repository.commit_of(update.new)
        if commit is None or update.remote_ref.startswith(NOTES):
            return Plan([f"{name} holds no code to review."])
        if update.remote_ref.startswith(TAGS) and not self._count(
            commit, "--not", "--remotes", *self._planned
        ):
            return Plan([f"the tag {name} adds no commits, so there is nothing to review."])
        old = update.old or self._tip_of(update.remote_ref)
        notes = self._ahead(name, old, commit, "Pull first, unless you mean to replace it.")
        base = self._base or self._choose_base(update, commit, old)
        if base and (tip := repository.commit_of(base)) and not self._count(commit, f"^{tip}"):
            return Plan([*notes, f"{name} adds no commits to {_short(base)}, so there is nothing to review."])
        if (commit, base) in self._reviews:
            return Plan([*notes, f"{name} is at {commit[:10]} too, which was just reviewed."])
        self._reviews.add((commit, base))
        self._planned.append(commit)
        if base and not self._base and self._default and name != self._default:
            tip = self._tip_of(BRANCHES + self._default)
            notes += self._ahead(self._default, tip, commit, "This review does not see how the two combine.")

        is_branch = update.local_ref.startswith(BRANCHES) and repository.commit_of(update.local_ref) == commit
        arguments = [f"--review-head={update.local_ref if is_branch else commit}"]
        arguments.append(f"--review-base={base}" if base else f"--review-path={repository.root}")
        against = f"against {_short(base)}" if base else "whole: the remote has nothing to compare it with"
        notes.insert(0, f"{name} at {commit[:10]} is reviewed {against}.")
        if repository.commit_of("HEAD") != commit:
            arguments.append("--review-no-exec")
            notes.append(
                f"{commit[:10]} is not checked out, so gates are left out: they would see other code."
            )
        return Plan(notes, arguments)

    def _choose_base(self, update: Update, commit: str, old: str | None) -> str | None:
        """None when the commit shares no history with anything that is published."""
        repository, default = self._repository, self._default
        published = [f"refs/remotes/{remote}/{default}" for remote in (self._remote, "origin", "upstream")]
        is_default = update.remote_ref == f"{BRANCHES}{default}"
        candidates = [old, *published] if is_default else [*published, f"{BRANCHES}{default}", old]
        known = [name for name in candidates if name and repository.commit_of(name)]
        related = (name for name in known if repository.line("merge-base", name, commit, allow=(0, 1)))
        # A shallow clone may only hide the common ancestor. The review then says how to fetch it.
        return next(iter(known) if repository.is_shallow else related, None)

    def _tip_of(self, ref: str) -> str | None:
        tracking = f"refs/remotes/{self._remote}/{ref.removeprefix(BRANCHES)}"
        return self._tips.get(ref) or self._repository.commit_of(tracking)

    def _ahead(self, branch: str, tip: str | None, commit: str, advice: str) -> list[str]:
        if tip and not self._repository.commit_of(tip):
            return [f"the remote's {branch} is ahead, by commits that you have not fetched. {advice}"]
        count = self._count(tip, f"^{commit}") if tip else 0
        return [f"the remote's {branch} is ahead by {counted(count, 'commit')}. {advice}"] if count else []

    def _count(self, *revisions: str) -> int:
        return int(self._repository.line("rev-list", "--count", *revisions, "--"))


def _remote_tips(repository: Repository, remote: str, refs: Sequence[str]) -> dict[str, str]:
    """What the remote has now. Nothing, when it cannot say so at once and without a prompt."""
    environment = repository.plain_environment | {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "never"}
    with tempfile.TemporaryFile() as listing, tempfile.TemporaryFile() as errors:
        with suppress(OSError):
            run_process(
                ["git", "ls-remote", "--heads", "--", remote, *refs],
                cwd=repository.root,
                environment=environment,
                timeout=REMOTE_SECONDS,
                stdout=listing,
                stderr=errors,
            )
        listing.seek(0)
        rows = re.findall(r"^([0-9a-f]+)\t(\S+)$", listing.read().decode(errors="replace"), re.MULTILINE)
    return {ref: commit for commit, ref in rows}


def _short(name: str) -> str:
    is_id = re.fullmatch(r"[0-9a-f]{40,}", name)
    return name[:10] if is_id else name.removeprefix("refs/remotes/").removeprefix(BRANCHES)
