"""An open finding survives whatever does not fix it, and goes with whatever does."""

from tests import fake_api, shop
from tests.engine.test_replay import AFTER, asked

COMMENTED = AFTER.replace("    total", "    # A comment fixes nothing.\n    total")
CALLER = "from shop import average\n\n\ndef report(prices):\n    return average(prices)\n"
ANOTHER = shop.DEFECT | {"title": "Precision is lost", "claim": "Floats cannot hold every amount of money."}


def refuting(request):
    return fake_api.findings() if request.kind == "review" else shop.reporting(outcome="refuted")(request)


def test_two_defects_on_one_line_outlive_an_edit_and_a_rename(repo, api, review):
    shop.flawed_change(repo)
    api.answer = shop.reporting(shop.DEFECT, ANOTHER | {"severity": "minor"})
    review()

    api.answer = shop.reporting(ANOTHER, shop.DEFECT)
    repo.write({"shop.py": COMMENTED})
    assert review().dispositions == ["kept", "kept"]

    api.answer = fake_api.nothing_found
    repo.commit({"shop.py": None, "store.py": COMMENTED})
    moved = review()
    assert [(f["file"], f["history"]) for f in moved.findings] == [("store.py", "recurring")] * 2
    assert (moved.status, moved.json["resolved"]) == (1, [])


def test_a_finding_outlives_failed_runs_and_its_lenss_seat(repo, api, review):
    house = "---\nid: sums\nwhen: {patterns: ['total =']}\n---\nLook closely."
    shop.flawed_change(repo, {".codereview/lenses/sums.md": house})
    found = shop.DEFECT | {"lens": "sums"}
    api.answer = shop.reporting(found, found | {"excerpt": "invented()"})
    assert review().lens("sums")["outcome"] == "error"

    api.answer = fake_api.nothing_found
    repo.write({"shop.py": AFTER.replace("total =", "total: int =")})
    assert review().verdict == "REQUEST_CHANGES"

    asked(api)
    repo.write(
        {"shop.py": AFTER.replace("total =", "total: int =").replace("len(prices)", "len(prices or [0])")}
    )
    fixed = review()
    assert (fixed.verdict, len(fixed.json["resolved"])) == ("APPROVE", 1)
    assert any("sums" in request.lenses and found["title"] in request.task for request in asked(api))


def test_a_fresh_run_that_fails_leaves_no_clean_record(repo, api, review):
    shop.flawed_change(repo)
    api.answer = shop.reporting()
    review()
    api.answer = lambda _: fake_api.http_error(401)
    assert review("--review-fresh").status == 11

    repo.git("checkout", "-qb", "another")
    assert review().dispositions == ["kept"]


def test_a_finding_in_a_caller_goes_with_its_fix_and_returns_with_the_revert(repo, api, review):
    shop.flawed_change(repo, {"report.py": CALLER})
    api.answer = shop.reporting(fake_api.finding("report.py", 5, "return average(prices)"))
    review()
    api.answer = fake_api.nothing_found

    repo.write({"report.py": CALLER.replace("average(prices)", "average(prices or [0])")})
    assert review().verdict == "APPROVE"

    repo.write({"report.py": CALLER})
    asked(api)
    assert ([f["history"] for f in review().findings], asked(api)) == (["regressed"], [])


def test_a_finding_is_rechecked_when_what_it_missed_is_added(repo, api, review):
    shop.flawed_change(repo, {"AGENTS.md": "Guard against empty lists."})
    wanting = {
        "standards": {"title": "Breaks a written rule"},
        "test-adequacy": {"title": "Untested"},
        "correctness": {"title": "Unannounced", "suggestion": "Say so in NEWS.md."},
    }
    found = [shop.DEFECT | {"lens": lens, "claim": lens} | words for lens, words in wanting.items()]
    api.answer = shop.reporting(*found)
    assert review().dispositions == ["kept"] * 3
    api.answer = refuting

    repo.commit({"NEWS.md": "No more empty lists.", "test_cart.py": shop.TEST})
    assert [f["lens"] for f in review("-m", "review").findings if f["disposition"] == "kept"] == ["standards"]

    repo.write({"AGENTS.md": "Let empty lists raise."})
    assert review("-m", "review").verdict == "APPROVE"
