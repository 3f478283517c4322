"""No planted secret gets out. `python -m benchmarks.leaks` also runs this outside CI."""

import pytest

from pytest_codereview.change.masking import MASK
from pytest_codereview.evidence.withheld import withheld_texts
from tests import shop
from tests.leaks import Garden, review_with_secrets
from tests.made_up_secrets import github_token


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    return review_with_secrets(tmp_path_factory.mktemp("leaks"), in_ci=True)


def test_no_secret_reaches_a_request_a_report_the_store_or_a_log(reviewed):
    garden, outlets = reviewed

    assert list(garden.leaks(outlets)) == []


@pytest.mark.parametrize(
    ("outlet", "neighbour"),
    [
        ("requests", "def gone"),
        ("requests", "def kept"),
        ("requests", f"average(['{MASK}'])"),
        ("requests", "read.txt, "),
        ("requests", f"needle {MASK}"),
        ("requests", f"All tests pass with {MASK}"),
        ("requests", f"shop.py:3: {MASK}"),
        ("requests", f"Look closely.\\n{MASK}"),
        ("requests", "spec.md"),
        ("requests", "AGENTS.md"),
        ("review.json", f"S1: {MASK}"),
        ("review.json", f"test_it[{MASK}]"),
        ("gate-value.log", f"bad value {MASK}"),
        ("gate-cat.log", MASK),
        ("reply-1.txt", MASK),
        ("store.sqlite3", MASK),
        ("summary.md", "REQUEST_CHANGES"),
    ],
)
def test_the_text_around_the_secrets_does_get_there(reviewed, outlet, neighbour):
    assert neighbour in reviewed[1][outlet]


def test_the_search_notices_part_of_a_secret():
    garden = Garden()
    token = garden.lines("here")[0]

    assert list(garden.leaks({"log": f"{token[:20]}..."})) == [("here", "GitHub token", "log")]


def test_files_whose_names_differ_only_in_a_token_are_both_reviewed(repo):
    change = repo.branch({}, {f"{github_token(seed)}.py": f"x = {seed}\n" for seed in (1, 2)}).change()

    assert sorted(change.shown(file.path) for file in change.reviewable) == [["x = 1"], ["x = 2"]]
    assert all(file.path.startswith(MASK) for file in change.files)


def test_everyday_values_of_a_never_send_file_are_masked_only_with_their_names(repo):
    shop.flawed_change(repo, {".gitignore": "*.env\nvault/\n"})
    repo.write({"new/local.env": "HOST=localhost\nexport SALT='open sesame'\nA=1\n".encode("utf-16")})
    repo.write({"vault/deep/note": "under the mat\n"})

    texts = withheld_texts(repo.change(never_send=["vault/"]).head)

    assert set(texts) == {"HOST=localhost", "export SALT='open sesame'", "open sesame", "under the mat"}
