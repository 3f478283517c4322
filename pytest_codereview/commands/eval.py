"""`pytest-codereview eval`: how well lenses do on changes whose defects are known."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_codereview import statuses
from pytest_codereview.commands.parser import Parser, review_options
from pytest_codereview.errors import ReviewError

if TYPE_CHECKING:
    from pytest_codereview.evaluation.outcomes import Outcome

REVIEW_OPTIONS = ("profile", "depth", "budget", "config", "backend", "command", "offline", "cache", "fresh")


def main(arguments: Sequence[str]) -> int:
    parsed = _parser().parse_args(arguments)
    if bool(parsed.cases) == bool(parsed.rescore):
        raise ReviewError("Give either a file of cases or --rescore. See `pytest-codereview eval --help`.")
    if parsed.rescore and (parsed.case or parsed.lens):
        raise ReviewError("--rescore scores all that was saved. Remove --case and --lens.")
    if parsed.judgements and not parsed.rescore:
        raise ReviewError("Judgements belong to one run's findings. Save it with --json, then use --rescore.")
    if parsed.jobs < 1:
        raise ReviewError("--jobs should be 1 or more.")
    if parsed.json and (parsed.json.is_dir() or not parsed.json.parent.is_dir()):
        raise ReviewError(f"--json: '{parsed.json}' should be a file in a folder that exists.")
    if parsed.json and parsed.json.resolve() in [f.resolve() for f in (parsed.cases, parsed.judgements) if f]:
        raise ReviewError(f"--json would overwrite {parsed.json}. Choose another name.")

    from pytest_codereview.evaluation import views
    from pytest_codereview.evaluation.outcomes import load_outcomes, matched_by_judgement
    from pytest_codereview.evaluation.scores import summarise

    outcomes = load_outcomes(parsed.rescore) if parsed.rescore else _review_cases(parsed)
    if parsed.judgements:
        outcomes = matched_by_judgement(outcomes, parsed.judgements)
    summary, matching = summarise(outcomes), "explanation" if parsed.judgements else "location"
    print(views.as_text(outcomes, summary, matching))
    if parsed.json:
        try:
            parsed.json.write_text(views.as_json(outcomes, summary, matching), encoding="utf-8")
        except OSError as error:
            raise ReviewError(f"--json: {error}. Choose a file that can be written.") from None
    return statuses.INCOMPLETE if any(outcome.unscored for outcome in outcomes) else 0


def _parser() -> Parser:
    parser = Parser(
        "eval", "Measure lenses on labelled changes.", epilog="The review options apply to each case afresh."
    )
    add = parser.add_argument
    add("cases", nargs="?", type=Path, metavar="CASES", help="the labelled changes: .jsonl, .json or .yml")
    add("--repos", type=Path, metavar="DIR", help="the folder of clones (default: the folder of CASES)")
    add("--case", action="append", default=[], metavar="ID", help="only this case; repeatable")
    add("--lens", action="append", default=[], help="only this lens: an id, or a .md file; repeatable")
    add("--jobs", type=int, default=1, metavar="N", help="review this many cases at once")
    add(
        "--json",
        type=Path,
        metavar="FILE",
        help="save the figures, and each finding beside what was expected",
    )
    add("--keep-trees", type=Path, metavar="DIR", help="keep each case's head here, as plain files")
    add("--rescore", type=Path, metavar="FILE", help="score what --json saved, with no review")
    add(
        "--judgements", type=Path, metavar="FILE", help="with --rescore: which finding says what was expected"
    )
    parser.add_review_options(REVIEW_OPTIONS)
    return parser


def _review_cases(parsed: argparse.Namespace) -> list[Outcome]:

    from pytest_codereview.evaluation.cases import load_cases
    from pytest_codereview.evaluation.running import Experiment, chosen_lenses, run_cases

    options = review_options(parsed)
    cases = load_cases(parsed.cases, parsed.repos, parsed.case)
    trees = parsed.keep_trees and parsed.keep_trees.resolve()
    experiment = Experiment(options=options, lenses=chosen_lenses(parsed.lens), trees=trees)
    return run_cases(cases, experiment, jobs=parsed.jobs)
