"""What is compared with what, in repositories as people really have them."""

import os
import subprocess
import sys

import pytest

from pytest_codereview.errors import ReviewError
from tests.change.test_files import TWENTY, on_linux, rows
from tests.repositories import Repo

EDITED = TWENTY.replace("= 7", "= 0").replace("= 9", "= 0")
EDITS = ["-7 line_7 = 7", "+7 line_7 = 0", "-9 line_9 = 9", "+9 line_9 = 0"]


def paths(change):
    return sorted(file.path for file in change.files)


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def layered(repo):
    """A file in each state, on a branch that main has moved on from."""
    repo.branch({"edited.py": "a = 1\n", "gone.py": "b = 2\n", ".gitignore": "ignored.py\n"}, {})
    repo.commit({"committed.py": "c = 3\n"}, "Add c")
    repo.git("checkout", "-q", "main")
    repo.commit({"theirs.py": "d = 4\n"}, "Someone else's work")
    repo.git("checkout", "-q", "feature")
    repo.write({"staged.py": "e = 5\n"})
    repo.git("add", "staged.py")
    repo.write({"edited.py": "a = 9\n", "gone.py": None, "new.py": "f = 6\n"})
    repo.write({"notes.txt": "private\n", "ignored.py": "g = 7\n"})
    return repo


def test_each_head(layered):
    working, committed = layered.change(), layered.change(head="HEAD")

    assert paths(working) == ["committed.py", "edited.py", "gone.py", "new.py", "staged.py"]
    assert (working.untracked, working.subject.commit) == (("notes.txt",), None)
    assert working.commits == ("Change things", "Add c")
    assert (paths(committed), committed.subject.dirty) == (["committed.py"], True)
    assert paths(layered.change(head="staged")) == ["staged.py"]
    assert paths(layered.change(head="staged", base="main")) == ["committed.py", "staged.py"]
    assert paths(layered.change(head="main", base="feature")) == ["theirs.py"]


def test_the_change_is_frozen_and_the_repository_untouched(layered):
    before = everything_in(layered.root)

    change = layered.change()
    layered.change(head="staged")

    assert everything_in(layered.root) == before
    layered.write({"edited.py": "a = 10\n"})
    assert change.shown("edited.py") == ["a = 9"]


def test_a_whole_run_writes_only_its_reports_and_its_store(layered, api, review):
    before = everything_in(layered.root)

    assert review().verdict == "APPROVE"

    after = everything_in(layered.root)
    written = {path.relative_to(layered.root).as_posix() for path in after if after[path] != before.get(path)}
    assert before.keys() <= after.keys()
    assert [path for path in written if not path.startswith(("review-report/", ".pytest_cache/"))] == [
        path for path in written if path.startswith(".git/") and "review" in path
    ]


def test_whole_paths_are_relative_to_where_the_user_stands(repo):
    repo.commit({"src/a.py": "a = 1\n", "src/deep/b.py": "b = 2\n", "src2/c.py": "c = 3\n"})
    repo.write({"notes.txt": "n\n"})
    inside = repo.root / "src"

    assert rows(repo.change(cwd=inside, path=(".",))) == {
        "src/a.py": ["+1 a = 1"],
        "src/deep/b.py": ["+1 b = 2"],
    }
    assert paths(repo.change(cwd=inside, path=("deep/", "../notes.txt"))) == ["notes.txt", "src/deep/b.py"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base": "mian"}, "'mian'.*not in this clone.*git fetch origin"),
        ({"base": "--all"}, "not in this clone"),
        ({"head": "nothing"}, "--review-head: 'nothing' is not a commit"),
        ({"path": ("missing",)}, "'missing' holds no file"),
        ({"path": ("..",)}, "outside the repository"),
    ],
)
def test_a_wrong_target_is_explained(repo, options, message):
    repo.commit({"a.py": "a = 1\n"})

    with pytest.raises(ReviewError, match=message):
        repo.change(**options)


