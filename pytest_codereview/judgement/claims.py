"""Checks statements such as "all tests pass" against the gates."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.identity import finding_id
from pytest_codereview.judgement.result import Claim, ClaimTopic, GateResult

# For each topic: how people name it, and how a gate that measures it is named or run.
TOPICS: dict[ClaimTopic, tuple[str, str]] = {
    "tests": (r"tests|test suite|pytest", r"tests?|pytest|jest|vitest|tox|unittest"),
    "lint": (r"lint(?:er|ers|ing)?|ruff|eslint|flake8", r"lint|ruff|eslint|flake8|pylint|vet|clippy"),
    "types": (r"mypy|pyright|tsc|type[- ]?check(?:s|er|ing)?", r"mypy|pyright|tsc|types|typecheck"),
    "build": (r"build", r"build|compile"),
}
SUCCESS = r"(?:(?:are|is|all|still|now) )*(?:pass(?:es|ed|ing)?|green|clean|succeeds)"
# "Tests pass a path to it" uses the other verb.
ENDING = r"(?=\s*(?:$|[.,;:!)(]|(?:locally|again|now|and|on|in|with|after|for|cleanly)\b))"
NOT_A_CLAIM = re.compile(
    r"\[ \]|\?|\b(?:not|no|never|don't|doesn't|if|when|once|until|unless|whether|should|must|will|would|to"
    r"|ensure|sure|make|check that|todo|except|but|some|most|new|other|these)\b",
    re.IGNORECASE,
)
LONGEST_CLAIM = 200


def find_claims(statements: Iterable[str]) -> tuple[Claim, ...]:
    claims: dict[str, Claim] = {}
    for statement in statements:
        visible = re.sub(r"<!--.{0,5000}?-->", "", statement, flags=re.DOTALL)
        for sentence in re.split(r"\n|(?<=[.!;])\s", visible):
            if len(sentence) > LONGEST_CLAIM or NOT_A_CLAIM.search(sentence):
                continue
            for topic, (names, _) in TOPICS.items():
                if re.search(rf"\b(?:{names}) {SUCCESS}{ENDING}", sentence, re.IGNORECASE):
                    claims.setdefault(topic, Claim(text=sentence.strip(), topic=topic))
    return tuple(claims.values())


def check_claim(claim: Claim, gates: Sequence[GateResult]) -> Claim:
    def measures(gate: GateResult) -> bool:
        program = "".join(gate.argv[:1]).rpartition("/")[2]
        words = re.findall(r"[a-z0-9]+", f"{gate.id} {program}".lower())
        return any(re.fullmatch(TOPICS[claim.topic][1], word) for word in words)

    covering = sorted(filter(measures, gates), key=lambda gate: gate.id)
    if failed := next((gate for gate in covering if gate.outcome == "fail"), None):
        return replace(claim, status="contradicted", gate=failed.id)
    if passed := next((gate for gate in covering if gate.outcome == "pass"), None):
        return replace(claim, status="confirmed", gate=passed.id)
    return replace(claim, status="unverified", gate=None)


def false_claim(claim: Claim) -> Finding:
    finding = Finding(
        lens="intent-alignment",
        severity="critical",
        file="",
        line=0,
        excerpt=claim.text,
        title=f"The description is contradicted by the gate '{claim.gate}'",
        claim=f"The description says \"{claim.text}\", but the gate '{claim.gate}' failed.",
        evidence=f"The gate '{claim.gate}' ran on this change and failed.",
        failure_scenario="A reader trusts the description and merges a change that does not pass.",
        suggestion="Make the gate pass, or correct the description.",
    )
    return replace(finding, id=finding_id(finding))
