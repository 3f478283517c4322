"""Splits published cases into a half for tuning and a half that is measured once.

    python -m benchmarks.evaluation OUT CASES.jsonl... [--seen ID]...

The rule reads ids, kinds and repositories, and no label. See docs/evaluation.md.
"""

import argparse
import hashlib
import json
from collections import Counter, defaultdict
from pathlib import Path

HALVES = ("tune", "test")


def rank(case):
    return hashlib.sha256(case["id"].encode()).hexdigest()


def kind(case):
    return case.get("kind", "pull-request")


def split(cases, seen):
    strata = defaultdict(list)
    for case in sorted(cases, key=lambda case: (case["id"] not in seen, rank(case))):
        strata[kind(case), case["repo"]].append(case)
    halves, of_kind = {half: [] for half in HALVES}, Counter()
    for (name, _), members in sorted(strata.items()):
        here = Counter()
        for case in members:
            _, _, half = min((here[half], of_kind[name, half], half) for half in HALVES)
            half = "tune" if case["id"] in seen else half
            here[half] += 1
            of_kind[name, half] += 1
            halves[half].append(case)
    # In this order, the times at which requests are saved say nothing of a case's kind.
    return {half: sorted(members, key=rank) for half, members in halves.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--seen", action="append", default=[], help="a case whose label the tuner knows")
    given = parser.parse_args()
    lines = [line for file in given.cases for line in file.read_text(encoding="utf-8").split("\n") if line]
    cases = [json.loads(line) for line in lines]
    if unknown := set(given.seen) - {case["id"] for case in cases}:
        parser.error(f"there is no case {min(unknown)}")
    given.out.mkdir(parents=True, exist_ok=True)
    for half, members in split(cases, set(given.seen)).items():
        text = "".join(f"{json.dumps(case)}\n" for case in members)
        (given.out / f"{half}.jsonl").write_text(text, encoding="utf-8")
        for (name, repo), count in sorted(Counter((kind(case), case["repo"]) for case in members).items()):
            print(f"{half}  {name:<13} {repo:<30} {count}")


if __name__ == "__main__":
    main()
