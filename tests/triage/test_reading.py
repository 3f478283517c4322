import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_codereview.errors import ReviewError
from pytest_codereview.triage.comments import Spot, threads
from pytest_codereview.triage.reading import HOLDERS, NO_INLINE_COMMENTS, discussion_in, read_files
from tests.made_up_secrets import github_token, private_key
from tests.triage.shapes import inline, remark, review

FIRST, SECOND = inline(1, "Guard this."), inline(2, "Agreed.", in_reply_to_id=1)


@pytest.fixture
def read(tmp_path):
    def read(*contents, case=None):
        for number, content in enumerate(contents):
            text = content if isinstance(content, str | bytes) else json.dumps(content)
            (tmp_path / f"{number}.json").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_files([f"{number}.json" for number in range(len(contents))], cwd=tmp_path, case=case)

    return read


def ids(discussion):
    return [[comment.id for comment in thread] for thread in threads(discussion.comments)]


@pytest.mark.parametrize(
    "contents",
    [
        pytest.param([json.dumps([FIRST]) + json.dumps([SECOND])], id="pages in a row"),
        pytest.param([[[FIRST], [FIRST, SECOND]]], id="slurped pages that overlap"),
        pytest.param([f"{json.dumps(FIRST)}\n\n{json.dumps(SECOND)}\n"], id="lines"),
        pytest.param(["\ufeff" + json.dumps([FIRST, SECOND], indent=2).replace("\n", "\r\n")], id="Windows"),
        pytest.param([[FIRST, SECOND | {"in_reply_to_id": 1.0, "line": "3"}]], id="through a table"),
        pytest.param([[FIRST], [SECOND]], id="two files"),
    ],
)
def test_every_way_of_saving_a_listing_reads_alike(read, contents):
    assert read(*contents) == read([FIRST, SECOND])
    assert ids(read(*contents)) == [["1", "2"]]


def test_an_outdated_comment_keeps_the_code_that_it_was_made_on(read):
    [comment] = read([inline(1, "Guard this.", line=None, original_start_line=2)]).comments
    code = ("def average(prices):", "    total = sum(prices)", "    return total / len(prices)")
    assert comment.spot == Spot(path="shop.py", line=3, length=2, outdated=True, commit="2" * 40, code=code)


def test_wordless_and_pending_reviews_are_no_comments(read):
    listed = [review(1, "", "APPROVED"), review(2, "A draft.", "PENDING"), review(3, "Add a test.")]
    assert ids(read(listed, [remark(4, "Why?")])) == [["3"], ["4"]]
    assert read(listed, [remark(4, " ")]).notices == ("Left out: 1 comment with no text.",)


def test_pr_view_gives_reviews_once_and_says_what_it_lacks(read):
    viewed = {"id": "PRR_1", "author": {"login": "maintainer"}, "body": "Add a test.", "state": "COMMENTED"}
    view = {"number": 7, "title": "Tidy", "body": "The description.", "reviews": [viewed]}
    view |= {"latestReviews": [viewed | {"id": ""}], "comments": [{"id": "IC_2", "body": "Why?"}]}
    assert [comment.body for comment in read(view).comments] == ["Add a test.", "Why?"]
    assert read(view).notices == (NO_INLINE_COMMENTS,)
    assert read(view, [FIRST]).notices == ()


def test_graphql_threads_pass_their_place_and_state_to_their_comments(read):
    def thread(is_resolved, *numbers):
        nodes = [{"id": f"PRRC_{n}", "databaseId": n, "body": f"Point {n}."} for n in numbers]
        place = {"path": "shop.py", "line": None, "originalLine": 3, "diffSide": "LEFT"}
        return {"id": f"PRRT_{numbers[0]}", "isResolved": is_resolved, **place, "comments": {"nodes": nodes}}

    pull = {"reviewThreads": {"nodes": [thread(True, 1, 2), thread(False, 3)]}}
    discussion = read({"data": {"repository": {"pullRequest": pull}}})
    assert ids(discussion) == [["1", "2"], ["3"]]
    assert [comment.resolved for comment in discussion.comments] == [True, True, False]
    assert discussion.comments[1].spot == Spot(path="shop.py", side="base", line=3, outdated=True)


def test_a_case_is_picked_by_its_id_and_a_pull_request_by_its_number(read):
    labelled = {"path": "a.go", "side": "left", "start_line": 9, "end_line": 4, "text": "Keep it."}
    cases = "\n".join(json.dumps({"id": n, "base": "b", "head": n, "comments": [labelled]}) for n in "xy")
    discussion = read(cases, case="y")
    assert (discussion.base, discussion.head) == ("b", "y")
    assert [each.spot for each in discussion.comments] == [Spot(path="a.go", side="base", line=9, length=6)]
    with pytest.raises(ReviewError, match="Pick one with --case: x, y"):
        read(cases)
    with pytest.raises(ReviewError, match="has no 'z'"):
        read(cases, case="z")
    assert ids(read([FIRST, inline(5, "Elsewhere.", pull=8)], case="8")) == [["5"]]


def test_threads_survive_a_deleted_opening_a_chain_and_a_cycle(read):
    pairs = [(2, 1), (3, 1), (5, 4), (4, None), (6, 5), (7, 8), (8, 7), (9, None), (9, None)]
    found = ids(
        read([{"id": id, "in_reply_to_id": to, "body": f"On {n}"} for n, (id, to) in enumerate(pairs)])
    )
    assert found[:2] == [["2", "3"], ["4", "5", "6"]]
    assert found[-2:] == [["9"], ["9"]]
    assert sum(map(len, found)) == len(pairs)


def test_secrets_are_masked_in_bodies_and_hunks(read):
    key = private_key()
    hunk = "\n".join(["@@ -0,0 +1,7 @@", *(f"+{line}" for line in key)])
    found = repr(read([inline(1, f"Revoke {github_token()}", diff_hunk=hunk)]))
    assert "Revoke" in found
    assert github_token() not in found
    assert key[2] not in found


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ('{"body": "a"}\n{"body": ', "line 2, column 10: not valid JSON"),
        ("[]".encode("utf-16"), "Save it as UTF-8"),
        ("[" * 100_000, "too deep"),
        ("[" * 50 + "]" * 50, "nests too deeply"),
        (["Guard this."], "item 1: a comment is an object"),
        ([{"body": "a"}, {"comment": "b"}], "item 2: there is no 'body'"),
        ({"title": "Tidy", "body": "A description.", "comments": 3}, "there is no 'body' of a comment"),
        ([{"body": "a", "path": "a.py", "line": "top"}], "'line' cannot be used"),
        ({"body": "a", "filename": "a.py", "line": 3}, "a line but no 'path'"),
        ({"message": "Not Found", "documentation_url": ""}, "an error from GitHub"),
        ([{"body": "a"}] * 2001, "over 2,000 comments"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_named(read, content, message):
    with pytest.raises(ReviewError, match=message):
        read(content)


KEYS = st.sampled_from([*HOLDERS, "body", "id", "path", "line", "user", "in_reply_to_id", "isResolved"])
SCALARS = st.none() | st.integers(-1, 3) | st.sampled_from(["", "a", "\ud800"])


@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=15))
def test_any_json_is_read_or_refused(value):
    try:
        discussion = discussion_in([("input", value)])
    except ReviewError as error:
        assert "input" in str(error)
    else:
        assert sum(map(len, threads(discussion.comments))) == len(discussion.comments)
