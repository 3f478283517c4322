"""Work that failed or was cut short is never green, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests import fake_api, shop
from tests.fixtures import COMMAND, Outcome


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (fake_api.http_error(401), "ANTHROPIC_API_KEY"),
        (fake_api.http_error(429, retry_after=0.01), "429"),
        (fake_api.http_error(529, retry_after=0.01), "529"),
    ],
    ids=["401", "429", "529"],
)
def test_an_outage_is_incomplete(repo, api, review, reply, words):
    shop.flawed_change(repo)
    api.answer = lambda _: reply

    outcome = review()

    assert (outcome.status, outcome.verdict, outcome.json["next"]) == (11, "INCOMPLETE", "retry"), outcome
    assert words in outcome.lens("correctness")["reason"]
    assert outcome.file("shop.py")["review"] == "unread"
    assert outcome.lens("secrets")["outcome"] == "pass"
    assert len(api.requests) <= 4


def test_no_credentials_is_incomplete(repo, api, review, monkeypatch):
    shop.flawed_change(repo)
    monkeypatch.delenv("ANTHROPIC_API_KEY")

    outcome = review()

    assert (outcome.status, outcome.verdict, api.requests) == (11, "INCOMPLETE", []), outcome
    assert "ANTHROPIC_API_KEY" in outcome.output and "--review-offline" in outcome.output


def test_each_kind_of_bad_reply_is_that_lenss_error_and_is_never_stored(repo, api, review):
    bad = {
        "refusal": fake_api.say("", stop_reason="refusal"),
        "cut-off": fake_api.say(fake_api.findings().text, stop_reason="max_tokens"),
        "empty": fake_api.say(""),
        "chatter": fake_api.say("Looks good to me!"),
        "no-list": fake_api.say('{"ruling": null}'),
        "half-a-finding": fake_api.findings({"title": "Something"}),
        "ended-early": fake_api.cut_stream(),
        "dropped": fake_api.dropped_connection(),
        "stream-error": fake_api.stream_error(),
    }
    house = {f".codereview/lenses/{name}.md": f"---\nid: {name}\n---\nLook closely." for name in bad}
    shop.flawed_change(repo, house)
    api.answer = lambda request: bad.get(request.lenses[0], fake_api.findings())

    outcome = review("--review-depth=standard")

    assert (outcome.status, outcome.verdict) == (11, "INCOMPLETE"), outcome
    assert {lens["id"] for lens in outcome.json["lenses"] if lens["outcome"] == "error"} == set(bad)
    assert outcome.lens("correctness")["outcome"] == "pass"
    assert "Looks good" in "".join(log.read_text() for log in outcome.folder.glob("logs/reply-*.txt"))

    api.answer, api.requests = fake_api.nothing_found, []
    assert review("--review-depth=standard").verdict == "APPROVE"
    assert sorted(request.lenses[0] for request in api.requests) == sorted(bad)


@pytest.mark.parametrize(
    "reply",
    [fake_api.http_error(400), fake_api.ruling("refuted", "shop.py", 2, "assert prices")],
    ids=["an error", "an invented quote"],
)
def test_a_failed_refutation_never_refutes_and_alone_is_tried_again(repo, api, review, reply):
    shop.flawed_change(repo)
    api.answer = lambda request: reply if request.kind == "refute" else fake_api.findings(shop.DEFECT)

    outcome = review()

    assert (outcome.status, outcome.verdict, outcome.dispositions) == (11, "INCOMPLETE", ["unverified"])
    api.answer, api.requests = fake_api.nothing_found, []
    assert review().verdict == "REQUEST_CHANGES"
    assert [request.kind for request in api.requests] == ["refute"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize(("victim", "status"), [("engine", 1), ("ctrl-c", 2), ("pytest", -9)])
def test_a_run_that_is_killed_keeps_its_findings_and_leaves_no_process(repo, api, tmp_path, victim, status):
    sleeper = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import time; time.sleep(99)'])"
    shop.flawed_change(
        repo, {".codereview/config.yml": f"gates: [{{id: slow, run: {[sys.executable, '-c', sleeper]}}}]"}
    )
    (repo.root / "review-report").mkdir()
    (repo.root / "review-report/review.json").write_text('{"verdict": "APPROVE"}')
    api.answer = lambda r: fake_api.stall(99) if "security" in r.lenses else shop.reporting()(r)
    argv, environment = [*COMMAND, "run", "--review-depth=standard"], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(argv, cwd=repo.root, env=environment, stdout=subprocess.PIPE, text=True) as run:
        assert any("correctness: 1 major" in line for line in run.stdout)
        (engine,) = psutil.Process(run.pid).children()
        wait_until(lambda: any(child.children() for child in engine.children()))
        family = [engine, *engine.children(recursive=True)]
        if victim == "engine":
            engine.kill()
        else:
            run.send_signal(signal.SIGINT if victim == "ctrl-c" else signal.SIGKILL)
        output = run.stdout.read()

    outcome = Outcome(run.returncode, output, repo.root / "review-report")
    wait_until(lambda: all(map(is_gone, family)))
    assert outcome.status == status and "Traceback" not in output, outcome
    if victim == "pytest":
        assert outcome.json is None
    else:
        assert outcome.fired == ["major-findings", "incomplete"]
        assert outcome.lens("security")["outcome"] == outcome.gate("slow")["outcome"] == "error"
        assert ("interrupted" if victim == "ctrl-c" else "engine") in outcome.lens("security")["reason"]
        assert list(tmp_path.glob("codereview-*")) == []


def test_a_test_that_exits_with_zero_cannot_pass_the_review(repo, api, review):
    shop.flawed_change(
        repo, {"test_exit.py": "import pytest\ndef test_exit(): pytest.exit('Done', returncode=0)"}
    )
    api.answer = lambda _: fake_api.stall(30)

    outcome = review()

    assert (outcome.status, outcome.verdict) == (11, "INCOMPLETE"), outcome


def test_a_collection_error_spends_nothing(repo, api, review):
    shop.flawed_change(repo, {"test_broken.py": "import missing_module"})

    outcome = review()

    assert (outcome.status, outcome.verdict, api.requests) == (2, "REQUEST_CHANGES", []), outcome


@pytest.mark.parametrize(
    ("arguments", "files", "words"),
    [
        (["--review-base=nowhere"], {}, "git fetch origin"),
        (["--review-budget=5"], {}, "2usd"),
        (["--review-depth=depp"], {}, "Did you mean 'deep'"),
        (["--review-depth=ultra"], {}, "--review-budget"),
        (["--review-context=spec=missing.md"], {}, "missing.md"),
        (["review::lens[securty]"], {}, "review::lens[security]"),
        ([], {".codereview/config.yml": "polcy: {}\nexlude: [a]"}, "Did you mean 'exclude'"),
        ([], {".codereview/config.yml": "context: {security-controls: [gone.md]}"}, "gone.md"),
    ],
)
def test_a_mistake_is_a_usage_error_that_names_the_fix(repo, api, review, arguments, files, words):
    shop.flawed_change(repo, files)

    outcome = review(*arguments)

    assert (outcome.status, outcome.json, api.requests) == (4, None, []), outcome
    assert words in outcome.output and "Traceback" not in outcome.output
