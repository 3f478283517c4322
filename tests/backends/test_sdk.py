import email.utils
import gc
import json
import socket
import sys
import time
from dataclasses import replace

import pytest

from pytest_codereview.backends.protocol import NO_TOOLS_NOTE, Reply, Turn
from pytest_codereview.judgement.result import Usage
from tests import fake_api as fake
from tests.backends.calls import REQUEST, ask, backend_from_environment, failure_of
from tests.backends.fake_platforms import SDK_FAKES

on_every_platform = pytest.mark.parametrize("platform", SDK_FAKES)


def flags(error):
    return " ".join(name for name in ("fatal", "retryable", "throttled") if getattr(error, name))


@on_every_platform
def test_other_tasks_read_the_shared_prefix_from_the_cache(api, backend):
    first = ask(backend).usage
    second = ask(backend, task='<task kind="refute">Argue.</task>').usage

    assert second.cache_read_tokens == first.cache_write_tokens > len(REQUEST.shared) // 4
    assert second.cache_write_tokens == 0
    assert second.tokens - second.output_tokens == api.requests[1].tokens
    assert api.requests[0].model == REQUEST.model
    assert api.requests[0].body["output_config"]["format"]["schema"] == REQUEST.schema


@on_every_platform
def test_tool_calls_go_back_with_their_thinking(api, backend):
    calls = (("read_file", {"path": "src/" * 30}), ("read_file", {}))
    api.answer = lambda _: replace(fake.use_tool("read_file"), text="\n", tool_calls=calls)
    reply = ask(backend)
    assert tuple((call.name, call.arguments) for call in reply.tool_calls) == calls

    api.answer = lambda _: fake.say("done")
    results = dict(zip((call.id for call in reply.tool_calls), ("x = 1", ""), strict=True))
    assert ask(backend, turns=(Turn(reply=reply, tool_results=results, follow_up="Finish."),)).text == "done"
    assert "x = 1" in api.requests[1].text


@on_every_platform
def test_each_failure_names_its_cause_and_says_whether_to_retry(api, backend):
    busy = "retryable throttled"
    for scripted, expected, words in [
        (fake.http_error(401), "fatal", "credentials were refused"),
        (fake.http_error(403), "fatal", "credentials were refused"),
        (fake.http_error(404), "fatal", "claude-sonnet-5-6 is not available"),
        (fake.http_error(400, message="The provided model identifier is invalid."), "fatal", "Set `models`"),
        (fake.http_error(402), "fatal", "spend limit"),
        (fake.http_error(429, error_code="enforced_spend_limit_reached"), "fatal", "spend limit"),
        (fake.http_error(400, message="Your credit balance is too low"), "fatal", "spend limit"),
        (fake.http_error(400, message="prompt is too long"), "", "part-tokens"),
        (fake.http_error(400, message="tools.0.name: invalid"), "", "tools.0.name: invalid"),
        (fake.http_error(413), "", "part-tokens"),
        (fake.http_error(429), busy, "rate limited"),
        (fake.http_error(529), busy, "overloaded"),
        (fake.stream_error(), busy, "overloaded"),
        (fake.http_error(500), "retryable", "answered 500"),
        (fake.cut_stream(), "retryable", "ended early"),
        (fake.dropped_connection(), "retryable", "connection"),
        (fake.say(""), "retryable", "empty"),
        (fake.say("text", "tool_use"), "retryable", "empty"),
        (fake.say("{}", "schema_enforcement_failed"), "retryable", "schema_enforcement_failed"),
        (fake.say("{}", "refusal"), "", "refused to answer (cyber)"),
        (fake.say("{}", "max_tokens"), "", "max_tokens (4,000)"),
        (fake.say("{}", "model_context_window_exceeded"), "", "context window"),
    ]:
        api.answer = lambda _, scripted=scripted: scripted
        error = failure_of(backend)
        assert words in str(error)
        assert flags(error) == expected, error
        billed_input = error.usage.tokens - error.usage.output_tokens
        assert billed_input == (api.requests[-1].tokens if scripted.status == 200 else 0), error


def test_a_broken_stream_is_charged_for_what_arrived(api, backend):
    api.answer = lambda _: replace(fake.dropped_connection(), text="word" * 500)
    assert failure_of(backend).usage.output_tokens == 500


def test_the_estimate_of_a_later_round_counts_the_thinking_that_goes_back():
    def estimate(reply):
        return replace(REQUEST, turns=(Turn(reply=reply),)).input_tokens - REQUEST.input_tokens

    assert estimate(Reply(text="", usage=Usage(output_tokens=9000))) == 9000
    assert estimate(Reply(text="word" * 50)) == 50


def test_a_profiles_refused_token_is_renewed_once(api, monkeypatch, tmp_path):
    def save(folder, content):
        path = tmp_path / folder / "default.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(content))
        path.chmod(0o600)

    def refuse_the_old_token(received):
        save("credentials", {"type": "oauth_token", "access_token": "new"})
        return fake.say("done") if received.headers["authorization"] == "Bearer new" else fake.http_error(401)

    save("configs", {"authentication": {"type": "user_oauth"}})
    save("credentials", {"type": "oauth_token", "access_token": "old"})
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path))
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    backend = backend_from_environment()

    api.answer = refuse_the_old_token
    assert (ask(backend).text, len(api.requests)) == ("done", 2)
    api.answer = lambda _: fake.http_error(401)
    assert (flags(failure_of(backend)), len(api.requests)) == ("fatal", 4)


