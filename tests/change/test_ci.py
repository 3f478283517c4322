"""The base, the intent and the rules that a CI job gets, in clones made as each system makes them."""

import json
import os

import pytest

from pytest_codereview.engine.setting import open_setting
from pytest_codereview.errors import ReviewError
from tests.change.test_targets import paths
from tests.repositories import Repo

ZERO = "0" * 40
CONFIG = ".codereview/config.yml"
LENS = "---\nid: {0}\n---\nLook at {0}.\n"


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """`feature` is a pull request into `release`, which has moved on. `main` has two pushed commits."""
    repo = Repo.create(tmp_path_factory.mktemp("origin"))
    rules = {CONFIG: "policy: {min-confidence: 5}\n", ".codereview/lenses/kept.md": LENS.format("kept")}
    repo.first = repo.commit({"first.py": "a = 1\n"} | rules, "First")
    repo.commit({"second.py": "b = 1\n"}, "Second")
    repo.commit({"third.py": "c = 1\n"}, "Third")
    repo.git("checkout", "-q", "-b", "release")
    repo.fork = repo.commit({"release.py": "d = 1\n"})
    repo.git("checkout", "-q", "-b", "feature")
    repo.feature = repo.commit({"mine.py": "e = 1\n"}, "Add mine")
    repo.git("checkout", "-q", "-b", "lenient")
    own_rules = {CONFIG: "exclude: ['*.py']\n", ".codereview/lenses/own.md": LENS.format("own")}
    repo.commit(own_rules | {".codereview/lenses/kept.md": None})
    repo.git("checkout", "-q", "release")
    repo.release = repo.commit({"theirs.py": "f = 1\n", CONFIG: "policy: {min-confidence: 6}\n"})
    repo.git("checkout", "-q", "--detach")
    repo.git("merge", "-q", "--no-ff", "-m", "Trial merge", "feature")
    repo.git("update-ref", "refs/pull/7/merge", "HEAD")
    repo.merge = repo.git("rev-parse", "HEAD")
    return repo


@pytest.fixture
def checkout(repo, origin):
    """A detached checkout of `ref`. With no depth, every branch is fetched too."""

    def run(ref, depth=None):
        repo.git("remote", "add", "origin", origin.root.as_uri())
        others = [f"--depth={depth}"] if depth else ["+refs/heads/*:refs/remotes/origin/*"]
        repo.git("fetch", "-q", "origin", ref, *others)
        repo.git("checkout", "-q", "--detach", "FETCH_HEAD")
        return repo

    return run


@pytest.fixture
def github(tmp_path):
    def environment(name, ref, event=None, **variables):
        (path := tmp_path / "event.json").write_text(
            json.dumps({"repository": {"default_branch": "main"}} | (event or {}))
        )
        named = {"ACTIONS": "true", "EVENT_NAME": name, "EVENT_PATH": str(path), "REF": ref, "BASE_REF": ""}
        return ci(**{f"GITHUB_{key}": value for key, value in (named | variables).items()})

    return environment


@pytest.fixture
def pull_request(github, origin):
    pull = {"number": 7, "title": "Title", "body": "Body", "base": {"ref": "release", "sha": origin.release}}
    variables = {"BASE_REF": "release", "HEAD_REF": "feature", "SHA": origin.merge}
    return github("pull_request", "refs/pull/7/merge", {"pull_request": pull}, **variables)


def ci(**variables):
    return os.environ | {"CI": "true"} | variables


def gitlab(**variables):
    named = {"DEFAULT_BRANCH": "main", "COMMIT_BEFORE_SHA": ZERO} | variables
    return ci(GITLAB_CI="true", **{f"CI_{key}": value for key, value in named.items()})


def merge_request(sha, **variables):
    named = {"IID": "7", "TARGET_BRANCH_NAME": "release", "TITLE": "Title", "DESCRIPTION": "Body"} | variables
    named = {f"MERGE_REQUEST_{key}": value for key, value in named.items()}
    return gitlab(PIPELINE_SOURCE="merge_request_event", COMMIT_SHA=sha, **named)


