"""From a real change to a verdict, through pytest, the engine and the SDK."""

from xml.etree import ElementTree

from tests import fake_api, shop


def test_an_upheld_major_requests_changes(repo, api, review):
    shop.flawed_change(repo, {"test_shop.py": shop.TEST})
    api.answer = shop.reporting(shop.DEFECT | {"line": 40, "excerpt": shop.QUOTE.strip()})

    outcome = review("--junitxml=own.xml")

    assert (outcome.status, outcome.verdict, outcome.json["next"]) == (1, "REQUEST_CHANGES", "fix"), outcome
    assert [(f["file"], f["line"], f["disposition"]) for f in outcome.findings] == [("shop.py", 3, "kept")]
    assert outcome.gate("tests")["outcome"] == "pass"
    assert [request.kind for request in api.requests] == ["review", "refute"]
    for text in ("shop.py:3", shop.QUOTE.strip(), shop.DEFECT["suggestion"], "major-findings", "$0.0"):
        assert text in outcome.output
    for report in (outcome.folder / "junit.xml", repo.root / "own.xml"):
        failed = [case.get("name") for case in ElementTree.parse(report).iterfind(".//testcase[failure]")]
        assert failed == ["lens[correctness]", "rule[major-findings]"]


def test_a_refuted_major_approves_and_is_listed_as_dropped(repo, api, review):
    shop.flawed_change(repo)
    api.answer = shop.reporting(outcome="refuted")

    outcome = review()

    assert (outcome.status, outcome.verdict, outcome.dispositions) == (0, "APPROVE", ["refuted"]), outcome
    assert shop.DEFECT["title"] in outcome.report.partition("## Dropped")[2]
    assert outcome.file("shop.py")["review"] == "reviewed"
    assert repo.git("status", "--porcelain") == ""


def test_lenses_share_one_prefix_that_the_first_request_writes(repo, api, review):
    shop.flawed_change(repo)
    api.answer, api.delay = shop.reporting(), 0.1

    review("--review-depth=standard")

    first, *others = api.requests
    assert len(others) >= 4 and first.cache_write_tokens
    assert {(r.cache_write_tokens, r.cache_read_tokens) for r in others} == {(0, first.cache_write_tokens)}
    assert all(len(request.lenses) == 1 for request in api.requests if request.kind == "review")
    assert api.most_at_once > 1


def test_an_invented_quote_is_asked_for_again_and_then_is_an_error(repo, api, review):
    shop.flawed_change(repo)
    invented = shop.DEFECT | {"excerpt": "len(prices)", "title": "Invented", "claim": "Something else."}
    api.answer = shop.reporting(invented, shop.DEFECT)

    outcome = review()

    assert sorted(outcome.dispositions) == ["kept", "unanchored"], outcome
    assert outcome.lens("correctness")["outcome"] == "error"
    assert outcome.fired == ["major-findings", "incomplete"]


def test_a_corrected_quote_counts(repo, api, review):
    shop.flawed_change(repo)
    api.answer = lambda request: shop.reporting(
        shop.DEFECT | ({} if "not in the files" in request.text else {"excerpt": "return total / count"})
    )(request)

    assert review().dispositions == ["kept"]


def test_a_removed_line_can_be_quoted(repo, api, review):
    shop.flawed_change(repo)
    api.answer = shop.reporting(fake_api.finding("shop.py", 2, "if not prices:\n    return 0"))

    (finding,) = review().findings

    assert (finding["side"], finding["line"], finding["symbol"]) == ("base", 2, "average")
