"""What people read: the terminal, report.md, annotations and the code-scanning files."""

import json
import re

from pytest_codereview.judgement.result import FileResult, LensResult, Policy, Usage
from pytest_codereview.reports.annotations import annotations
from pytest_codereview.reports.markdown import finding_markdown, markdown, markdown_within
from pytest_codereview.reports.scanning import code_quality, sarif
from pytest_codereview.reports.terminal import summary
from tests.reports.results import finding, full_result, many_findings, result

GITHUB = {"GITHUB_ACTIONS": "true"}
REQUIRED_SECTIONS = ["Verdict", "Gates", "Findings", "Council coverage", "Files", "Dropped", "Cost"]


def screen(outcome, width=110):
    return "\n".join(line.text for line in summary(outcome, width=width))


def sections(text):
    return dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL))


def test_the_terminal_tells_the_whole_story_in_order():
    story = [
        "Note: notes.txt is untracked",
        "Gate lint failed: exit status 1",
        "45 earlier lines",
        "shop/api.py:59:1: F401 unused import",
        "CRITICAL  A retry can pay twice",
        "shop/refunds.py:90 (removed lines)",
        "shop/refunds.py:41",
        "id c0ffee01, recurring, proved",
        "42 |     raise TooMuch(amount)",
        "Failure:  Refund 60 twice",
        "+ if amount > order.total - order.refunded:",
        "proofs/test_proof_c0ffee01.py",
        "Compare:  shop/money.py:7",
        "CONFIRM-01  Does the gateway drop repeats",
        "Dropped: 1 out-of-scope, 1 refuted",
        "Resolved: 1 earlier finding",
        "Lenses performance, security could not finish",
        "Unread: shop/api.py",
        "Verdict: REQUEST_CHANGES (risk HIGH)",
        "gate-failed",
        "Next:     Fix",
        "Cost:     $0.0312 for 2 requests",
    ]
    text = screen(full_result())
    assert re.search(".*".join(map(re.escape, story)), text, re.DOTALL)
    assert text.count("overloaded") == 1


def test_an_approval_is_short_and_green():
    lines = summary(result(), width=110)
    assert (lines[0].text, lines[0].style) == ("Verdict: APPROVE (risk LOW)", {"bold": True, "green": True})
    assert len(lines) == 4


def test_prose_wraps_to_the_window():
    assert max(map(len, screen(full_result(), width=64).splitlines())) <= 64


def test_a_fault_of_the_run_is_shown():
    outcome = result(failures=("The review was interrupted.",))
    assert "The review was interrupted." in screen(outcome)
    assert "The review was interrupted." in sections(markdown(outcome))["Verdict"]


def test_an_unknown_cost_is_not_shown_as_nothing():
    usage = Usage(requests=1, input_tokens=5, cost_usd=None, cost_unknown_reason="no price for local")
    outcome = result(lenses=(LensResult(id="correctness", outcome="pass", usage=usage),))
    for text in (screen(outcome), markdown(outcome)):
        assert "unknown (no price for local)" in text
        assert "$0" not in text


def test_long_lists_say_how_much_was_left_out():
    files = tuple(FileResult(path=f"f{n}.py") for n in range(500))
    outcome = result(findings=many_findings(230), files=files)
    assert "205 more findings" in screen(outcome)
    assert "and 490 more" in screen(outcome)
    assert "30 more not shown" in sections(markdown(outcome))["Findings"]
    assert "300 more not shown" in sections(markdown(outcome))["Files"]


def test_an_empty_report_keeps_its_sections():
    report = sections(markdown(result()))
    assert list(report) == REQUIRED_SECTIONS
    assert "No gates are declared" in report["Gates"]
    assert "no tests ran" in report["Verdict"]


def test_each_thing_is_in_its_section():
    report = sections(markdown(full_result()))
    expected = {
        "Gates": "F401 unused import",
        "Findings": "def test_twice(order):",
        "Questions": "**CONFIRM-01**",
        "Needs triage": "Old leak",
        "Resolved": "Negative refund",
        "Claims": "| All tests pass | confirmed | tests |",
        "Council coverage": "| migration | skipped | no migration changed |",
        "Evidence": "No gate reports coverage.",
        "Files": "`shop/api.py` (was `shop/views.py`)",
        "Dropped": "**refuted**: A lock is held.",
        "Cost": "| correctness | 2 | 900 | 0 | 21,000 | 1,400 |",
    }
    assert [name for name, text in expected.items() if text not in report[name]] == []
    assert "Race" not in report["Findings"]


