"""Results to report: plain ones, one with everything in it, and ones full of awkward text."""

from hypothesis import strategies as st

from pytest_codereview.judgement.finding import Finding, Proof, Quote, Ruling
from pytest_codereview.judgement.result import (
    Claim,
    EvidenceSection,
    FileResult,
    GateResult,
    LensResult,
    Policy,
    Review,
    Subject,
    Usage,
)
from pytest_codereview.judgement.verdict import judge

SUBJECT = Subject(
    base="1a" * 20,
    base_reason="merge base with main",
    head="HEAD",
    commit="2b" * 20,
    tree="3c" * 20,
    branch="feature/Partial_refunds",
)
USAGE = Usage(requests=2, input_tokens=900, cache_read_tokens=21_000, output_tokens=1_400, cost_usd=0.0312)


def finding(**changes):
    fields = {
        "id": "c0ffee01",
        "lens": "correctness",
        "severity": "major",
        "file": "shop/refunds.py",
        "line": 41,
        "symbol": "refund",
        "excerpt": "    if amount > order.total:\n        raise TooMuch(amount)",
        "title": "Earlier refunds are not counted",
        "claim": "Each refund is compared with `order.total`, and not with what is left of it.",
        "evidence": "`order.refunded` is updated on line 47 and read nowhere.",
        "failure_scenario": "Refund 60 twice on an order of 100: both succeed, and the shop pays out 120 "
        "for goods that cost the customer 100.",
        "suggestion": "Compare with the remainder.",
    }
    return Finding(**fields | changes)


def many_findings(number, **changes):
    return tuple(
        finding(id=f"id{n}", file=f"shop/m{n:04}.py", title=f"Defect {n}", **changes) for n in range(number)
    )


def result(**changes):
    fields = {
        "subject": SUBJECT,
        "depth": "standard",
        "depth_reason": "84 changed lines",
        "files": (FileResult(path="shop/refunds.py", added=70, removed=14, lenses=("correctness",)),),
        "lenses": (LensResult(id="correctness", outcome="pass", usage=USAGE, seconds=12.34567),),
    }
    return judge(Review(**fields | changes))


def full_result(**changes):
    outage = "The API is overloaded (529) after 4 attempts. Try again in a few minutes."
    fields = {
        "files": (
            FileResult(path="shop/refunds.py", added=70, removed=14, lenses=("correctness",)),
            FileResult(path="shop/api.py", old_path="shop/views.py", added=9, lenses=("security",)),
            FileResult(path="uv.lock", added=200, excluded_by="lockfile", kind="lockfile"),
        ),
        "gates": (
            GateResult(id="tests", outcome="pass", declared=False, seconds=3.2, reason="212 passed"),
            GateResult(
                id="lint",
                outcome="fail",
                reason="exit status 1",
                argv=("ruff", "check", "."),
                seconds=0.4,
                output="".join(
                    f"shop/api.py:{n}:1: \x1b[31mF401\x1b[0m unused import\r\n" for n in range(60)
                ),
                log="logs/gate-lint.log",
            ),
            GateResult(id="spelling", outcome="timeout", reason="no end after 60 s", blocking=False),
            GateResult(id="types", outcome="not-run", reason="deselected"),
        ),
        "lenses": (
            LensResult(id="correctness", outcome="pass", usage=USAGE, seconds=12.34567),
            LensResult(id="prior-art", outcome="pass", replayed=True),
            LensResult(id="secrets", outcome="pass", runner="computed"),
            LensResult(id="security", outcome="error", reason=outage),
            LensResult(id="performance", outcome="error", reason=outage),
            LensResult(id="migration", outcome="skipped", reason="no migration changed"),
        ),
        "findings": (
            finding(
                replacement="    if amount > order.total - order.refunded:\n        raise TooMuch(amount)",
                ruling=Ruling(outcome="upheld", reason="No caller checks.", file="shop/api.py", line=8),
                history="recurring",
                proof=Proof(
                    proved=True,
                    reason="fails on the head and passes on the base",
                    test="def test_twice(order):\n    refund(order, 60)\n    assert not refund(order, 60)",
                    saved_as="proofs/test_proof_c0ffee01.py",
                ),
            ),
            finding(
                id="c0ffee02",
                lens="prior-art",
                severity="minor",
                line=12,
                symbol="to_cents",
                excerpt="    return round(amount * 100)",
                title="`to_cents` exists already",
                claim="The money module has this conversion.",
                failure_scenario="The two copies round 0.285 differently.",
                suggestion="Import it:\n```python\nfrom shop.money import cents\n```",
                counterpart=Quote(file="shop/money.py", line=7, excerpt="def cents(amount):"),
                labels=("thin evidence",),
            ),
            finding(
                id="c0ffee03",
                severity="critical",
                line=90,
                side="base",
                symbol="send",
                excerpt="    headers['Idempotency-Key'] = key",
                title="A retry can pay twice",
                claim="The idempotency key is no longer sent.",
                failure_scenario="The gateway times out after paying, and the retry pays again.",
                suggestion="Send the key again.",
                disposition="undecided",
                ruling=Ruling(outcome="undecided", reason="Does the gateway drop repeats without a key?"),
            ),
            finding(
                id="c0ffee04", file="a.py", title="Race", disposition="refuted", reason="A lock is held."
            ),
            finding(id="c0ffee05", file="b.py", title="Old leak", disposition="out-of-scope", reason="older"),
        ),
        "resolved": (finding(id="c0ffee06", title="Negative refund", history="resolved"),),
        "claims": (Claim(text="All tests pass", topic="tests"),),
        "evidence": (EvidenceSection(name="coverage", present=False, summary="No gate reports coverage."),),
        "notices": ("notes.txt is untracked and was not sent.",),
    }
    return result(**fields | changes)


