"""`dismiss`, on real reviews and on configuration files as people write them."""

import datetime
import os
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_codereview.commands.main import main
from pytest_codereview.config import CONFIG_PATH, Suppression, parse_config
from pytest_codereview.configuring.suppressions import with_suppressions
from pytest_codereview.errors import ReviewError
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.result import Review, Subject
from pytest_codereview.judgement.verdict import judge
from pytest_codereview.reports.record import dump_result
from tests import shop

TODAY = datetime.datetime.now(datetime.UTC).date()
FINDING = Finding(
    id="correctness-aa11",
    lens="correctness",
    severity="major",
    file="shop.py",
    line=3,
    symbol="average",
    excerpt=shop.QUOTE,
    title="Divides by zero",
    claim="An empty list divides by zero.",
    evidence="",
    failure_scenario="",
    suggestion="",
)
OTHER = replace(FINDING, id="correctness-aa22", line=9, symbol="label", excerpt="name.title()")
OLD = "{id: old-1, reason: Known., expires: 2020-01-01}"
STYLES = {
    "empty": "",
    "only comments": "# one\n# two",
    "no policy": "profile: quick  # cheap\n\n# the end\n",
    "empty policy": "policy:  # later\n  # always-human: []\nprofile: quick\n",
    "empty policy last": "policy:",
    "null policy": "policy: ~  # none\n",
    "empty flow policy": "policy: {}  # none\n",
    "flow policy": "policy: {min-confidence: 8}  # strict\n",
    "empty key": "policy:\n    suppressions:  # none yet\n    min-confidence: 8\n",
    "empty list": "policy:\n  suppressions: []  # none yet\n  min-confidence: 8\n",
    "empty list with a comment": "policy:\n  suppressions: [\n    # none yet\n  ]\n",
    "flow list": f"policy:\n  suppressions: [{OLD}]  # one\n",
    "long flow list": f"policy:\n  suppressions: [\n    {OLD},  # one\n  ]\n",
    "flow entry": f"policy:\n  suppressions:\n    - {OLD}  # one\n\n  # strict\n  min-confidence: 8\n",
    "indentless": "policy:\n  suppressions:\n  - id: old-1\n    reason: x  # why\n    expires: 2020-01-01",
    "folded reason": "policy:\n  suppressions:\n    -\n      id: old-1\n      expires: 2020-01-01\n"
    "      reason: >\n        Known\n        - and kept.\n\n# the end\n",
    "json": '{"profile": "quick", "policy": {"suppressions": []}}',
    "flow with an empty key": "{policy: {suppressions: }}\n",
    "markers": "---\n# start\nprofile: quick\n...\n",
    "only a marker": "---\n# nothing\n",
    "indented root": "  profile: quick\n",
    "anchors": "exclude: &private [data/]  # é 😀\npolicy: &policy\n  always-human: *private\n",
}


@pytest.fixture
def dismiss(repo, capsys):
    def run(*arguments, findings=(FINDING, OTHER)):
        subject = Subject(base="", base_reason="", head="HEAD", commit=None, tree="")
        if findings is not None:
            record = dump_result(judge(Review(subject=subject, findings=tuple(findings))))
            repo.write({"review-report/review.json": record.encode()})
        status = main(["dismiss", "--reason=Never empty.", *arguments])
        return status, "".join(capsys.readouterr())

    return run


def entries(repo):
    text = (repo.root / CONFIG_PATH).read_text(encoding="utf-8-sig")
    return parse_config(text, "config").policy.suppressions


def is_subsequence(short, long):
    remaining = iter(long)
    return all(item in remaining for item in short)


def test_a_dismissal_survives_rewording_moved_lines_and_another_lens(repo, api, review, command):
    shop.flawed_change(repo)
    api.answer = shop.reporting(shop.DEFECT, shop.DEFECT | {"lens": "security", "severity": "minor"})
    first = review()
    assert first.dispositions == ["kept", "duplicate"], first

    dismissed = command("dismiss", first.findings[0]["id"], "--reason", "Callers never pass an empty list.")

    assert "at once on this machine" in dismissed.output and "once a person signs off" in dismissed.output
    assert [(e.lens, e.file, e.symbol, e.code, e.severity) for e in entries(repo)] == [
        (lens, "shop.py", "average", shop.QUOTE, "major") for lens in ("correctness", "security")
    ]
    moved = "RATE = 2\n\n\ndef average(prices):\n    total = RATE * sum(prices)\n" + shop.QUOTE + "\n"
    repo.write({"shop.py": moved})
    reworded = shop.DEFECT | {"line": 5, "title": "ZeroDivisionError", "claim": "No prices, so it raises."}
    reworded["excerpt"] = "    total = RATE * sum(prices)\n" + shop.QUOTE
    api.answer = shop.reporting(reworded, reworded | {"lens": "security"})

    again = review("--review-fresh")

    assert (again.status, again.dispositions) == (0, ["suppressed", "suppressed"]), again
    assert first.findings[0]["id"] not in [finding["id"] for finding in again.findings]

    command("dismiss", again.findings[0]["id"], "--reason=Still so.", "--days=200")

    assert [(e.reason, (e.expires - TODAY).days) for e in entries(repo)] == [("Still so.", 200)] * 2


