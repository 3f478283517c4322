"""What holds for any way of sharing one review among jobs."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_codereview.errors import ReviewError
from pytest_codereview.judgement.merging import NO_SUBJECT, merge
from pytest_codereview.judgement.result import Claim, FileResult, GateResult, LensResult, Policy, Review
from pytest_codereview.judgement.verdict import judge
from tests.reports.results import SUBJECT, USAGE, finding, full_result, result

LENSES, GATES = ("correctness", "security"), ("lint", "spelling")
FILES = (FileResult(path="shop/refunds.py", lenses=LENSES),)
RAN, DESELECTED, OFFLINE = ("pass", ""), ("not-run", "deselected"), ("not-run", "--review-offline")
NO_EXEC, SKIPPED, ERROR = ("not-run", "--review-no-exec"), ("skipped", "no need"), ("error", "outage")
quick = settings(max_examples=50)


def shard(lenses=(RAN, RAN), gates=(RAN, RAN), **changes):
    checks = {
        "lenses": tuple(
            LensResult(id=name, outcome=outcome, reason=reason)
            for name, (outcome, reason) in zip(LENSES, lenses, strict=True)
        ),
        "gates": tuple(
            GateResult(id=name, outcome=outcome, reason=reason, blocking=name == "lint")
            for name, (outcome, reason) in zip(GATES, gates, strict=True)
        ),
    }
    return result(**{"files": FILES} | checks | changes)


def merged(*shards):
    return judge(merge({f"{number}.json": each for number, each in enumerate(shards)}))


def pairs(*choices):
    return st.tuples(st.sampled_from(choices), st.sampled_from(choices))


findings = st.builds(
    lambda lens, line, **rest: finding(id=f"{lens}-{line}", lens=lens, line=line, claim="", **rest),
    lens=st.sampled_from(LENSES),
    line=st.sampled_from([1, 11]),
    title=st.sampled_from(["Overflow", "Deadlock"]),
    severity=st.sampled_from(["critical", "major", "minor"]),
    disposition=st.sampled_from(["kept", "kept", "unverified", "undecided", "refuted", "suppressed"]),
)


def shards(*also):
    return st.builds(
        shard,
        lenses=pairs(RAN, OFFLINE, SKIPPED, ERROR, *also),
        gates=pairs(RAN, NO_EXEC, SKIPPED, ERROR, ("fail", ""), ("timeout", ""), *also),
        findings=st.lists(findings, max_size=4).map(tuple),
        depth=st.sampled_from([None, "light", "deep"]),
        claims=st.sampled_from([(), (Claim(text="Lint passes", topic="lint"),)]),
        policy=st.builds(Policy, source=st.sampled_from("ab"), major_count_blocks=st.just(2)),
    )


some_shards = st.lists(shards(DESELECTED), min_size=1, max_size=3)


@quick
@given(some_shards, st.data())
def test_order_and_repetition_never_matter(shards, data):
    assert merged(*data.draw(st.permutations([*shards, shards[0]]))) == merged(*shards)


@quick
@given(shards())
def test_one_complete_result_keeps_its_verdict(only):
    again = merged(only)

    assert (again.verdict, again.status, again.rules) == (only.verdict, only.status, only.rules)
    assert {f.id: f.disposition for f in again.findings} == {f.id: f.disposition for f in only.findings}


@quick
@given(some_shards)
def test_a_failure_in_any_shard_stands(shards):
    def verdicts(result):
        return {rule.verdict for rule in result.rules if rule.fired}

    assert set().union(*map(verdicts, shards)) <= verdicts(merged(*shards))


@quick
@given(some_shards)
def test_a_missing_file_is_never_green(shards):
    assert merged(*shards, None).status in (1, 11)


@quick
@given(st.lists(findings, max_size=4), pairs(0, 1, 2), pairs(0, 1, 2))
def test_shares_of_a_review_add_up_to_it(found, lens_jobs, gate_jobs):
    shares = [
        shard(
            lenses=[RAN if owner == job else DESELECTED for owner in lens_jobs],
            gates=[RAN if owner == job else DESELECTED for owner in gate_jobs],
            findings=tuple(f for f in found if lens_jobs[LENSES.index(f.lens)] == job),
        )
        for job in range(3)
    ]
    whole, joined = shard(findings=tuple(found)), merged(*shares)

    assert (joined.verdict, joined.files, joined.gates) == (whole.verdict, whole.files, whole.gates)
    assert sum(f.is_open for f in joined.findings) == sum(f.is_open for f in whole.findings)


def test_a_result_with_everything_in_it_is_unchanged():
    whole = full_result(gates=full_result().gates[:1])

    assert merged(whole) == whole


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (shard(lenses=[OFFLINE] * 2), shard(gates=[NO_EXEC] * 2), "APPROVE"),
        (shard(lenses=[OFFLINE] * 2), shard(lenses=[OFFLINE] * 2, gates=[DESELECTED] * 2), "PARTIAL"),
        (shard(gates=[NO_EXEC] * 2), shard(lenses=[DESELECTED] * 2, gates=[NO_EXEC] * 2), "PARTIAL"),
        (shard(lenses=[RAN, SKIPPED]), shard(lenses=[DESELECTED] * 2), "APPROVE"),
        (shard(lenses=[OFFLINE] * 2), shard(lenses=[RAN, DESELECTED]), "INCOMPLETE"),
        (shard(gates=[NO_EXEC] * 2), shard(gates=[RAN, DESELECTED]), "INCOMPLETE"),
        (shard(lenses=[RAN, DESELECTED]), shard(lenses=[DESELECTED] * 2), "INCOMPLETE"),
        (shard(), shard(lenses=[DESELECTED] * 2, nothing_selected=True), "APPROVE"),
        (shard(), shard(subject=replace(SUBJECT, dirty=True)), "PARTIAL"),
        (shard(), Review(subject=NO_SUBJECT), "INCOMPLETE"),
        (None, None, "INCOMPLETE"),
    ],
)
def test_what_ran_nowhere(first, second, verdict):
    assert merged(first, second).verdict == verdict


def test_the_same_finding_counts_once_and_each_job_s_cost_counts():
    def job(title):
        lenses = (LensResult(id="correctness", outcome="pass", usage=USAGE),)
        found = (finding(title=title, claim=title),)
        return result(policy=Policy(major_count_blocks=2), lenses=lenses, findings=found)

    joined = merged(job("Pays twice"), job("Remainder ignored"))

    assert (joined.verdict, len(joined.findings), joined.usage) == ("APPROVE", 1, USAGE + USAGE)


def test_one_job_cannot_sign_off_or_excuse_for_the_rest():
    files = (replace(FILES[0], reserved_by="shop/"),)
    lenient = shard(files=files, policy=Policy(signed_off=True, advisory=True))

    assert (merged(lenient).status, merged(lenient, shard(files=files)).status) == (0, 10)


def test_a_merged_result_stays_incomplete_until_it_gets_what_it_lacked():
    first = judge(merge({"a.json": shard(lenses=[RAN, DESELECTED]), "b.json": None}))
    rest = shard(lenses=[DESELECTED, RAN])

    assert judge(merge({"review.json": first, "c.json": rest})).verdict == "INCOMPLETE"
    assert judge(merge({"review.json": first, "b.json": rest})).verdict == "APPROVE"


@pytest.mark.parametrize(
    ("changes", "what"),
    [
        ({"subject": replace(SUBJECT, commit="9" * 40)}, "commits"),
        ({"subject": replace(SUBJECT, tree="9" * 40)}, "commits"),
        ({"subject": replace(SUBJECT, base="9" * 40)}, "commits"),
        ({"policy": Policy(digest="other")}, "policies"),
        ({"policy": Policy(major_count_blocks=9)}, "policies"),
        ({"files": (FileResult(path="other.py"),)}, "files"),
    ],
)
def test_results_of_different_reviews_are_refused(changes, what):
    with pytest.raises(ReviewError, match=f"different {what}: 0.json has .*; 1.json has"):
        merged(shard(), shard(**changes))
