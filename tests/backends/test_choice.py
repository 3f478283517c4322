import subprocess
import sys

import pytest

from pytest_codereview.errors import ReviewError
from tests.backends.calls import backend_from_environment

BACKEND, COMMAND = "PYTEST_CODEREVIEW_BACKEND", "PYTEST_CODEREVIEW_COMMAND"


@pytest.mark.parametrize(
    ("options", "environment", "destination"),
    [
        ({}, {}, "the Anthropic API"),
        ({}, {BACKEND: "", COMMAND: "", "ANTHROPIC_BASE_URL": ""}, "the Anthropic API"),
        ({}, {"ANTHROPIC_BASE_URL": "http://me:dummy@127.0.0.1:1/dummy?key=dummy"}, "http://127.0.0.1:1"),
        ({}, {BACKEND: "bedrock", "AWS_REGION": "eu-west-1"}, "Amazon Bedrock (eu-west-1)"),
        ({}, {COMMAND: "agent --print"}, "the command `agent`"),
        ({"backend": "command"}, {COMMAND: "agent"}, "the command `agent`"),
        ({"backend": "vertex"}, {COMMAND: "agent"}, "Google Vertex AI"),
        ({"command": "'my agent' -p"}, {BACKEND: "foundry"}, "the command `my agent`"),
    ],
)
def test_the_choice_and_where_it_sends_code(options, environment, destination):
    assert backend_from_environment(environment=environment, **options).destination == destination


@pytest.mark.parametrize(
    ("options", "environment", "message"),
    [
        ({"backend": "bedrok"}, {}, "--review-backend: .* Did you mean 'bedrock'"),
        ({}, {BACKEND: "vertx"}, f"{BACKEND}: .* Did you mean 'vertex'"),
        ({"backend": "vertex", "command": "agent"}, {}, "Remove one"),
        ({"backend": "command"}, {}, "needs a program"),
        ({"command": " "}, {}, "needs a program"),
        ({"command": "agent 'open"}, {}, "Check its quotes"),
        ({"command": "agent | tee log"}, {}, "not run by a shell"),
        ({"command": "KEY=dummy/key agent"}, {}, "not run by a shell"),
        ({}, {"ANTHROPIC_BASE_URL": "127.0.0.1:1"}, "ANTHROPIC_BASE_URL is not an address"),
        ({}, {"ANTHROPIC_BASE_URL": "http://127.0.0.1:port"}, "ANTHROPIC_BASE_URL is not an address"),
    ],
)
def test_bad_choices(options, environment, message):
    with pytest.raises(ReviewError, match=message):
        backend_from_environment(environment=environment, **options)


def test_choosing_imports_no_sdk(pytestconfig):
    code = (
        "import sys; from tests.backends.calls import backend_from_environment as choose; "
        "choose().destination; print(sorted({'anthropic', 'httpx2'} & set(sys.modules)))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=pytestconfig.rootpath, text=True)
    assert output.strip() == "[]"
