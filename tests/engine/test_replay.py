"""Each line is paid for once, and an open finding stays until its code says otherwise."""

import os
import shutil
import subprocess
import textwrap

from tests import fake_api, shop
from tests.fixtures import COMMAND

AFTER = textwrap.dedent(shop.AFTER).lstrip()
ADDED = "\n\ndef doubled(value):\n    return value * 2\n"


def asked(api):
    """The requests since the last call."""
    requests, api.requests = api.requests, []
    return requests


def test_an_identical_run_is_free_and_never_imports_the_sdk(repo, api, review, command, tmp_path):
    shop.flawed_change(repo)
    api.answer = shop.reporting()
    first = review()
    asked(api)
    (tmp_path / "anthropic.py").write_text("import os; os._exit(1)")
    shutil.move(repo.root / ".git/codereview", tmp_path / "cache")

    again = command(
        "run", "--review-cache", tmp_path / "cache", env=os.environ | {"PYTHONPATH": str(tmp_path)}
    )

    assert (again.status, again.findings, again.fired) == (1, first.findings, ["major-findings"]), again
    assert asked(api) == [] and again.json["usage"]["requests"] == 0
    assert again.lens("correctness")["replayed"]


def test_rebasing_is_free_and_rewording_asks_only_about_intent(repo, api, engine):
    shop.flawed_change(repo)
    api.answer = shop.reporting()
    engine()
    asked(api)
    repo.git("checkout", "-q", "main")
    repo.commit(
        {"shop.py": '"""Prices."""\n\n\n' + textwrap.dedent(shop.BEFORE).lstrip(), "other.py": "x = 1"}
    )
    repo.git("rebase", "main", "feature")

    rebased = engine()
    assert asked(api) == [] and [f["line"] for f in rebased.findings] == [6]

    api.answer = fake_api.nothing_found
    repo.git("commit", "--amend", "-qm", "Say it another way")
    assert engine().verdict == "REQUEST_CHANGES"
    assert [request.lenses for request in asked(api)] == [("intent-alignment",)]


def test_a_finding_cannot_be_rolled_away_short_of_fresh(repo, api, review):
    shop.flawed_change(repo)
    api.answer = shop.reporting()
    review("-k", "correctness")
    api.answer = lambda r: fake_api.findings() if r.kind == "review" else shop.reporting(outcome="refuted")(r)
    repo.git("checkout", "-qb", "renamed")
    asked(api)

    assert review("--review-depth=deep").verdict == "REQUEST_CHANGES"
    assert {request.kind for request in asked(api)} == {"review"}
    assert review("--review-fresh").verdict == "APPROVE"
    asked(api)
    assert (review().verdict, asked(api)) == ("APPROVE", [])


def test_a_push_pays_only_for_what_it_adds(repo, api, review):
    shop.flawed_change(repo)
    api.answer = shop.reporting()
    review("--review-depth=standard")
    asked(api)
    api.answer = fake_api.nothing_found
    repo.commit({"shop.py": AFTER + ADDED}, "Add doubled")

    outcome = review()

    (request,) = asked(api)
    assert "value * 2" in request.text and shop.QUOTE not in request.text
    assert (outcome.status, outcome.json["depth"], outcome.findings[0]["history"]) == (
        1,
        "light",
        "recurring",
    )
    assert (review().status, asked(api)) == (1, [])


def test_a_finding_is_rechecked_resolved_and_regressed(repo, api, engine):
    shop.flawed_change(repo)
    api.answer = shop.reporting()
    (found,) = engine().findings

    api.answer = fake_api.nothing_found
    repo.write({"shop.py": AFTER.replace("    total", "    # A comment fixes nothing.\n    total")})
    asked(api)
    (still,) = engine().findings
    assert sorted(request.kind for request in asked(api)) == ["refute", "review"]
    assert (still["id"], still["line"], still["disposition"]) == (found["id"], 4, "kept")

    repo.write({"shop.py": AFTER.replace("len(prices)", "max(len(prices), 1)")})
    fixed = engine()
    assert (fixed.verdict, [f["id"] for f in fixed.json["resolved"]]) == ("APPROVE", [found["id"]])
    assert shop.DEFECT["title"] in asked(api)[0].task

    repo.write({"shop.py": AFTER})
    assert [f["history"] for f in engine().findings] == ["regressed"]
    assert asked(api) == []


def test_a_finding_is_rechecked_when_its_caller_changes(repo, api, engine):
    caller = "from shop import average\n\n\ndef report(prices):\n    return average(prices)\n"
    shop.flawed_change(repo, {"report.py": caller})
    api.answer = shop.reporting()
    engine()
    api.answer = lambda r: fake_api.findings() if r.kind == "review" else shop.reporting(outcome="refuted")(r)

    repo.write({"report.py": caller.replace("average(prices)", "average(prices) if prices else 0")})
    outcome = engine()

    assert (outcome.verdict, outcome.dispositions, len(outcome.json["resolved"])) == (
        "APPROVE",
        ["refuted"],
        1,
    )


def test_a_result_depends_on_what_was_read_through_tools(repo, api, engine):
    shop.flawed_change(repo, {"rates.txt": "vat 20\n"})
    api.answer = lambda r: (
        fake_api.findings() if "vat 2" in r.text else fake_api.use_tool("read_file", path="rates.txt")
    )
    engine()
    assert len(asked(api)) == 2

    for rates, requests in (("# moved down\nvat 20\n", 0), ("vat 21\n", 2)):
        repo.git("checkout", "-q", "main")
        repo.commit({"rates.txt": rates})
        repo.git("rebase", "main", "feature")
        assert (engine().verdict, len(asked(api))) == ("APPROVE", requests)


def test_a_new_policy_applies_to_stored_findings(repo, api, review):
    shop.flawed_change(repo)
    api.answer = shop.reporting(shop.DEFECT | {"severity": "critical"})
    (found,) = review().findings
    asked(api)

    for expires, status in (("2999-01-01", 0), ("2020-01-01", 1)):
        entry = f"{{id: {found['id']}, reason: Tracked., expires: {expires}}}"
        repo.write({".codereview/config.yml": f"policy: {{suppressions: [{entry}]}}"})
        outcome = review()
        assert (outcome.status, asked(api)) == (status, []), outcome
    assert "expired on 2020-01-01" in outcome.output


def test_a_damaged_store_costs_a_review_and_two_runs_can_share_one(repo, api, review, tmp_path):
    shop.flawed_change(repo)
    api.answer = shop.reporting()
    (repo.root / ".git/codereview").mkdir()
    (repo.root / ".git/codereview/store.sqlite3").write_bytes(b"junk" * 2000)

    assert "damaged" in review("--review-offline").output
    argvs = ([*COMMAND, "run", f"--review-out={tmp_path / name}"] for name in "ab")
    runs = [subprocess.Popen(argv, cwd=repo.root, stdout=subprocess.DEVNULL) for argv in argvs]

    assert [run.wait() for run in runs] == [1, 1]
    asked(api)
    assert (review().dispositions, asked(api)) == (["kept"], [])
