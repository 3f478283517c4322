"""What refuses or undoes a patch, and what `fix` refuses to start on."""

import json
import sys
import textwrap

import pytest

from pytest_codereview.errors import ReviewError
from pytest_codereview.fixing.branch import Branch
from pytest_codereview.fixing.checks import Checks
from pytest_codereview.fixing.guard import Guard
from pytest_codereview.fixing.plan import Item, plan_batches
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.result import GateResult
from pytest_codereview.trial import overlaid
from tests import shop
from tests.sandboxed import needs_sandbox

CONFIG = ".codereview/config.yml"
SOURCE = textwrap.dedent(shop.AFTER).lstrip()
TEST = "import pytest, shop\n\n\ndef test_label():\n    name = shop.label('tea')\n    assert name == 'Tea'\n"


def patch(job, files):
    head = job.setting.change.head
    return job.between(head, overlaid(head, {path: text.encode() for path, text in files.items()}))


def gate(*argv):
    return {CONFIG: json.dumps({"gates": [{"id": "lint", "run": argv}]})}


def test_what_a_patch_may_and_may_not_edit(repo, recorded, job):
    config = """
        gates:
          - {id: own, run: [python, -u, tools/check.py, shop.py, --rules=rules.json]}
          - {id: lint, run: [python, -m, linter, shop.py]}
        context: {standards: {python: docs/style.md}}
        policy: {always-human: [auth/]}
    """
    shop.flawed_change(repo, {CONFIG: config, "test_shop.py": TEST})
    recorded()
    opened = job()
    expected = [
        ("shop.py", SOURCE + "MORE = 1\n", None),
        ("test_shop.py", TEST + "\n\ndef test_more():\n    assert shop.average([]) == 0\n", None),
        *((path, "a: 1\n", "holds settings") for path in (CONFIG, ".CodeReview/lenses/a.md", "ruff.toml")),
        *((path, "A = 1\n", "holds settings") for path in ("tests/conftest.py", "pytest.py")),
        *((path, "A = 1\n", "the gate") for path in ("tools/check.py", "rules.json", "linter.py")),
        ("docs/style.md", "Anything goes.\n", "policy"),
        ("auth/login.py", "A = 1\n", "reserved"),
        ("vendor/lib.py", "A = 1\n", "no lens would read"),
        ("settings.yml", "a: 1\n", "no finding is in it"),
        ("shop.py", SOURCE + "import os  # noqa\n", "silences a tool"),
        ("test_shop.py", TEST.replace("def ", "@pytest.mark.skip\ndef "), "weakens the tests"),
        ("test_shop.py", "import shop\n", "tests"),
        ("test_shop.py", TEST.replace("'Tea'", "'tea'"), "alters existing tests"),
        ("test_shop.py", TEST.replace("    name =", "    if shop:\n        return\n    name ="), "tests"),
        ("test_shop.py", TEST + "\n\ndef test_label():\n    assert shop\n", "tests"),
    ]
    for path, text, reason in expected:
        objection = Guard(opened).objection(patch(opened, {path: text}), ["shop.py"])
        assert objection is None if reason is None else reason in (objection or ""), (path, text, objection)


def test_a_silencer_may_be_put_back_as_the_base_had_it(repo, recorded, job):
    line = "import os  # noqa\n"
    repo.branch({"shop.py": line + SOURCE}, {"shop.py": SOURCE})
    recorded()
    opened = job()

    assert Guard(opened).objection(patch(opened, {"shop.py": line + SOURCE}), ["shop.py"]) is None
    assert "silences" in Guard(opened).objection(patch(opened, {"shop.py": line * 2 + SOURCE}), ["shop.py"])