def test_outside_a_repository(tmp_path):
    with pytest.raises(ReviewError, match="Run the review inside a checkout"):
        Repo(tmp_path).change()


def test_before_and_at_the_first_commit(repo):
    repo.write({"a.py": "a = 1\n"})
    assert (paths(repo.change()), paths(repo.change(head="staged"))) == (["a.py"], [])
    repo.git("add", "a.py")
    assert paths(repo.change(head="staged")) == ["a.py"]
    repo.commit()
    assert paths(repo.change()) == []


def test_unrelated_histories_are_never_compared(repo):
    repo.commit({"a.py": "a = 1\n"})
    repo.git("checkout", "-q", "--orphan", "other")
    repo.commit({"b.py": "b = 1\n"}, "Begin again")

    with pytest.raises(ReviewError, match="no common ancestor"):
        repo.change()


def test_a_tag_cannot_stand_in_for_the_default_branch(repo):
    repo.branch({}, {"a.py": "a = 1\n"}).git("tag", "main")

    assert paths(repo.change()) == ["a.py"]


def test_a_detached_head_in_a_subdirectory_of_a_linked_worktree(repo, tmp_path):
    repo.branch({"src/a.py": TWENTY}, {"b.py": "b = 1\n"})
    repo.git("worktree", "add", "-q", "--detach", linked := tmp_path / "linked tree é")
    Repo(linked).write({"src/a.py": EDITED, "c.py": "c = 1\n"})

    change = repo.change(cwd=linked / "src")

    assert rows(change) == {"src/a.py": EDITS, "b.py": ["+1 b = 1"], "c.py": ["+1 c = 1"]}
    assert change.subject.branch is None


def test_personal_settings_change_nothing(repo, tmp_path):
    ran = tmp_path / "ran"
    program = f"'{sys.executable}' -c \"open(r'{ran}', 'w')\""
    repo.branch({"é.py": TWENTY, "old.py": "o = 1\n", ".gitattributes": "*.py diff=mine\n"}, {}, "Café")
    repo.git("mv", "old.py", "new.py")
    repo.git("update-index", "--split-index")
    repo.write({"é.py": EDITED.replace("\n", "\r\n").encode(), "fresh.py": b"f = 1\n"})
    settings = """diff.noprefix=true diff.mnemonicPrefix=true color.ui=always color.diff=always
        color.grep=always core.quotepath=true core.autocrlf=true core.safecrlf=true core.splitIndex=true
        core.abbrev=5 core.bigFileThreshold=1 diff.renames=false diff.renameLimit=1
        diff.suppressBlankEmpty=true diff.context=9
        diff.interHunkContext=9 diff.relative=true diff.algorithm=patience diff.orderFile=missing
        status.showUntrackedFiles=no grep.patternType=perl grep.column=true format.pretty=oneline
        log.showSignature=true log.decorate=full i18n.logOutputEncoding=latin1 feature.manyFiles=true"""
    for setting in settings.split():
        repo.git("config", *setting.split("="))
    for name in ("diff.external", "diff.mine.textconv", "diff.mine.command", "core.pager", "core.fsmonitor"):
        repo.git("config", name, program)
    variables = {"GIT_DIFF_OPTS": "-u9", "GIT_EXTERNAL_DIFF": program, "GIT_ICASE_PATHSPECS": "1"}
    before = everything_in(repo.root)

    change = repo.change(environment=os.environ | variables)

    assert rows(change) == {"é.py": EDITS, "new.py": [], "fresh.py": ["+1 f = 1"]}
    assert change.commits == ("Café",)
    assert [(match.path, match.line) for match in change.head.grep(["line_7"])] == [("é.py", 7)]
    assert not ran.exists() and everything_in(repo.root) == before


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_files_outside_a_sparse_checkout_are_read_and_not_taken_for_deleted(repo, tmp_path, index):
    repo.branch({"in/a.py": TWENTY, "out/b.py": TWENTY, "out/c.py": "c = 1\n"}, {"out/b.py": EDITED})
    repo.git("sparse-checkout", "set", "--cone", index, "in")
    repo.write({"in/a.py": EDITED})

    change = repo.change()
    change.head.export(tmp_path / "copy")

    assert rows(change) == {"in/a.py": EDITS, "out/b.py": EDITS}
    assert (tmp_path / "copy/out/c.py").exists()


