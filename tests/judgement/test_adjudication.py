import datetime
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_codereview.judgement.adjudication import (
    DESTRUCTIVE,
    THIN_EVIDENCE,
    Standards,
    apply_ruling,
    check_ruling,
    locate,
    screen,
)
from pytest_codereview.judgement.anchoring import SourceFile
from pytest_codereview.judgement.finding import Ruling
from pytest_codereview.judgement.identity import Dismissal, finding_id
from tests.judgement.strategies import finding

TODAY = datetime.date(2027, 3, 1)
HEAD = ["def mean(total, count):", "    return total / count", *[f"n{i} = {i}" for i in range(20)], "n1 = 1"]
BASE = [HEAD[0], "    if not count:", "        return 0", *HEAD[1:]]
SOURCE = SourceFile(path="a.py", lines={"head": HEAD, "base": BASE}, changed={"base": {2, 3}}, gaps={2})


def adjudicate(*, standards=None, **changes):
    located = locate(finding(**changes), SOURCE)
    if located.disposition != "kept":
        return located
    located = replace(located, id=finding_id(located))
    return screen(located, SOURCE, Standards(today=TODAY, **standards or {}))


@pytest.mark.parametrize(
    ("changes", "disposition"),
    [
        ({}, "kept"),
        ({"evidence": " "}, "unsupported"),
        ({"failure_scenario": ""}, "unsupported"),
        ({"excerpt": "\n"}, "unsupported"),
        ({"excerpt": "total / count"}, "unanchored"),
        ({"excerpt": "1"}, "unanchored"),
        ({"excerpt": "n1 = 1\nn3 = 3"}, "unanchored"),
        ({"confidence": 7}, "kept"),
        ({"confidence": 6}, "low-confidence"),
        ({"confidence": 1, "severity": "critical"}, "kept"),
        ({"severity": "minor"}, "kept"),
        ({"severity": "minor", "excerpt": "n9 = 9"}, "out-of-scope"),
        ({"excerpt": "n9 = 9"}, "kept"),
    ],
)
def test_free_checks(changes, disposition):
    assert adjudicate(**changes).disposition == disposition


@pytest.mark.parametrize(
    ("excerpt", "stated", "expected"),
    [
        ("n1 = 1", 1, ("head", 4)),
        ("n1 = 1", 20, ("head", 23)),
        ("if not count:\n\n\treturn 0", 9, ("base", 2)),
    ],
)
def test_the_nearest_match_corrects_the_line(excerpt, stated, expected):
    located = adjudicate(excerpt=excerpt, line=stated)
    assert (located.side, located.line) == expected


@given(st.text(max_size=30) | st.sampled_from(HEAD + BASE), st.integers(0, 99))
def test_what_is_kept_quotes_the_file_exactly(excerpt, line):
    located = locate(finding(excerpt=excerpt, line=line), SOURCE)
    in_file = "\n".join(SOURCE.lines[located.side][located.line - 1 : located.end_line])
    assert located.disposition != "kept" or located.excerpt == in_file


def test_an_id_ignores_wording_lines_and_indentation():
    reworded = finding(
        title="Other", claim="Other", line=90, severity="minor", excerpt="return total / count"
    )
    assert finding_id(reworded) == finding_id(finding())
    for change in ({"lens": "security"}, {"file": "b.py"}, {"symbol": "other"}, {"excerpt": "return 1"}):
        assert finding_id(finding(**change)) != finding_id(finding())


@pytest.mark.parametrize(
    ("dismissal", "changes", "disposition"),
    [
        ({}, {}, "suppressed"),
        ({}, {"excerpt": "\n".join(HEAD[:2])}, "suppressed"),
        ({}, {"excerpt": HEAD[0]}, "kept"),
        ({}, {"lens": "security"}, "kept"),
        ({}, {"symbol": "other"}, "kept"),
        ({}, {"severity": "critical"}, "kept"),
        ({"severity": "critical"}, {"severity": "critical"}, "suppressed"),
        ({"severity": "minor"}, {}, "kept"),
        ({"expires": TODAY - datetime.timedelta(1)}, {}, "kept"),
    ],
)
def test_what_a_suppression_covers(dismissal, changes, disposition):
    entry = Dismissal(**{"id": finding_id(finding()), "reason": "Known.", "expires": TODAY} | dismissal)
    assert adjudicate(standards={"dismissals": [entry]}, **changes).disposition == disposition


def test_guardrails():
    assert adjudicate(suggestion="Run `git reset --hard` first.").labels == (DESTRUCTIVE,)
    thin = adjudicate(evidence="See above.")
    assert (thin.severity, thin.labels) == ("major", (THIN_EVIDENCE,))
    assert "thin evidence" in check_ruling(Ruling(outcome="upheld", reason="Yes."), thin, SOURCE)
    assert adjudicate(evidence="See above.", standards={"min_evidence_chars": 50}).severity == "minor"


@pytest.mark.parametrize("excerpt", ["", "if count == 0:"])
def test_a_refutation_must_quote_real_code(excerpt):
    assert isinstance(
        check_ruling(Ruling(outcome="refuted", reason="No.", excerpt=excerpt), finding(), SOURCE), str
    )


@pytest.mark.parametrize(
    ("outcome", "whole_files", "disposition"),
    [
        ("upheld", False, "kept"),
        ("refuted", False, "refuted"),
        ("undecided", False, "undecided"),
        ("pre-existing", False, "out-of-scope"),
        ("pre-existing", True, "kept"),
    ],
)
def test_rulings_never_downgrade(outcome, whole_files, disposition):
    standards = Standards(today=TODAY, whole_files=whole_files)
    ruled = apply_ruling(finding(), Ruling(outcome=outcome, reason="So."), standards)
    assert (ruled.disposition, ruled.severity) == (disposition, "major")
