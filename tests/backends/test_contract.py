"""What the council may rely on, whichever backend it has."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_codereview.backends.protocol import Turn
from tests import fake_api as fake
from tests.backends.calls import REQUEST, ask, failure_of
from tests.backends.fake_platforms import FAKES

pytestmark = pytest.mark.parametrize("platform", FAKES)


def test_prompt_and_reply_arrive_whole(api, backend):
    text = "naïve 日本語 🙂\n" * 50
    api.answer = lambda _: fake.say(text)
    announcements = []

    reply = ask(backend, system="Prüfe 🙂.", on_first_content=lambda: announcements.append(True))

    [received] = api.requests
    assert received.text.startswith("Prüfe 🙂.")
    assert REQUEST.shared in received.text
    assert received.task.strip() == REQUEST.task
    assert (reply.text, reply.tool_calls, announcements) == (text, (), [True])
    assert reply.usage.requests == 1
    assert reply.usage.output_tokens == len(text) // 4


def test_an_undecodable_file_name_can_be_sent(api, backend):
    ask(backend, shared="caf\udce9.py changed")
    assert "caf?.py changed" in api.requests[0].text


def test_a_follow_up_carries_the_earlier_reply(api, backend):
    api.answer = lambda _: fake.say("not JSON")
    ask(backend, turns=(Turn(reply=ask(backend), follow_up="Answer in JSON."),))
    assert api.requests[1].task.split()[-5:] == ["not", "JSON", "Answer", "in", "JSON."]


def test_requests_run_at_once_and_keep_their_own_replies(api, backend):
    together = threading.Barrier(3, timeout=30)

    def echo(received):
        together.wait()
        return fake.say(received.lenses[0])

    api.answer = echo
    with ThreadPoolExecutor(3) as pool:
        replies = pool.map(lambda lens: ask(backend, task=f'<task kind="review" lenses="{lens}">'), "abc")
    assert [reply.text for reply in replies] == ["a", "b", "c"]
    assert api.most_at_once == 3


def test_anything_short_of_a_whole_reply_is_an_error_after_one_attempt(api, backend):
    failures = [
        *(fake.http_error(status) for status in (401, 429, 500)),
        *(fake.say("{}", reason) for reason in ("refusal", "max_tokens")),
        *(fake.say(" \n"), fake.cut_stream(), fake.dropped_connection(), fake.stream_error()),
    ]
    for count, scripted in enumerate(failures, 1):
        api.answer = lambda _, scripted=scripted: scripted
        assert failure_of(backend).usage.requests == 1
        assert len(api.requests) == count


def test_a_reply_that_never_ends_is_given_up(api, backend):
    api.answer = lambda _: fake.trickle(600)
    assert "within 0.3 s" in str(failure_of(backend, timeout=0.3))
    # On a busy machine the deadline can pass before the request is even made.
    assert not api.requests or api.hung_up.wait(30)
