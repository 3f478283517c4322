"""Opt-in: a real, independent Messages server. docs/contributing.md says how to start one."""

import os
from urllib.parse import urlsplit

import pytest

from tests import shop

URL = os.environ.get("LOCAL_MESSAGES_URL", "")


@pytest.mark.skipif(not URL, reason="set LOCAL_MESSAGES_URL to a llama-server on loopback")
def test_a_small_models_junk_ends_as_dropped_findings_or_errors(repo, review, monkeypatch):
    assert urlsplit(URL).hostname in ("127.0.0.1", "localhost", "::1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", URL)
    shop.flawed_change(
        repo, {".codereview/config.yml": "models: {judgement: local}\nlimits: {concurrency: 1}"}
    )

    outcome = review("--review-depth=standard", "-k", "correctness or security")

    print(outcome, *(f"{f['disposition']}: {f['excerpt']!r}" for f in outcome.findings), sep="\n")
    assert outcome.status in (0, 1, 10, 11) and "unexpectedly" not in outcome.output, outcome
    assert outcome.json["usage"]["output_tokens"] and outcome.json["usage"]["cost_usd"] is None
    real_lines = {line.strip() for line in (shop.BEFORE + shop.AFTER).splitlines()}
    for finding in outcome.findings:
        is_real = all(line.strip() in real_lines for line in finding["excerpt"].splitlines())
        assert is_real or finding["disposition"] in ("unanchored", "unsupported")
