"""A CI job's review: `pytest-codereview run`, fitted to who sent the change, and then what to do next."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_codereview.change.ci import detect_build, github_event
from pytest_codereview.errors import ReviewError
from pytest_codereview.judgement.result import Result
from pytest_codereview.options import DEFAULT_REPORT_FOLDER
from pytest_codereview.reports.text import plain
from pytest_codereview.statuses import USAGE_ERROR
from pytest_codereview.subreview import subreview

ARGUMENTS_VARIABLE = "CODEREVIEW_ARGUMENTS"
KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
DEPENDABOT = "dependabot[bot]"
# These name files through which a gate could steer the later steps, which hold the token.
RUNNER_FILES = ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE")


def main(arguments: Sequence[str]) -> int:
    variables = {name: value for name, value in os.environ.items() if value or name not in KEYS}
    try:
        outsider = None if any(key in variables for key in KEYS) else _outsider(variables)
        result = subreview(
            [*arguments, *_further_arguments(variables), *["--review-offline"] * bool(outsider)],
            cwd=Path.cwd(),
            out=Path.cwd() / DEFAULT_REPORT_FOLDER,
            environment={name: value for name, value in variables.items() if name not in RUNNER_FILES},
            show=True,
        )
    except ReviewError as error:
        print(plain(f"ERROR: {error}"), file=sys.stderr)
        return USAGE_ERROR
    steps = [_without_a_key(outsider, result, variables) if outsider else "", _next_step(result, variables)]
    for step in filter(None, steps):
        print(f"::warning title=Next step::{step}" if variables.get("GITHUB_ACTIONS") else f"Next: {step}")
    if output := variables.get("GITHUB_OUTPUT"):
        with Path(output).open("a", encoding="utf-8") as file:
            file.write(f"verdict={result.verdict}\n")
    return result.status


def _further_arguments(variables: Mapping[str, str]) -> list[str]:
    try:
        given = shlex.split(variables.get(ARGUMENTS_VARIABLE, ""))
    except ValueError as error:
        raise ReviewError(f"{ARGUMENTS_VARIABLE} cannot be split: {error}. Check its quotes.") from None
    if variables.get("GITHUB_EVENT_NAME") == "pull_request_target" and "--review-no-exec" not in given:
        raise ReviewError(
            "On pull_request_target, gates would run a fork's code beside your secrets. "
            "Use the pull_request event, or add --review-no-exec."
        )
    # In a train the target is the car ahead. In a fork's own pipeline, `origin` is the fork.
    base = None
    if variables.get("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train":
        base = variables.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
    elif variables.get("CI_PROJECT_ID") != variables.get("CI_MERGE_REQUEST_PROJECT_ID"):
        base = variables.get("CI_MERGE_REQUEST_DIFF_BASE_SHA")
    return [*[f"--review-base={base}"] * bool(base), *given]


def _outsider(variables: Mapping[str, str]) -> str | None:
    """Who sent the change, if the CI system keeps secrets from them. For anybody else, no key is a fault."""
    pull = github_event(variables).get("pull_request") or {}
    if DEPENDABOT in (variables.get("GITHUB_ACTOR"), (pull.get("user") or {}).get("login")):
        return "Dependabot"
    source = ((pull.get("head") or {}).get("repo") or {}).get("full_name")  # a deleted fork has none
    is_fork = (
        (pull and source != variables.get("GITHUB_REPOSITORY"))
        or variables.get("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") != variables.get("CI_MERGE_REQUEST_PROJECT_ID")
        or variables.get("CHANGE_FORK")
    )
    return "a fork" if is_fork else None


def _without_a_key(outsider: str, result: Result, variables: Mapping[str, str]) -> str:
    if outsider == "Dependabot":
        remedy = "add ANTHROPIC_API_KEY to the repository's Dependabot secrets"
    elif variables.get("GITHUB_ACTIONS"):
        remedy = (
            f"a maintainer runs `pytest-codereview run --review-pr {result.subject.pull_request}`, "
            "which runs none of its code, and then `pytest-codereview post`"
        )
    else:
        remedy = (
            "a maintainer fetches the commit and runs "
            f"`pytest-codereview run --review-no-exec --review-head {result.subject.commit}`"
        )
    return f"No model read this change, since a job for {outsider} gets no key. For a full review, {remedy}."


def _next_step(result: Result, variables: Mapping[str, str]) -> str:
    if not result.status:
        return ""
    if result.next == "retry":
        return "The review did not finish. Remove the cause named above and run this job again: it resumes."
    commit = (result.subject.commit or "")[:10]
    if variables.get("GITHUB_EVENT_NAME") == "merge_group":
        remedy = "Fix what blocks it" if result.next == "fix" else "Have a maintainer approve its head commit"
        return f"The pull request leaves the queue. {remedy}, then queue it again."
    if not result.subject.pull_request:
        is_jenkins = detect_build(variables).system == "Jenkins"  # which starts from its last success
        onward = "Each build reviews it until one passes." if is_jenkins else "The next push starts from it."
        if result.next == "fix":
            return f"{commit} is already on the branch. Fix it or revert it. {onward}"
        accept = f"build with SIGNED_OFF={commit}" if is_jenkins else "leave it"
        return f"{commit} landed with no sign-off. Once it is read, {accept} or revert it. {onward}"
    approve = f"a maintainer other than the author approves {commit}, and this job runs again"
    if result.next == "ask-human":
        return f"A person must look: {approve}. A later push needs a new approval."
    if any(rule.id == "review-config-changed" and rule.fired for rule in result.rules):
        return f"Fix what blocks the change. If it dismisses a finding, that applies once {approve}."
    return (
        "Fix what blocks the change and push. To dismiss a finding that is wrong, download review-report and "
        'run `pytest-codereview dismiss ID --reason "..." --review-out FOLDER`.'
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
