"""The tools show the frozen snapshot, masked, and nothing else."""

import os
from functools import partial

import pytest

from pytest_codereview.backends.protocol import BackendError, Reply, ToolCall
from pytest_codereview.change.masking import MASK
from pytest_codereview.council import conversation, tools
from pytest_codereview.council.conversation import Conversation, request_for
from pytest_codereview.council.replies import parse_findings
from pytest_codereview.council.tools import Toolbox
from tests import fake_api
from tests.made_up_secrets import github_token
from tests.repositories import Repo

PRIVATE = "needle private"
FILES = {
    "app/main.py": f"# needle public\nTOKEN = '{github_token()}'\n",
    "long.txt": "".join(f"row {number}\n" for number in range(1, 1001)),
    "wide.txt": f"{'wide' * 500}\n" * 200,
    "image.png": b"\0needle private",
    "live.env": f"{PRIVATE} live\n",
    "vault/notes.txt": f"{PRIVATE} notes\n",
    "old.env": f"{PRIVATE} moved\n",
    ".gitignore": "ignored.txt\n",
}


@pytest.fixture(scope="module")
def toolbox(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    repo = Repo.create(folder / "project")
    repo.write({"../outside.txt": PRIVATE, "ignored.txt": PRIVATE, ".git/note": PRIVATE})
    if os.name != "nt":
        for name, target in {"out": "../outside.txt", "up": "..", "alias": "live.env"}.items():
            (repo.root / name).symlink_to(target)
    repo.branch(FILES, {"old.env": None, "moved.txt": FILES["old.env"]})
    change = repo.change(never_send=["vault/"])
    repo.write({"app/main.py": PRIVATE, "later.py": PRIVATE})
    yield Toolbox(change)
    repo.close()


@pytest.fixture
def call(toolbox):
    return lambda name, **arguments: toolbox.run(ToolCall("1", name, arguments))[0]


@pytest.mark.parametrize(
    "path",
    [
        *("../outside.txt", "app/../../outside.txt", "..\\outside.txt", "{folder}/outside.txt", ".."),
        *("{folder}/project/live.env", ".git/note", "ignored.txt", "later.py", "app/main.py", "image.png"),
        *("out", "up/outside.txt", "alias"),
        *("live.env", "./live.env", "app/../live.env", "LIVE.ENV", "vault/notes.txt", "vault//notes.txt"),
        *("old.env", "moved.txt", "HEAD~1:old.env", ":/live.env", ":(top,icase)LIVE.ENV", ":!app", "./:!app"),
        *("*.env", "*", "vault", ".", "--no-index", "--untracked", "live.env\0", "\ud800"),
    ],
    ids=ascii,
)
def test_no_path_reaches_what_is_private(toolbox, call, path):
    path = path.format(folder=toolbox._change.repository.root.parent)

    assert "private" not in call("read_file", path=path) + call("search", query="needle", path=path)


@pytest.mark.parametrize("path", [None, ".", "app", "app/", "./app/main.py", "*.py"])
def test_a_search_finds_what_may_be_sent(call, path):
    assert "\napp/main.py:1 # needle public\n1 found.\n" in call("search", query="needle", path=path)


def test_a_secret_is_masked_and_cannot_be_spelled_out(toolbox, call):
    assert f"2 TOKEN = '{MASK}'" in call("read_file", path="app/main.py")
    assert f"TOKEN = '{MASK}'" in call("search", query="TOKEN")
    assert call("search", query=github_token()[:6]) == call("search", query="ghp_wrong")
    assert call("search", query=PRIVATE) == call("search", query="needle wrong")
    assert github_token() not in repr(toolbox.run(ToolCall("1", "search", {"query": github_token()})))


def test_output_is_bounded_and_says_so(call):
    assert f"{tools.MOST_LINES} of 1000 lines" in call("read_file", path="long.txt", end_line=10**30)
    assert "2 of 1000 lines:\n7 row 7\n8 row 8\n" in call(
        "read_file", path="long.txt", start_line=7, end_line=8
    )
    wide = call("read_file", path="wide.txt")
    assert len(wide) < 1.1 * tools.MOST_CHARACTERS and "[line shortened]" in wide
    found = call("search", query="row")
    assert found.count("long.txt:") == tools.MOST_MATCHES and "narrow the search" in found


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("search", {}),
        ("search", {"query": " "}),
        ("search", {"query": "a\nb"}),
        ("read_file", {"path": "long.txt", "start_line": "first"}),
        ("read_file", {"path": "long.txt", "start_line": [1]}),
        ("read_file", {"path": "long.txt", "end_line": float("inf")}),
    ],
)
def test_a_bad_call_is_answered_in_words(call, name, arguments):
    assert call(name, **arguments).startswith("That call failed")


def test_a_model_that_only_calls_tools_is_stopped(toolbox):
    calls = tuple(ToolCall(str(n), "read_file", {"path": "app/main.py"}) for n in range(25))
    requests = []

    def send(request):
        requests.append(request)
        return Reply(text=fake_api.findings().text, tool_calls=calls)

    with pytest.raises(BackendError, match="rounds of tools"):
        Conversation(request_for("model", "", ""), send, toolbox, str).ask(
            partial(parse_findings, lenses=["a"])
        )

    last = requests[-1].turns[-1]
    assert len(requests) == conversation.MOST_TOOL_ROUNDS + 1 and "last round" in last.follow_up
    assert len(last.tool_results) == len(calls)
    assert sum("needle" in text for text in last.tool_results.values()) == conversation.MOST_CALLS_PER_ROUND
