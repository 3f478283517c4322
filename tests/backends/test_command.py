import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from pytest_codereview.backends.protocol import NO_TOOLS_NOTE
from pytest_codereview.options import NESTED_VARIABLE
from tests.backends.calls import ask, backend_from_environment, failure_of


def running(code, *arguments):
    return backend_from_environment(command=shlex.join([sys.executable, "-I", "-S", "-c", code, *arguments]))


def test_it_runs_in_an_empty_folder_with_the_users_environment(monkeypatch):
    monkeypatch.setenv("AGENT_TOKEN", "dummy")
    monkeypatch.setenv("GIT_DIR", "reviewed/.git")
    code = (
        "import json, os, sys; print(json.dumps([os.getcwd(), os.listdir(), {**os.environ}, sys.argv[1:]]))"
    )
    folder, files, environment, arguments = json.loads(ask(running(code, "two words", "$HOME")).text)

    assert (files, arguments) == ([], ["two words", "$HOME"])
    assert not Path(folder).exists()
    assert (environment["AGENT_TOKEN"], environment[NESTED_VARIABLE]) == ("dummy", "1")
    assert "GIT_DIR" not in environment


def test_the_prompt_offers_no_tools_and_the_cost_is_unknown():
    reply = ask(running("import sys; print(sys.stdin.read())"))
    assert NO_TOOLS_NOTE in reply.text
    assert reply.usage.cost_usd is None
    assert "estimates" in reply.usage.cost_unknown_reason


def test_a_byte_order_mark_and_chatter_on_stderr_are_left_out():
    code = r"import os; os.write(2, b'thinking'); os.write(1, b'\xef\xbb\xbf{}')"
    assert ask(running(code)).text == "{}"


@pytest.mark.skipif(os.name == "nt", reason="needs a shebang")
def test_a_relative_program_is_found_from_where_the_user_is(tmp_path):
    (tmp_path / "agent").write_text("#!/bin/sh\necho reply\n")
    (tmp_path / "agent").chmod(0o755)
    assert ask(backend_from_environment(command="./agent", cwd=tmp_path)).text == "reply\n"


def test_a_failure_quotes_stderr_without_credentials(monkeypatch):
    monkeypatch.setenv("AGENT_TOKEN", "dummy-token")
    code = "import os, sys; print('{}'); sys.exit(f'sign in: {os.environ[\"AGENT_TOKEN\"]} {sys.argv[1]}')"
    backend = running(code, "--key=dummy-key")
    assert "status 1 (sign in: [hidden] --key=[hidden])" in str(failure_of(backend))
    assert "dummy" not in backend.destination


@pytest.mark.parametrize("stream", [1, 2])
def test_endless_output_is_stopped(stream):
    error = failure_of(running(f"import os\nwhile True: os.write({stream}, b'x' * 65536)"))
    assert "far more than any reply" in str(error)


def test_a_missing_program_is_fatal(tmp_path):
    error = failure_of(backend_from_environment(command="./absent", cwd=tmp_path))
    assert error.fatal
    assert "Could not start `absent`" in str(error)
