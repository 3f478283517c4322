"""`pytest-codereview verdict`, from the files that jobs leave."""

import json
import os
import sys
from dataclasses import replace

import pytest

from pytest_codereview.commands.main import main
from pytest_codereview.judgement.result import FileResult, GateResult
from pytest_codereview.reports.record import dump_result
from tests import shop
from tests.fixtures import Outcome
from tests.reports.results import SUBJECT, finding, result


@pytest.fixture
def verdict(tmp_path, monkeypatch, capsys):
    """Runs in a folder that is no repository, with each result saved under its name."""
    monkeypatch.chdir(tmp_path)

    def run(results, *options):
        for name, saved in results.items():
            if saved:
                (tmp_path / name).parent.mkdir(exist_ok=True)
                (tmp_path / name).write_text(dump_result(saved))
        status = main(["verdict", *results, *options])
        return Outcome(status, "".join(capsys.readouterr()), tmp_path / "review-report")

    return run


def test_a_gates_job_without_a_key_and_a_lens_job_without_code_approve(repo, api, command, monkeypatch):
    gates = f"gates: [{{id: lint, run: {json.dumps([sys.executable, '-c', 'pass'])}}}]"
    shop.flawed_change(repo, {".codereview/config.yml": gates})
    api.answer = shop.reporting(outcome="refuted")
    monkeypatch.setenv("CI", "true")
    keyless = {name: value for name, value in os.environ.items() if name != "ANTHROPIC_API_KEY"}

    gates_job = command("run", "--review-offline", env=keyless)
    lens_job = command("run", "--review-no-exec", "--review-out=review-report/lenses")
    outcome = command("verdict", "review-report/review.json", "review-report/lenses/review.json")

    assert gates_job.verdict == "PARTIAL" and "Verdict: PARTIAL" in lens_job.output
    assert (outcome.status, outcome.verdict, outcome.dispositions) == (0, "APPROVE", ["refuted"]), outcome
    assert "Verdict: APPROVE" in outcome.output
    assert (outcome.folder / outcome.gate("lint")["log"]).is_file()
    assert (outcome.folder / "lenses/review.json").is_file()


def test_a_missing_file_is_incomplete_in_every_report(verdict):
    outcome = verdict({"a.json": result(), "b.json": None}, "--review-advisory")

    assert (outcome.status, outcome.verdict, outcome.json["next"]) == (11, "INCOMPLETE", "retry")
    assert "b.json is missing" in outcome.output and "<error" in (outcome.folder / "junit.xml").read_text()
    assert verdict({"b.json": None}).status == 11


def test_sign_off_and_advisory_can_come_after_the_review(verdict):
    reserved = result(files=(FileResult(path="auth.py", reserved_by="auth.py", lenses=("correctness",)),))

    stale = verdict({"a.json": reserved}, "--review-signed-off", "f" * 40)
    signed = verdict({"a.json": reserved}, "--review-signed-off", SUBJECT.commit)
    advisory = verdict({"a.json": result(findings=(finding(),))}, "--review-advisory")

    assert stale.status == 10 and "does not apply" in stale.report
    assert (signed.status, signed.verdict) == (0, "APPROVE")
    assert (advisory.status, advisory.verdict) == (0, "REQUEST_CHANGES")


def test_a_refusal_leaves_no_earlier_verdict_but_keeps_every_input(verdict):
    other = result(subject=replace(SUBJECT, commit="9" * 40))
    assert verdict({"a.json": result()}).verdict == "APPROVE"

    among_inputs = verdict({"review-report/review.json": None, "b.json": other})
    left_over = verdict({"a.json": None, "b.json": None})

    assert (among_inputs.status, among_inputs.verdict) == (4, "APPROVE")
    assert (left_over.status, left_over.json) == (4, None) and "different commits" in left_over.output


def test_a_shard_s_log_can_be_reached_from_the_merged_reports(verdict, tmp_path):
    (tmp_path / "gates/logs").mkdir(parents=True)
    (tmp_path / "gates/logs/gate-lint.log").write_text("F401")
    failed = result(gates=(GateResult(id="lint", outcome="fail", log="logs/gate-lint.log"),))

    outcome = verdict({"gates/review.json": failed})

    assert (outcome.folder / outcome.gate("lint")["log"]).read_text() == "F401"
