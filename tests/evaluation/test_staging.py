import os

import pytest

from pytest_codereview.errors import ReviewError
from pytest_codereview.evaluation.cases import Case, Expectation, Place
from pytest_codereview.evaluation.staging import keep_tree, stage
from tests import shop
from tests.repositories import Repo

OLD_TESTS = """
    def test_label():
        assert label("a") == "A"


    class TestAverage:
        @pytest.mark.parametrize("prices", [[1]])
        def test_any(self, prices):
            assert average(prices) == "vouches for the defect"
"""
NEW_TESTS = OLD_TESTS + "\n    def test_telltale():\n        assert average([]) == 0\n"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_regression_holds_no_trace_of_its_fix_and_leaves_the_clone_alone(repo, tmp_path):
    repo.commit({"shop.py": shop.AFTER, "test_shop.py": OLD_TESTS, "CHANGES.md": "# Changes\n"})
    repaired = {"shop.py": shop.BEFORE, "test_shop.py": NEW_TESTS, "CHANGES.md": "- A telltale entry\n"}
    fix = repo.commit(repaired, "A telltale message")
    repo.commit({"later.py": "telltale = 1\n"})
    untouched = contents(repo.root)
    case = Case(
        id="telltale",
        kind="regression",
        repository=repo.root,
        head=fix,
        paths=("shop.py",),
        failing_tests=("test_shop.py::test_telltale", "test_shop.py::TestAverage::test_any[a::b]"),
        expected=(Expectation(id="E1", explanation="A telltale label"),),
    )

    staged = stage(case, tmp_path / "one")

    copy = Repo(staged.root)
    everything = copy.git("cat-file", "--batch-all-objects", "--batch")
    assert not [word for word in ("telltale", "vouches", fix) if word in everything]
    assert copy.git("diff", "--name-only", "main", "change") == "shop.py"
    assert "-    if not prices:" in copy.git("diff", "main", "change")
    assert copy.git("status", "--porcelain") == copy.git("log", "--all", "--format=%B") == ""
    assert (staged.root / "test_shop.py").read_text().endswith('== "A"\n\n\nclass TestAverage:\n    pass\n')
    assert staged.expected[0].places == (Place("shop.py", 2, 3), Place("shop.py", 2, 4, "base"))
    assert stage(case, tmp_path / "two").head == staged.head
    assert contents(repo.root) == untouched


def test_a_harmless_commit_is_limited_to_its_paths(repo, tmp_path):
    repo.commit({"src/old.py": "a = 1\n", "other.py": "b = 1\n"})
    head = repo.commit({"src/old.py": None, "src/new.py": "unrelated = 2\n", "other.py": "b = 2\n"})

    staged = stage(Case(id="a", kind="harmless", repository=repo.root, head=head, paths=("src",)), tmp_path)

    assert {(f.path, f.status) for f in staged.files} == {("src/old.py", "deleted"), ("src/new.py", "added")}


def test_a_branch_is_compared_with_its_fork_and_kept_as_plain_files(repo, tmp_path):
    (repo.root / "link").symlink_to(tmp_path)
    shop.flawed_change(repo).git("checkout", "-q", "main")
    repo.commit({"later.py": "a = 1\n"})
    case = Case(id="a", kind="harmless", repository=repo.root, base="main", head="feature")

    staged = stage(case, tmp_path / "case")
    tree = keep_tree(staged, tmp_path / "trees", os.environ)

    assert [file.path for file in staged.files] == ["shop.py"]
    assert {(p.name, p.is_symlink()) for p in tree.iterdir()} == {("shop.py", False), ("link", False)}


def test_a_clone_may_lack_only_files_that_did_not_change(repo, tmp_path):
    shop.flawed_change(repo, {"film.mp4": "large"})
    case = Case(id="a", kind="harmless", repository=repo.root, base="main", head="feature")

    def lose(path):
        blob = repo.git("rev-parse", f"HEAD:{path}")
        (repo.root / ".git/objects" / blob[:2] / blob[2:]).rename(tmp_path / blob)

    lose("film.mp4")
    assert stage(case, tmp_path / "one").left_out == ("film.mp4",)
    lose("shop.py")
    with pytest.raises(ReviewError, match=r"lacks the changed file shop\.py"):
        stage(case, tmp_path / "two")