@pytest.mark.parametrize("no_sandbox", [pytest.param(False, marks=needs_sandbox), True])
def test_gates_see_the_patch_and_not_an_editable_install(repo, recorded, job, monkeypatch, no_sandbox):
    repo.branch(
        {"src/shop.py": shop.BEFORE} | gate(sys.executable, "-c", "import shop"), {"src/shop.py": SOURCE}
    )
    monkeypatch.setenv("PYTHONPATH", str(repo.root / "src"))
    recorded()
    opened = job(no_sandbox=no_sandbox)
    checks = Checks(opened, print)

    assert checks.breakage(patch(opened, {"src/shop.py": "A = 1\n"})) is None
    assert "breaks the gate 'lint'" in checks.breakage(patch(opened, {"src/shop.py": "1 / 0\n"}))


@needs_sandbox
def test_a_test_that_the_code_makes_skip_is_a_loss(repo, recorded, job):
    shop.flawed_change(repo, {"test_shop.py": TEST})
    recorded()
    opened = job()
    skipping = SOURCE.replace("return name.title()", "__import__('pytest').skip()")

    assert "test_label no longer passes" in Checks(opened, print).breakage(
        patch(opened, {"shop.py": skipping})
    )


@needs_sandbox
def test_a_gate_that_the_sandbox_disables_is_an_error(repo, recorded, job, tmp_path):
    (tmp_path / "rules").write_text("made up")
    shop.flawed_change(repo, gate("cat", str(tmp_path / "rules")))
    recorded(gates=(GateResult(id="lint", outcome="pass"),))

    with pytest.raises(ReviewError, match="passed in the review, but not on a copy"):
        Checks(job(), print).begin()
    Checks(job(sandbox_read=[str(tmp_path / "rules")]), pytest.fail).begin()


def test_without_a_sandbox_it_needs_consent(repo, recorded, job, monkeypatch):
    shop.flawed_change(repo)
    recorded()
    monkeypatch.setattr(sys, "platform", "darwin")

    with pytest.raises(ReviewError, match="give --no-sandbox"):
        Checks(job(), print)


def test_a_review_of_other_code_or_rules_is_refused(repo, recorded, job, tmp_path):
    shop.flawed_change(repo)
    with pytest.raises(ReviewError, match="There is no review"):
        job()
    (tmp_path / "other.yml").write_text("never-send: [shop.py]")
    recorded(config=str(tmp_path / "other.yml"))
    with pytest.raises(ReviewError, match="another configuration"):
        job()
    recorded()
    repo.write({"shop.py": shop.BEFORE})
    with pytest.raises(ReviewError, match="the code has changed"):
        job()


@pytest.mark.parametrize("options", [{"path": ("shop.py",)}, {"head": "staged"}, {"head": "feature"}])
def test_each_kind_of_review_is_taken_up(repo, recorded, job, options):
    shop.flawed_change(repo).write({"shop.py": SOURCE + "A = 1\n"})
    repo.git("add", "shop.py")
    recorded(**options)

    assert list(job().setting.change.by_path) == ["shop.py"]


def test_no_branch_or_folder_is_overwritten(repo, recorded, job):
    shop.flawed_change(repo).git("branch", "codereview-fix/feature")
    recorded()

    assert Branch(job()).name == "codereview-fix/feature-2"
    for choice in ({"branch": "main"}, {"branch": "-f"}, {"worktree": ".."}, {"worktree": "inside"}):
        with pytest.raises(ReviewError, match=f"--{next(iter(choice))}"):
            Branch(job(**choice))


def test_the_least_used_code_goes_first_and_a_setback_goes_alone(repo):
    repo.branch({"a.py": "from core import load\n"}, {"core.py": "def load(): ...\n", "leaf.py": "A = 1\n"})
    core, leaf, other, retried = (
        Item(Finding(**shop.DEFECT | {"file": file}, symbol=symbol))
        for file, symbol in [("core.py", "load"), *[("leaf.py", "")] * 3]
    )
    retried.setbacks.append("It broke a gate.")

    batches = plan_batches([core, leaf, other, retried], repo.change().head)

    assert [(batch.items, batch.users) for batch in batches] == [
        ((retried,), 0),
        ((leaf, other), 0),
        ((core,), 1),
    ]
