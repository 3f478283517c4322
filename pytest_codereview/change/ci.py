"""What a CI system says about the change that it is building."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_codereview.errors import ReviewError


@dataclass(frozen=True, kw_only=True)
class Build:
    system: str = ""
    fetch_advice: str = ""
    target_branch: str | None = None  # of a pull request
    target_commits: tuple[str, ...] = ()  # the target as the system saw it, if the branch was not fetched
    pull_request: str | None = None
    merge_commit: str | None = None  # the system's trial merge of the pull request
    branch: str | None = None
    default_branch: str | None = None
    before: str | None = None  # the branch's tip before this push
    has_no_change: bool = False  # a tag or a schedule
    description: str = ""


def detect_build(environment: Mapping[str, str]) -> Build:
    variables = {name: value for name, value in environment.items() if value}
    return next((read(variables) for marker, read in SYSTEMS.items() if marker in variables), Build())


def github_event(variables: Mapping[str, str]) -> dict[str, Any]:
    if not (path := variables.get("GITHUB_EVENT_PATH")):
        return {}
    try:
        return dict(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ReviewError(
            f"GITHUB_EVENT_PATH cannot be read ({error}). In a container, mount that file or unset it."
        ) from None


def _github(variables: Mapping[str, str]) -> Build:
    event = github_event(variables)
    pull, queue = event.get("pull_request") or {}, event.get("merge_group") or {}
    base, ref = pull.get("base") or {}, variables.get("GITHUB_REF", "")
    number = pull.get("number") or (ref.split("/")[2] if ref.startswith("refs/pull/") else None)
    return Build(
        system="GitHub Actions",
        fetch_advice="set `fetch-depth: 0` on actions/checkout",
        target_branch=variables.get("GITHUB_BASE_REF") or base.get("ref"),
        target_commits=_present(queue.get("base_sha"), base.get("sha")),
        pull_request=str(number) if number else None,
        merge_commit=variables.get("GITHUB_SHA") if ref.endswith("/merge") and number else None,
        branch=variables.get("GITHUB_HEAD_REF")
        or variables.get("GITHUB_REF_NAME")
        or ref.removeprefix("refs/heads/"),
        default_branch=(event.get("repository") or {}).get("default_branch"),
        before=None if pull else event.get("before"),
        has_no_change=ref.startswith("refs/tags/") or variables.get("GITHUB_EVENT_NAME") == "schedule",
        description="\n\n".join(_present(pull.get("title"), pull.get("body"))),
    )


def _gitlab(variables: Mapping[str, str]) -> Build:
    def merge_request(name: str) -> str | None:
        return variables.get(f"CI_MERGE_REQUEST_{name}")

    # A train that can fast-forward runs on the request's own head.
    is_own_head = merge_request("SOURCE_BRANCH_SHA") in (None, variables.get("CI_COMMIT_SHA"))
    kind = merge_request("EVENT_TYPE")
    is_trial_merge = kind == "merged_result" or (kind == "merge_train" and not is_own_head)
    return Build(
        system="GitLab CI",
        fetch_advice="set the variable `GIT_DEPTH: 0` and fetch the target branch in the job",
        target_branch=merge_request("TARGET_BRANCH_NAME"),
        target_commits=_present(merge_request("TARGET_BRANCH_SHA"), merge_request("DIFF_BASE_SHA")),
        pull_request=merge_request("IID"),
        merge_commit=variables.get("CI_COMMIT_SHA") if is_trial_merge else None,
        branch=variables.get("CI_COMMIT_BRANCH") or variables.get("CI_COMMIT_REF_NAME"),
        default_branch=variables.get("CI_DEFAULT_BRANCH"),
        before=variables.get("CI_COMMIT_BEFORE_SHA")
        if variables.get("CI_PIPELINE_SOURCE", "push") == "push"
        else None,
        has_no_change="CI_COMMIT_TAG" in variables or variables.get("CI_PIPELINE_SOURCE") == "schedule",
        description="\n\n".join(_present(merge_request("TITLE"), merge_request("DESCRIPTION"))),
    )


def _jenkins(variables: Mapping[str, str]) -> Build:
    branch = variables.get("BRANCH_NAME") or variables.get("GIT_BRANCH", "").removeprefix("origin/")
    return Build(
        system="Jenkins",
        fetch_advice="turn off the shallow clone and fetch the target branch in the job",
        target_branch=variables.get("CHANGE_TARGET"),
        pull_request=variables.get("CHANGE_ID"),
        branch=variables.get("CHANGE_BRANCH") or branch or None,
        default_branch=branch if variables.get("BRANCH_IS_PRIMARY") == "true" else None,
        # The last success, so that a failed review is not forgotten by the next build.
        before=variables.get("GIT_PREVIOUS_SUCCESSFUL_COMMIT") or variables.get("GIT_PREVIOUS_COMMIT"),
        has_no_change="TAG_NAME" in variables,
        description=variables.get("CHANGE_TITLE", ""),
    )


def _present(*values: str | None) -> tuple[str, ...]:
    return tuple(value for value in values if value)


# By the variable that marks each system. The first that is set wins.
SYSTEMS = {"GITHUB_ACTIONS": _github, "GITLAB_CI": _gitlab, "JENKINS_URL": _jenkins}
