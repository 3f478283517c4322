import os
import subprocess

import pytest

from pytest_codereview.hosting.gh import Gh
from pytest_codereview.hosting.github import GitHub
from pytest_codereview.triage.github import read_pull_request
from pytest_codereview.triage.reading import read_files
from tests import fake_api, shop
from tests.fake_github import REPOSITORY
from tests.fake_hosting import Answer

OURS = "<!-- pytest-codereview finding 1a 2b 5e 1 3c -->\nOur finding."
OUR_SUMMARY = "<!-- pytest-codereview summary commit=4d written=1 -->\nOur summary."


@pytest.fixture
def pull(repo, github):
    return github.open(shop.flawed_change(repo))


def test_a_pull_request_is_triaged_whole_and_nothing_is_published(triage, api, github, pull, repo):
    def on_line(line, body):
        return github.review_comment(pull, body, author="lint-bot[bot]", path="shop.py", line=line)

    edited, moved, ours = on_line(2, "Rename total."), on_line(3, "Empty list?"), on_line(3, OURS)
    reply = github.review_comment(pull, "Done.", author="contributor", reply_to=moved)
    objection = github.review_comment(pull, f"> {OURS}\n\nNot so.", author="contributor", reply_to=ours)
    github.resolved.add(moved["id"])
    review = github.review(pull, "Needs a test.", author="maintainer", state="CHANGES_REQUESTED")
    remark = github.comment(pull, "Why now?", author="maintainer")
    github.review(pull, "", author="maintainer", state="APPROVED")
    github.comment(pull, OUR_SUMMARY, author=github.login)
    GitHub(Gh(repo.root, os.environ), "7").add_remarks([], pull.head)
    github.requests.clear()
    repo.commit({"shop.py": "\n    import math\n\n" + shop.AFTER.replace("sum(", "math.fsum(")})
    github.push(repo, pull)
    repo.git("checkout", "-q", "main")
    repo.git("branch", "-qD", "feature")
    api.answer = lambda request: fake_api.ruling("upheld", "shop.py", 3, shop.QUOTE)

    result = triage(None, "--review-pr", "7")

    assert result.status == 0, result.output
    expected = [str(each["id"]) for each in (edited, moved, reply, objection, review, remark)]
    assert result.answers == dict.fromkeys(expected, ("fix", "upheld"))
    comments = result.json["comments"]
    assert [each["resolved"] for each in comments] == [False, True, True, False, None, None]
    assert comments[0]["place"]["state"] == "gone"
    assert comments[1]["place"]["line"] == comments[1]["evidence"]["line"] == 6
    assert result.json["subject"]["commit"] == pull.head
    assert "3 comments that pytest-codereview posted" in result.output
    assert github.writes == []


def test_every_page_is_read_from_github_and_from_what_gh_prints(github, pull, repo, tmp_path):
    first = github.review_comment(pull, "Point 0.", author="maintainer", path="shop.py", line=3)
    pull.inline += [first | {"id": number, "body": f"Point {number}."} for number in range(1, 105)]
    github.resolved.add(104)
    comments = read_pull_request("7", repo.options()).comments
    assert [comment.resolved for comment in comments] == [False] * 104 + [True]

    for flags in ([], ["--jq", ".[]"]):
        listing = ["gh", "api", "--paginate", *flags, f"repos/{REPOSITORY}/pulls/7/comments"]
        (tmp_path / "saved.json").write_bytes(subprocess.run(listing, capture_output=True, check=True).stdout)
        saved = read_files(["saved.json"], cwd=tmp_path).comments
        assert [(each.id, each.spot) for each in saved] == [(each.id, each.spot) for each in comments]


def test_a_listing_that_fails_is_an_error_and_not_an_empty_triage(triage, api, github, pull):
    github.intercept("GET", "/reviews", Answer(404, {"message": "Not Found"}))
    result = triage(None, "--review-pr", "7")
    assert (result.status, result.json, api.requests) == (4, None, [])
    assert "GitHub answered 404" in result.output


def test_what_gh_pr_view_prints_is_read(github, pull, tmp_path):
    def nodes(**fields):
        return {"nodes": [{"author": {"login": "maintainer"}, **fields}]}

    review = {"body": "Needs a test.", "state": "CHANGES_REQUESTED"}
    found = {
        "number": 7,
        "title": "Tidy",
        "body": "A description.",
        "comments": nodes(id="IC_1", body="Why?"),
    }
    found |= {"reviews": nodes(id="PRR_2", **review), "latestReviews": nodes(**review)}
    github.intercept("POST", "/graphql", Answer(200, {"data": {"repository": {"pullRequest": found}}}))
    printed = subprocess.run(["gh", "pr", "view", "7", f"--json={','.join(found)}"], capture_output=True)
    (tmp_path / "saved.json").write_bytes(printed.stdout)
    comments = read_files(["saved.json"], cwd=tmp_path).comments
    assert [(each.id, each.author, each.body) for each in comments] == [
        ("PRR_2", "maintainer", "Needs a test."),
        ("IC_1", "maintainer", "Why?"),
    ]
