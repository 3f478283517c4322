"""Are the lines that reviewers commented on sent to a lens that owns that kind of problem?

    python -m benchmarks.routing pull-requests.jsonl --repos DIR [--misses]

Uses the default profile and no model.
"""

import argparse
import os
import statistics
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from pytest_codereview.engine.provisions import seating_of
from pytest_codereview.engine.setting import open_setting
from pytest_codereview.evaluation.cases import load_cases
from pytest_codereview.evaluation.running import case_environment
from pytest_codereview.evaluation.staging import stage
from pytest_codereview.evidence.pack import gather
from pytest_codereview.options import Options

OWNERS = {
    "Code Defect": "correctness",
    "Maintainability and Readability": "correctness",  # its brief has the everyday upkeep, but not structure
    "Performance": "performance",
    "Security Vulnerability": "security",
}
PROSE_OWNER = "intent-alignment"


def model_seats(case, folder):
    """With a description, as a real pull request has, since that seats one lens more."""
    environment = case_environment(os.environ)
    root = stage(case, folder / "repository", environment).root
    options = Options(cwd=root, environment=environment, base="main", head="change", intent="A change.")
    setting = open_setting(options, folder / "scratch")
    with closing(setting.change.repository):
        pack = gather(setting.change, config=setting.config, documents=setting.documents, references={})
        seats = seating_of(setting, pack).seats
    return {name: seat for name, seat in seats.items() if seat.lens.runner != "computed"}


def lines_sent(expectation, seats):
    """For each commented line, whether the owner is asked to review a passage that shows it."""
    (place,) = expectation.places
    scope = [
        passage
        for name, seat in seats.items()
        for passage in seat.scope
        if passage.file.path == place.file
        and name == (PROSE_OWNER if passage.file.kind == "prose" else OWNERS[expectation.category])
    ]
    lines = range(place.first, place.last + 1)
    return [any(passage.covers(place.side, line, line) for passage in scope) for line in lines]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--repos", type=Path, required=True)
    parser.add_argument("--misses", action="store_true", help="list each comment that is not wholly sent")
    given = parser.parse_args()
    total, some, whole, seated, sizes = Counter(), Counter(), Counter(), Counter(), []
    for case in load_cases(given.cases, given.repos):
        with tempfile.TemporaryDirectory() as folder:
            seats = model_seats(case, Path(folder).resolve())
        sizes.append(len(seats))
        seated.update(list(seats))
        for expectation in case.expected:
            sent = lines_sent(expectation, seats)
            for row in (expectation.category, "all"):
                total[row] += 1
                some[row] += any(sent)
                whole[row] += all(sent)
            if given.misses and not all(sent):
                print(f"{case.id} {expectation.category} {expectation.places[0]}: {sum(sent)} of {len(sent)}")
    print(f"{'category':<33}{'owner':<13}{'comments':>9}{'some lines sent':>17}{'every line sent':>17}")
    for row in (*OWNERS, "all"):
        shares = (f"{count[row]} ({count[row] / (total[row] or 1):.1%})" for count in (some, whole))
        print(f"{row:<33}{OWNERS.get(row, ''):<13}{total[row]:>9}", *(f"{share:>16}" for share in shares))
    print(f"\nModel lenses seated on {len(sizes)} changes: median {statistics.median(sizes):g}, ", end="")
    print(f"from {min(sizes)} to {max(sizes)}")
    print(", ".join(f"{name} {count}" for name, count in seated.most_common()))


if __name__ == "__main__":
    main()
