"""Replays real commits through `pytest-codereview run` and the fake server, and checks each against git.

python -m benchmarks.replay REPO... [--commits 60] [--seed 1] [--only SHA]
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pytest_codereview.change.masking import MASK
from tests import fake_api

LINES_PER_SIDE = 3
LONGEST_QUOTE = 2_000
SIDES = {"+": "head", "-": "base"}
COLUMNS = ("commits", "crashed", "files", "unaccounted", "lines", "unsent", "added", "removed", "misplaced")


@dataclass(frozen=True)
class Line:
    path: str  # the file's new name
    mark: str
    number: int
    text: str


def git(repo, *arguments):
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *arguments], cwd=repo, env=environment, capture_output=True, check=True)
    return done.stdout.decode(errors="replace")


def changed_by(repo, commit):
    """The changed paths and lines, from the patch that a person would read. None of our code is used."""
    diff = ("diff", "-M", "-l5000", f"{commit}^", commit)
    fields, paths, sections = iter(git(repo, *diff, "--name-status", "-z").split("\0")[:-1]), [], []
    for status in fields:
        paths.append([next(fields) for _ in range(1 + status.startswith("R"))][-1])
        sections += paths[-1:] * (1 + (status == "T"))  # a type change is a removal and an addition
    lines = []
    for path, section in zip(sections, f"\n{git(repo, *diff)}".split("\ndiff --git ")[1:], strict=True):
        numbers = None
        for row in section.split("\n"):
            if header := re.match(r"@@ -(\d+)\S* \+(\d+)", row):
                numbers = Counter({"-": int(header[1]), "+": int(header[2])})
            elif numbers is not None and row[:1] in SIDES:
                lines.append(Line(path, row[0], numbers[row[0]], row[1:].strip("\r\ufeff")))
                numbers.update(row[0])
            elif numbers is not None and row[:1] == " ":
                numbers.update("+-")
    # A line that kept its number and text changed only its ending, so a quote cannot tell the two apart.
    twins = Counter((line.path, line.number, line.text) for line in lines)
    lines = [line for line in lines if line.text.strip() and twins[line.path, line.number, line.text] == 1]
    # A notebook is numbered by its cells, not by the lines of its JSON.
    return paths, [line for line in lines if not line.path.endswith(".ipynb")]


class Reviewer:
    """Notes each row that it is sent, and reports the chosen lines when it first sees them."""

    def __init__(self, paths, chosen):
        self.paths, self.chosen = set(paths), chosen
        self.rows, self.reported, self.lock = {}, set(), threading.Lock()

    def __call__(self, request):
        if request.kind != "review":
            return fake_api.ruling("upheld")
        with self.lock:
            self.read(request.text)
            new = {n: row for n, line in enumerate(self.chosen) if (row := self.shown(line))}
            new = {n: row for n, row in new.items() if n not in self.reported}
            self.reported.update(new)
        return fake_api.findings(*(self.finding(n, row, request.lenses[0]) for n, row in new.items()))

    def read(self, text):
        path = None
        for row in text.split("\n"):
            if heading := re.match(r"### P\d+ (.*)", row):
                words = heading[1].split(" ")
                names = (" ".join(words[:count]) for count in range(len(words), 0, -1))
                path = next((name for name in names if name in self.paths), None)
            elif changed := re.match(r"([+-])(\d+) (.*)", row):
                self.rows[path, changed[1], int(changed[2])] = changed[3]

    def shown(self, line):
        """git's own text, if it was sent under git's own number. A masked line is quoted as sent."""
        row = self.rows.get((line.path, line.mark, line.number), "")
        if MASK in row:
            return row
        return (
            line.text
            if row.replace("\u2039", "<").strip() == line.text.replace("\u2039", "<").strip()
            else None
        )

    def finding(self, number, excerpt, lens):
        line, severity = self.chosen[number], "minor" if number else "major"
        return fake_api.finding(
            line.path, line.number, excerpt, lens=lens, severity=severity, title=f"Scripted {number}"
        )


def environment_for(api):
    """No real model can be reached, and no CI system is felt."""
    outside = re.compile(r"ANTHROPIC_|CLAUDE_|PYTEST_CODEREVIEW_|CI$|GIT|JENKINS_")
    return {name: value for name, value in os.environ.items() if not outside.match(name)} | api.environment


def review(repo, commit, reviewer):
    with tempfile.TemporaryDirectory() as scratch, fake_api.FakeApi(reviewer) as api:
        options = (
            f"base={commit}^",
            f"head={commit}",
            "no-exec",
            f"out={scratch}/out",
            f"cache={scratch}/db",
        )
        done = subprocess.run(
            [sys.executable, "-P", "-m", "pytest_codereview", "run", *(f"--review-{o}" for o in options)],
            cwd=repo,
            env=environment_for(api),
            capture_output=True,
        )
        record = Path(scratch, "out/review.json")
        output = (done.stdout + done.stderr).decode(errors="replace")
        is_sound = done.returncode in (0, 1, 10) and record.exists() and not api.rejections
        result = json.loads(record.read_bytes()) if is_sound else None
    if result is None or any(rule["fired"] and rule["id"] == "incomplete" for rule in result["rules"]):
        return None, f"status {done.returncode}: {output[-1500:]}"
    return result, ""


def replay(repo, commit, paths, lines, chance):
    """Counts for the table, and a sentence for each thing that was wrong."""
    quotable = ([x for x in lines if x.mark == mark and len(x.text) < LONGEST_QUOTE] for mark in SIDES)
    chosen = [line for side in quotable for line in chance.sample(side, min(len(side), LINES_PER_SIDE))]
    reviewer = Reviewer(paths, chosen)
    result, failure = review(repo, commit, reviewer)
    if result is None:
        return Counter(commits=1, crashed=1), [failure]
    files = {file["path"]: file["review"] for file in result["files"] if file["reason"]}
    unaccounted = sorted(set(paths) ^ set(files))
    # A lockfile is reviewed as a list of package changes.
    read = {f["path"] for f in result["files"] if f["review"] == "reviewed" and f["kind"] != "lockfile"}
    due = [line for line in lines if line.path in read]
    unsent = [line for line in due if not reviewer.shown(line)]
    landed = {f["title"]: (f["file"], f["side"], f["line"], f["disposition"]) for f in result["findings"]}
    scripted = {f"Scripted {n}": line for n, line in enumerate(chosen) if line.path in read}
    misplaced = [
        f"{line} landed as {landed.get(title)}"
        for title, line in scripted.items()
        if landed.get(title) != (line.path, SIDES[line.mark], line.number, "kept")
    ]
    counts = Counter(commits=1, files=len(paths), unaccounted=len(unaccounted), lines=len(due))
    counts.update(unsent=len(unsent), misplaced=len(misplaced))
    counts.update("added" if line.mark == "+" else "removed" for line in scripted.values())
    counts.update([*files.values(), result["verdict"]])
    unread = {f"unread: {file['reason']}" for file in result["files"] if file["review"] == "unread"}
    return counts, [
        *(f"{path} is not accounted for" for path in unaccounted),
        *(f"{line} was not sent, of {len(unsent)}" for line in unsent[:2]),
        *misplaced,
        *unread,
    ]


def sample(repo, count, seed, only):
    """Commits from the whole history, but for those of which the clone lacks an object."""
    commits = git(repo, "rev-list", "--min-parents=1", "--max-parents=1", "HEAD").split()
    random.Random(seed).shuffle(commits)
    for commit in (commit for commit in commits if commit.startswith(only)):
        try:
            yield commit, *changed_by(repo, commit)
        except subprocess.CalledProcessError:
            continue
        if not (count := count - 1):
            return


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repos", type=Path, nargs="+")
    parser.add_argument("--commits", type=int, default=60, help="for each repository")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", metavar="SHA", help="replay just this commit")
    arguments = parser.parse_args()

    def show(name, cells):
        print(f"{name:<20}", *(f"{cell:>11}" for cell in cells), flush=True)

    total = Counter()
    show("", COLUMNS)
    for repo in arguments.repos:
        counts = Counter()
        for commit, paths, lines in sample(repo, arguments.commits, arguments.seed, arguments.only):
            found, remarks = replay(repo, commit, paths, lines, random.Random(f"{arguments.seed} {commit}"))
            counts.update(found)
            for remark in remarks:
                print(f"{repo.name} {commit[:10]}: {remark}", file=sys.stderr)
        show(repo.name, (counts[column] for column in COLUMNS))
        total.update(counts)
    show("total", (total[column] for column in COLUMNS))
    print(", ".join(f"{name} {count}" for name, count in sorted(total.items()) if name not in COLUMNS))
    return int(any(total[column] for column in ("crashed", "unaccounted", "unsent", "misplaced")))


if __name__ == "__main__":
    sys.exit(main())
