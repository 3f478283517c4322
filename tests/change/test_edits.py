import pytest

from pytest_codereview.change.edits import BadEdit, Edit, apply_edits
from pytest_codereview.change.masking import MASK


def head(repo, files):
    repo.branch({"seed.txt": "x\n"}, files)
    return repo.change().head


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\nc\n", b"a\nx\ny\nc\n"),
        (b"\xef\xbb\xbfb\r\nc\r\n", b"\xef\xbb\xbfx\r\ny\r\nc\r\n"),
        (b"a\nb", b"a\nx\ny"),
        (b"# caf\xe9\x0c\nb  \n", b"# caf\xe9\x0c\nx\ny\n"),
    ],
)
def test_a_file_keeps_the_form_in_which_it_was_saved(repo, before, after):
    assert apply_edits(head(repo, {"a.py": before}), [Edit(file="a.py", old="b", new="x\ny")]) == {
        "a.py": after
    }


def test_edits_quote_the_file_as_it_was_and_the_line_chooses_among_twins(repo):
    edits = [
        Edit(file="a.py", old="a", new=""),
        Edit(file="./a.py", line=3, old="b", new="c"),
        Edit(file="new/b.py", old="", new="d"),
    ]
    assert apply_edits(head(repo, {"a.py": "a\nb\nb\n"}), edits) == {"a.py": b"b\nc\n", "new/b.py": b"d\n"}


def test_what_is_refused(repo):
    (repo.root / "link").symlink_to("..")
    snapshot = head(repo, {"a.py": "a\nb\nb\n", ".env": "A=1\n", "old.py": b"\xe9\nb\n", "pkg/m.py": "m\n"})
    outside = ["../a.py", "/etc/a", ".git/hooks/x", "pkg/.GIT/config", "git~1/x", "C:/x", "a\\b", "a\nb", ""]
    refusals = [
        *(([Edit(file=path, old="", new="x")], "not a path inside") for path in outside),
        ([Edit(file="link", old="..", new="/")], "is a link"),
        ([Edit(file="link/a.py", old="", new="x")], "lies under link"),
        ([Edit(file="pkg", old="", new="x")], "is a folder"),
        ([Edit(file="A.py", old="", new="x")], "only in case"),
        ([Edit(file=".env", old="A=1", new="")], "never-send"),
        ([Edit(file="a.py", old="", new="x")], "does not hold"),
        ([Edit(file="a.py", old="  a", new="x")], "indentation"),
        ([Edit(file="a.py", old="b", new="x")], "2 times"),
        ([Edit(file="a.py", old="a", new=f"key = '{MASK}'")], "hidden value"),
        ([Edit(file="a.py", old="a\nb", new=""), Edit(file="a.py", old="b\nb", new="")], "overlap"),
        ([Edit(file="old.py", old="b", new="é")], "encoding"),
    ]
    for edits, message in refusals:
        with pytest.raises(BadEdit, match=message):
            apply_edits(snapshot, edits)
