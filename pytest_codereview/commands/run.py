"""`pytest-codereview run`: the isolated way in."""

from __future__ import annotations

import os
from collections.abc import Sequence

from pytest_codereview.commands.parser import Parser
from pytest_codereview.errors import ReviewError


def main(arguments: Sequence[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        parser = Parser(
            "run",
            "Review a change, with none of the repository's pytest settings, conftest files or tests.",
            epilog="pytest's own options work too: -k, -m, --deselect, -x, -v, --collect-only, --junitxml.",
        )
        parser.add_review_options()
        parser.print_help()
        return 0

    from pytest_codereview.options import NESTED_VARIABLE
    from pytest_codereview.session.isolated import run_isolated

    if os.environ.get(NESTED_VARIABLE):
        raise ReviewError("A review cannot be started from inside a review. Remove the gate that runs it.")
    return run_isolated(arguments)
