"""How often the computed lenses block changes that real projects merged.

    python -m benchmarks.quiet --commits 100 CLONE...

Each commit on the first-parent line is compared with its first parent, so a merge is a whole pull request.
Only commits that touch program files count. Every block is printed, to be read.
"""

import argparse
import statistics
from collections import Counter
from itertools import islice
from pathlib import Path

from benchmarks.lens_runs import LENSES, run_lenses
from pytest_codereview.change.kinds import is_program
from tests.repositories import Repo


def merged_commits(repo):
    for row in repo.git("rev-list", "--first-parent", "--min-parents=1", "HEAD").split():
        if any(map(is_program, repo.git("diff-tree", "-r", "-z", "--name-only", f"{row}^", row).split("\0"))):
            yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=100, help="for each project, newest first")
    parser.add_argument("--minor", action="store_true", help="print minor findings too")
    arguments = parser.parse_args()
    seconds = {lens: [] for lens in LENSES}
    for clone in arguments.clones:
        repo, counts, minors = Repo(clone), Counter(), Counter()
        for commit in islice(merged_commits(repo), arguments.commits):
            run = run_lenses(repo, f"{commit}^", commit)
            for lens, taken in run.seconds.items():
                seconds[lens].append((taken, f"{clone.name} {commit[:10]}"))
            counts.update(commits=1, blocked=any(finding.is_serious for finding in run.findings))
            minors.update({finding.lens for finding in run.findings if not finding.is_serious})
            for finding in run.findings:
                if finding.is_serious or arguments.minor:
                    print(
                        f"  {finding.severity} {clone.name} {commit[:10]} {finding.location} {finding.title}"
                    )
        print(
            f"{clone.name} at {repo.git('rev-parse', '--short=10', 'HEAD')}: {counts['blocked']} of "
            f"{counts['commits']} blocked; commits with minor findings: {dict(minors)}",
            flush=True,
        )
    for lens, runs in seconds.items():
        slowest, where = max(runs)
        print(
            f"{lens}: median {statistics.median(t for t, _ in runs):.3f} s, slowest {slowest:.2f} s ({where})"
        )


if __name__ == "__main__":
    main()
