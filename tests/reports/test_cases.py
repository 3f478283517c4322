from typing import get_args
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_codereview.judgement.finding import Disposition, Severity
from pytest_codereview.judgement.result import (
    Claim,
    FileResult,
    GateOutcome,
    GateResult,
    LensOutcome,
    LensResult,
    Policy,
)
from pytest_codereview.reports.cases import cases
from pytest_codereview.reports.junit import junit
from tests.reports.results import finding, full_result, many_findings, result


def one_of(literal):
    return st.sampled_from(get_args(literal))


def few(strategy):
    return st.lists(strategy, max_size=2).map(tuple)


def by_name(outcome):
    return {f"{case.kind}[{case.id}]": case for case in cases(outcome)}


names, flags = st.sampled_from(["correctness", "security"]), st.booleans()
results = st.builds(
    result,
    policy=st.builds(Policy, advisory=flags, signed_off=flags, major_count_blocks=st.integers(1, 2)),
    files=few(st.builds(FileResult, path=st.just("a.py"), reserved_by=st.sampled_from([None, "*.py"]))),
    gates=few(st.builds(GateResult, id=names, outcome=one_of(GateOutcome), blocking=flags)),
    lenses=few(st.builds(LensResult, id=names, outcome=one_of(LensOutcome))),
    findings=few(
        st.builds(
            finding, lens=names, severity=one_of(Severity), disposition=st.just("kept") | one_of(Disposition)
        )
    ),
)


@settings(max_examples=300)
@given(results)
def test_a_case_fails_exactly_when_the_review_does(outcome):
    assert any(case.status in ("failure", "error") for case in cases(outcome)) == (outcome.status != 0)
    [suite] = ElementTree.fromstring(junit(outcome))
    broken = suite.findall("testcase/failure") + suite.findall("testcase/error")
    assert bool(broken) == (outcome.status != 0)
    assert len(broken) == int(suite.get("failures")) + int(suite.get("errors"))


def test_each_outcome_has_its_status():
    expected = {
        "gate[tests]": "passed",
        "gate[lint]": "failure",
        "gate[spelling]": "noted",
        "gate[types]": "skipped",
        "lens[correctness]": "failure",
        "lens[prior-art]": "noted",
        "lens[secrets]": "passed",
        "lens[security]": "error",
        "lens[migration]": "skipped",
        "rule[too-large]": "passed",
        "rule[incomplete]": "error",
        "rule[open-question]": "failure",
    }
    found = by_name(full_result())
    assert {name: found[name].status for name in expected} == expected
    assert found["gate[types]"].message == "deselected"
    assert found["lens[correctness]"].message.startswith("major at shop/refunds.py:41: Earlier refunds")


def test_advisory_excuses_findings_but_not_gates():
    found = by_name(full_result(policy=Policy(advisory=True)))
    assert found["lens[correctness]"].status == found["rule[major-findings]"].status == "noted"
    assert found["gate[lint]"].status == "failure"


def test_details_hold_every_finding_whole():
    findings = many_findings(30, excerpt="\n".join(f"step_{n}()" for n in range(40)))
    details = by_name(result(findings=findings))["lens[correctness]"].details
    for part in ("step_39()", "read nowhere", "Compare with the remainder"):
        assert details.count(part) == 30


def test_a_lens_that_agreed_fails_with_the_same_finding():
    lenses = tuple(LensResult(id=name, outcome="pass") for name in ("correctness", "security"))
    case = by_name(result(lenses=lenses, findings=(finding(agreed=("security",)),)))["lens[security]"]
    assert (case.status, "Earlier refunds" in case.details) == ("failure", True)


def test_a_false_claim_is_shown_under_its_rule():
    outcome = result(
        gates=(GateResult(id="tests", outcome="fail", declared=False),),
        claims=(Claim(text="All tests pass", topic="tests"),),
    )
    assert "All tests pass" in by_name(outcome)["rule[critical-finding]"].details


def test_junit_keeps_to_what_jenkins_accepts():
    root = ElementTree.fromstring(junit(full_result()))
    assert root.attrib == {}
    assert set(root[0].attrib) == {"name", "tests", "failures", "errors", "skipped", "time"}
    case = root.find(".//testcase[@name='lens[correctness]']")
    assert case.attrib == {"name": "lens[correctness]", "classname": "review", "time": "12.346"}
    assert "41 | if amount > order.total:" in case.find("failure").text
    assert "exists already" in root.find(".//testcase[@name='lens[prior-art]']/system-out").text
