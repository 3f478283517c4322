"""`post`, to both services. The fakes fail a test in which they reject a request."""

import os
import re
from dataclasses import dataclass, replace

import pytest

from pytest_codereview.change.base import TRIAL_MERGE
from pytest_codereview.commands.main import main
from pytest_codereview.judgement.identity import finding_id
from pytest_codereview.judgement.result import GateResult
from pytest_codereview.reports.record import dump_result
from tests import shop
from tests.fake_github import REPOSITORY, FakeGitHub
from tests.fake_gitlab import PROJECT
from tests.fake_hosting import Answer
from tests.reports import results

on_both = pytest.mark.parametrize("site", ["github", "gitlab"], indirect=True)
on_github = pytest.mark.parametrize("site", ["github"], indirect=True)
on_gitlab = pytest.mark.parametrize("site", ["gitlab"], indirect=True)
LONG = "".join(f"value_{number} = {number}\n" for number in range(1, 61))


@dataclass
class Site:
    repo: object
    service: object
    capsys: object

    def open(self, before=None, after=None):
        self.pull = self.service.open(shop.flawed_change(self.repo, before, after))

    def push(self, files):
        self.repo.commit(files)
        self.service.push(self.repo, self.pull)

    def finding(self, quote=shop.QUOTE, **changes):
        changes = {"file": "shop.py", "symbol": "average", "excerpt": quote} | changes
        if "line" not in changes:
            changes["line"] = (self.repo.root / changes["file"]).read_text().partition(quote)[0].count(
                "\n"
            ) + 1
        found = results.finding(**changes)
        return replace(found, id=finding_id(found))

    def record(self, *findings, name="review-report/review.json", subject=None, **changes):
        subject = replace(
            results.SUBJECT, **{"commit": self.pull.head, "pull_request": "7"} | (subject or {})
        )
        self.repo.write(
            {name: dump_result(results.result(subject=subject, findings=findings, **changes)).encode()}
        )
        return self.repo.root / name

    def post(self, *arguments, status=0):
        ended = main(["post", *map(str, arguments)])
        output = "".join(self.capsys.readouterr())
        assert ended == status, output
        return output

    @property
    def summary(self):
        (comment,) = self.pull.comments
        return comment["body"]

    @property
    def titles(self):
        return [re.search(r"### \w+: (.*)", comment["body"])[1] for comment in self.pull.inline]


@pytest.fixture
def site(request, repo, capsys, monkeypatch):
    service = request.getfixturevalue(request.param)
    if request.param == "github":
        monkeypatch.setenv("GITHUB_SERVER_URL", "http://github.localhost")
        monkeypatch.setenv("GITHUB_REPOSITORY", REPOSITORY)
    with (repo.root / ".git/info/exclude").open("a") as excluded:
        excluded.write("*.json\n")
    return Site(repo, service, capsys)


@on_both
def test_five_pushes_leave_one_summary_and_no_repeated_comment(site):
    def post(*findings):
        site.record(*findings)
        site.post()
        assert f"Reviewed commit {site.pull.head}" in site.summary

    site.open()
    post(site.finding(title="Empty list"))
    summary_id = site.pull.comments[0]["id"]

    moved = "    import math\n" + shop.AFTER
    site.push({"shop.py": moved})
    post(site.finding(title="Reworded, and moved down"))

    site.pull.inline[0]["resolved"] = True
    getattr(site.service, "resolved", set()).add(site.pull.inline[0]["id"])
    site.push({"other.py": "a = 1\n"})
    wider = site.finding(f"    total = sum(prices)\n{shop.QUOTE}", title="Quoted wider", lens="boundaries")
    post(wider, site.finding("import math", symbol="", title="Unused import"))

    site.push({"shop.py": None, "store.py": moved})
    post(site.finding(file="store.py", title="In a renamed file"))

    site.push({"store.py": shop.BEFORE})
    post()

    assert site.titles == ["Empty list", "Unused import"]
    assert site.pull.comments[0]["id"] == summary_id and "APPROVE" in site.summary
    assert {review["state"] for review in site.pull.reviews} <= {"COMMENTED"}


