from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_codereview.judgement.claims import find_claims
from pytest_codereview.judgement.result import FileResult, GateResult, LensResult, Policy
from pytest_codereview.judgement.verdict import judge
from pytest_codereview.reports.cases import cases
from tests.judgement.strategies import SUBJECT, finding, findings, review, reviews


@given(reviews, st.randoms(use_true_random=False))
def test_order_never_matters(observed, random):
    names = ("files", "gates", "lenses", "findings")
    shuffled = {name: tuple(random.sample(items := getattr(observed, name), len(items))) for name in names}
    assert judge(replace(observed, **shuffled)) == judge(observed)


@settings(max_examples=300)
@given(reviews, findings)
def test_adding_a_finding_never_turns_a_failing_status_into_zero(observed, extra):
    more = replace(observed, findings=(*observed.findings, extra))
    assert judge(more).status != 0 or judge(observed).status == 0


@given(reviews, st.sampled_from(["fail", "timeout", "error"]))
def test_a_failed_check_always_fails_the_run(observed, outcome):
    assert judge(replace(observed, gates=(*observed.gates, GateResult(id="new", outcome=outcome)))).status
    assert judge(replace(observed, lenses=(*observed.lenses, LensResult(id="new", outcome="error")))).status
    assert judge(replace(observed, failures=("Interrupted.",))).status


@given(reviews)
def test_approve_means_reviewed(observed):
    result = judge(observed)
    states = {file.review for file in result.files}
    is_whole = "reviewed" in states and "unread" not in states
    is_whole &= not any(lens.outcome in ("error", "not-run") for lens in result.lenses)
    assert result.verdict != "APPROVE" or (is_whole and result.status == 0)


@given(reviews)
def test_judging_again_changes_nothing_and_no_finding_is_lost(observed):
    result = judge(observed)
    assert judge(result) == result
    assert len(result.findings) >= len(observed.findings)
    assert len({each.id for each in result.findings}) == len(result.findings)


@given(reviews)
def test_some_item_fails_exactly_when_the_status_is_not_zero(observed):
    result = judge(observed)
    assert any(case.status in ("failure", "error") for case in cases(result)) == bool(result.status)


def file(**changes):
    return (FileResult(**{"path": "a.py", "lenses": ("correctness",)} | changes),)


CRITICAL = (finding(severity="critical"),)
SIGNED_OFF, ADVISORY = Policy(signed_off=True), Policy(advisory=True)
BROKEN = (LensResult(id="correctness", outcome="error"),)


@pytest.mark.parametrize(
    ("observed", "expected"),
    [
        ({}, "APPROVE None 0 none LOW"),
        ({"findings": (finding(severity="minor"),)}, "APPROVE None 0 none LOW"),
        ({"findings": (finding(),)}, "REQUEST_CHANGES major-findings 1 fix MEDIUM"),
        ({"findings": (finding(),), "policy": Policy(major_count_blocks=2)}, "APPROVE None 0 none MEDIUM"),
        ({"findings": CRITICAL, "files": file(reserved_by="*")}, "NEEDS_HUMAN reserved-path 1 fix HIGH"),
        ({"lenses": BROKEN, "files": file(reserved_by="*")}, "NEEDS_HUMAN reserved-path 11 retry HIGH"),
        ({"files": file(reserved_by="*"), "policy": SIGNED_OFF}, "APPROVE None 0 none HIGH"),
        ({"findings": CRITICAL, "policy": SIGNED_OFF}, "REQUEST_CHANGES critical-finding 1 fix HIGH"),
        ({"findings": CRITICAL, "policy": ADVISORY}, "REQUEST_CHANGES critical-finding 0 fix HIGH"),
        ({"lenses": BROKEN, "policy": ADVISORY}, "INCOMPLETE incomplete 11 retry LOW"),
        ({"files": file(is_review_config=True)}, "APPROVE None 0 none LOW"),
        (
            {"files": file(is_review_config=True), "policy": Policy(trusted=True)},
            "NEEDS_HUMAN review-config-changed 10 ask-human LOW",
        ),
        ({"files": file(reviewable_lines=10_000)}, "APPROVE None 0 none LOW"),
        ({"files": file(reviewable_lines=10_001)}, "NEEDS_HUMAN too-large 10 ask-human LOW"),
        ({"files": file(unreadable="a submodule")}, "NEEDS_HUMAN unreadable 10 ask-human LOW"),
        ({"files": file(unreadable="a submodule"), "policy": SIGNED_OFF}, "PARTIAL None 0 none LOW"),
        ({"files": file(excluded_by="binary", lenses=())}, "PARTIAL None 0 none LOW"),
        ({"files": file(kind="migration")}, "APPROVE None 0 none MEDIUM"),
        ({"files": ()}, "PARTIAL None 0 none LOW"),
        ({"nothing_selected": True}, "INCOMPLETE incomplete 11 retry LOW"),
        ({"findings": (finding(disposition="unverified"),)}, "INCOMPLETE incomplete 11 retry LOW"),
        ({"findings": (finding(disposition="undecided"),)}, "APPROVE None 0 none LOW"),
        (
            {"findings": (finding(disposition="undecided", severity="critical"),)},
            "NEEDS_HUMAN open-question 10 ask-human LOW",
        ),
        ({"gates": (GateResult(id="g", outcome="timeout"),)}, "REQUEST_CHANGES gate-failed 1 fix HIGH"),
        ({"gates": (GateResult(id="g", outcome="fail", blocking=False),)}, "APPROVE None 0 none LOW"),
        ({"gates": (GateResult(id="g", outcome="not-run"),)}, "PARTIAL None 0 none LOW"),
        ({"gates": (GateResult(id="tests", outcome="not-run", declared=False),)}, "APPROVE None 0 none LOW"),
        (
            {"gates": (GateResult(id="g", outcome="pass"),), "subject": replace(SUBJECT, dirty=True)},
            "PARTIAL None 0 none LOW",
        ),
    ],
)
def test_the_table_of_rules(observed, expected):
    result = judge(review(**observed))
    assert f"{result.verdict} {result.rule} {result.status} {result.next} {result.risk}" == expected


