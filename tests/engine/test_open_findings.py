"""An open finding survives whatever does not fix it, and goes with whatever does."""

import random

import pytest

from tests import fake_api, shop
from tests.engine.test_replay import AFTER, asked

COMMENTED = AFTER.replace("    total", "    # A comment fixes nothing.\n    total")
CALLER = "from shop import average\n\n\ndef report(prices):\n    return average(prices)\n"
ANOTHER = shop.DEFECT | {"title": "Precision is lost", "claim": "Floats cannot hold every amount of money."}


def refuting(request):
    return fake_api.findings() if request.kind == "review" else shop.reporting(outcome="refuted")(request)


def test_two_defects_on_one_line_outlive_an_edit_and_a_rename(repo, api, engine):
    shop.flawed_change(repo)
    api.answer = shop.reporting(shop.DEFECT, ANOTHER | {"severity": "minor"})
    engine()

    api.answer = shop.reporting(ANOTHER, shop.DEFECT)
    repo.write({"shop.py": COMMENTED})
    assert engine().dispositions == ["kept", "kept"]

    api.answer = fake_api.nothing_found
    repo.commit({"shop.py": None, "store.py": COMMENTED})
    moved = engine()
    assert [(f["file"], f["history"]) for f in moved.findings] == [("store.py", "recurring")] * 2
    assert (moved.status, moved.json["resolved"]) == (1, [])


def test_a_finding_outlives_failed_runs_and_its_lenss_seat(repo, api, engine):
    house = "---\nid: sums\nwhen: {patterns: ['total =']}\n---\nLook closely."
    shop.flawed_change(repo, {".codereview/lenses/sums.md": house})
    found = shop.DEFECT | {"lens": "sums"}
    api.answer = shop.reporting(found, found | {"excerpt": "invented()"})
    assert engine().lens("sums")["outcome"] == "error"

    api.answer = fake_api.nothing_found
    repo.write({"shop.py": AFTER.replace("total =", "total: int =")})
    assert engine().verdict == "REQUEST_CHANGES"

    asked(api)
    repo.write(
        {"shop.py": AFTER.replace("total =", "total: int =").replace("len(prices)", "len(prices or [0])")}
    )
    fixed = engine()
    assert (fixed.verdict, len(fixed.json["resolved"])) == ("APPROVE", 1)
    assert any("sums" in request.lenses and found["title"] in request.task for request in asked(api))


def test_a_fresh_run_that_fails_leaves_no_clean_record(repo, api, engine):
    shop.flawed_change(repo)
    api.answer = shop.reporting()
    engine()
    api.answer = lambda _: fake_api.http_error(401)
    assert engine(fresh=True).status == 11

    repo.git("checkout", "-qb", "another")
    assert engine().dispositions == ["kept"]


def test_a_finding_in_a_caller_goes_with_its_fix_and_returns_with_the_revert(repo, api, engine):
    shop.flawed_change(repo, {"report.py": CALLER})
    api.answer = shop.reporting(fake_api.finding("report.py", 5, "return average(prices)"))
    engine()
    api.answer = fake_api.nothing_found

    repo.write({"report.py": CALLER.replace("average(prices)", "average(prices or [0])")})
    assert engine().verdict == "APPROVE"

    repo.write({"report.py": CALLER})
    asked(api)
    assert ([f["history"] for f in engine().findings], asked(api)) == (["regressed"], [])


def test_a_finding_is_rechecked_when_what_it_missed_is_added(repo, api, engine):
    shop.flawed_change(repo, {"AGENTS.md": "Guard against empty lists."})
    wanting = {
        "standards": {"title": "Breaks a written rule"},
        "test-adequacy": {"title": "Untested"},
        "correctness": {"title": "Unannounced", "suggestion": "Say so in NEWS.md."},
    }
    found = [shop.DEFECT | {"lens": lens, "claim": lens} | words for lens, words in wanting.items()]
    api.answer = shop.reporting(*found)
    assert engine().dispositions == ["kept"] * 3
    api.answer = refuting

    repo.commit({"NEWS.md": "No more empty lists.", "test_cart.py": shop.TEST})
    assert [f["lens"] for f in engine().findings if f["disposition"] == "kept"] == ["standards"]

    repo.write({"AGENTS.md": "Let empty lists raise."})
    assert engine().verdict == "APPROVE"

    asked(api)
    repo.write({"test_cart.py": shop.TEST.replace("1 + 1", "3 - 1")})
    assert engine().status == 0 and "refute" not in {request.kind for request in asked(api)}


@pytest.mark.parametrize("seed", [3, 11])
def test_no_series_of_edits_and_outages_loses_a_finding_that_was_made_once(repo, api, engine, seed):
    shop.flawed_change(repo)
    api.answer = shop.reporting()
    engine()
    chance, path, versions = random.Random(seed), "shop.py", [AFTER]
    for step in range(8):
        edits = [
            chance.choice(versions),
            versions[-1].replace("    total", f"    # Note {step}.\n    total"),
            versions[-1].replace("def average", "def average_of"),
            f"RATE_{step} = 1\n\n\n{versions[-1]}",
        ]
        versions.append(chance.choice(edits))
        moved = chance.choice([path, path, "shop.py", f"store{step}.py"])
        repo.commit({path: None} | {moved: versions[-1]}, f"Step {step}")
        path, failing = moved, chance.choice(["review", "refute", None, None])
        api.answer = lambda r, kind=failing: (
            fake_api.http_error(400) if r.kind == kind else fake_api.nothing_found(r)
        )
        depth = chance.choice(["auto", "light", "standard"])

        outcome = engine(depth=depth)

        assert [f["file"] for f in outcome.findings] == [path] and outcome.status != 0, (step, outcome)
        asked(api)
        assert failing or (engine(depth=depth).findings, asked(api)) == (outcome.findings, []), step

    api.answer = fake_api.nothing_found
    repo.write({path: versions[-1].replace("len(prices)", "len(prices or [0])")})
    assert engine().verdict == "APPROVE"
