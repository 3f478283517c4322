"""A slice of `python -m benchmarks.faults`, and proof that its oracle can fail."""

import os
from dataclasses import replace

import pytest

from tests.faults import runs
from tests.faults.oracle import violations

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")

PLAN = [
    {"junk reply", "cut stream"},
    {"gate leaves a child"},
    {"HTTP error", "killed gate"},
    {runs.DAMAGE, runs.TWINS},
    {"killed engine"},
    {runs.SIZE_LIMIT},
    {"Ctrl-C", "stall"},
    set(),
]


@pytest.fixture(scope="module")
def series():
    return list(runs.run_series(3, PLAN))


def test_no_failure_breaks_a_promise(series):
    assert [(run.faults, run.violations, run.seen.output) for run in series if run.violations] == []
    assert {run.seen.verdict for run in series} >= {"APPROVE", "REQUEST_CHANGES", "INCOMPLETE"}


@pytest.mark.parametrize(
    ("seen", "truth", "kind"),
    [
        ({}, {"is_flawed": True}, "false APPROVE"),
        ({}, {"is_read": False}, "false APPROVE"),
        ({}, {"gate_passes": False}, "false APPROVE"),
        ({"status": None}, {}, "hang"),
        ({"status": 11}, {}, "disagreement"),
        ({"files": {}}, {}, "disagreement"),
        ({"output": "Verdict: INCOMPLETE\n  Rule: incomplete: Not finished"}, {}, "disagreement"),
        ({"output": "Verdict: INCOMPLETE"}, {"is_healthy": True}, "wrong verdict"),
        ({"output": "Traceback (most recent call last):"}, {}, "traceback"),
    ],
)
def test_the_oracle_objects_to_an_altered_approval(series, seen, truth, kind):
    approval = next(run for run in series if run.seen.verdict == "APPROVE")

    assert kind in dict(violations(replace(approval.seen, **seen), replace(approval.truth, **truth)))
