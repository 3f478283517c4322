"""The real gh, against the fake GitHub."""

import os
import time

import pytest

from pytest_codereview.errors import ReviewError
from pytest_codereview.hosting.gh import Gh
from tests import shop
from tests.fake_github import HOST, REPOSITORY, URL
from tests.fake_hosting import Answer


@pytest.fixture
def pull(repo, github):
    return github.open(shop.flawed_change(repo), body="Größer 日本")


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr("pytest_codereview.hosting.rest.sleep", waits.append)
    return waits


def gh(repo, **variables):
    return Gh(repo.root, os.environ | variables)


@pytest.mark.parametrize("reference", ["7", "#7", f"{URL}/pull/7/files?w=1"])
def test_a_number_or_a_url_names_a_pull_request(repo, pull, reference):
    found = gh(repo, GH_FORCE_TTY="80", CLICOLOR_FORCE="1").pull_request(reference)

    assert (found.host, found.repository, found.number) == (HOST, REPOSITORY, 7)
    assert (found.head, found.base_branch, found.body) == (pull.head, "main", "Größer 日本")


@pytest.mark.parametrize(
    ("reference", "variables", "message"),
    [
        ("--web", {}, "is not a GitHub pull request"),
        ("8", {}, "Could not resolve to a PullRequest"),
        (f"{URL}/pull/8", {}, "answered 404.*Check the number"),
        ("7", {"PATH": ""}, "gh, the GitHub CLI, was not found"),
        ("7", {"GH_TOKEN": ""}, "gh auth"),
        (f"{URL}/pull/7", {"GH_TOKEN": ""}, "gh auth login"),
        (f"{URL}/pull/7", {"GH_TOKEN": "expired"}, "Bad credentials.*gh auth login"),
    ],
)
def test_a_failure_names_its_cause(repo, pull, reference, variables, message):
    with pytest.raises(ReviewError, match=message):
        gh(repo, **variables).pull_request(reference)


def test_every_page_is_read(repo, github, pull):
    for number in range(205):
        github.comment(pull, str(number), author="reader")

    comments = gh(repo).pages(f"repos/{REPOSITORY}/issues/7/comments")

    assert [comment["body"] for comment in comments] == [str(number) for number in range(205)]
    assert len(github.requests) == 3


def test_threads_move_with_their_lines_and_become_outdated(repo, github, pull):
    edited = github.review_comment(pull, "Empty?", author="reader", path="shop.py", line=3)
    github.review_comment(pull, "Yes.", author="contributor", reply_to=edited)
    github.review_comment(pull, "Name", author="reader", path="shop.py", line=2)
    repo.commit({"shop.py": "    import math" + shop.AFTER.replace("total / len", "total // len")})
    github.push(repo, pull)

    query = "query($number: Int!) { repository { pullRequest { reviewThreads(first: 100) { nodes } } } }"
    threads = gh(repo).graphql(query, number=7)["repository"]["pullRequest"]["reviewThreads"]["nodes"]

    assert [(t["isOutdated"], t["line"], t["comments"]["totalCount"]) for t in threads] == [
        (True, None, 2),
        (False, 3, 1),
    ]
    assert edited["diff_hunk"].startswith("@@") and edited["diff_hunk"].endswith(f"+{shop.QUOTE}")


def test_rate_limits_are_waited_out_as_documented(repo, github, pull, waits):
    github.intercept("GET", "/pulls/7", Answer(403, {"message": "slow down"}, {"Retry-After": 7}))
    github.intercept("GET", "/pulls/7", Answer(403, {"message": "You have exceeded a secondary rate limit"}))

    assert gh(repo).pull_request(f"{URL}/pull/7").head == pull.head
    assert waits == [7, 60]


def test_a_long_rate_limit_is_reported_and_not_waited_for(repo, github, pull, waits):
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 1850}
    github.intercept("GET", "/pulls/7", Answer(403, {"message": "exceeded"}, spent))

    with pytest.raises(ReviewError, match=r"rate limit: try again in 18\d\d s"):
        gh(repo).pull_request(f"{URL}/pull/7")
    assert waits == []


def test_a_server_error_repeats_a_read_but_never_a_post(repo, github, pull, waits):
    path = f"repos/{REPOSITORY}/issues/7/comments"
    github.intercept("GET", "/comments", Answer(502, b"Bad gateway"), times=2)
    github.intercept("POST", "/comments", Answer(502, b"Bad gateway"))

    assert gh(repo).api(path) == []
    with pytest.raises(ReviewError, match="answered 502 to POST"):
        gh(repo).api(path, method="POST", body={"body": "Once"})
    assert len(github.writes) == 1
