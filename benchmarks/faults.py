"""Reviews with random failures, each judged by an independent oracle.

Usage: python -m benchmarks.faults [--reviews 1000] [--seed 0] [--mount] [--keep FOLDER]
"""

import argparse
import signal
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import conftest  # noqa: F401  (clears the model's variables)
from tests.faults.oracle import KINDS, NO_PYTEST
from tests.faults.runs import DEADLINE, FAULTS, random_plan, run_series

STEPS, AT_ONCE = 10, 3
VERDICTS = ("APPROVE", "REQUEST_CHANGES", "INCOMPLETE", "none")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, default=1000, help="at least this many")
    parser.add_argument("--seed", type=int, default=0, help="of the first series; each next one adds 1")
    parser.add_argument(
        "--mount", action="store_true", help="fill real disks, small tmpfs mounts (needs root)"
    )
    parser.add_argument("--keep", type=Path, help="a folder for the output of each run that breaks a promise")
    options = parser.parse_args()

    for number in (signal.SIGINT, signal.SIGHUP):  # a background job would pass on that it ignores these
        signal.signal(number, signal.default_int_handler)

    def series(seed):
        runs = list(run_series(seed, random_plan(seed, STEPS, mount=options.mount), mount=options.mount))
        for number, run in enumerate(runs):
            for kind, explanation in run.violations:
                print(f"seed {seed}, review {number}, {run.faults}: {kind}: {explanation}", flush=True)
            if run.violations and options.keep:
                options.keep.mkdir(exist_ok=True)
                logs = [text for name, text in run.seen.files.items() if name.startswith("logs")]
                (options.keep / f"{seed}-{number}.txt").write_text("\n".join([run.seen.output, *logs]))
        print(f"seed {seed}: {len(runs)} reviews", file=sys.stderr)
        return [(run.faults, run.seen.verdict, {kind for kind, _ in run.violations}) for run in runs]

    verdicts, broken = defaultdict(Counter), Counter()
    with ThreadPoolExecutor(AT_ONCE) as pool, suppress(KeyboardInterrupt):  # show what has finished
        for runs in pool.map(series, range(options.seed, options.seed - (-options.reviews // STEPS))):
            for faults, verdict, kinds in runs:
                broken.update(kinds)
                for row in ("all", *(faults or ["no fault"])):
                    verdicts[row][verdict] += 1
    print(f"{'':24}", *(f"{title:>15}" for title in ("reviews", *VERDICTS)))
    for row in ("no fault", *FAULTS, DEADLINE, "all"):
        print(
            f"{row:24}", *(f"{n:15}" for n in (verdicts[row].total(), *(verdicts[row][v] for v in VERDICTS)))
        )
    print(", ".join(f"{kind}: {broken[kind]}" for kind in (*KINDS, NO_PYTEST)))
    return any(broken[kind] for kind in KINDS)


if __name__ == "__main__":
    sys.exit(main())
