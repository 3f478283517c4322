"""Runs a computed lens on a change, as the engine would."""

# Loaded now, since pytester unloads what a test imports and an extension module cannot load twice.
import tree_sitter  # noqa: F401

from pytest_codereview.computed.protocol import Scene
from pytest_codereview.config import Config


def findings_of(lens, repo, before, after, *, notes=None, config=None, **options):
    change = repo.branch(before, after).change(**options)
    note = ([] if notes is None else notes).append
    findings = list(
        lens.find(Scene(change=change, config=config or Config(), options=repo.options(), note=note))
    )
    for finding in findings:
        assert all(
            [finding.title, finding.claim, finding.evidence, finding.failure_scenario, finding.suggestion]
        )
        if finding.excerpt:
            lines = change.shown(finding.file, finding.side)
            assert finding.excerpt == "\n".join(lines[finding.line - 1 : finding.end_line])
    return findings


def places(findings):
    return sorted(f"{finding.severity} {finding.location}" for finding in findings)