AWKWARD = [
    *("@team", "@", "#12", "#", "!3", "GH-7", "a@b.example", "http://a.example", "www.a.example", ":tada:"),
    *("![i](u)", "[l](u)", "[r]: u", "[^1]", "<img src=u>", "<!--", "<u:v>", "]]>", "&#64;team", "&", "$x$"),
    *("/close", "::error::x", "::", "##[error]x", "##vso[a]", "%0A", "{0}", "deadbeef12", "~label"),
    *("\x1b[2J", "\x9b", "\0", "\x7f", "\x85", "\u202e", "\u2066", "\u2028", "\u200b", "\u200d", "\xa0"),
    *("\ud800", "\udcff", "\uffff", "\ufeff", "\r", "\r\n", "\n", "\n", "\n\n", "\t", " ", " ", "    "),
    *(
        "`",
        "`",
        "``",
        "```",
        "~~~",
        "\\",
        "|",
        "---",
        "===",
        "*",
        "**",
        "_",
        "- ",
        "1. ",
        "> ",
        "(",
        ")",
        ".",
    ),
    *("word", "é", "日本", "x" * 37 + " "),
]
awkward_text = st.lists(st.sampled_from(AWKWARD), max_size=12).map("".join)


def result_saying(text):
    """`text` in every field that a model, a change, a configuration or a gate can fill."""
    told = dict.fromkeys(
        ["file", "symbol", "excerpt", "title", "claim", "evidence", "failure_scenario", "suggestion"], text
    ) | {
        "lens": text,
        "reason": text,
        "replacement": text,
        "labels": (text,),
        "counterpart": Quote(file=text, line=1, excerpt=text),
        "ruling": Ruling(outcome="undecided", reason=text, file=text),
        "proof": Proof(proved=True, reason=text, test=text),
    }
    dispositions = ("kept", "undecided", "refuted", "out-of-scope")
    return result(
        subject=Subject(base="1a" * 20, base_reason=text, head=text, commit=None, tree="3c", branch=text),
        policy=Policy(source=text, profile=text),
        depth_reason=text,
        files=(FileResult(path=text, old_path=text, unreadable=text, reserved_by=text),),
        gates=(GateResult(id=text, outcome="fail", reason=text, argv=(text,), output=text, log=text),),
        lenses=(LensResult(id=text, outcome="error", reason=text, usage=USAGE),),
        findings=tuple(
            finding(id=d, disposition=d, line=9 * n + 1, **told) for n, d in enumerate(dispositions)
        ),
        resolved=(finding(**told),),
        claims=(Claim(text=text, topic="tests"),),
        evidence=(EvidenceSection(name=text, present=True, summary=text),),
        notices=(text,),
        failures=(text,),
    )
