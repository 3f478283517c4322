"""A typical request, and short ways to send it."""

import os
from dataclasses import replace
from pathlib import Path

from pytest_codereview.backends.choice import choose_backend
from pytest_codereview.backends.protocol import BackendError, Request, Tool
from pytest_codereview.options import Options


def closed_object(**properties):
    required = list(properties)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


REQUEST = Request(
    model="claude-sonnet-5-6",
    tools=(Tool("read_file", "Read a file.", closed_object(path={"type": "string"})),),
    schema=closed_object(findings={"type": "array", "items": {"type": "string"}}),
    system="You review code.",
    shared="".join(f"{line} + total = total + price[{line}]\n" for line in range(200)),
    task='<task kind="review" lenses="correctness,security">Look.</task>',
    max_tokens=4000,
)


def backend_from_environment(**options):
    return choose_backend(Options(**{"cwd": Path.cwd(), "environment": dict(os.environ)} | options))


def ask(backend, *, timeout=30, on_first_content=lambda: None, **changes):
    return backend.send(replace(REQUEST, **changes), timeout=timeout, on_first_content=on_first_content)


def failure_of(backend, **arguments):
    try:
        reply = ask(backend, **arguments)
    except BackendError as error:
        return error
    raise AssertionError(f"The request succeeded: {reply}")
