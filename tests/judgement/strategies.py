"""Reviews drawn from a small world, so that findings often collide."""

from hypothesis import strategies as st

from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.result import (
    Claim,
    FileResult,
    GateResult,
    LensResult,
    Policy,
    Review,
    Subject,
)

LENSES = ["correctness", "security", "performance"]
WORDS = ["empty", "overflow", "lock", "leak", "order", "stale"]
SUBJECT = Subject(base="b", base_reason="given", head="HEAD", commit="c", tree="t")


def finding(**changes):
    fields = {
        "id": "correctness-00000000",
        "lens": "correctness",
        "severity": "major",
        "file": "a.py",
        "line": 2,
        "excerpt": "    return total / count",
        "title": "Division by zero",
        "claim": "An empty list divides by zero.",
        "evidence": "The guard for an empty list was removed, and the only caller passes whatever "
        "the query returned, which may be nothing at all.",
        "failure_scenario": "No prices: ZeroDivisionError.",
        "suggestion": "Restore the guard.",
    }
    return Finding(**fields | changes)


def review(**changes):
    fields = {
        "subject": SUBJECT,
        "files": (FileResult(path="a.py", lenses=("correctness",), reviewable_lines=5),),
        "lenses": (LensResult(id="correctness", outcome="pass"),),
    }
    return Review(**fields | changes)


findings = st.builds(
    finding,
    id=st.sampled_from(["x-1", "x-2", "x-3"]),
    lens=st.sampled_from(LENSES),
    severity=st.sampled_from(["critical", "major", "major", "major", "minor"]),
    line=st.integers(1, 3),
    excerpt=st.sampled_from(["x", "x\ny"]),
    title=st.just(""),
    claim=st.lists(st.sampled_from(WORDS), min_size=1, max_size=3, unique=True).map(" ".join),
    evidence=st.sampled_from(["short", "a little longer"]),
    disposition=st.sampled_from(["kept", "kept", "kept", "unverified", "undecided", "refuted", "suppressed"]),
)
gates = st.builds(
    GateResult,
    id=st.sampled_from(["lint", "tests", "types"]),
    outcome=st.sampled_from(["pass", "pass", "pass", "fail", "timeout", "skipped", "error", "not-run"]),
    blocking=st.booleans(),
)
lenses = st.builds(
    LensResult,
    id=st.sampled_from(LENSES),
    outcome=st.sampled_from(["pass", "pass", "pass", "skipped", "error", "not-run"]),
)
rarely = st.sampled_from([None] * 7 + ["because"])
files = st.builds(
    FileResult,
    path=st.sampled_from(["a.py", "b.py"]),
    reviewable_lines=st.sampled_from([1, 1, 1, 6000]),
    excluded_by=rarely,
    unreadable=rarely,
    reserved_by=rarely,
    lenses=st.lists(st.sampled_from(LENSES), unique=True).map(tuple),
)


def _each(things, key):
    return st.lists(things, max_size=3, unique_by=key).map(tuple)


reviews = st.builds(
    review,
    policy=st.builds(
        Policy, major_count_blocks=st.integers(1, 3), advisory=st.booleans(), signed_off=st.booleans()
    ),
    files=_each(files, lambda file: file.path),
    gates=_each(gates, lambda gate: gate.id),
    lenses=_each(lenses, lambda lens: lens.id),
    findings=st.lists(findings, max_size=6).map(tuple),
    claims=st.sampled_from([(), (Claim(text="Tests pass.", topic="tests"),)]),
)
