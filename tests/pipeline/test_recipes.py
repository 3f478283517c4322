"""The recipes as text, held to each system's own checker."""

import re
import shutil
import subprocess

import pytest
import yaml

from pytest_codereview.commands.main import main
from tests import fake_github, shop
from tests.pipeline.runners import PROJECT, GitHubRunner, evaluate, expand, needs_bash

EVERY_TOOLCHAIN = {
    "pyproject.toml": "[tool.ruff]\n[tool.mypy]\n",
    "web app/package.json": '{"scripts": {"lint": "eslint ."}}',
    "web app/package-lock.json": "{}",
    "cli/go.mod": "module example.invalid/cli\n",
    "Shop.sln": "",
}
WORKFLOWS = [".github/workflows/codereview.yml", ".github/workflows/codereview-sign-off.yml"]
# Parses, and runs nothing: the steps only exist inside Jenkins.
PARSE_GROOVY = "new GroovyShell().parse(new File('Jenkinsfile').text)"


@pytest.fixture
def written(repo):
    repo.write(EVERY_TOOLCHAIN)
    assert main(["init", "--ci=github", "--source=./review"]) == 0
    assert main(["init", "--ci=gitlab", "--source=git+https://example.invalid/review.git@v1"]) == 0
    assert main(["init", "--ci=jenkins"]) == 0
    repo.write({"review/action.yml": (PROJECT / "action.yml").read_bytes()})
    return repo.root


@pytest.mark.parametrize(
    "argv",
    [
        ["actionlint", *WORKFLOWS],
        ["check-jsonschema", "--builtin-schema=vendor.github-workflows", *WORKFLOWS],
        ["check-jsonschema", "--builtin-schema=vendor.github-actions", "review/action.yml"],
        ["check-jsonschema", "--builtin-schema=vendor.gitlab-ci", ".gitlab-ci.yml", ".gitlab/codereview.yml"],
        ["groovy", "-e", PARSE_GROOVY],
    ],
    ids=["actionlint", "workflow-schema", "action-schema", "gitlab-schema", "groovy"],
)
def test_a_checker_accepts_them(written, argv):
    if not shutil.which(argv[0]):
        pytest.skip(f"needs {argv[0]} on PATH")

    done = subprocess.run(argv, cwd=written, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr


def test_no_script_holds_an_expression_and_checkout_keeps_no_token(written):
    jobs = [
        job for name in WORKFLOWS for job in yaml.safe_load((written / name).read_bytes())["jobs"].values()
    ]
    action = yaml.safe_load((PROJECT / "action.yml").read_bytes())["runs"]
    scripts = [step["run"] for job in (*jobs, action) for step in job["steps"] if "run" in step]

    assert len(scripts) > 5 and not any("${{" in script for script in scripts)
    assert jobs[0]["steps"][0]["with"].items() >= {"fetch-depth": 0, "persist-credentials": False}.items()


def test_nothing_installs_the_project_by_name_from_an_index(written):
    texts = [(written / name).read_text() for name in (*WORKFLOWS, ".gitlab/codereview.yml", "Jenkinsfile")]
    installs = re.findall(r"install .*pytest-codereview(.{3})", "\n".join(texts))

    assert installs == [" @ ", " @ "]


@needs_bash
@pytest.mark.parametrize(
    ("state", "conclusion", "runs_again"),
    [("approved", "failure", True), ("approved", "success", False), ("dismissed", "success", True)],
)
def test_a_review_runs_the_check_again_when_that_can_change_it(
    repo, github, tmp_path, state, conclusion, runs_again
):
    main(["init", "--ci=github"])
    pull, runner = github.open(shop.flawed_change(repo)), GitHubRunner(github, tmp_path / "runner")
    github.runs = [
        {"id": 12345678901, "status": "completed", "conclusion": conclusion, "head_sha": pull.head}
    ]
    head = {"sha": pull.head, "repo": {"full_name": fake_github.REPOSITORY}}
    context = runner.context(
        "pull_request_review", {"review": {"state": state}, "pull_request": {"head": head}}
    )
    (job,) = yaml.safe_load((repo.root / WORKFLOWS[1]).read_bytes())["jobs"].values()
    runner.check_out(pull.head)

    assert evaluate(job["if"], context)
    assert runner.shell(job["steps"][0]["run"], expand(job["steps"][0]["env"], context)) == 0, runner.output
    assert github.run_again == [12345678901] * runs_again


def test_a_server_that_cannot_keep_artifacts_does_not_fail_the_check():
    steps = yaml.safe_load((PROJECT / "action.yml").read_bytes())["runs"]["steps"]

    forgiven = [step.get("uses", "").partition("@")[0] for step in steps if step.get("continue-on-error")]

    assert forgiven == ["actions/upload-artifact"]
