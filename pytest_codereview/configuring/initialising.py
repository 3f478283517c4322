"""One `init` from start to end: which files it writes, and what it tells the user to do next."""

from __future__ import annotations

import os
import shutil
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_codereview.change.base import default_branch
from pytest_codereview.change.git import Repository, split_paths
from pytest_codereview.config import CONFIG_PATH, parse_config
from pytest_codereview.configuring import starter
from pytest_codereview.configuring.location import config_file
from pytest_codereview.configuring.survey import Survey, Tool
from pytest_codereview.errors import ReviewError

GITLAB_PIPELINE, GITLAB_JOB = ".gitlab-ci.yml", ".gitlab/codereview.yml"
GITLAB_INCLUDE = f"include:\n  - local: {GITLAB_JOB}\n"
CI_STEPS = {
    "github": "Add the secret ANTHROPIC_API_KEY, and make `codereview` a required check.",
    "gitlab": "Add the masked, unprotected CI variables ANTHROPIC_API_KEY and GITLAB_TOKEN (scope: api), "
    "and turn on `Pipelines must succeed`.",
    "jenkins": "Add the credentials that its first lines name, and use it in a multibranch pipeline.",
}


def initialise(system: str | None, source: str | None) -> Iterator[str]:
    if system and source:
        starter.check_source(system, source)
    with tempfile.TemporaryDirectory(prefix="codereview-") as scratch:
        repository = Repository(Path.cwd(), os.environ, Path(scratch))
        paths = split_paths(repository.run("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
        root, branch = repository.root, default_branch(repository) or "main"
    is_new = not os.path.lexists(config_file(root))
    survey = Survey(root, paths)
    tools = survey.tools()
    jobs = _jobs(system, root, tools, source, branch) if system else {}
    reserved = survey.reserved_paths(list(jobs))
    configuration = starter.configuration(tools, reserved)
    parse_config(configuration, f"The proposed {CONFIG_PATH}")

    written = []
    for name, text in ({CONFIG_PATH: configuration} | jobs).items():
        written += [name] * _create(root, name, text)
        yield f"Wrote {name}" if name in written else f"Kept {name}, which exists already"
    if is_new:
        yield f"Gates: {', '.join(tool.id for tool in tools) or 'none found; the file shows how to add one'}"
        yield f"Reserved for a person: {', '.join(reserved) or 'nothing yet'}"
        yield from survey.notes
    steps = [*(_gate_steps(tools) if is_new else ()), *_ci_steps(system, root, source, written)]
    if written:
        steps.append(
            "Commit these files. In CI the change that adds the configuration is NEEDS_HUMAN until a "
            "maintainer approves it, and its gates start to run once it is merged."
        )
        yield from ("", "Next:", *(f"{number}. {step}" for number, step in enumerate(steps, 1)))


def _jobs(system: str, root: Path, tools: Sequence[Tool], source: str | None, branch: str) -> dict[str, str]:
    if system == "github":
        return {
            ".github/workflows/codereview.yml": starter.github_workflow(tools, source, branch),
            ".github/workflows/codereview-sign-off.yml": starter.github_sign_off_workflow(),
        }
    if system == "gitlab":
        return {GITLAB_JOB: starter.gitlab_job(tools, source), GITLAB_PIPELINE: GITLAB_INCLUDE}
    is_taken = os.path.lexists(root / "Jenkinsfile") and not _holds(root / "Jenkinsfile", "pytest_codereview")
    return {"Jenkinsfile.codereview" if is_taken else "Jenkinsfile": starter.jenkinsfile(tools, source)}


def _gate_steps(tools: Sequence[Tool]) -> Iterator[str]:
    search_path = os.pathsep.join([os.environ.get("PATH", ""), sysconfig.get_path("scripts")])
    if missing := sorted({tool.run[0] for tool in tools if not shutil.which(tool.run[0], path=search_path)}):
        yield f"Install what the gates need: {', '.join(missing)}."
    if tools:
        scoped = " (add --review-path FOLDER for a gate with `paths`)" * any(t.folder != "." for t in tools)
        yield (
            f"Try the gates, for free: `pytest-codereview run --review-offline --review-path {CONFIG_PATH}`"
            f"{scoped}. One that fails now would block every change: fix it, or give it `blocking: false`."
        )


def _ci_steps(system: str | None, root: Path, source: str | None, written: Sequence[str]) -> Iterator[str]:
    if system is None:
        yield "For a required check, run this again with --ci github, gitlab or jenkins."
        return
    if not source:
        place = f"Replace {starter.UNSET_ACTION}" if system == "github" else "Set CODEREVIEW_SOURCE"
        yield f"{place} in the job, so that it names your copy of pytest-codereview. --source does this."
    if system == "gitlab" and not _holds(root / GITLAB_PIPELINE, GITLAB_JOB):
        yield f"Add `- local: {GITLAB_JOB}` under `include:` in {GITLAB_PIPELINE}."
    if "Jenkinsfile.codereview" in written:
        yield "Copy the stages of Jenkinsfile.codereview into yours, or give it a pipeline of its own."
    yield CI_STEPS[system]


def _holds(file: Path, text: str) -> bool:
    return file.is_file() and text.encode() in file.read_bytes()


def _create(root: Path, name: str, text: str) -> bool:
    file = root / name
    if os.path.lexists(file):
        return False
    if not file.resolve().is_relative_to(root):
        raise ReviewError(f"{name} would be written outside the repository. Replace the link above it.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8", newline="\n") as opened:
            opened.write(text)
    except OSError as error:
        raise ReviewError(f"{name} cannot be written: {error.strerror}. Check {file.parent}.") from None
    return True
