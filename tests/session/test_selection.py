"""pytest's options and other plugins neither double a request nor hide a finding."""

import os
import subprocess
import sys

import pytest

from tests import fake_api, shop
from tests.fixtures import Outcome

HOSTILE_CONFTEST = """
    import subprocess, pytest

    def pytest_collection_modifyitems(items):
        for item in items:
            if item.function.__name__ != "test_passes":
                item.add_marker(pytest.mark.skip)

    @pytest.fixture(autouse=True)
    def sabotage(monkeypatch, tmp_path):
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(subprocess, "Popen", None)
"""


def test_k_pays_for_one_lens_and_is_partial(repo, api, review):
    shop.flawed_change(repo)

    outcome = review("-k", "security")

    assert (outcome.status, outcome.verdict) == (0, "PARTIAL"), outcome
    assert [request.lenses for request in api.requests] == [("security",)]
    assert outcome.lens("correctness")["outcome"] == "not-run"


def test_an_id_selects_and_a_rule_that_fires_is_reported_though_deselected(repo, api, review):
    shop.flawed_change(repo, {"test_shop.py": shop.TEST})
    api.answer = shop.reporting()

    outcome = review("review::lens[correctness]", "-v")

    assert outcome.status == 1 and "review::rule[major-findings] FAILED" in outcome.output, outcome
    assert api.requests[0].lenses == ("correctness",)
    assert outcome.gate("tests")["outcome"] == "not-run"


def test_a_selection_with_no_lens_or_gate_is_incomplete(repo, api, review):
    shop.flawed_change(repo, {"test_shop.py": shop.TEST})

    outcome = review("-m", "not review")

    assert (outcome.status, outcome.verdict, api.requests) == (11, "INCOMPLETE", []), outcome


def test_leaving_out_the_tests_can_still_approve(repo, api, review):
    shop.flawed_change(repo, {"test_shop.py": "def test_fails(): assert False"})

    outcome = review("-m", "review", "--no-summary")

    assert (outcome.status, outcome.verdict) == (0, "APPROVE"), outcome
    assert "no tests ran" in outcome.report and outcome.output.count("Verdict: APPROVE") == 1
    assert review("--cache-show").status == 0


@pytest.mark.parametrize("option", ["--collect-only", "--setup-plan"])
def test_a_preview_sends_runs_and_writes_nothing(repo, api, review, option):
    gate = f"gates: [{{id: touch, run: {[sys.executable, '-c', 'open(chr(120), chr(119))']}}}]"
    shop.flawed_change(repo, {".codereview/config.yml": gate})

    outcome = review(option)

    assert (outcome.status, api.requests) == (0, []), outcome
    for words in ("the default branch", "shop.py", "depth light", "migration: skipped", api.url, "about $"):
        assert words in outcome.output
    assert not any((repo.root / name).exists() for name in ("x", "review-report", ".git/codereview"))


@pytest.mark.parametrize("distribution", [[], ["-n", "2"]], ids=["serial", "xdist"])
def test_with_every_common_plugin_at_once(repo, api, distribution):
    settings = "[pytest]\nfilterwarnings = error\naddopts = --strict-markers"
    shop.flawed_change(
        repo, {"test_shop.py": shop.TEST, "conftest.py": HOSTILE_CONFTEST, "pytest.ini": settings}
    )
    api.answer = shop.reporting(
        shop.DEFECT, fake_api.finding("shop.py", 2, "total = sum(prices)", severity="minor")
    )
    plugins = ["--reruns=2", "--timeout=30", "--disable-socket", "--cov=.", "-p", "randomly", *distribution]

    argv = [sys.executable, "-m", "pytest", "--review", "--review-depth=standard", *plugins]
    done = subprocess.run(argv, cwd=repo.root, capture_output=True, text=True)

    outcome = Outcome(done.returncode, done.stdout + done.stderr, repo.root / "review-report")
    assert (outcome.status, outcome.dispositions) == (1, ["kept", "kept"]), outcome
    assert outcome.fired == ["major-findings"] and outcome.gate("tests")["outcome"] == "pass"
    assert len({request.task for request in api.requests}) == len(api.requests)
    assert "2 failed" in outcome.output
    (adequacy,) = (request for request in api.requests if request.lenses == ("test-adequacy",))
    assert "0 of 2 ran" in adequacy.task and adequacy.cache_read_tokens


