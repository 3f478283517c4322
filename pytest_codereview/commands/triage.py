"""`pytest-codereview triage`: check other reviewers' comments against the code."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_codereview.commands.parser import Parser, review_options

REVIEW_OPTIONS = (
    *("pr", "base", "head", "budget", "context", "intent"),
    *("fresh", "cache", "out", "config", "backend", "command"),
)


def main(arguments: Sequence[str]) -> int:
    parser = Parser(
        "triage",
        "Check other reviewers' comments against the code, and answer each: fix, no-fix or investigate. "
        "Runs none of the repository's code and publishes nothing.",
        epilog="Exit status: 0 when it finished, whatever the answers; 11 when a comment could not be "
        "checked; 4 for a usage error.",
    )
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="comments as JSON or JSON Lines, such as gh prints; - is standard input "
        "(default: those of --review-pr)",
    )
    parser.add_argument("--case", metavar="ID", help="which pull request, when a file holds several")
    parser.add_review_options(REVIEW_OPTIONS)
    parsed = parser.parse_intermixed_args(arguments)
    options = review_options(parsed)
    if not parsed.files and (parsed.case or not options.pr):
        parser.error("--case needs a file" if parsed.case else "Give a file of comments, or --review-pr N")

    from pytest_codereview.triage.run import run_triage

    return run_triage(options, parsed.files, case=parsed.case)
