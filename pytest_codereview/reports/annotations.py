"""Workflow commands that put findings beside the code on GitHub."""

from collections import Counter
from collections.abc import Mapping

from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.result import Result
from pytest_codereview.reports import wording
from pytest_codereview.reports.text import clip, one_line, plain

MOST_OF_A_LEVEL = 10  # GitHub silently drops the rest of a step's annotations
LONGEST_MESSAGE = 4000
LONGEST_TITLE = 200

_DATA_ESCAPES = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY_ESCAPES = _DATA_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(result: Result, environment: Mapping[str, str]) -> list[str]:
    """Lines to print as they are: the worst findings, then the verdict. Empty outside GitHub Actions."""
    if not environment.get("GITHUB_ACTIONS"):
        return []
    verdict_level = "error" if result.status else "notice"
    used = Counter([verdict_level])
    findings = wording.open_findings(result)
    commands = []
    for finding in findings:
        level = wording.level(result, finding).replace("note", "notice")
        used[level] += 1
        if used[level] <= MOST_OF_A_LEVEL:
            commands.append(_command(level, wording.brief(finding), _properties(finding)))
    lines = [f"{rule}: {reason}" if rule else reason for rule, reason in wording.reasons(result)]
    if left_out := len(findings) - len(commands):
        lines.insert(0, f"GitHub has no room to annotate {left_out:,} of the findings: see the job summary.")
    return [*commands, _command(verdict_level, "\n".join(lines), {"title": f"Code review: {result.verdict}"})]


def _properties(finding: Finding) -> dict[str, str]:
    properties = {"file": finding.file} if finding.file else {}
    # The line numbers of removed code would point at something else.
    if finding.file and finding.line > 0 and finding.side == "head":
        properties |= {"line": str(finding.line), "endLine": str(finding.end_line)}
    title = one_line(f"{finding.severity} ({finding.lens}): {finding.title}")
    return properties | {"title": clip(title, LONGEST_TITLE)}


def _command(level: str, message: str, properties: Mapping[str, str]) -> str:
    pairs = ",".join(
        f"{key}={plain(value).translate(_PROPERTY_ESCAPES)}" for key, value in properties.items()
    )
    return f"::{level} {pairs}::{clip(plain(message), LONGEST_MESSAGE).translate(_DATA_ESCAPES)}"