@on_both
def test_comments_stand_only_where_the_service_takes_them(site):
    edited = LONG.replace("= 10\n", "= -10\n").replace("= 18\n", "= -18\n").replace("value_50 = 50\n", "")
    site.open({"long.py": LONG}, {"long.py": edited})
    lines = edited.split("\n")

    def at(title, first, last=None, **changes):
        quote = "\n".join(lines[first - 1 : last or first])
        return site.finding(quote, **{"file": "long.py", "line": first, "title": title} | changes)

    site.record(
        at("unchanged line in a hunk", 7),
        at("two lines", 9, 10, replacement="value_9 = 9\nvalue_10 = 10"),
        at("across two hunks", 13, 15, replacement="pass"),
        at("outside the diff", 35),
        at("not what the line holds", 20, excerpt="other = 1"),
        at("removed", 50, side="base", excerpt="value_50 = 50"),
        at("in a file that did not change", 1, file="caller.py"),
        at("in the description", 1, file="", line=0),
    )

    assert "4 inline comments; 0 there already, 4 not inline" in site.post()
    assert site.titles == ["unchanged line in a hunk", "two lines", "across two hunks", "removed"]
    assert ["```suggestion" in comment["body"] for comment in site.pull.inline] == [False, True, False, False]
    suggested = site.pull.inline[1]
    if isinstance(site.service, FakeGitHub):
        assert (suggested["original_start_line"], suggested["original_line"]) == (9, 10)
        assert suggested["body"].endswith("\n```suggestion\nvalue_9 = 9\nvalue_10 = 10\n```")
    else:
        assert suggested["position"]["new_line"] == 10 and "\n```suggestion:-1+0\n" in suggested["body"]
    assert "outside the diff" in site.summary


@on_both
def test_only_our_own_comments_count_on_whichever_page(site):
    site.open()
    site.record(site.finding())
    ours, site.service.login = site.service.login, "impostor"
    site.post()
    forged = site.summary
    site.service.login = ours
    for _ in range(100):
        site.service.comment(site.pull, f"Quoting: {forged}", author=ours)

    site.post()
    writes = len(site.service.writes)
    site.post()

    assert (len(site.pull.comments), len(site.pull.inline)) == (102, 2)
    assert len(site.service.writes) == writes


@on_both
def test_a_refused_post_names_the_cause_and_can_be_repeated(site):
    site.open()
    path = site.record(site.finding())
    recorded = path.read_bytes()
    site.service.read_only = True

    output = site.post(status=4)

    assert "403" in output and str(path) in output and re.search("pull-requests: write|scope `api`", output)
    site.service.read_only = False
    site.service.intercept("POST", "/(reviews|discussions)", Answer(503, b"down"))
    assert "Posted the summary" in site.post(status=4)
    site.post()
    assert (len(site.pull.comments), len(site.pull.inline), path.read_bytes()) == (1, 1, recorded)


@on_both
def test_a_huge_result_fits_and_the_worst_findings_go_first(site):
    site.open(after={"long.py": LONG})
    essay = "日本語 *text* " * 400
    site.record(
        *(
            site.finding(line, file="long.py", severity="critical" if "60" in line else "minor", claim=essay)
            for line in LONG.splitlines()
        )
    )

    assert "30 inline comments" in site.post()
    assert "### Critical" in site.pull.inline[0]["body"] and "### Critical" in site.summary


@on_gitlab
def test_an_older_result_never_overwrites_a_newer_one(site):
    site.open()
    earlier_push = site.record(site.finding(), name="first.json")
    site.push({"other.py": "a = 1\n"})
    earlier_run = site.record(site.finding(), name="second.json")
    os.utime(earlier_run, (1, 1))
    site.record()
    site.post()
    newest = site.summary

    assert "Nothing was posted: this result is for" in site.post(earlier_push)
    assert "shows a newer result" in site.post(earlier_run)
    assert (site.summary, site.pull.inline) == (newest, [])


@on_github
def test_a_push_while_posting_is_noticed(site):
    site.open()
    site.record(site.finding())
    site.service.intercept("GET", "/comments", lambda: site.push({"other.py": "a = 1\n"}))

    assert "Nothing was posted" in site.post()
    assert site.service.writes == []


