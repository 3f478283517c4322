"""What users saved with a release opens whole. Add a folder for each release, and never edit one."""

import json
from pathlib import Path

import pytest
import yaml

from pytest_codereview.config import parse_config
from pytest_codereview.judgement.verdict import judge
from pytest_codereview.reports.record import load_result

each_release = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda folder: folder.name
)


@each_release
def test_a_result_keeps_its_findings_and_verdict(folder):
    saved = json.loads((folder / "review.json").read_bytes())

    result = judge(load_result(folder / "review.json"))

    assert (result.verdict, result.status) == (saved["verdict"], saved["status"])
    assert [(f.id, f.excerpt) for f in result.findings] == [
        (f["id"], f["excerpt"]) for f in saved["findings"]
    ]


@each_release
def test_a_configuration_keeps_its_gates_and_suppressions(folder):
    text = (folder / "config.yml").read_text(encoding="utf-8")
    saved, config = yaml.safe_load(text), parse_config(text, "config.yml")

    assert [list(gate.run) for gate in config.gates] == [gate["run"] for gate in saved["gates"]]
    assert [each.model_dump() for each in config.policy.suppressions] == saved["policy"]["suppressions"]
