"""`pytest-codereview hook`: the pre-push and pre-commit hooks."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_codereview.commands.parser import Parser
from pytest_codereview.flags import given_values

OPTIONS = (
    *("base", "no-exec", "profile", "depth", "budget", "context", "offline", "advisory", "fresh"),
    *("cache", "out", "config", "backend", "command"),
)


def main(arguments: Sequence[str]) -> int:
    parser = Parser(
        "hook",
        "Review the pushed commits. REQUEST_CHANGES and INCOMPLETE stop the push; NEEDS_HUMAN does not.",
        epilog="git gives the refs on standard input, and pre-commit gives them in its variables.",
    )
    parser.add_argument("remote", nargs="?", help="the remote's name, as git passes it")
    parser.add_argument("url", nargs="?", help="the remote's address, as git passes it")
    parser.add_argument("--commit", action="store_true", help="be a pre-commit hook: review what is staged")
    parser.add_review_options(only=OPTIONS)
    parsed = parser.parse_intermixed_args(arguments)

    from pytest_codereview.git_hooks.run import run_hook

    return run_hook(given_values(vars(parsed)), remote=parsed.remote, is_commit=parsed.commit)
