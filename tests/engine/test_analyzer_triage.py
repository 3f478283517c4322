import sys

from tests import fake_api, shop

RUFF = [
    sys.executable,
    "-m",
    "ruff",
    "check",
    "--isolated",
    "--no-cache",
    "--select=F",
    "--output-format=sarif",
]
CONFIG = {".codereview/config.yml": f"gates: [{{id: lint, run: {RUFF}, report: stdout, blocking: false}}]"}
SELECTION = ("-k", "triage or lint")


def test_the_fast_model_weighs_results_and_none_is_lost(repo, api, review):
    shop.flawed_change(repo, CONFIG, {"tax.py": "import os\n\n\ndef tax(price):\n    return price * rate\n"})
    real = fake_api.finding("tax.py", 5, "return price * rate", title="F821: `rate` is not defined")
    api.answer = lambda _: fake_api.http_error(400)

    failed = review(*SELECTION)
    assert (failed.status, failed.dispositions) == (11, ["kept", "kept"]), failed

    api.answer, api.requests = shop.reporting(real | {"lens": "static-analysis-triage"}), []
    outcome = review(*SELECTION)
    assert [(f["title"][:4], f["severity"], f["disposition"]) for f in outcome.findings] == [
        ("F821", "major", "kept"),
        ("F401", "minor", "refuted"),
    ]
    assert [request.model for request in api.requests] == ["claude-haiku-5-5", "claude-sonnet-5-6"]
    assert "F401" in api.requests[0].task

    assert (review(*SELECTION).dispositions, len(api.requests)) == (["kept", "refuted"], 2)
