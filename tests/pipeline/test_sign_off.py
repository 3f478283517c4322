"""Which approvals count, asked of the fake services through the real clients."""

import os

import pytest

from pytest_codereview.change.git import Repository
from pytest_codereview.pipeline import job, sign_off
from tests import fake_github, fake_gitlab, shop
from tests.fake_hosting import Answer
from tests.pipeline.services import AUTHOR, MAINTAINER, READER

JENKINS = {"JENKINS_URL": "http://127.0.0.1:9/", "GITLAB_CI": "", "CI_MERGE_REQUEST_IID": ""}


@pytest.fixture(params=["github", "gitlab"])
def service(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def signed_off(repo, tmp_path):
    def find(service, **variables):
        is_gitlab = "GITLAB_TOKEN" in service.environment
        url = f"{service.address}/{fake_gitlab.PROJECT}" if is_gitlab else fake_github.URL
        variables = os.environ | service.environment | JENKINS | {"GIT_URL": f"{url}.git"} | variables
        return sign_off.find_sign_off(Repository(repo.root, variables, tmp_path / "scratch"), variables)[0]

    return find


def test_only_a_maintainers_approval_of_the_head_counts(repo, service, signed_off):
    pull = service.open(shop.flawed_change(repo))
    for name in (AUTHOR, READER, "stranger", service.bot):
        service.approve(pull, name)
    assert signed_off(service, CHANGE_ID="7") == ""

    service.approve(pull)
    assert signed_off(service, CHANGE_ID="7") == pull.head

    repo.commit({"later.py": "A = 1\n"})
    service.push(repo, pull)
    assert signed_off(service, CHANGE_ID="7") == ""


def test_on_github_each_persons_last_word_stands_on_whatever_page(repo, github, signed_off):
    pull = github.open(shop.flawed_change(repo))
    for _ in range(100):
        github.review(pull, "Hm.", author=READER)
    approval = github.approve(pull)
    github.review(pull, "One more thought.", author=MAINTAINER)
    assert signed_off(github, CHANGE_ID="7") == pull.head

    approval["state"] = "DISMISSED"
    assert signed_off(github, CHANGE_ID="7") == ""

    github.approve(pull)
    github.review(pull, "On second thought.", author=MAINTAINER, state="CHANGES_REQUESTED")
    assert signed_off(github, CHANGE_ID="7") == ""


def test_on_gitlab_a_comment_cannot_renew_an_approval_and_a_revoked_one_is_gone(repo, gitlab, signed_off):
    pull = gitlab.open(shop.flawed_change(repo))
    gitlab.approve(pull)
    repo.commit({"later.py": "A = 1\n"})
    gitlab.push(repo, pull)
    gitlab.comment(pull, "approved this merge request", author=MAINTAINER)
    assert signed_off(gitlab, CHANGE_ID="7") == ""

    gitlab.approve(pull)
    gitlab.approvers = {READER}
    assert signed_off(gitlab, CHANGE_ID="7") == ""


def test_a_merge_train_carries_the_approval_to_its_own_commit(repo, gitlab, signed_off):
    pull = gitlab.open(shop.flawed_change(repo))
    gitlab.approve(pull)
    car = repo.commit(message="Merge")
    train = gitlab.environment | {"CI_MERGE_REQUEST_EVENT_TYPE": "merge_train"}

    assert signed_off(gitlab, **train, CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=pull.head) == car
    assert signed_off(gitlab, **train, CI_MERGE_REQUEST_SOURCE_BRANCH_SHA="e" * 40) == pull.head


def test_a_push_is_signed_off_only_if_all_that_it_brings_in_was(repo, service, signed_off):
    pull = service.open(shop.flawed_change(repo))
    repo.git("checkout", "-q", "main")
    push = {"BRANCH_NAME": "main", "GIT_PREVIOUS_COMMIT": pull.base}
    repo.git("merge", "-q", "--no-ff", "--no-edit", "feature")
    merge = repo.git("rev-parse", "HEAD")
    service.merged[merge] = pull
    assert signed_off(service, **push) == ""

    service.approve(pull)
    assert signed_off(service, **push) == merge

    repo.commit({"direct.py": "A = 1\n"})
    assert signed_off(service, **push) == ""


def test_approvals_that_cannot_be_read_are_no_sign_off(repo, gitlab, monkeypatch, capsys):
    gitlab.approve(gitlab.open(shop.flawed_change(repo)))
    gitlab.intercept("GET", "/approvals", Answer(403, {"error": "insufficient_scope"}))
    for name, value in gitlab.environment.items():
        monkeypatch.setenv(name, value)

    sign_off.main()

    printed, explained = capsys.readouterr()
    assert printed == "\n" and "approvals cannot be read" in explained and "GITLAB_TOKEN" in explained


def test_gates_are_not_run_beside_secrets_on_pull_request_target(repo, monkeypatch, capsys):
    monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request_target")

    assert job.main([]) == 4
    assert "Use the pull_request event" in capsys.readouterr().err
