"""The `--review-NAME` options, for pytest and for the command. Every pytest run imports this."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

PREFIX = "codereview_"
REPEATABLE = ("path", "context")


class Flag:
    def __init__(self, name: str, takes: str | None, text: str) -> None:
        self.name, self.option = name, f"--review-{name}"
        self.settings: dict[str, Any] = {"dest": PREFIX + name.replace("-", "_"), "help": text}
        if takes:
            self.settings |= {"action": "append" if name in REPEATABLE else "store", "metavar": takes}
        else:
            self.settings |= {"action": "store_true"}


FLAGS = (
    Flag(
        "base", "REF", "compare with the merge base of REF (default: the CI target, else the default branch)"
    ),
    Flag("head", "REF", "what to review: a commit or `staged` (default: the working tree; HEAD in CI)"),
    Flag("path", "PATH", "review this file or folder whole, changed or not; repeatable"),
    Flag("pr", "N", "review an inbound pull request, by number or URL; implies --review-no-exec"),
    Flag("no-exec", None, "run nothing from the repository: no gates and no tests"),
    Flag("profile", "NAME", "which lenses to seat"),
    Flag("depth", "D", "auto, light, standard, deep or ultra"),
    Flag("budget", "B", "the most to spend, such as 2usd or 150k tokens (default: 5usd)"),
    Flag("context", "LABEL=FILE", "extra reference material; repeatable"),
    Flag("intent", "TEXT", "what the change is for"),
    Flag("offline", None, "gates and computed lenses only; nothing is sent"),
    Flag("advisory", None, "findings and NEEDS_HUMAN fail nothing; failed gates and INCOMPLETE still do"),
    Flag("signed-off", "SHA", "a person has taken on this exact commit"),
    Flag("fresh", None, "ignore stored results"),
    Flag("cache", "DIR", "where results are stored (default: under the git directory)"),
    Flag("out", "DIR", "where reports go (default: review-report in the repository's root)"),
    Flag("config", "FILE", "use this configuration, not .codereview/config.yml"),
    Flag("prove", None, "have the model write a test for each finding, and run it in a sandbox"),
    Flag("save", None, "also write the report to docs/reviews/"),
    Flag("backend", "NAME", "anthropic (default), bedrock, vertex or foundry"),
    Flag("command", "COMMAND", "hand each request to this program: prompt on stdin, reply on stdout"),
)


def given_values(parsed: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Options` that were set. An empty value, as from an unset CI variable, is not set."""
    return {
        name.removeprefix(PREFIX): tuple(value) if isinstance(value, list) else value
        for name, value in parsed.items()
        if name.startswith(PREFIX) and value
    }


def as_arguments(values: Mapping[str, object]) -> list[str]:
    """The options that set these fields of `Options`, for a review in another process."""
    return [
        f"--review-{name.replace('_', '-')}" + ("" if each is True else f"={each}")
        for name, value in values.items()
        for each in filter(None, value if isinstance(value, tuple) else [value])
    ]