def test_sha256(tmp_path):
    repo = Repo(tmp_path)
    repo.git("init", "-q", "-b", "main", "--object-format=sha256")
    repo.branch({"a.py": TWENTY}, {}).write({"a.py": EDITED})

    assert rows(repo.change()) == {"a.py": EDITS}
    assert paths(repo.change(path=(".",))) == ["a.py"]
    repo.close()


def test_a_clone_without_blobs_reads_what_it_lacks(repo, tmp_path):
    repo.branch({"a.py": TWENTY}, {"a.py": EDITED}).git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--filter=blob:none", repo.root.as_uri(), clone := tmp_path / "clone")
    environment = {name: value for name, value in os.environ.items() if name != "GIT_NO_LAZY_FETCH"}

    assert rows(repo.change(cwd=clone, base="main", environment=environment)) == {"a.py": EDITS}


@on_linux
def test_a_hook_sees_what_is_being_committed_and_not_the_usual_index(repo, tmp_path):
    repo.commit({"a.py": "a = 1\n", "b.py": "b = 1\n"})
    repo.write({"a.py": "a = 2\n", "b.py": "b = 2\n"})
    repo.git("add", "b.py")
    options = f"--review-head=staged --review-offline --review-out='{tmp_path}'"
    repo.write(
        {".git/hooks/pre-commit": f"#!/bin/sh\n'{sys.executable}' -m pytest_codereview run {options}\n"}
    )
    (repo.root / ".git/hooks/pre-commit").chmod(0o755)

    repo.git("commit", "-m", "Only a", "a.py")

    record = (tmp_path / "review.json").read_text()
    assert '"a.py"' in record and '"b.py"' not in record
    assert repo.git("status", "--porcelain") == "M  b.py"


@pytest.fixture
def merging(repo):
    """`git merge main` has stopped at a conflict."""
    repo.branch({"a.py": "a = 1\n"}, {"a.py": "a = 2\n"})
    repo.git("checkout", "-q", "main")
    repo.commit({"a.py": "a = 3\n", "theirs.py": "t = 1\n"})
    repo.git("checkout", "-q", "feature")
    assert subprocess.run(["git", "merge", "main"], cwd=repo.root, capture_output=True).returncode
    return repo


def test_a_conflict_is_shown_as_it_stands_on_disk_and_cannot_be_staged(merging):
    assert "+1 <<<<<<< HEAD" in rows(merging.change())["a.py"]
    with pytest.raises(ReviewError, match="Resolve any merge conflict"):
        merging.change(head="staged")


def test_a_merge_in_progress_does_not_bring_in_other_peoples_work(merging):
    merging.write({"a.py": "a = 4\n"})

    assert rows(merging.change()) == {"a.py": ["-1 a = 3", "+1 a = 4"]}


def test_a_forks_stale_default_branch_does_not_bring_in_other_peoples_work(repo):
    repo.git("update-ref", "refs/remotes/origin/main", repo.commit({"a.py": "a = 1\n"}))
    repo.branch({"theirs.py": "t = 1\n"}, {"mine.py": "m = 1\n"})
    repo.git("update-ref", "refs/remotes/upstream/main", "main")

    assert paths(repo.change()) == ["mine.py"]
    repo.git("update-ref", "refs/remotes/upstream/main", "origin/main")
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    assert paths(repo.change()) == ["mine.py"]


@on_linux
def test_a_whole_path_may_be_given_through_a_link_to_the_checkout(repo, tmp_path):
    repo.commit({"a.py": "a = 1\n"})
    (tmp_path / "link").symlink_to(repo.root)

    assert paths(repo.change(path=(str(tmp_path / "link/a.py"),))) == ["a.py"]
