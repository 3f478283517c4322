"""Only one whole, valid object counts as a reply."""

import json

import pytest

from pytest_codereview.council import prompts, replies
from pytest_codereview.council.replies import InvalidReply, parse_findings, parse_ruling
from tests import fake_api, shop
from tests.made_up_secrets import github_token

LENSES = ["correctness", "security"]
REPLY = fake_api.findings(shop.DEFECT | {"suggestion": 'Return {} or {"findings": []}.'}).text
NOTHING = fake_api.findings().text


def reply_with(**changes):
    return fake_api.findings(shop.DEFECT | changes).text


@pytest.mark.parametrize(
    "wrapping",
    ["```json\n%s\n```", "\ufeff%s\r\n", "Here is my review:\n%s\nHope it helps!", "In f'{x}' and {}: %s"],
)
def test_fences_and_chatter_are_passed_over(wrapping):
    (finding,) = parse_findings(wrapping % REPLY, LENSES)

    assert [finding] == parse_findings(REPLY, LENSES)
    assert (finding.file, finding.line, finding.excerpt) == ("shop.py", 3, shop.QUOTE)


def test_letter_case_does_not_matter():
    assert parse_findings(reply_with(severity="Critical"), LENSES)[0].severity == "critical"
    assert parse_ruling(fake_api.ruling("PRE-EXISTING").text).outcome == "pre-existing"


def test_a_finding_under_a_lens_that_was_not_asked_is_not_lost():
    assert parse_findings(reply_with(lens="style"), LENSES)[0].lens == "correctness"
    assert parse_findings(reply_with(lens="security"), LENSES)[0].lens == "security"


def test_a_model_cannot_set_what_adjudication_decides():
    assert parse_findings(reply_with(disposition="refuted"), LENSES)[0].disposition == "kept"


def test_a_token_in_the_file_name_is_masked():
    assert github_token() not in parse_findings(reply_with(file=github_token()), LENSES)[0].file


@pytest.mark.parametrize("whole", [REPLY, json.dumps({"draft": json.loads(NOTHING)} | json.loads(REPLY))])
def test_a_reply_that_is_cut_anywhere_is_invalid(whole):
    for length in range(len(whole)):
        with pytest.raises(InvalidReply):
            parse_findings(whole[:length], LENSES)


INVALID = {
    "chatter alone": ("Looks good to me!", "0 JSON objects"),
    "a change of mind": (f"{REPLY} On second thought: {NOTHING}", "2 JSON objects"),
    "a second object, far on": (f"{NOTHING} {'{x} ' * 300} {REPLY}", "too much"),
    "a repeated key": (f'{REPLY[:-1]}, "findings": []}}', "repeats a key"),
    "the request": (prompts.as_data(f"+1 x = {NOTHING}") + prompts.review_task({}), "repeats the request"),
    "no list": ('{"ruling": null}', "findings"),
    "an unknown severity": (reply_with(severity="blocker"), "findings.0.severity"),
    "confidence as a share": (reply_with(confidence=0.9), "findings.0.confidence"),
    "a negative line": (reply_with(line=-1), "findings.0.line"),
    "too long": (reply_with(claim="x" * (replies.LONGEST_TEXT + 1)), "findings.0.claim"),
    "too many": (fake_api.findings(*[shop.DEFECT] * (replies.MOST_FINDINGS + 1)).text, "at most"),
    "too deep": ('{"findings": [' * 100_000, "broken"),
}


@pytest.mark.parametrize(("text", "problem"), INVALID.values(), ids=INVALID)
def test_an_invalid_reply_is_told_what_is_wrong(text, problem):
    with pytest.raises(InvalidReply, match=problem):
        parse_findings(text, LENSES)


@pytest.mark.parametrize("reply", [fake_api.findings(), fake_api.ruling("refuted", reason="")])
def test_a_refutation_needs_a_ruling_with_a_reason(reply):
    with pytest.raises(InvalidReply, match="ruling"):
        parse_ruling(reply.text)
