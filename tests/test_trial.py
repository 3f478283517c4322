import os
import sys

import pytest

from pytest_codereview.sandbox import Sandbox
from pytest_codereview.trial import run_trial

EVERY_OUTCOME = """
import os, unittest, pytest
from shop import divide

@pytest.fixture
def broken():
    raise KeyError("fixture")

@pytest.mark.parametrize("n", [1, 2])
def test_cases(n):
    assert n == 1

def test_raises():
    divide(0)

def test_fixture(broken):
    pass

def test_skips():
    pytest.skip("later")

@pytest.mark.slow
def test_environment():
    assert not {"DEPLOY_TOKEN", "ANTHROPIC_API_KEY"} & set(os.environ)

class Old(unittest.TestCase):
    def test_style(self):
        self.assertEqual(1, 2)

def test_not_asked_for():
    os._exit(3)
"""


def trial(repo, test, ids=("test_it.py",), *, plugins=False, environment=None, files=None, **options):
    repo.branch({"shop.py": "def divide(n):\n    return 1 / n\n"} | (files or {}), {"shop.py": "NEW = 1\n"})
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | (environment or {})
    overlay = {"test_it.py": test.encode()} | options.pop("overlay", {})
    return run_trial(repo.change().base, ids, environment=variables, overlay=overlay, **options)


def test_each_outcome_is_told_apart_whatever_addopts_say(repo):
    names = [
        "test_cases",
        "test_raises",
        "test_fixture",
        "test_skips",
        "test_environment",
        "Old",
        "test_gone",
    ]
    ini = "[pytest]\naddopts = -p xdist -n 2 -x -m 'not slow'\nmarkers = slow\nfilterwarnings = error\n"
    result = trial(
        repo,
        EVERY_OUTCOME,
        [*(f"test_it.py::{name}" for name in names), "test_bad.py::test_a"],
        files={"pytest.ini": ini},
        overlay={"test_bad.py": b"from shop import NEW\n"},
        environment={"DEPLOY_TOKEN": "anything"},
    )
    cases = {case.node_id.partition("::")[2]: case for case in result.cases}
    assert {name: case.outcome for name, case in cases.items()} == {
        "test_cases[1]": "passed",
        "test_cases[2]": "assertion",
        "test_raises": "exception",
        "test_fixture": "error",
        "test_skips": "skipped",
        "test_environment": "passed",
        "Old::test_style": "assertion",
        "test_gone": "not-run",
        "test_a": "error",
    }, result
    assert (cases["test_raises"].exception, cases["test_raises"].raised_at) == (
        "ZeroDivisionError",
        "shop.py:2",
    )
    assert "cannot import name 'NEW'" in cases["test_a"].message
    assert "workers" not in result.output


def test_a_test_that_hangs_times_out(repo):
    result = trial(repo, "import time\ndef test_a():\n    time.sleep(60)\n", timeout=1)
    assert [case.outcome for case in result.cases] == ["timeout"]


def test_a_test_that_kills_pytest_is_an_error(repo):
    result = trial(repo, "import os\ndef test_a():\n    os._exit(0)\n")
    assert [case.outcome for case in result.cases] == ["error"]


def test_a_conftest_that_does_not_import_is_an_error(repo):
    [case] = trial(repo, "def test_a(): pass\n", overlay={"conftest.py": b"from shop import NEW\n"}).cases
    assert (case.outcome, "NEW" in case.message) == ("error", True)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("runpy.run_path(os.environ['TREE'] + '/shop.py')", "working tree's shop.py"),
        ("subprocess.run([sys.executable, '-I', '-c', ''])", "search path of its own"),
    ],
)
def test_reaching_past_the_copy_gives_no_answer(repo, body, named):
    test = f"import os, runpy, subprocess, sys\ndef test_a():\n    {body}\n"
    result = trial(repo, test, environment={"TREE": str(repo.root)})
    assert result.cases == ()
    assert named in result.problem


@pytest.mark.parametrize(("folder", "outcomes"), [("src", ["passed"]), ("python", [])])
def test_an_installed_copy_is_replaced_or_noticed(repo, tmp_path, folder, outcomes):
    installed = tmp_path / "site-packages/cart/__init__.py"
    installed.parent.mkdir(parents=True)
    installed.write_bytes(b"SIZE = 2\n")
    repo.branch({f"{folder}/cart/__init__.py": "SIZE = 1\n"}, {f"{folder}/cart/__init__.py": "SIZE = 2\n"})
    result = run_trial(
        repo.change().base,
        ["test_it.py"],
        environment=os.environ
        | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(installed.parents[1])},
        overlay={"test_it.py": b"import cart\ndef test_a():\n    assert cart.SIZE == 1\n"},
    )
    assert [case.outcome for case in result.cases] == outcomes
    assert outcomes or "an installed copy of python/cart/__init__.py" in result.problem


def test_a_sandbox_that_fails_is_a_problem_and_not_a_failing_test(repo):
    # Python refuses bubblewrap's options, as a broken bubblewrap might.
    broken = Sandbox(bubblewrap=sys.executable, root=repo.root, readable=(), hidden=())

    assert trial(repo, "", sandbox=broken).problem.startswith("pytest did not start in the copy")


def test_with_no_ids_the_projects_settings_choose(repo):
    files = {"pytest.ini": "[pytest]\naddopts = -k 'not slow'\n", "test_bad.py": "import absent\n"}
    result = trial(repo, "def test_a(): pass\ndef test_slow(): pass\n", (), files=files)
    assert {c.node_id: c.outcome for c in result.cases} == {
        "test_it.py::test_a": "passed",
        "test_bad.py": "error",
    }


def test_an_overlay_stays_inside_the_copy(repo):
    assert "not a path inside" in trial(repo, "", overlay={"../x.py": b""}).problem
