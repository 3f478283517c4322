"""The entry point. Each verb is a module with `main(arguments) -> int`, imported only when it is used."""

from __future__ import annotations

import importlib
import io
import sys
from collections.abc import Sequence

from pytest_codereview import statuses
from pytest_codereview.errors import ReviewError, suggest

VERBS = {
    "run": "review a change, with none of the repository's pytest settings or tests",
    "init": "write a starting configuration, and on request a CI job",
    "dismiss": "suppress a finding, with a reason and an expiry date",
    "verdict": "merge recorded results and compute their verdict, with no model",
    "post": "publish a recorded result to a pull request",
    "hook": "review the commits being pushed, as a pre-push hook",
    "triage": "check other reviewers' comments against the code",
    "fix": "repair a review's findings on a new branch",
    "eval": "measure lenses on labelled changes",
}


def main(argv: Sequence[str] | None = None) -> int:
    verb, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if verb in ("-h", "--help"):
        print(_help())
        return 0
    if verb == "--version":
        from importlib.metadata import version

        print(f"pytest-codereview {version('pytest-codereview')}")
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe is not UTF-8
    try:
        if verb not in VERBS:
            raise ReviewError(f"'{verb}' is not a command. {suggest(verb, VERBS)}")
        return int(importlib.import_module(f"pytest_codereview.commands.{verb}").main(arguments))
    except ReviewError as error:
        from pytest_codereview.reports.text import plain

        print(plain(f"ERROR: {error}"), file=sys.stderr)
        return statuses.USAGE_ERROR
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return statuses.INTERRUPTED


def _help() -> str:
    verbs = (f"  {verb:<9}{text}" for verb, text in VERBS.items())
    closing = "`pytest-codereview COMMAND --help` lists a command's options."
    return "\n".join(["usage: pytest-codereview COMMAND [options]", "", *verbs, "", closing])
