import json
import subprocess
import sys
from dataclasses import replace

import jsonschema
import pytest

from pytest_codereview.errors import ReviewError
from pytest_codereview.reports.record import SCHEMA_PATH, dump_result, load_result, schema
from tests.reports.results import full_result, result, result_saying


def test_the_published_schema_is_current():
    published = json.loads(SCHEMA_PATH.read_bytes())
    assert published == schema(), "Run: python -m pytest_codereview.reports.record"
    for outcome in (result(), full_result()):
        jsonschema.validate(json.loads(dump_result(outcome)), published)


def test_the_order_is_canonical_with_documented_keys_first():
    outcome = full_result()
    parts = {name: getattr(outcome, name)[::-1] for name in ("files", "gates", "lenses", "findings")}
    assert dump_result(replace(outcome, **parts)) == dump_result(outcome)
    record = json.loads(dump_result(outcome))
    assert list(record)[:6] == ["version", "verdict", "risk", "rule", "next", "depth"]
    assert list(record["findings"][0])[:6] == ["id", "lens", "severity", "file", "line", "disposition"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_result_survives_being_saved(tmp_path, encoding):
    path = tmp_path / "review.json"
    for outcome in (full_result(), result_saying("##[x] \x1b\0\u202e 👍 \\ud800 é")):
        path.write_text(dump_result(outcome), encoding=encoding, newline="\r\n")
        assert load_result(path) == outcome


def test_a_name_that_is_not_utf8_is_spelt_out():
    assert json.loads(dump_result(result_saying("caf\udce9")))["files"][0]["path"] == r"caf\udce9"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "is not valid JSON"),
        (lambda text: "", "is not valid JSON"),
        (lambda text: "[" * 100_000, "is not valid JSON"),
        (lambda text: "[]", "is not the result of a review"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade pytest-codereview"),
        (lambda text: text.replace('"findings":', '"finds":'), "'findings' is missing"),
        (lambda text: text.replace('"severity": "critical"', '"severity": "dire"'), "at findings.0.severity"),
    ],
)
def test_a_broken_record_is_explained(tmp_path, damage, message):
    path = tmp_path / "review.json"
    path.write_text(damage(dump_result(full_result())))
    with pytest.raises(ReviewError, match=message):
        load_result(path)


def test_a_missing_record_is_explained(tmp_path):
    with pytest.raises(ReviewError, match="cannot be read"):
        load_result(tmp_path / "review.json")


def test_writing_reports_imports_nothing_heavy():
    program = (
        "import sys, pytest_codereview.reports.folder, pytest_codereview.reports.annotations\n"
        "print(sorted({'pydantic', 'pytest', 'yaml', 'anthropic'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