@pytest.mark.parametrize(
    ("style", "mark", "ending"), [("flow entry", "", "\n"), *((style, "\ufeff", "\r\n") for style in STYLES)]
)
def test_the_file_keeps_its_comments_order_and_endings(repo, dismiss, style, mark, ending):
    before = STYLES[style].replace("\n", ending)
    repo.write({CONFIG_PATH: (mark + before).encode()})
    known = entries(repo)

    assert dismiss(FINDING.id)[0] == dismiss(OTHER.id)[0] == 0

    after = (repo.root / CONFIG_PATH).read_bytes().decode()
    assert [entry.id for entry in entries(repo)] == [*(entry.id for entry in known), FINDING.id, OTHER.id]
    assert after.startswith("\ufeff") == bool(mark)
    assert is_subsequence(before.replace(" []", "").replace(" {}", "").replace(" ~", ""), after)
    assert after.count("\r") == after.count("\n") * ("\r" in before)

    for entry in entries(repo):
        assert dismiss(entry.id, "--reason=Renewed.", "--days=5")[0] == 0

    assert [(e.reason, (e.expires - TODAY).days) for e in entries(repo)] == [("Renewed.", 5)] * (
        len(known) + 2
    )
    assert (repo.root / CONFIG_PATH).read_bytes().count(b"#") == before.count("#")


@given(st.sampled_from(list(STYLES.values())), st.text(min_size=1), st.text())
def test_any_reason_and_code_stay_text(text, reason, code):
    config = parse_config(text, "config")
    entry = Suppression(id="a-1", reason=reason, expires=TODAY, code=code)

    for place in (0, len(config.policy.suppressions)):
        edited = with_suppressions(text, config, {place: entry}, "config")

        assert parse_config(edited, "config").policy.suppressions[place] == entry


@pytest.mark.parametrize("given_id", ["correctness-aa2", "confirm-01", "CONFIRM-01"])
def test_a_prefix_or_a_question_names_a_finding(repo, dismiss, given_id):
    dismiss(given_id, findings=[FINDING, replace(OTHER, disposition="undecided")])

    assert [(entry.id, (entry.expires - TODAY).days) for entry in entries(repo)] == [(OTHER.id, 90)]


def test_a_second_defect_that_it_hides_is_named(dismiss):
    second = replace(FINDING, id=f"{FINDING.id}.2", title="Loses cents", claim="Floats round money badly.")

    assert f"also hides {second.id}" in dismiss(FINDING.id, findings=[FINDING, second])[1]


@pytest.mark.parametrize(
    ("arguments", "findings", "message"),
    [
        (["correctness"], [FINDING, OTHER], "Give more of the id"),
        (["security"], [FINDING], f"open findings are {FINDING.id}"),
        ([""], [FINDING], "has no finding"),
        ([FINDING.id], None, "Run the review"),
        ([FINDING.id], [replace(FINDING, file="")], "Correct the description"),
        ([FINDING.id, "--reason= "], [FINDING], "--reason is empty"),
        ([FINDING.id, "--expires=2020-01-01"], [FINDING], "has passed"),
        ([FINDING.id, "--expires=soon"], [FINDING], "gives no date"),
        ([FINDING.id, "--days=99999999"], [FINDING], "gives no date"),
        ([FINDING.id, "--days=1", "--expires=2999-01-01"], [FINDING], "not allowed with"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(repo, dismiss, arguments, findings, message):
    status, output = dismiss(*arguments, findings=findings)

    assert status == 4 and message in output, output
    assert list(repo.root.glob(".codereview/*")) == []


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({CONFIG_PATH: b"polcy: {}\n"}, "Did you mean 'policy'"),
        ({CONFIG_PATH: b"# caf\xe9\n"}, "Save it as UTF-8"),
        ({CONFIG_PATH: f"policy:\n  <<: {{suppressions: [{OLD}]}}\n".encode()}, f"- id: {FINDING.id}"),
        ({f"{CONFIG_PATH}.lock": b""}, "Another command is editing"),
        ({".codereview/config.yaml": b"profile: quick\n"}, "Rename it"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(repo, dismiss, files, message):
    repo.write(files)

    status, output = dismiss(FINDING.id)

    assert status == 4 and message in output, output
    assert {f".codereview/{f.name}": f.read_bytes() for f in repo.root.glob(".codereview/*")} == files


@pytest.mark.skipif(os.name == "nt", reason="needs links and file modes")
def test_a_linked_file_stays_linked_and_keeps_its_mode(repo, dismiss):
    repo.write({"settings/review.yml": "profile: quick\n", ".codereview/.keep": ""})
    (repo.root / "settings/review.yml").chmod(0o640)
    (repo.root / CONFIG_PATH).symlink_to("../settings/review.yml")

    dismiss(FINDING.id)

    assert (repo.root / CONFIG_PATH).is_symlink() and len(entries(repo)) == 1
    assert (repo.root / CONFIG_PATH).stat().st_mode & 0o777 == 0o640


def test_an_alias_is_never_edited_at_its_anchor():
    text = f"policy:\n  suppressions:\n    - &one {OLD}\n    - *one\n"
    entry = Suppression(id="old-1", reason="New.", expires=TODAY)

    with pytest.raises(ReviewError, match="cannot be edited safely"):
        with_suppressions(text, parse_config(text, "config"), {0: entry}, "config")
