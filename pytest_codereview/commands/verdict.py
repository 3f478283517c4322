"""`pytest-codereview verdict`: one verdict from recorded results."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_codereview.commands.parser import Parser, review_options


def main(arguments: Sequence[str]) -> int:
    parser = Parser(
        "verdict",
        "Merge the review.json files of one commit's CI jobs, and give the verdict. No model runs.",
        epilog="Name each file, with no wildcard: a file that is named and missing makes it INCOMPLETE.",
    )
    parser.add_argument("results", nargs="+", metavar="RESULT.json")
    parser.add_review_options(only=("out", "signed-off", "advisory"))
    parsed = parser.parse_intermixed_args(arguments)

    from pytest_codereview.pipeline.shards import conclude

    return conclude(parsed.results, review_options(parsed))