def jenkins(**variables):
    return ci(JENKINS_URL="http://jenkins.invalid/", **variables)


@pytest.mark.parametrize(
    ("ref", "depth"), [("refs/pull/7/merge", 2), ("refs/pull/7/merge", None), ("feature", None)]
)
def test_a_github_pull_request(checkout, pull_request, origin, ref, depth):
    change = checkout(ref, depth).change(environment=pull_request)

    assert paths(change) == ["mine.py"]
    assert change.intent == ("Title\n\nBody", "Add mine")
    subject = change.subject
    assert (subject.commit, subject.branch, subject.pull_request) == (origin.feature, "feature", "7")


def test_a_shallow_clone_stops_before_any_request_with_a_command_that_cures_it(
    checkout, pull_request, api, review, monkeypatch
):
    repo = checkout("refs/pull/7/merge", 1)
    for name in pull_request.keys() - os.environ.keys():
        monkeypatch.setenv(name, pull_request[name])

    outcome = review()

    assert (outcome.status, api.requests) == (4, []), outcome
    assert "fetch-depth: 0" in outcome.output and "Traceback" not in outcome.output
    repo.git(*outcome.output.split("`git ")[1].split("`")[0].split())
    assert paths(repo.change()) == ["mine.py"]


def test_a_pull_requests_job_on_the_target_branch_is_an_error(checkout, pull_request):
    with pytest.raises(ReviewError, match="does not differ from the base"):
        checkout("release").change(environment=pull_request)


def test_a_merge_queue(checkout, github, origin):
    event = {"merge_group": {"base_sha": origin.release, "base_ref": "refs/heads/release"}}
    environment = github("merge_group", "refs/heads/gh-readonly-queue/release/pr-7", event)

    assert paths(checkout("refs/pull/7/merge").change(environment=environment)) == ["mine.py"]


def pushes(github, branch, before):
    return [
        github("push", f"refs/heads/{branch}", {"before": before}),
        gitlab(PIPELINE_SOURCE="push", COMMIT_BRANCH=branch, COMMIT_BEFORE_SHA=before),
        jenkins(GIT_BRANCH=f"origin/{branch}", GIT_PREVIOUS_SUCCESSFUL_COMMIT=before),
    ]


def test_a_push_to_the_default_branch_covers_all_that_was_pushed(checkout, github, origin):
    repo = checkout("main")

    for environment in pushes(github, "main", origin.first):
        change = repo.change(environment=environment)
        assert (paths(change), change.intent) == (["second.py", "third.py"], ("Second", "Third"))
    for environment in pushes(github, "main", ZERO)[:2]:
        change = repo.change(environment=environment)
        assert "first.py" in paths(change) and change.subject.base_reason == "the first push to main"


def test_a_push_to_another_branch_covers_the_whole_branch(checkout, github, origin):
    repo = checkout("feature")

    for environment in pushes(github, "feature", origin.fork):
        assert paths(repo.change(environment=environment)) == ["mine.py", "release.py"]


def test_a_push_whose_earlier_commit_is_missing_is_never_taken_for_empty(checkout, github, origin):
    repo = checkout("main", 1)
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")

    for environment in pushes(github, "main", origin.first):
        with pytest.raises(ReviewError, match=r"The clone is shallow\. Run `git fetch --unshallow origin`"):
            repo.change(environment=environment)


def test_tags_and_schedules_have_no_change_even_at_depth_one(checkout, github):
    repo = checkout("main", 1)

    def is_empty(environment):
        return not repo.change(environment=environment).files

    assert is_empty(github("push", "refs/tags/v1", {"before": ZERO}))
    assert is_empty(github("schedule", "refs/heads/main"))
    assert is_empty(gitlab(COMMIT_TAG="v1")) and is_empty(gitlab(PIPELINE_SOURCE="schedule"))
    assert is_empty(jenkins(TAG_NAME="v1"))


def test_a_gitlab_merge_request_needs_no_fetch_of_its_target(checkout, origin):
    environment = merge_request(origin.feature, EVENT_TYPE="detached", DIFF_BASE_SHA=origin.fork)

    change = checkout("feature", 3).change(environment=environment)

    assert (paths(change), change.description) == (["mine.py"], "Title\n\nBody")


