"""`fix` on real regressions: python -m benchmarks.fixes CASES CLONES

Replies are scripted, so this measures the machinery and not a model. Run it with a Python that has
the projects' test dependencies. Of each suite, `fix` runs the files that hold the upstream tests.
"""

import statistics
import subprocess
import sys
import time

from benchmarks.regressions import chosen_cases, staged_regression
from tests.checkouts import state_of
from tests.repositories import Repo


def measure(regression):
    root, worktree = regression.staged.root, regression.staged.root.with_name("fixed")
    regression.script({"upstream fix": regression.upstream_fix()})
    regression.review()
    tests = {path: regression.upstream(path) for path in regression.test_files}
    functions = sorted({node_id.partition("[")[0] for node_id in regression.case.failing_tests})
    failed_before = regression.run_pytest(root, tests, functions).returncode == 1
    chosen = [f"--tests={path}" for path in tests if (root / path).exists()]
    before, started = state_of(Repo(root)), time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-P", "-m", "pytest_codereview", "fix", f"--worktree={worktree}", *chosen],
        cwd=root,
        env=regression.environment,
        capture_output=True,
        text=True,
    )
    seconds = time.perf_counter() - started
    passes = worktree.exists() and regression.run_pytest(worktree, tests, functions).returncode == 0
    checks = {
        "upstream tests fail before": failed_before,
        "fix ends with status 0": done.returncode == 0,
        "upstream tests pass on the branch": passes,
        "user's checkout is as it was": state_of(Repo(root)) == before,
    }
    account = "repaired" if all(checks.values()) else f"{checks}\n{done.stdout}{done.stderr}"
    print(regression.case.id, account, file=sys.stderr)
    return checks | {"all four": all(checks.values())}, seconds


def main():
    results = []
    for case in chosen_cases(__doc__):
        with staged_regression(case) as regression:
            results.append(measure(regression))
    for name in results[0][0]:
        print(f"{name:<36}{sum(checks[name] for checks, _ in results):>3} of {len(results)}")
    print(f"{'median time of fix':<36}{statistics.median(seconds for _, seconds in results):>7.1f} s")


if __name__ == "__main__":
    main()
