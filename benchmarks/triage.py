"""Triages every case of a file against a fake model: python -m benchmarks.triage CASES REPOS

CASES is JSON Lines with `id`, `repo`, `base`, `head` and `comments`. REPOS holds a clone of each repository,
under its own name. The fake quotes the code that it is shown at once, so this measures our own time and
that no comment goes unanswered, not the quality of answers. Nothing is written to the clones.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from pytest_codereview.triage.reading import read_files
from tests import fake_api

COLUMNS = ("comments", "answered", "quoted", "requests", "cached %", "first s", "again s", "again req")


def quote_what_is_shown(request):
    shown = re.search(
        r"The code there:\n(?:.*\n)*?(\d+) (.*\w.*)(?<!not shown\])$", request.task, re.MULTILINE
    )
    return fake_api.ruling("upheld", "", int(shown[1]), shown[2]) if shown else fake_api.ruling("undecided")


def run(cases, case, clone, api, folder):
    environment = {
        k: v for k, v in os.environ.items() if not re.match("ANTHROPIC_|PYTEST_CODEREVIEW_|CI$", k)
    }
    arguments = [cases, "--case", case, "--review-out", folder / "out", "--review-cache", folder / "cache"]
    api.requests.clear()
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-P", "-m", "pytest_codereview", "triage", *arguments],
        cwd=clone,
        env=environment | api.environment,
        capture_output=True,
        text=True,
    )
    return done, time.perf_counter() - started, list(api.requests)


def measure(cases, case, clone, folder):
    """The columns after the first, or why there are none."""
    if not clone.is_dir():
        return "no clone"
    with fake_api.FakeApi(quote_what_is_shown) as api:
        done, first, requests = run(cases, case, clone, api, folder)
        if done.returncode not in (0, 11):
            return done.stderr.strip().splitlines()[-1]
        answers = json.loads((folder / "out/triage.json").read_bytes())["comments"]
        _, again, repeated = run(cases, case, clone, api, folder)
    answered = sum(answer["basis"] != "failed" for answer in answers)
    quoted = sum(bool(answer["evidence"]) for answer in answers)
    cached = sum(r.cache_read_tokens for r in requests) / max(1, sum(r.tokens for r in requests))
    return (
        answered,
        quoted,
        len(requests),
        round(100 * cached),
        round(first, 2),
        round(again, 2),
        len(repeated),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=lambda name: Path(name).resolve())
    parser.add_argument("repos", type=Path)
    arguments = parser.parse_args()
    totals, rows = Counter(), []
    print(f"{'case':<40}", *(f"{column:>9}" for column in COLUMNS))
    for case in map(json.loads, arguments.cases.read_bytes().splitlines()):
        read = len(read_files([str(arguments.cases)], cwd=Path.cwd(), case=case["id"]).comments)
        totals.update(cases=1, given=len(case["comments"]), read=read)
        with tempfile.TemporaryDirectory() as folder:
            clone = arguments.repos / case["repo"].rpartition("/")[2]
            row = measure(arguments.cases, case["id"], clone, Path(folder))
        cells = [row] if isinstance(row, str) else row
        print(f"{case['id']:<40}", *(f"{cell:>9}" for cell in (read, *cells)), flush=True)
        rows += [] if isinstance(row, str) else [dict(zip(COLUMNS, (read, *row), strict=True))]
    print("{cases} cases: {read} of {given} comments read".format_map(totals))
    if rows:
        sums = {column: sum(row[column] for row in rows) for column in COLUMNS}
        medians = {column: statistics.median(row[column] for row in rows) for column in COLUMNS}
        print(
            f"{len(rows)} cases run: {sums['answered']} of {sums['comments']} comments answered, "
            f"{sums['quoted']} with a verified quote; {sums['requests']} requests, then {sums['again req']}"
        )
        print(
            f"median: {medians['first s']:.2f} s, then {medians['again s']:.2f} s; "
            f"{medians['cached %']:.0f}% of input tokens read from the cache"
        )


if __name__ == "__main__":
    main()
