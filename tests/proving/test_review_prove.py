import shutil

import pytest

from tests import fake_api, scripted_code, shop
from tests.sandboxed import needs_sandbox

CONFTEST = "import pytest\n\n@pytest.fixture\ndef basket():\n    return []\n"
TESTS = {
    "tests/conftest.py": CONFTEST,
    "tests/test_shop.py": shop.TEST,
    "pytest.ini": "[pytest]\npythonpath = .",
}
PROOF = "import shop\n\ndef test_empty(basket):\n    assert shop.average(basket) == 0\n"


def proving(*replies, found=()):
    waiting, others = list(replies), shop.reporting(*found)
    return lambda request: waiting.pop(0) if request.kind == "prove" else others(request)


@needs_sandbox
def test_a_proof_is_repaired_once_shared_by_duplicates_saved_and_replayed(repo, api, review, pytester):
    shop.flawed_change(repo, TESTS)
    api.answer = proving(
        scripted_code.proof(PROOF.replace("basket", "cart"), "ZeroDivisionError"),
        scripted_code.proof(PROOF, "ZeroDivisionError"),
        found=[shop.DEFECT, shop.DEFECT | {"lens": "test-adequacy"}],
    )

    outcome = review("--review-prove")

    assert sorted(outcome.dispositions) == ["duplicate", "kept"], outcome
    proof, same = (finding["proof"] for finding in outcome.findings)
    assert proof["proved"] and proof == same, proof
    first, second = (request for request in api.requests if request.kind == "prove")
    assert "def basket" in first.task and "def test_passes" in first.task
    assert first.cache_read_tokens and "fixture 'cart' not found" in second.text
    assert "assert shop.average(basket) == 0" in outcome.report
    assert repo.git("status", "--porcelain") == ""
    plain = ("-p", "no:cacheprovider")
    pytester.runpytest_inprocess(*plain).assert_outcomes(passed=1)

    sent = len(api.requests)
    assert review("--review-prove").findings[0]["proof"] == proof
    assert len(api.requests) == sent
    shutil.copy(outcome.folder / proof["saved_as"], repo.root / proof["test"].split()[3])
    pytester.runpytest_inprocess(*plain).assert_outcomes(passed=1, failed=1)


@needs_sandbox
def test_a_failed_proof_drops_nothing_and_an_error_is_not_stored(repo, api, review):
    shop.flawed_change(repo, TESTS)
    api.answer = proving(fake_api.say("", "refusal"), scripted_code.proof("def test_it(): pass"))

    failed, useless = review("--review-prove"), review("--review-prove")

    for outcome in (failed, useless):
        assert (outcome.verdict, outcome.dispositions) == ("REQUEST_CHANGES", ["kept"]), outcome
        assert not outcome.findings[0]["proof"]["proved"]
    assert "not proved: the test passes on the changed code" in useless.report
    assert not list(useless.folder.glob("proofs/*.py"))


@pytest.mark.parametrize("option", ["--review-no-exec", "--review-offline", None])
def test_proving_is_refused_before_any_spend(repo, api, review, option, monkeypatch, tmp_path):
    shop.flawed_change(repo)
    if not option:
        (tmp_path / "git").symlink_to(shutil.which("git"))
        monkeypatch.setenv("PATH", str(tmp_path))

    outcome = review("--review-prove", *filter(None, [option]))

    assert (outcome.status, api.requests) == (4, []), outcome
    assert (option or "bubblewrap") in outcome.output
