"""Start-up and per-request CPU time of each backend: python -m benchmarks.backends

Each sample is a fresh process, talking to a fake on loopback that runs in this one.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

from tests.backends.calls import REQUEST, ask, backend_from_environment

PROMPT_BYTES = 200_000
REPLY_BYTES = 6_000
REQUESTS = 20
LARGE = replace(REQUEST, shared=(REQUEST.shared * 40)[:PROMPT_BYTES])
BASELINES = ("SDK, messages.create", "SDK, messages.stream")


def cpu_seconds():
    children = os.times()
    return time.process_time() + children.children_user + children.children_system


def plain_sdk(name):
    """The same request, made the way that the SDK's documentation shows."""
    import anthropic

    from pytest_codereview.backends.messages import request_body

    client = anthropic.Anthropic(max_retries=0, open_telemetry=False)
    body = request_body(LARGE, without=())

    def with_helper():
        with client.messages.stream(
            **{key: value for key, value in body.items() if key != "stream"}
        ) as stream:
            stream.get_final_message()

    return with_helper if name.endswith("stream") else lambda: list(client.messages.create(**body))


def ours():
    backend = backend_from_environment()
    backend.prepare()
    return lambda: ask(backend, shared=LARGE.shared)


def sample(name):
    """CPU seconds to get ready, for the first request, and for each later one."""
    started = cpu_seconds()
    send = plain_sdk(name) if name in BASELINES else ours()
    ready = cpu_seconds()
    send()
    first = cpu_seconds()
    for _ in range(REQUESTS):
        send()
    return ready - started, first - ready, (cpu_seconds() - first) / REQUESTS


def measure(name, runs):
    from tests.backends.fake_platforms import FAKES
    from tests.fake_api import FakeApi, say

    reply = say("x" * REPLY_BYTES)
    with FAKES.get(name, FakeApi)(lambda _: reply) as api, tempfile.TemporaryDirectory() as home:
        # Built from nothing, so that no real credential or proxy is within reach.
        inherited = {key: os.environ[key] for key in ("PATH", "SYSTEMROOT") if key in os.environ}
        environment = inherited | {"HOME": home, "USERPROFILE": home} | api.environment
        argv = [sys.executable, "-m", "benchmarks.backends", "--sample", name]
        samples = [json.loads(subprocess.check_output(argv, env=environment)) for _ in range(runs)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="processes for each backend")
    parser.add_argument("--sample", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.sample:
        print(json.dumps(sample(arguments.sample)))
        return
    from tests.backends.fake_platforms import FAKES

    print("| Backend | Start-up | First request | Each later request |\n|---|---|---|---|")
    for name in (*FAKES, *BASELINES):
        cells = (f"{seconds * 1000:,.1f} ms" for seconds in measure(name, arguments.runs))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
