"""The hooks, under real `git push` and `git commit`, with a bare remote."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pytest_codereview.change.git import Repository
from pytest_codereview.config import CONFIG_PATH
from pytest_codereview.errors import ReviewError
from pytest_codereview.git_hooks import pushes
from tests import fake_api, shop
from tests.fixtures import COMMAND, Outcome
from tests.repositories import Repo

HOOKS = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"
FAILING_GATE = "gates: [{id: lint, run: [git, grep, -q, clean, --, state.txt]}]\n"


@pytest.fixture
def remote(repo, tmp_path):
    bare = Repo(tmp_path / "remote.git")
    repo.git("init", "-q", "--bare", "-b", "main", bare.root)
    repo.git("remote", "add", "origin", bare.root)
    return bare


def install(repo, name, line):
    repo.write({f".git/hooks/{name}": f"#!/bin/sh\n{line}\n"})
    (repo.root / ".git/hooks" / name).chmod(0o755)


def install_push_hook(repo, *options):
    repo.git("push", "-q", "origin", "main")
    install(repo, "pre-push", f'exec {shlex.join([*COMMAND, "hook", *options])} "$@"')


def git(repo, *arguments):
    done = subprocess.run(["git", *arguments], cwd=repo.root, capture_output=True, text=True)
    return Outcome(done.returncode, done.stdout + done.stderr, repo.root / "review-report")


@pytest.fixture
def plans(repo, remote, tmp_path):
    """How the lines that git gives for this push would be reviewed."""

    def plan(*arguments, name="origin"):
        lines = tmp_path / "lines"
        install(repo, "pre-push", f"cat > {shlex.quote(lines.as_posix())}; exit 1")
        assert git(repo, "push", name, *arguments).status
        (repo.root / ".git/hooks/pre-push").unlink()
        repository = Repository(repo.root, os.environ, tmp_path / "scratch")
        updates = pushes.from_git(lines.read_text())
        found = list(pushes.plan_reviews(updates, repository, remote=name, base=None))
        return [list(p.arguments) for p in found if p.arguments], " ".join(n for p in found for n in p.notes)

    return plan


def test_the_pushed_commit_is_reviewed_and_not_the_working_tree(repo, remote, api):
    shop.flawed_change(repo)
    install_push_hook(repo)
    repo.write({"shop.py": shop.BEFORE + "UNCOMMITTED = 1\n"})
    api.answer = shop.reporting()

    outcome = git(repo, "push", "origin", "feature")

    assert (outcome.verdict, outcome.json["policy"]["profile"]) == ("REQUEST_CHANGES", "pre-push"), outcome
    assert "the push is stopped" in outcome.output and "pytest-codereview dismiss" in outcome.output
    assert remote.git("branch", "--list", "feature") == ""
    assert not any("UNCOMMITTED" in request.text for request in api.requests)


def test_an_unfinished_review_stops_the_push(repo, remote, api):
    shop.flawed_change(repo)
    install_push_hook(repo)
    api.answer = lambda _: fake_api.http_error(402)

    outcome = git(repo, "push", "origin", "feature")

    assert outcome.verdict == "INCOMPLETE" and "git push --no-verify" in outcome.output, outcome
    assert remote.git("branch", "--list", "feature") == ""


def test_needs_human_is_printed_and_goes_through_unless_something_else_blocks(repo, remote):
    before = {CONFIG_PATH: FAILING_GATE + "policy: {always-human: [shop.py]}\n", "state.txt": "broken\n"}
    shop.flawed_change(repo, before)
    install_push_hook(repo, "--review-offline")

    blocked = git(repo, "push", "origin", "feature")
    head = repo.commit({"state.txt": "clean\n"})
    passed = git(repo, "push", "origin", "feature")

    assert blocked.status and blocked.fired == ["reserved-path", "gate-failed"], blocked
    assert "NEEDS_HUMAN: Reserved for a person" in passed.output, passed
    assert remote.git("rev-parse", "feature") == head


def test_several_refs_are_each_reviewed_once_and_gates_only_see_their_own_code(repo, plans):
    shop.flawed_change(repo)
    repo.git("push", "-q", "origin", "main", "main:old")
    repo.git("tag", "-am", "Release", "v1")
    repo.git("checkout", "-qb", "second", "main")
    repo.commit({"other.py": "A = 1\n"})
    repo.git("tag", "key", "HEAD:other.py")
    repo.git("notes", "add", "-m", "A note")
    refs = ("v1", "feature", "feature:copy", "second", "main:empty", ":old", "key", "refs/notes/commits")

    reviews, notes = plans(*refs)

    base = "--review-base=refs/remotes/origin/main"
    assert reviews == [
        ["--review-head=refs/heads/feature", base, "--review-no-exec"],
        ["--review-head=refs/heads/second", base],
    ]
    for note in ("old is being deleted", "tag v1 adds no", "empty adds no", "copy is at", "key holds no"):
        assert note in notes


def test_a_tag_that_carries_new_commits_is_reviewed(repo, plans):
    shop.flawed_change(repo)
    repo.git("push", "-q", "origin", "main")
    repo.git("tag", "-am", "Release", "v1")

    assert plans("v1")[0][0][0] == f"--review-head={repo.git('rev-parse', 'HEAD')}"


def test_the_default_branch_is_compared_with_what_the_remote_has(repo, remote, plans):
    first = repo.commit({"shop.py": shop.BEFORE})
    assert plans("main")[0] == [["--review-head=refs/heads/main", f"--review-path={repo.root.resolve()}"]]

    repo.git("push", "-q", remote.root, "main")
    repo.commit({"shop.py": shop.AFTER})

    assert plans("main", name=str(remote.root))[0][0][1] == f"--review-base={first}"


def test_it_says_when_the_remote_branch_or_the_base_is_ahead(repo, remote, plans, tmp_path):
    shop.flawed_change(repo)
    repo.git("push", "-q", "origin", "main", "feature")
    repo.git("clone", "-q", remote.root, tmp_path / "colleague")
    colleague = Repo(tmp_path / "colleague")
    for branch in ("main", "feature"):
        colleague.git("checkout", "-q", branch)
        colleague.commit({f"{branch}.txt": "New\n"})
        colleague.git("push", "-q")
    repo.commit({"mine.py": "A = 1\n"})

    unfetched = plans("--force", "feature")[1]
    repo.git("fetch", "-q")
    fetched = plans("--force", "feature")[1]

    for branch in ("main", "feature"):
        assert f"the remote's {branch} is ahead, by commits that you have not fetched" in unfetched
        assert f"the remote's {branch} is ahead by 1 commit" in fetched


def test_input_that_is_not_gits_is_refused():
    with pytest.raises(ReviewError, match="not a line that git gives"):
        pushes.from_git("origin feature\n")


@pytest.mark.skipif(not shutil.which("pre-commit"), reason="needs pre-commit on PATH")
def test_both_hooks_under_real_pre_commit(repo, remote, monkeypatch, tmp_path):
    """The published hooks, but with this interpreter: building a virtualenv would need an index."""
    hooks = [
        hook | {"language": "system", "args": ["--review-offline"]}
        for hook in yaml.safe_load(HOOKS.read_bytes())
    ]
    settings = yaml.safe_dump({"repos": [{"repo": "local", "hooks": hooks}]})
    config = FAILING_GATE + "policy: {always-human: [shop.py]}\n"
    repo.commit({".pre-commit-config.yaml": settings, CONFIG_PATH: config, "state.txt": "clean\n"})
    repo.git("push", "-q", "origin", "main")
    repo.git("checkout", "-qb", "feature")
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{Path(sys.executable).parent}")
    subprocess.run(["pre-commit", "validate-manifest", HOOKS], check=True)
    subprocess.run(["pre-commit", "install", "-t", "pre-commit", "-t", "pre-push"], check=True)
    repo.write({"shop.py": shop.AFTER})
    repo.git("add", "shop.py")

    committed = git(repo, "commit", "-m", "Add the shop")
    repo.write({"state.txt": "broken\n"})
    repo.git("commit", "-qam", "Break it", "--no-verify")
    pushed = git(repo, "push", "origin", "feature")

    assert (committed.status, committed.json["policy"]["profile"]) == (0, "commit"), committed
    assert "NEEDS_HUMAN: Reserved for a person" in committed.output
    assert pushed.status and pushed.json["subject"]["commit"] == repo.git("rev-parse", "HEAD"), pushed
    assert "gate-failed" in pushed.fired and remote.git("branch", "--list", "feature") == ""


def test_the_commit_hook_reviews_the_index_that_git_is_about_to_commit(repo):
    repo.commit({CONFIG_PATH: FAILING_GATE, "state.txt": "clean\n"})
    install(repo, "pre-commit", shlex.join([*COMMAND, "hook", "--commit", "--review-offline"]))
    repo.write({"state.txt": "broken\n"})

    outcome = git(repo, "commit", "-am", "Break it")

    assert outcome.status and "the commit is stopped" in outcome.output, outcome
    assert [file["path"] for file in outcome.json["files"]] == ["state.txt"]