@pytest.mark.parametrize("kind", ["merged_result", "merge_train"])
def test_a_gitlab_trial_merge_is_signed_off_by_the_requests_own_head(checkout, origin, kind):
    environment = merge_request(origin.merge, EVENT_TYPE=kind, SOURCE_BRANCH_SHA=origin.feature)

    change = checkout("refs/pull/7/merge", 2).change(environment=environment)

    assert (paths(change), change.subject.commit) == (["mine.py"], origin.feature)


def test_an_authors_own_merge_in_a_train_is_not_taken_for_a_trial_merge(checkout, origin):
    own = {"EVENT_TYPE": "merge_train", "SOURCE_BRANCH_SHA": origin.merge, "TARGET_BRANCH_NAME": "main"}

    change = checkout("refs/pull/7/merge").change(environment=merge_request(origin.merge, **own))

    assert "release.py" in paths(change) and change.subject.commit == origin.merge


@pytest.mark.parametrize("ref", ["feature", "refs/pull/7/merge"])
def test_a_jenkins_pull_request(checkout, ref):
    environment = jenkins(BRANCH_NAME="PR-7", CHANGE_ID="7", CHANGE_TARGET="release", CHANGE_TITLE="Title")

    change = checkout(ref).change(environment=environment)

    assert (paths(change), change.description) == (["mine.py"], "Title")


def test_a_shallow_jenkins_clone_never_compares_the_two_tips(checkout):
    repo = checkout("feature", 1)
    repo.git("fetch", "-q", "--depth=1", "origin", "release")

    with pytest.raises(ReviewError, match=r"no common ancestor.*--unshallow.*In Jenkins"):
        repo.change(environment=jenkins(CHANGE_ID="7", CHANGE_TARGET="release"))


def test_ci_reviews_the_commit_and_options_come_first(checkout, pull_request):
    repo = checkout("feature")
    repo.write({"built.py": "g = 1\n"})

    change = repo.change(environment=pull_request, base="main", intent="Mine")

    assert (paths(change), change.description) == (["mine.py", "release.py"], "Mine")


def test_an_unreadable_event_is_explained(checkout, pull_request):
    with pytest.raises(ReviewError, match="GITHUB_EVENT_PATH cannot be read"):
        checkout("feature").change(environment=pull_request | {"GITHUB_EVENT_PATH": "missing.json"})


@pytest.fixture
def setting(repo, tmp_path):
    def run(**options):
        opened = open_setting(repo.options(**options), tmp_path / "scratch")
        opened.change.repository.close()
        return opened

    return run


def test_in_ci_the_rules_are_those_at_the_targets_tip(checkout, pull_request, setting):
    checkout("lenient")

    in_ci, local = setting(environment=pull_request), setting(base="release")

    assert (in_ci.config.policy.min_confidence, in_ci.config.exclude) == (6, ())
    assert {"kept", "own"} & set(in_ci.catalogue.lenses) == {"kept"}
    assert in_ci.change.by_path["mine.py"].is_reviewable and in_ci.review.policy.trusted
    assert {"kept", "own"} & set(local.catalogue.lenses) == {"own"} and local.config.exclude == ("*.py",)
    assert setting(environment=pull_request, config=CONFIG).config.exclude == ("*.py",)


def test_in_ci_a_first_configuration_does_not_apply_to_itself(repo, setting):
    repo.branch({}, {CONFIG: "exclude: ['*.py']\n"})

    assert setting(environment=ci()).review.policy.source == "defaults"


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_in_ci_a_linked_configuration_still_applies(repo, setting):
    repo.write({"tools/review/config.yml": "never-send: [private/]\n"})
    (repo.root / ".codereview").symlink_to("tools/review")
    repo.branch({}, {"tools/review/config.yml": ""})

    opened = setting(environment=ci())

    assert opened.config.never_send == ("private/",)
    assert [file.is_review_config for file in opened.review.files] == [True]
