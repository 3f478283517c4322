"""`pytest-codereview fix`: repair the last review's findings on a new branch."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from pytest_codereview.commands.parser import Parser, review_options

REVIEW_OPTIONS = (
    "base",
    "depth",
    "budget",
    "context",
    "intent",
    "cache",
    "out",
    "config",
    "backend",
    "command",
)


def main(arguments: Sequence[str]) -> int:
    parser = Parser(
        "fix",
        "Repair the last review's findings on a new branch, in a worktree of its own. Each patch must pass "
        "the gates, tests, proofs and lenses. Your branch, index and files are never touched.",
        epilog="Exit status: 0 when everything was fixed; 10 when something is left for a person; "
        "11 when the work was cut short; 4 for a usage error.",
    )
    add = parser.add_argument
    add("--dry-run", action="store_true", help="print the plan and the patches; run and write nothing")
    add("--finding", action="append", default=[], metavar="ID", help="fix only this finding; repeatable")
    add("--branch", metavar="NAME", help="the new branch (default: codereview-fix/ and the reviewed branch)")
    add("--worktree", metavar="DIR", help="where to check it out (default: beside the repository)")
    add("--rounds", type=_positive, default=3, metavar="N", help="tries for each finding (default: 3)")
    add("--max-lines", type=_positive, default=200, metavar="N", help="the largest patch (default: 200)")
    add("--tests", action="append", default=[], metavar="PATH", help="run only these tests; repeatable")
    add("--test-timeout", type=_positive, default=900, metavar="S", help="for one test run (default: 900)")
    add("--skip-gate", action="append", default=[], metavar="ID", help="leave out a gate, or `tests`")
    add("--sandbox-read", action="append", default=[], metavar="PATH", help="let the sandbox read this too")
    add("--no-sandbox", action="store_true", help="consent to run model-written code with all your rights")
    parser.add_review_options(REVIEW_OPTIONS)
    parsed = parser.parse_args(arguments)

    from dataclasses import fields

    from pytest_codereview.fixing.job import Choices
    from pytest_codereview.fixing.run import run_fix

    choices = Choices(**{field.name: getattr(parsed, field.name) for field in fields(Choices)})
    return run_fix(review_options(parsed), choices)


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 1_000_000:
        raise argparse.ArgumentTypeError(f"'{text}' should be a whole number from 1 to 1,000,000")
    return int(text)
