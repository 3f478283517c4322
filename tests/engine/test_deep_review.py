import itertools

import pytest

from tests import fake_api, shop

DEEP = {"depth": "deep", "profile": "quick", "budget": "5usd"}


def ruling(outcome, reason="The code shows it."):
    return fake_api.ruling(outcome, "shop.py", 3, shop.QUOTE, reason)


def test_a_lens_that_found_something_looks_again_at_most_twice(repo, api, engine):
    shop.flawed_change(repo)
    claims = iter(["Rounding loses cents.", "Generators are consumed.", "Strings concatenate.", "Unreached."])
    api.answer = lambda request: fake_api.findings(
        *[
            shop.DEFECT | {"severity": "minor", "title": "", "claim": next(claims)}
            for _ in set(request.lenses) & {"correctness"}
        ]
    )

    outcome = engine(**DEEP)

    assert outcome.dispositions == ["kept"] * 3
    assert sorted(request.lenses[0] for request in api.requests) == ["correctness"] * 3 + ["security"]
    assert "Rounding loses cents." in api.requests[-1].task


@pytest.mark.parametrize(
    ("moves", "disposition", "status"),
    [
        (["refuted", "refuted"], "refuted", 0),
        (["refuted", "upheld", "upheld"], "kept", 1),
        (["refuted", "upheld"] * 3, "undecided", 10),
    ],
    ids=["the finder concedes", "the defender concedes", "a tie"],
)
def test_a_debate(repo, api, engine, moves, disposition, status):
    shop.flawed_change(repo)
    script, report = iter(moves), shop.reporting(shop.DEFECT | {"severity": "critical"})
    api.answer = lambda request: ruling(next(script)) if request.kind == "refute" else report(request)

    outcome = engine(**DEEP)

    assert (outcome.dispositions, outcome.status) == ([disposition], status), outcome
    turns = ['role="finder"' in request.task for request in api.requests if request.kind == "refute"]
    assert turns == list(itertools.islice(itertools.cycle([False, True]), len(moves)))


@pytest.mark.parametrize(
    ("settlement", "dispositions", "fired"),
    [
        (ruling("refuted", "B is wrong: the list is never shared."), ["kept", "refuted"], ["major-findings"]),
        (ruling("undecided"), ["undecided", "undecided"], ["open-question"]),
    ],
    ids=["settled", "escalated"],
)
def test_a_contradiction(repo, api, engine, settlement, dispositions, fired):
    shop.flawed_change(repo)
    opposite = shop.DEFECT | {
        "lens": "security",
        "title": "Must raise",
        "claim": "Hiding failures invites fraud.",
    }
    api.answer = lambda r: settlement if r.kind == "reconcile" else shop.reporting(shop.DEFECT, opposite)(r)

    outcome = engine(**DEEP)
    requests = len(api.requests)

    assert (outcome.dispositions, outcome.fired) == (dispositions, fired), outcome
    assert (engine(**DEEP).findings, len(api.requests)) == (outcome.findings, requests)
