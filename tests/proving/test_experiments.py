"""What a test must do to prove a finding, in the real sandbox."""

import os
import textwrap

import pytest

from pytest_codereview.change.edits import Edit
from pytest_codereview.council.proof_request import Draft
from pytest_codereview.engine.proof_trials import Experiment, headed
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.sandbox import open_sandbox
from tests import shop
from tests.sandboxed import needs_sandbox

pytestmark = needs_sandbox
REPAIR = (Edit(file="shop.py", old=shop.QUOTE, new="    return total / len(prices) if prices else 0"),)
GOOD = "assert shop.average([]) == 0"


def show(repo, body, exception, *, repair=(), never_send=(), **variables):
    test = f"import pytest, shop\ndef test_it():\n{textwrap.indent(body, '    ')}\n"
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | variables
    return Experiment(
        finding=Finding(**shop.DEFECT),
        draft=Draft(test=test, exception=exception, explanation="", repair=repair),
        test=headed(test, "test_proof.py"),
        change=repo.change(never_send=never_send),
        environment=environment,
        sandbox=open_sandbox(repo.root, environment),
    ).run()


@pytest.mark.parametrize(
    ("body", "exception", "reason", "is_faulty"),
    [
        ("assert shop.average([2]) == 3", "AssertionError", "in the same way on the base", False),
        ("assert shop.average([2]) == 2", "AssertionError", "passes on the changed code", False),
        ("from shop import absent", "ImportError", "could not run", True),
        (GOOD, "KeyError", "KeyError was predicted", True),
        ("assert 'if not' in open('shop.py').read()", "AssertionError", "reads the source", True),
    ],
)
def test_a_useless_test_proves_nothing(repo, body, exception, reason, is_faulty):
    showing = show(shop.flawed_change(repo), body, exception, repair=REPAIR)

    assert (showing.proved, reason in showing.reason, showing.is_faulty) == (False, True, is_faulty), showing


@pytest.mark.parametrize(
    ("body", "repair", "reason"),
    [
        (GOOD, REPAIR, "passes once the code is repaired"),
        (GOOD, (), "no repair was given"),
        ("shop.average([])\n1 / 0", REPAIR, "passes neither"),
        (GOOD, (Edit(file="conftest.py", old="", new="import shop\nshop.average = len"),), "not the code"),
    ],
)
def test_on_new_code_the_test_must_pass_once_it_is_repaired(repo, body, repair, reason):
    repo.branch({"README.md": "Shop\n"}, {"shop.py": shop.AFTER})

    showing = show(repo, body, "ZeroDivisionError", repair=repair)

    assert reason in showing.reason
    assert showing.proved == reason.startswith("passes once")


def test_an_editable_install_leads_to_the_copy_even_in_a_child_process(repo):
    repo.branch({"src/shop.py": shop.BEFORE}, {"src/shop.py": shop.AFTER})
    child = f"import sys; sys.path.append({str(repo.root / 'src')!r}); import shop; shop.average([])"
    body = f"import subprocess, sys\nassert not subprocess.call([sys.executable, '-I', '-c', {child!r}])"

    showing = show(repo, body, "AssertionError", PYTHONPATH=str(repo.root / "src"))

    assert showing.proved and showing.reason.endswith("passes on the base"), showing


def test_never_send_files_stay_out_of_what_the_model_is_shown(repo):
    shop.flawed_change(
        repo, {".env": "COLOUR=mauve\n", "vault.py": "def read():\n    return {}['k'] * 1234\n"}
    )
    body = "import os, vault\nprint(sorted(os.listdir()))\nvault.read()"

    showing = show(repo, body, "AssertionError", never_send=["vault.py"])

    assert "'vault.py'" in showing.output and "KeyError" in showing.output
    assert "'.env'" not in showing.output and "1234" not in showing.output