def test_strict_scope_has_no_triage_list_but_hides_nothing():
    report = sections(markdown(full_result(policy=Policy(strict_scope=True))))
    assert "Needs triage" not in report
    assert "Old leak" in report["Dropped"]


def test_a_report_shrinks_without_losing_a_section():
    outcome = result(findings=many_findings(60))
    text = markdown_within(outcome, 8000)
    assert 4000 < len(text.encode()) <= 8000
    assert list(sections(text)) == REQUIRED_SECTIONS
    assert markdown_within(outcome, 100) is None


def test_a_finding_can_leave_out_its_code():
    assert "raise TooMuch" in finding_markdown(finding())
    assert "raise TooMuch" not in finding_markdown(finding(), quote=False)


def test_a_file_name_cannot_make_a_block_act():
    assert "```mermaid" not in finding_markdown(finding(file="a.mermaid"))


def test_annotations_point_at_the_code():
    assert annotations(full_result(), {"CI": "true"}) == []
    removed, major, minor, verdict = annotations(full_result(), GITHUB)
    assert removed.startswith("::warning file=shop/refunds.py,title=")
    assert major.startswith("::error file=shop/refunds.py,line=41,endLine=42,title=major")
    assert "%0AFix: Compare with the remainder." in major
    assert minor.startswith("::notice ")
    assert verdict.startswith("::error title=Code review%3A REQUEST_CHANGES::gate-failed")


def test_annotations_stay_within_githubs_limit_and_say_so():
    commands = annotations(result(findings=many_findings(14)), GITHUB)
    assert len(commands) == 10
    assert "no room to annotate 5 " in commands[-1]


def test_advisory_findings_are_not_errors():
    commands = annotations(result(findings=(finding(),), policy=Policy(advisory=True)), GITHUB)
    assert [command.split()[0] for command in commands] == ["::warning", "::notice"]


def test_sarif_lists_open_findings_and_admits_to_an_unfinished_review():
    [run] = json.loads(sarif(full_result()))["runs"]
    removed, major, minor = run["results"]
    assert [entry["level"] for entry in run["results"]] == ["warning", "error", "note"]
    assert removed["locations"][0]["physicalLocation"]["region"] == {"startLine": 1, "endLine": 1}
    assert major["locations"][0]["physicalLocation"]["region"]["endLine"] == 42
    assert minor["relatedLocations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "shop/money.py"
    assert run["invocations"][0]["executionSuccessful"] is False
    assert json.loads(sarif(result()))["runs"][0]["invocations"][0]["executionSuccessful"] is True


def test_each_sarif_rule_has_the_texts_that_github_requires():
    [run] = json.loads(sarif(full_result()))["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    for entry in run["results"]:
        for name in ("shortDescription", "fullDescription", "help"):
            assert 0 < len(rules[entry["ruleId"]][name]["text"]) <= 1024


def test_sarif_escapes_paths_links_and_placeholders():
    outcome = result(findings=(finding(file="my app/é#.py", title="[a](b) {0}"),))
    [entry] = json.loads(sarif(outcome))["runs"][0]["results"]
    assert entry["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "my%20app/%C3%A9%23.py"
    assert entry["message"]["text"].startswith(r"\[a\](b) {{0}}")


def test_code_quality_has_what_gitlab_reads():
    entries = json.loads(code_quality(full_result()))
    assert [(e["severity"], e["fingerprint"], e["location"]["lines"]["begin"]) for e in entries] == [
        ("critical", "c0ffee03", 1),
        ("major", "c0ffee01", 41),
        ("minor", "c0ffee02", 12),
    ]
    assert entries[1]["description"] == "Earlier refunds are not counted"
    assert entries[1]["location"]["path"] == "shop/refunds.py"