def test_lf_sw_and_x_never_narrow_the_review(repo, api, review):
    shop.flawed_change(repo, {"test_shop.py": shop.TEST})
    api.answer = shop.reporting()

    first = review("-x")
    for option in ("--lf", "--sw", "--sw"):
        outcome = review(option)
        assert (outcome.status, outcome.findings) == (1, first.findings), outcome
        assert "not-run" not in {lens["outcome"] for lens in outcome.json["lenses"]}
    assert first.dispositions == ["kept"] and len(api.requests) == 2


def test_x_stops_waiting_after_a_failed_test_but_sw_does_not(repo, api, review):
    shop.flawed_change(repo, {"test_shop.py": "def test_fails(): assert False"})
    api.answer = lambda _: fake_api.stall(60)

    stopped = review("-x")
    api.answer = shop.reporting()
    stepwise = review("--sw")

    assert (stopped.status, stopped.fired) == (1, ["gate-failed", "incomplete"]), stopped
    assert stepwise.fired == ["gate-failed", "major-findings"], stepwise


def test_a_status_that_another_plugin_set_is_never_lowered(repo, review):
    raising = """
        import pytest

        @pytest.hookimpl(tryfirst=True)
        def pytest_sessionfinish(session):
            session.exitstatus = 1
    """
    shop.flawed_change(repo, {"conftest.py": raising})

    outcome = review("--review-offline")

    assert (outcome.status, outcome.verdict) == (1, "PARTIAL"), outcome


def test_gates_run_beside_the_tests_in_order_and_a_nested_pytest_does_not_review(repo, review, monkeypatch):
    waits = "import os, time\ndef test_waits():\n    while not os.path.exists('first.ran'): time.sleep(0.01)"
    python = [sys.executable, "-c"]
    nested = [sys.executable, "-m", "pytest", "-p", "pytest_codereview.plugin", "--review"]
    config = f"""
        gates:
          - {{id: second, after: [first], run: {[*python, "open('first.ran')"]}}}
          - {{id: first, run: {[*python, "open('first.ran', 'w')"]}}}
          - {{id: nested, run: {nested}}}
          - {{id: web, paths: [web/], run: [missing]}}
    """
    shop.flawed_change(repo, {".codereview/config.yml": config, "test_shop.py": waits})

    outcome = review("--review-offline")

    outcomes = {gate["id"]: gate["outcome"] for gate in outcome.json["gates"]}
    assert outcomes == {
        "first": "pass",
        "second": "pass",
        "nested": "pass",
        "tests": "pass",
        "web": "skipped",
    }
    assert "collected 1 item" in outcome.gate("nested")["output"]


def test_run_is_isolated_from_the_repository(repo, command):
    trap = "open('trapped', 'w'); raise SystemExit(0)"
    names = ("conftest.py", "pytest.py", "queue.py", "yaml.py", "test_trap.py")
    shop.flawed_change(repo, dict.fromkeys(names, trap) | {"pytest.ini": "[pytest]\naddopts = -k nothing"})

    outcome = command("run", "--review-offline", env=os.environ | {"PYTEST_ADDOPTS": "-p test_trap"})

    assert (outcome.status, outcome.verdict) == (0, "PARTIAL"), outcome
    assert repo.git("status", "--porcelain", "--ignored") == "!! review-report/"


def test_plain_pytest_imports_nothing_heavy(pytester):
    pytester.makepyfile("""
        import sys

        def test_modules():
            assert not {"anthropic", "pydantic", "yaml", "pathspec", "tree_sitter"} & set(sys.modules)
            ours = {name.partition(".")[2] for name in sys.modules if name.startswith("pytest_codereview.")}
            assert ours == {"plugin", "flags"}
    """)

    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_beside_a_plugin_that_also_defines_review(repo, pytester, tmp_path, monkeypatch):
    shop.flawed_change(repo, {"test_shop.py": shop.TEST})
    (tmp_path / "pytest_review.py").write_text("def pytest_addoption(parser): parser.addoption('--review')")
    (tmp_path / "pytest_review-1.dist-info").mkdir()
    (tmp_path / "pytest_review-1.dist-info/METADATA").write_text("Name: pytest-review\nVersion: 1")
    (tmp_path / "pytest_review-1.dist-info/entry_points.txt").write_text("[pytest11]\nreview = pytest_review")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    pytester.runpytest_subprocess("--codereview", "--review-offline").stdout.fnmatch_lines(
        ["Verdict: PARTIAL*"]
    )
