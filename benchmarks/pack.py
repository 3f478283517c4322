"""Times the evidence pack: python -m benchmarks.pack REPO BASE HEAD [--show]

Cold is the first pack of a process, with its imports. Warm is the median of five more, each from a newly
frozen change, so that only the outlines of unchanged content are reused.
"""

import argparse
import resource
import statistics
import sys
import time
from pathlib import Path

from pytest_codereview.config import Config
from tests.repositories import Repo


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measure(repo, base, head):
    change = repo.change(base=base, head=head)
    started, cpu_started = time.perf_counter(), cpu_seconds()
    from pytest_codereview.evidence.pack import gather

    pack = gather(change, config=Config(), documents=change.head, references={})
    labels = {passage: f"P{number}" for number, passage in enumerate(pack.passages, 1)}
    text = pack.render(pack.passages, labels=labels)
    seconds = time.perf_counter() - started
    repo.close()
    return pack, text, seconds, cpu_seconds() - cpu_started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path)
    parser.add_argument("base")
    parser.add_argument("head")
    parser.add_argument("--show", action="store_true", help="print the rendered pack")
    arguments = parser.parse_args()
    run = (Repo(arguments.repo.resolve()), arguments.base, arguments.head)
    pack, text, cold, cold_cpu = measure(*run)
    if arguments.show:
        print(text)
    warm = [measure(*run)[2:] for _ in range(5)]
    seconds, cpu = map(statistics.median, zip(*warm, strict=True))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    change = pack.change
    lines = sum(file.reviewable_lines for file in change.reviewable)
    print(f"{len(change.files)} of {len(change.head.entries):,} files changed, {lines:,} lines")
    print(f"{len(pack.passages):,} passages, {len(text):,} characters")
    print(f"cold {cold:.2f} s (CPU {cold_cpu:.2f}), warm {seconds:.2f} s (CPU {cpu:.2f}), peak {peak:.0f} MB")


if __name__ == "__main__":
    main()
