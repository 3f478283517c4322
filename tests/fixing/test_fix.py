"""The command, from a recorded review to a branch."""

import signal
import subprocess
import sys
import threading

import pytest

from tests import fake_api, scripted_code, shop
from tests.checkouts import state_of
from tests.fixtures import COMMAND
from tests.sandboxed import needs_sandbox
from tests.scripted_code import edit, patch

FIXED = "    return total / len(prices) if prices else 0"
GOOD = patch(edit("shop.py", shop.QUOTE, FIXED))
PROOF = "import shop\n\ndef test_empty():\n    assert shop.average([]) == 0\n"
LABEL = fake_api.finding(
    "shop.py", 7, "    return name.title()", title="Mangles names", claim="McCoy is lost."
)


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def answering(*patches):
    """The lens reports the defect until it is shown the fix, and a new one if it is shown `eval`."""
    waiting = list(patches)
    harm = fake_api.finding(
        "shop.py", 2, "    total = eval('sum(prices)')", title="Eval", claim="It runs text."
    )

    def answer(request):
        if request.kind == "fix":
            return waiting.pop(0)
        if request.kind == "prove":
            return scripted_code.proof(PROOF, "ZeroDivisionError")
        if "eval('" in request.text:
            return shop.reporting(harm)(request)
        return fake_api.findings() if FIXED in request.text else shop.reporting()(request)

    return answer


def refs(repo):
    return repo.git("for-each-ref", "--format=%(refname)").split()


@needs_sandbox
def test_bad_patches_are_undone_and_the_good_one_lands_on_a_new_branch(repo, api, review, command, tmp_path):
    config = f"gates: [{{id: lint, run: ['{sys.executable}', -c, 'from shop import label']}}]"
    repo.branch({"shop.py": shop.BEFORE, ".codereview/config.yml": config}, {"notes.md": "Notes\n"})
    repo.write({"shop.py": shop.AFTER, "staged.py": "A = 1\n", "private.txt": "Mine\n"})
    repo.git("add", "staged.py")
    for hook in ("pre-commit", "post-commit", "post-checkout", "reference-transaction"):
        repo.write({f".git/hooks/{hook}": f"#!/bin/sh\ntouch {tmp_path}/hook-ran\n"})
        (repo.root / ".git/hooks" / hook).chmod(0o755)
    api.answer = answering(
        patch(edit("shop.py", shop.QUOTE, f"{shop.QUOTE} + 0")),
        patch(edit("shop.py", shop.QUOTE, FIXED), edit("shop.py", "def label(name):", "def other(name):")),
        patch(
            edit(
                "shop.py",
                f"    total = sum(prices)\n{shop.QUOTE}",
                f"    total = eval('sum(prices)')\n{FIXED}",
            )
        ),
        GOOD,
    )
    assert review("--review-prove").findings[0]["proof"]["proved"]
    before = state_of(repo)

    outcome = command("fix", "--rounds=4", f"--worktree={tmp_path / 'fixed'}")

    assert outcome.status == 0, outcome
    for step in ("proof still fails", "breaks the gate 'lint'", "brings a major finding", "its proof passes"):
        assert step in outcome.output
    assert "cannot import name 'label'" in [r for r in api.requests if r.kind == "fix"][-1].task
    assert state_of(repo) == before and not (tmp_path / "hook-ran").exists()
    assert refs(repo) == [f"refs/heads/{name}" for name in ("codereview-fix/feature", "feature", "main")]
    log = repo.git("log", "--format=%s", "--name-only", "feature..codereview-fix/feature")
    assert list(filter(None, log.split("\n"))) == [
        *("Fix review findings in shop.py", "shop.py"),
        *("Commit the reviewed changes", "shop.py", "staged.py"),
    ]
    assert FIXED in (tmp_path / "fixed/shop.py").read_text()


def test_what_cannot_be_fixed_becomes_a_ticket_and_no_branch(repo, api, recorded, command):
    shop.flawed_change(repo)
    recorded(shop.DEFECT, LABEL | {"file": "other.py"}, LABEL | {"disposition": "undecided"})
    escape = patch(edit("../outside.py", "", "A = 1"))
    api.answer = answering(scripted_code.no_patch("too-big", "It needs a table of names."), escape, escape)
    before = state_of(repo), refs(repo)

    outcome = command("fix", "--no-sandbox", "--rounds=1")

    assert outcome.status == 10, outcome
    for text in ("Too big", "not a path inside the repository", "it is undecided", "No branch was made"):
        assert text in outcome.output
    assert (outcome.folder / "tickets-1/tickets.md").read_text().count("\n## ") == 3
    assert (state_of(repo), refs(repo)) == before
    assert not (repo.root.parent / "outside.py").exists()


def test_a_dry_run_prints_the_patch_and_writes_nothing(repo, api, recorded, command):
    shop.flawed_change(repo).write({"new.py": "A = 1\n"})
    recorded()
    api.answer = answering(GOOD)

    def everything():
        return {path: path.read_bytes() for path in repo.root.rglob("*") if path.is_file()}

    before = everything()
    outcome = command("fix", "--dry-run")

    assert outcome.status == 0, outcome
    assert "1. shop.py" in outcome.output and f"-{shop.QUOTE}\n+{FIXED}" in outcome.output
    assert everything() == before


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_while_a_patch_is_reviewed_leaves_nothing(repo, api, recorded):
    shop.flawed_change(repo)
    recorded()
    reached, others = threading.Event(), answering(GOOD)

    def answer(request):
        if request.kind == "review" and FIXED in request.text:
            reached.set()
            return fake_api.stall(60)
        return others(request)

    api.answer = answer
    before = state_of(repo), refs(repo)
    # A test run that was started in the background has inherited an ignored SIGINT.
    with subprocess.Popen(
        [*COMMAND, "fix", "--no-sandbox"],
        cwd=repo.root,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        was_reached = reached.wait(120)
        process.send_signal(signal.SIGINT)
        output = process.communicate()[0].decode()

    assert (was_reached, process.returncode, "No branch was made" in output) == (True, 2, True), output
    assert (state_of(repo), refs(repo)) == before
    assert len(repo.git("worktree", "list").split("\n")) == 1
