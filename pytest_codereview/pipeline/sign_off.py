"""Prints the commit to give --review-signed-off, or nothing. Why goes to standard error.

A step of its own, so that the step which runs gates needs no token.
"""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from pytest_codereview.change.ci import Build, detect_build, github_event
from pytest_codereview.change.git import Repository
from pytest_codereview.errors import ReviewError
from pytest_codereview.hosting.gh import Gh
from pytest_codereview.hosting.gitlab import GitLabApi
from pytest_codereview.pipeline.approvals import Approvals, GitHubApprovals, GitLabApprovals
from pytest_codereview.reports.text import one_line, plain

QUEUE_REF = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+$")
REMOTE_URL = re.compile(r"(?:(https?)://|ssh://)?(?:[^@/]+@)?([^:/]+)(:\d+(?=/))?[:/](.+?)(?:\.git)?/?")
MOST_PUSHED_COMMITS = 100


def find_sign_off(repository: Repository, variables: Mapping[str, str]) -> tuple[str, str]:
    """The commit, which is empty without a sign-off, and the reason."""
    build, head = detect_build(variables), repository.line("rev-parse", "HEAD")
    approvals = _approvals(repository.root, variables)
    queued = QUEUE_REF.search((github_event(variables).get("merge_group") or {}).get("head_ref", ""))
    number = queued[1] if queued else build.pull_request
    if number is None:
        return _of_push(repository, build, head, approvals)
    approval = approvals.of_head(number)
    if approval is None:
        return "", "No sign-off: no maintainer other than the author has approved the head commit."
    reason = f"{approval.maintainer} approved {approval.commit[:10]}"
    # The service itself made this commit, from the approved head and what is ahead of it in the queue.
    is_in_train = variables.get("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train" and (
        variables.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") == approval.commit
    )
    if queued or is_in_train:
        return head, f"{reason}, which the queue merged as {head[:10]}."
    return approval.commit, f"{reason}."


def _of_push(repository: Repository, build: Build, head: str, approvals: Approvals) -> tuple[str, str]:
    """A merge makes a commit that nobody approved. It is signed off if all that it brings in was."""
    before = repository.commit_of(build.before) if build.before else None
    commits = repository.line("rev-list", "--first-parent", head, f"^{before}").split() if before else []
    if not commits or len(commits) > MOST_PUSHED_COMMITS:
        return (
            "",
            f"No sign-off: this is not a pull request, nor a push of up to {MOST_PUSHED_COMMITS} commits.",
        )
    approved: set[str] = set()
    for commit in commits:
        number = approvals.merged_as(commit, build.branch or "")
        if number is None or not (number in approved or approvals.of_head(number)):
            return (
                "",
                f"No sign-off: {commit[:10]} does not come from a pull request that a maintainer approved.",
            )
        approved.add(number)
    return head, f"Every pushed commit comes from an approved pull request: {', '.join(sorted(approved))}."


def _approvals(root: Path, variables: Mapping[str, str]) -> Approvals:
    if variables.get("GITHUB_ACTIONS"):
        address = f"{variables.get('GITHUB_SERVER_URL')}/{variables.get('GITHUB_REPOSITORY')}"
    else:
        address = variables.get("GIT_URL", "")  # Jenkins
    if variables.get("GITLAB_CI"):
        project = variables.get("CI_MERGE_REQUEST_PROJECT_ID") or variables["CI_PROJECT_ID"]
        return GitLabApprovals(GitLabApi(variables["CI_API_V4_URL"], variables), project)
    if parts := REMOTE_URL.fullmatch(address):
        scheme, host, port, path = parts.groups("")
        if variables.get("GH_TOKEN"):
            # gh gives an Enterprise Server the token only if that server is the job's own.
            own_server = {"GITHUB_SERVER_URL": f"https://{host}", **variables}
            return GitHubApprovals(Gh(root, own_server, host), path)
        if variables.get("GITLAB_TOKEN"):
            server = f"{scheme}://{host}{port}" if scheme else f"https://{host}"
            return GitLabApprovals(GitLabApi(f"{server}/api/v4", variables), path)
    raise ReviewError("Give this step GH_TOKEN or GITLAB_TOKEN, and outside GitHub and GitLab also GIT_URL.")


def main() -> None:
    """Never fails the job: most changes need no sign-off, and one that does stays NEEDS_HUMAN."""
    try:
        with tempfile.TemporaryDirectory(prefix="codereview-") as scratch:
            commit, reason = find_sign_off(Repository(Path.cwd(), os.environ, Path(scratch)), os.environ)
    except ReviewError as error:
        commit, reason = "", f"No sign-off, since approvals cannot be read. {error}"
    print(plain(one_line(reason)), file=sys.stderr)
    print(commit)


if __name__ == "__main__":
    main()
