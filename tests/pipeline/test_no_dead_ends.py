"""Each awkward change, walked through the recipes to a green check or a clear next step."""

import json
import re
import sys

import pytest

from pytest_codereview.commands.main import main
from pytest_codereview.config import CONFIG_PATH
from tests import fake_api, shop
from tests.pipeline.runners import GitHubRunner, GitLabRunner, JenkinsRunner, needs_bash

pytestmark = needs_bash
RESERVED = {CONFIG_PATH: "policy: {always-human: [shop.py]}\n"}
PIP_SOURCE = "--source=file:///opt/pytest_codereview.whl"


@pytest.fixture
def actions(github, api, tmp_path):
    return GitHubRunner(github, tmp_path / "runner")


@pytest.fixture
def adopted(repo):
    """The workflows are on main."""
    assert main(["init", "--ci=github", "--source=acme/pytest-codereview@v1"]) == 0


def next_step(outcome):
    return " ".join(re.findall(r"^(?:::warning title=Next step::|Next: )(.*)", outcome.output, re.MULTILINE))


def land(repo, service, ref="refs/heads/main"):
    """Squash the feature onto main, as the service would. Returns the commits before and after."""
    before = repo.git("rev-parse", "main")
    commit = repo.git("commit-tree", "-p", before, "-m", "Tidy average (#7)", "feature^{tree}")
    repo.git("push", "-q", service.remote.root, f"{commit}:{ref}")
    return before, commit


def test_the_pull_request_that_adds_the_configuration(repo, github, api, actions):
    repo.branch({"shop.py": shop.BEFORE}, {})
    main(["init", "--ci=github", "--source=acme/pytest-codereview@v1"])
    repo.commit(message="Add code review")
    pull = github.open(repo, title="$(touch injected) `touch injected`")
    actions.posts = True

    waiting = actions.pull_request(pull)
    paid = len(api.requests)
    github.approve(pull)
    approved = actions.pull_request(pull)

    assert (waiting.status, waiting.fired) == (10, ["review-config-changed"]), waiting
    assert f"a maintainer other than the author approves {pull.head[:10]}" in next_step(waiting)
    assert (approved.status, approved.verdict) == (0, "APPROVE"), approved
    assert len(api.requests) == paid > 0, "the failed run's results were not cached"
    assert ["APPROVE" in comment["body"] for comment in pull.comments] == [True]
    assert actions.work.git("status", "--porcelain") == ""


def test_a_dismissed_finding(repo, github, api, actions, adopted):
    pull = github.open(shop.flawed_change(repo))
    api.answer = shop.reporting()

    blocked = actions.pull_request(pull)
    assert blocked.status == 1 and "pytest-codereview dismiss ID" in next_step(blocked), blocked

    main(["dismiss", blocked.findings[0]["id"], "--reason=Never empty.", f"--review-out={blocked.folder}"])
    repo.commit(message="Dismiss a finding")
    github.push(repo, pull)
    waiting = actions.pull_request(pull)
    assert (waiting.status, waiting.dispositions) == (1, ["kept"]), waiting
    assert "dismisses a finding, that applies once a maintainer" in next_step(waiting)
    assert "once a maintainer approves this commit" in waiting.report

    github.approve(pull)
    approved = actions.pull_request(pull)
    assert (approved.status, approved.verdict, approved.dispositions) == (0, "APPROVE", ["suppressed"])


def test_a_reserved_path_through_the_queue_and_onto_the_default_branch(repo, github, actions, adopted):
    pull = github.open(shop.flawed_change(repo, RESERVED))
    before, commit = land(repo, github, "refs/heads/gh-readonly-queue/main/pr-7")

    refused = actions.queue(pull, before, commit)
    assert (refused.status, refused.fired) == (10, ["reserved-path"]), refused
    assert "approve its head commit, then queue it again" in next_step(refused)

    github.approve(pull)
    queued = actions.queue(pull, before, commit)
    assert (queued.status, queued.verdict) == (0, "APPROVE"), queued

    github.remote.git("update-ref", "refs/heads/main", commit)
    github.merged[commit] = pull
    pushed = actions.push(before, commit)
    assert (pushed.status, pushed.verdict) == (0, "APPROVE"), pushed


def test_a_direct_push_to_the_default_branch(repo, github, actions, adopted):
    before, commit = land(shop.flawed_change(repo, RESERVED), github)

    outcome = actions.push(before, commit)

    assert (outcome.status, outcome.json["subject"]["base"]) == (10, before), outcome
    assert "landed with no sign-off" in next_step(outcome) and "next push starts" in next_step(outcome)