def test_retry_after_may_be_seconds_a_date_or_junk(api, backend):
    in_an_hour = email.utils.formatdate(time.time() + 3600, usegmt=True)
    for header, seconds in [(7, 7), (in_an_hour, pytest.approx(3600, abs=60)), ("nan", None), ("soon", None)]:
        api.answer = lambda _, header=header: fake.http_error(429, header)
        assert failure_of(backend).retry_after == seconds


def test_thinking_is_first_content_and_the_opening_event_is_not(api, backend):
    announcements = []
    for scripted, count in [(fake.stall(0), 0), (fake.say(""), 1)]:
        api.answer = lambda _, scripted=scripted: scripted
        failure_of(backend, on_first_content=lambda: announcements.append(True))
        assert len(announcements) == count


def test_parameters_that_a_server_refuses_are_left_out_from_then_on(api, backend):
    def answer(received):
        if "output_config" in received.body:
            return fake.http_error(400, message="output_config.format: Extra inputs are not permitted")
        if "tools" in received.body:
            return fake.http_error(400, message="local:latest does not support tools")
        return fake.say("done")

    api.answer = answer
    assert [ask(backend).text, ask(backend).text] == ["done", "done"]
    assert len(api.requests) == 4
    assert NO_TOOLS_NOTE in api.requests[-1].text


def test_llama_server_refuses_tools_with_a_500(api, backend):
    refusal = fake.http_error(500, message="tools param requires --jinja flag")
    api.answer = lambda received: refusal if "tools" in received.body else fake.say("done")
    assert ask(backend).text == "done"


def test_a_complaint_about_a_parameter_that_was_left_out_is_an_error(api, backend):
    api.answer = lambda _: fake.http_error(400, message="no tools here")
    assert "no tools here" in str(failure_of(backend))
    assert len(api.requests) == 2


@on_every_platform
def test_a_shortened_prompt_is_noticed(api, backend):
    api.answer = lambda received: replace(fake.findings(), usage={"input_tokens": received.tokens // 3})
    error = failure_of(backend)
    assert "shortened the prompt" in str(error)
    assert not error.retryable


def test_a_prompt_that_tokenises_well_is_not_taken_for_shortened(api, backend):
    api.answer = lambda _: replace(fake.say("done"), usage={"input_tokens": 3000})
    assert ask(backend, shared=(" " * 60 + "x = 1\n") * 1000).text == "done"


def test_no_usage_means_an_unknown_cost(api, backend):
    api.answer = lambda _: replace(fake.findings(), usage={})
    usage = ask(backend).usage
    assert usage.cost_usd is None
    assert "reports no usage" in usage.cost_unknown_reason


@pytest.mark.parametrize(
    "stream",
    [
        b"<html>Sign in</html>",
        b"event: message_start\ndata: {oops\n\n",
        b"event: message_start\ndata: []\n\n",
    ],
)
def test_a_server_that_speaks_something_else(api, backend, stream):
    api.frame = lambda _: stream
    assert "not a valid Messages stream" in str(failure_of(backend))


def test_a_server_that_is_not_listening(monkeypatch):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{ours.getsockname()[1]}")
        error = failure_of(backend_from_environment())
    assert "ANTHROPIC_BASE_URL" in str(error)
    assert (flags(error), error.usage.tokens) == ("retryable", 0)


@pytest.mark.parametrize(
    ("platform", "variable"),
    [
        ("anthropic", "ANTHROPIC_API_KEY"),
        ("bedrock", "AWS_REGION"),
        ("vertex", "CLOUD_ML_REGION"),
        ("foundry", "ANTHROPIC_FOUNDRY_API_KEY"),
    ],
)
def test_a_missing_setting_is_fatal_and_named(api, monkeypatch, tmp_path, variable):
    monkeypatch.delenv(variable)
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path))
    backend = backend_from_environment()
    backend.prepare()
    error = failure_of(backend)
    assert f"{variable} " in str(error).replace(",", " ")
    assert (flags(error), error.usage.requests, api.requests) == ("fatal", 0, [])


def test_an_empty_key_is_no_key(api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    error = failure_of(backend_from_environment())
    assert "No credentials" in str(error)
    assert error.fatal


@pytest.mark.parametrize(("platform", "module"), [("bedrock", "boto3"), ("vertex", "google.auth")])
def test_a_missing_extra_names_the_pip_command(api, monkeypatch, platform, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install 'pytest-codereview[{platform}]'" in str(failure_of(backend_from_environment()))


@on_every_platform
def test_a_credential_that_the_server_echoes_is_hidden(api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")

    def echo(received):
        credential = received.headers.get("x-api-key") or received.headers["authorization"]
        return fake.http_error(401, message=f"{credential} is unknown")

    api.answer = echo
    message = str(failure_of(backend_from_environment()))
    assert "[hidden] is unknown" in message
    assert "dummy" not in message


@pytest.mark.parametrize(
    ("variable", "value"),
    [("ANTHROPIC_API_KEY", "dummy\nkey"), ("ANTHROPIC_CUSTOM_HEADERS", "Pass: dummy\rkey")],
)
def test_a_badly_pasted_key_is_fatal_and_not_shown(api, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    error = failure_of(backend_from_environment())
    assert error.fatal, error
    assert "dummy" not in str(error)


def test_preparing_leaves_the_garbage_collector_on(backend):
    assert gc.isenabled()