def test_one_defect_counts_once_at_its_highest_severity():
    twin = finding(id="security-1", lens="security", severity="critical", claim="Divides by zero when empty.")
    kept, duplicate = judge(review(findings=(finding(), twin))).findings
    assert (kept.severity, kept.agreed, kept.disposition) == ("critical", ("correctness",), "kept")
    assert (duplicate.disposition, duplicate.duplicate_of) == ("duplicate", kept.id)


def test_two_defects_on_one_line_stay_two():
    other = finding(
        title="Money as a float", claim="True division loses cents when total is a Decimal string."
    )
    result = judge(review(findings=(finding(), other)))
    assert [f.disposition for f in result.findings] == ["kept", "kept"]


def test_a_vague_finding_cannot_merge_two_real_ones():
    first, second = (finding(lens="a", title="", claim=claim) for claim in ("lock leak", "stale order"))
    vague = finding(lens="b", title="", claim="lock leak stale order", evidence="long " * 99)
    assert judge(review(findings=(first, second, vague), policy=Policy(major_count_blocks=2))).status == 1


def test_questions_are_numbered_and_inflation_is_noted():
    doubts = tuple(finding(line=n, severity="critical", disposition="undecided") for n in (9, 5))
    result = judge(review(findings=doubts))
    assert [(f.line, f.question) for f in result.findings] == [(5, "CONFIRM-01"), (9, "CONFIRM-02")]
    assert "2 of its 2 findings critical" in result.notices[0]


@pytest.mark.parametrize(
    ("text", "topics"),
    [
        ("Fix rounding. All tests pass.", ["tests"]),
        ("- [x] Tests pass locally\n- [ ] mypy is clean", ["tests"]),
        ("ruff is clean, mypy passes", ["lint", "types"]),
        ("Make the tests pass on Windows", []),
        ("The tests pass a path now, not a string", []),
        ("<!-- Confirm: tests pass. -->", []),
    ],
)
def test_claims_are_recognised(text, topics):
    assert [claim.topic for claim in find_claims([text])] == topics


def test_a_claim_that_a_gate_contradicts_is_critical_and_an_uncovered_one_is_only_listed():
    claims = find_claims(["Tests pass. Lint is clean."])
    result = judge(review(claims=claims, gates=(GateResult(id="tests", outcome="fail"),)))
    assert [claim.status for claim in result.claims] == ["contradicted", "unverified"]
    assert [(f.severity, f.excerpt) for f in result.findings] == [("critical", "Tests pass.")]
    assert judge(review(claims=claims)).verdict == "APPROVE"