def test_an_oversized_change(repo, github, api, actions, adopted):
    pull = github.open(shop.flawed_change(repo, {CONFIG_PATH: "policy: {max-reviewable-lines: 1}\n"}))

    waiting = actions.pull_request(pull)
    github.approve(pull)
    approved = actions.pull_request(pull)

    assert waiting.status == 10 and "Split the change" in waiting.output and "approves" in next_step(waiting)
    assert (approved.status, approved.verdict, api.requests) == (0, "PARTIAL", []), approved


def test_a_fork_is_partial_and_its_gates_find_no_token(repo, github, api, actions, adopted):
    gate = {
        "id": "env",
        "run": [sys.executable, "-c", "import os; print(*os.environ)"],
        "pass-env": ["GH_TOKEN"],
    }
    pull = github.open(shop.flawed_change(repo, {CONFIG_PATH: json.dumps({"gates": [gate]})}))
    github.read_only = actions.posts = True

    outcome = actions.pull_request(pull, source="contributor/shop", key="")

    assert (outcome.status, outcome.verdict, api.requests, github.writes) == (0, "PARTIAL", [], []), outcome
    assert "No model read this change" in next_step(outcome) and "run --review-pr 7" in next_step(outcome)
    seen = outcome.gate("env")["output"].split()
    assert "GITHUB_REF" in seen and not {"GH_TOKEN", "GITHUB_OUTPUT"} & set(seen)


def test_dependabot_is_partial_but_a_missing_key_is_otherwise_incomplete(repo, github, actions, adopted):
    pull = github.open(shop.flawed_change(repo))

    bot = actions.pull_request(pull, author="dependabot[bot]", key="")
    colleague = actions.pull_request(pull, key="")

    assert (bot.status, bot.verdict) == (0, "PARTIAL") and "Dependabot secrets" in next_step(bot), bot
    assert colleague.status == 11 and "ANTHROPIC_API_KEY" in colleague.output, colleague


def test_an_outage(repo, github, api, actions, adopted):
    pull = github.open(shop.flawed_change(repo))
    api.answer = lambda _: fake_api.http_error(529, retry_after=0)

    down = actions.pull_request(pull)
    api.answer = fake_api.nothing_found
    back = actions.pull_request(pull)

    assert (down.status, down.json["next"]) == (11, "retry") and "run this job again" in next_step(down), down
    assert (back.status, back.verdict) == (0, "APPROVE"), back


def test_gitlab_from_needs_human_to_green_and_a_fork(repo, gitlab, api, tmp_path):
    main(["init", "--ci=gitlab", PIP_SOURCE])
    pull, runner = gitlab.open(shop.flawed_change(repo, RESERVED)), GitLabRunner(gitlab, tmp_path / "runner")

    waiting = runner.merge_request(pull, ANTHROPIC_API_KEY="", CI_MERGE_REQUEST_SOURCE_PROJECT_ID="43")
    gitlab.approve(pull)
    approved = runner.merge_request(pull)

    assert waiting.status == 10 and "No model read" in next_step(waiting) and "approves" in next_step(waiting)
    assert (approved.status, approved.verdict) == (0, "APPROVE"), approved
    assert ["APPROVE" in note["body"] for note in pull.comments if not note["system"]] == [True]


def test_jenkins_takes_an_approval_and_a_direct_push_takes_a_parameter(repo, github, tmp_path):
    main(["init", "--ci=jenkins", PIP_SOURCE])
    file = repo.root / "Jenkinsfile"
    file.write_text(file.read_text().replace("ARGUMENTS = ''", "ARGUMENTS = '--review-offline'"))
    pull, runner = github.open(shop.flawed_change(repo, RESERVED)), JenkinsRunner(github, tmp_path / "runner")
    github.approve(pull)

    approved = runner.run(pull.head, CHANGE_ID="7", CHANGE_TARGET="main", BRANCH_NAME="PR-7")
    before, commit = land(repo, github)
    main_build = {
        "BRANCH_NAME": "main",
        "BRANCH_IS_PRIMARY": "true",
        "GIT_PREVIOUS_SUCCESSFUL_COMMIT": before,
    }
    waiting = runner.run(commit, **main_build)
    accepted = runner.run(
        commit, **main_build, SIGNED_OFF=re.search(r"SIGNED_OFF=(\w+)", next_step(waiting))[1]
    )

    assert [build.status for build in (approved, waiting, accepted)] == [0, 10, 0], runner.output