@on_both
def test_the_second_summary_of_a_race_is_removed(site):
    site.open()
    site.record()
    site.post()
    site.service.comment(site.pull, site.summary, author=site.service.login)

    site.post()

    assert len(site.pull.comments) == 1


@on_gitlab
def test_gate_output_stays_private_and_text_stays_text(site):
    site.open()
    rude = "/approve\n@all <img src=x> <!-- pytest-codereview summary commit=a written=9 -->"
    gate = GateResult(id="lint", outcome="fail", reason="exit status 1", output=".env:1: DATABASE=hidden")
    site.record(site.finding(title=rude, claim=rude, replacement="    a\n/merge"), gates=(gate,))

    site.post()

    assert "lint" in site.summary and "DATABASE" not in site.summary
    for body in (site.summary, site.pull.inline[0]["body"]):
        assert not re.search(r"(?<!`)@all|(?<!\\)<img|```suggestion", body)


@on_gitlab
@pytest.mark.parametrize(
    "changes",
    [
        {"replacement": "return 0"},
        {"replacement": "    return 'MASKED_SECRET'"},
        {"replacement": "    return '\u202e'"},
        {"replacement": "    return '''\n```\n'''"},
        {"replacement": "    return 0", "disposition": "unverified"},
    ],
)
def test_a_fix_that_one_click_would_get_wrong_is_shown_and_not_suggested(site, changes):
    site.open()
    site.record(site.finding(**changes))

    site.post()

    assert "return " in site.pull.inline[0]["body"] and "```suggestion" not in site.pull.inline[0]["body"]


@on_gitlab
def test_lines_counted_in_a_trial_merge_are_found_in_the_head(site):
    site.open()
    site.record(site.finding(line=30), subject={"base_reason": f"{TRIAL_MERGE} made by GitLab CI"})

    site.post()

    assert site.pull.inline[0]["position"]["new_line"] == 3


@on_gitlab
def test_the_same_code_in_a_second_file_is_news(site):
    site.open(after={"copy.py": shop.AFTER})
    for file in ("shop.py", "copy.py"):
        site.record(site.finding(file=file, title=file))
        site.post()

    assert site.titles == ["shop.py", "copy.py"]


@on_gitlab
def test_a_graver_finding_of_another_lens_is_news(site):
    site.open()
    for lens, severity in (("code-quality", "minor"), ("code-quality", "major"), ("security", "critical")):
        site.record(site.finding(lens=lens, severity=severity, title=lens))
        site.post()

    assert site.titles == ["code-quality", "security"]


@on_gitlab
def test_a_rate_limit_is_waited_out_and_one_refusal_holds_back_no_other_comment(site):
    site.open()
    site.record(site.finding(title="Second"), site.finding("    total = sum(prices)", title="First"))
    site.service.intercept("POST", "/notes", Answer(429, b"Retry later", {"Retry-After": 0}))
    site.service.intercept("POST", "/discussions", Answer(400, {"message": "line_code is invalid"}))

    assert "1 of 2 inline comments were refused" in site.post(status=4)
    assert site.summary and site.titles == ["Second"]


@on_gitlab
def test_where_a_result_goes(site, monkeypatch):
    site.open()
    url = f"{site.service.address}/{PROJECT}/-/merge_requests/7"
    site.record(subject={"pull_request": None})
    monkeypatch.delenv("CI_MERGE_REQUEST_IID")
    assert "not for a pull request" in site.post()
    monkeypatch.delenv("GITLAB_CI")
    assert "Give one with --pr" in site.post(status=4)
    site.record(subject={"pull_request": url})
    assert "confirm it with --pr" in site.post(status=4)
    assert site.service.requests == []

    assert "Posted the summary" in site.post("--pr", url)
    site.record(subject={"commit": None})
    assert "not of a commit" in site.post("--pr", url, status=4)
    for token in ("", "two\nlines"):
        monkeypatch.setenv("GITLAB_TOKEN", token)
        output = site.post("--pr", url, status=4)
        assert "GITLAB_TOKEN is not" in output and "lines" not in output
