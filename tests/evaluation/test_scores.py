import json

import pytest

from pytest_codereview.errors import ReviewError
from pytest_codereview.evaluation.cases import Expectation, Place
from pytest_codereview.evaluation.outcomes import Outcome, Reported, matched_by_judgement, matched_by_location
from pytest_codereview.evaluation.scores import proportion, summarise
from pytest_codereview.judgement.result import LensResult, Usage


def found(name, line, *, file="a.py", side="head", **changes):
    usual = {"lenses": ("correctness",), "severity": "major", "disposition": "kept", "blocks": True}
    return Reported(
        id=name, place=Place(file, line, line, side), reason="", explanation="", **usual | changes
    )


def wanted(name, first, last):
    return Expectation(id=name, explanation=f"about {name}", places=(Place("a.py", first, last),))


def test_location_pairs_one_to_one_and_as_many_as_it_can():
    findings = [
        found("dropped", 10, disposition="refuted"),
        found("either", 19),
        found("narrow", 10),
        found("repeat", 10),
        found("far", 26),
        found("elsewhere", 10, file="b.py"),
        found("removed", 10, side="base"),
    ]

    matched = matched_by_location(findings, [wanted("E1", 10, 20), wanted("E2", 22, 22)])

    assert {f.id: f.matches for f in matched if f.matches} == {"either": ("E2",), "narrow": ("E1",)}
    assert matched[0].expected_here == {"E1": "about E1"}


def test_intervals_are_wilsons():
    none, most = proportion(0, 7), proportion(8, 10)

    assert (none.low, none.high, most.low, most.high) == pytest.approx((0, 0.354, 0.490, 0.943), abs=1e-3)


def test_an_unfinished_case_counts_in_the_cost_and_in_no_score():
    lenses = (LensResult(id="correctness", outcome="fail"), LensResult(id="security", outcome="fail"))
    expected = tuple(wanted(f"E{n}", n, n) for n in range(4))
    summary = summarise(
        [
            Outcome(id="a", kind="defective", expected=expected, findings=(found("x", 1, matches=("E1",)),)),
            Outcome(id="b", kind="harmless", lenses=lenses, findings=(found("y", 1, lenses=("security",)),)),
            Outcome(id="c", kind="harmless", unscored="No credentials.", usage=Usage(cost_usd=2)),
        ]
    )

    overall = summary.overall
    assert (overall.precision.value, overall.recall.value) == (0.5, 0.25)
    assert overall.f1.low < overall.f1.value == pytest.approx(1 / 3)
    assert (overall.false_blocks.count, overall.false_blocks.total) == (1, 1)
    assert {name: s.false_blocks.count for name, s in summary.lenses.items()} == {
        "correctness": 0,
        "security": 1,
    }
    assert summary.spending.usage.cost_usd == 2


@pytest.mark.parametrize(
    ("judgements", "message"),
    [({}, "no judgement of 'a/x'"), ({"a/x": "E9"}, "no expectation 'E9'"), ({"a/x": True}, "should map")],
)
def test_judgements_must_be_whole_and_valid(tmp_path, judgements, message):
    outcome = Outcome(id="a", kind="defective", expected=(wanted("E1", 1, 1),), findings=(found("a/x", 1),))
    (tmp_path / "judged.json").write_text(json.dumps(judgements))

    with pytest.raises(ReviewError, match=message):
        matched_by_judgement([outcome], tmp_path / "judged.json")
