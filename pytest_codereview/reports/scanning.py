"""Open findings for code-scanning views: SARIF 2.1.0 and GitLab Code Quality."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import quote

from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.result import Result
from pytest_codereview.reports import wording
from pytest_codereview.reports.markdown import finding_markdown
from pytest_codereview.reports.text import json_text, one_line, plain, visible
from pytest_codereview.reports.wording import TOOL

SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_DOUBLED_BRACES = str.maketrans({"{": "{{", "}": "}}"})


def sarif(result: Result) -> str:
    findings = wording.open_findings(result)
    lenses = {lens.id for lens in result.lenses if lens.finished} | {f.lens for f in findings}
    rules = [_rule(lens) for lens in sorted(lenses)]
    faults = [rule.reason for rule in result.rules if rule.id == "incomplete" and rule.fired]
    run = {
        "tool": {"driver": {"name": TOOL, "rules": rules}},
        # A viewer must not take a review that broke off for a clean one.
        "invocations": [
            {
                "executionSuccessful": not faults,
                "toolExecutionNotifications": [{"level": "error", "message": _message(f)} for f in faults],
            }
        ],
        "results": [_sarif_result(result, finding) for finding in findings],
        "properties": {"verdict": result.verdict, "risk": result.risk},
    }
    return json_text({"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run]})


def code_quality(result: Result) -> str:
    return json_text(
        [
            {
                "check_name": f"{TOOL}/{visible(finding.lens)}",
                "description": plain(one_line(finding.title)),
                "content": {"body": finding_markdown(finding)},
                "fingerprint": visible(finding.id),
                "severity": finding.severity,
                "location": {"path": visible(finding.file or "."), "lines": {"begin": _head_line(finding)}},
            }
            for finding in wording.open_findings(result)
        ]
    )


def _rule(lens: str) -> dict[str, Any]:
    """SARIF asks only for the id. GitHub requires the three texts."""
    return {
        "id": visible(lens),
        "shortDescription": _message(f"Code review: {lens}"),
        "fullDescription": _message(f"A finding of the lens {lens} in the reviewed change."),
        "help": _message(f"Fix it. If the finding is wrong, dismiss it with `{TOOL} dismiss`."),
    }


def _head_line(finding: Finding) -> int:
    """Both formats need a line in the new file. What has none goes at the top."""
    return max(finding.line, 1) if finding.side == "head" else 1


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, brackets make links and braces make placeholders."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", plain(text)).translate(_DOUBLED_BRACES)}


def _location(path: str, first: int, excerpt: str = "") -> dict[str, Any]:
    region: dict[str, Any] = {"startLine": first, "endLine": first + excerpt.count("\n")}
    if excerpt:
        region["snippet"] = {"text": visible(excerpt)}
    uri = quote(visible(path or "."))
    return {
        "physicalLocation": {"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}, "region": region}
    }


def _sarif_result(result: Result, finding: Finding) -> dict[str, Any]:
    line = _head_line(finding)
    is_in_head = finding.side == "head" and line == finding.line
    entry: dict[str, Any] = {
        "ruleId": visible(finding.lens),
        "level": wording.level(result, finding),
        "message": _message(f"{finding.title}\n{wording.brief(finding)}")
        | {"markdown": finding_markdown(finding, quote=not is_in_head).translate(_DOUBLED_BRACES)},
        "locations": [_location(finding.file, line, finding.excerpt if is_in_head else "")],
        "partialFingerprints": {"findingId/v1": visible(finding.id)},
        "properties": {"severity": finding.severity, "disposition": finding.disposition},
    }
    if other := finding.counterpart:
        entry["relatedLocations"] = [_location(other.file, max(other.line, 1), other.excerpt)]
    return entry
