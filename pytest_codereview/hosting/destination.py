"""Which pull request a result is posted to."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from pytest_codereview.change.ci import detect_build
from pytest_codereview.errors import ReviewError
from pytest_codereview.hosting.gh import Gh
from pytest_codereview.hosting.github import GitHub
from pytest_codereview.hosting.service import Service
from pytest_codereview.judgement.result import Subject
from pytest_codereview.options import Options

MERGE_REQUEST_URL = re.compile(r"(https?://[^/@]+)/(.+)/-/merge_requests/([0-9]+)(?:[/?#].*)?")


def find_service(given: str | None, subject: Subject, options: Options) -> Service | None:
    """None in a CI job that is for no pull request, such as a push to the default branch."""
    variables = options.environment
    build = detect_build(variables)
    # Jenkins knows the URL, and so the service.
    of_this_job = build.pull_request and (variables.get("CHANGE_URL") or build.pull_request)
    reference = (given or of_this_job or _recorded(subject, variables) or "").strip()
    if not reference:
        if options.in_ci or build.system:
            return None
        raise ReviewError("The result names no pull request. Give one with --pr, by number or URL.")
    if parts := MERGE_REQUEST_URL.fullmatch(reference):
        server, project, number = parts.groups()
        return _gitlab(f"{server}/api/v4", project, number, variables)
    if variables.get("GITLAB_CI") and re.fullmatch(r"!?[0-9]+", reference):
        # A fork's pipeline runs in the fork, while its merge request lives in the target project.
        project = variables.get("CI_MERGE_REQUEST_PROJECT_ID") or variables.get("CI_PROJECT_ID", "")
        if not (project and variables.get("CI_API_V4_URL")):
            raise ReviewError("CI_API_V4_URL or CI_PROJECT_ID is not set. Pass them on, or give --pr a URL.")
        return _gitlab(variables["CI_API_V4_URL"], project, reference.lstrip("!"), variables)
    return GitHub(Gh(options.cwd, variables), reference)


def _recorded(subject: Subject, variables: Mapping[str, str]) -> str | None:
    """A result may come from a job that ran the change's code, so it cannot choose where a token goes."""
    reference = subject.pull_request
    if reference and "/" in reference:
        hosts = {
            "github.com",
            variables.get("GH_HOST"),
            urlsplit(variables.get("GITHUB_SERVER_URL", "")).netloc,
        }
        if MERGE_REQUEST_URL.fullmatch(reference.strip()) or not any(
            reference.startswith((f"https://{host}/", f"http://{host}/")) for host in filter(None, hosts)
        ):
            raise ReviewError(
                f"The result names {reference}. If that is right, confirm it with --pr and that URL."
            )
    return reference


def _gitlab(api_url: str, project: str, number: str, variables: Mapping[str, str]) -> Service:
    from pytest_codereview.hosting.gitlab import GitLab  # its HTTP client is slow to import

    return GitLab(api_url=api_url, project=project, number=number, environment=variables)
