"""An inbound pull request, as git objects that exist only for the length of the review."""

from __future__ import annotations

import re
from urllib.parse import quote

from pytest_codereview.change.base import Base
from pytest_codereview.change.ci import Build
from pytest_codereview.change.git import GitError, Repository
from pytest_codereview.change.target import Target
from pytest_codereview.errors import ReviewError
from pytest_codereview.hosting.gh import Gh, PullRequest
from pytest_codereview.hosting.rest import Refusal
from pytest_codereview.options import Options

# Tried after the user's own helpers. It lets a token in GH_TOKEN read a private repository.
GH_LOGIN = "credential.helper=!gh auth git-credential"


def fetch_pull_request(repository: Repository, options: Options) -> Target:
    """GitHub is asked once. Everything after that goes by commit, so a new push changes nothing."""
    for name, value in (("base", options.base), ("head", options.head)):
        if value:
            raise ReviewError(
                f"--review-pr takes both ends from the pull request. Leave out --review-{name}."
            )
    gh = Gh(repository.root, repository.plain_environment)
    pull = gh.pull_request(options.pr or "")
    tip = _target_tip(gh.at(pull), pull)
    # A merged pull request is part of its target, and would differ from the tip's history in nothing.
    compared = tip if pull.is_open else pull.base
    _fetch(repository, pull, {pull.head, tip, compared})
    build = Build(
        pull_request=pull.url,
        branch=pull.head_branch,
        description=f"{pull.title}\n\n{pull.body}".replace("\r\n", "\n"),
    )
    commit = repository.line("merge-base", compared, pull.head, allow=(0, 1))
    if not commit:
        fix = (
            "The clone is shallow: run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout."
        )
        raise ReviewError(
            f"The head {pull.head[:10]} of {pull.url} and its target '{pull.base_branch}' at {compared[:10]} "
            f"have no common ancestor. {fix if repository.is_shallow else 'Rebase it on its target.'}"
        )
    if commit == pull.head:
        raise ReviewError(f"{pull.url} has no commit that '{pull.base_branch}' lacks. Check the number.")
    base = Base(commit, tip, f"merge base with {pull.base_branch}, the pull request's target")
    return Target(head=f"pull request {pull.number}", tip=pull.head, base=base, build=build)


def _target_tip(gh: Gh, pull: PullRequest) -> str:
    try:
        found = gh.api(f"repos/{pull.repository}/git/ref/heads/{quote(pull.base_branch)}")
    except Refusal as refusal:
        if refusal.status == 404 and not pull.is_open:  # the branch has been deleted since
            return pull.base
        raise
    return str(found["object"]["sha"])


def _fetch(repository: Repository, pull: PullRequest, commits: set[str]) -> None:
    if not (missing := sorted(commit for commit in commits if not repository.commit_of(commit))):
        return
    login = Gh(repository.root, repository.plain_environment, pull.host).enterprise_login()
    try:
        repository.fetch(_address(repository, pull), missing, settings=[GH_LOGIN], variables=login)
    except GitError as error:
        raise ReviewError(
            f"The commits of {pull.url} cannot be fetched. Check that `git fetch` works here, and that "
            f"the login may read the repository's contents. {error}"
        ) from None


def _address(repository: Repository, pull: PullRequest) -> str:
    """The user's own address for the repository, if they have one: it may be SSH, which is known to work."""
    same = re.compile(rf"[/@]{re.escape(pull.host)}(:\d+)?[:/]{re.escape(pull.repository)}(\.git)?/?$", re.I)
    remotes = repository.line("config", "--get-regexp", r"^remote\..*\.url$", allow=(0, 1)).splitlines()
    return next((line.partition(" ")[2] for line in remotes if same.search(line)), pull.clone_url)
