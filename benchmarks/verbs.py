"""Times `init`, `dismiss`, `hook` and every verb's --help, each as a process of its own.

python -m benchmarks.verbs [REPOSITORY]

With a repository, `init` and `hook` run in a clone of it. The model is the fake API, which answers at once.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pytest_codereview.commands.main import VERBS
from pytest_codereview.reports.record import load_result
from tests import shop
from tests.fake_api import FakeApi
from tests.repositories import Repo

RUNS = 5
COMMAND = [sys.executable, "-P", "-m", "pytest_codereview"]
IDENTITY = {"NAME": "Benchmark", "EMAIL": "benchmark@example.invalid"}


def measure(label, arguments, repo, *, status=0, stdin="", prepare=lambda: None):
    wall, cpu = [], []
    for _ in range(RUNS):
        prepare()
        started, spent = time.perf_counter(), sum(os.times()[2:4])
        done = subprocess.run(
            [*COMMAND, *arguments], cwd=repo.root, input=stdin, capture_output=True, text=True
        )
        wall.append(time.perf_counter() - started)
        cpu.append(sum(os.times()[2:4]) - spent)
        if done.returncode != status:
            print(f"{label:<28}failed with status {done.returncode}: {done.stderr.strip()[-80:]}")
            return
    print(f"{label:<28}{statistics.median(wall):>8.2f}{statistics.median(cpu):>8.2f}")


def project(folder, source):
    repo = Repo.create(folder / "project")
    if source:
        repo.git("pull", "-q", Path(source).resolve(), "HEAD", "--update-shallow")
    shop.flawed_change(repo)
    repo.git("remote", "add", "origin", repo.root)
    repo.git("fetch", "-q", "origin", "main")
    return repo


def main(source=None):
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "PYTEST_CODEREVIEW_"))]:
        del os.environ[name]
    os.environ.pop("CI", None)
    os.environ.update(
        {f"GIT_{who}_{key}": IDENTITY[key] for who in ("AUTHOR", "COMMITTER") for key in IDENTITY}
    )
    with tempfile.TemporaryDirectory() as folder, FakeApi(shop.reporting()) as api:
        os.environ.update(api.environment)
        repo = project(Path(folder), source)

        def unconfigure():
            shutil.rmtree(repo.root / ".codereview", ignore_errors=True)

        print(f"{f'median of {RUNS}, seconds':<28}{'wall':>8}{'CPU':>8}")
        for verb in VERBS:
            measure(f"{verb} --help", [verb, "--help"], repo)
        push = f"refs/heads/feature {repo.git('rev-parse', 'HEAD')} refs/heads/feature {'0' * 40}\n"
        deletion = f"(delete) {'0' * 40} refs/heads/old {repo.git('rev-parse', 'HEAD')}\n"
        measure("hook, nothing to review", ["hook"], repo, stdin=deletion)
        measure("hook, a fresh review", ["hook", "--review-fresh"], repo, stdin=push, status=1)
        measure("hook, replayed", ["hook"], repo, stdin=push, status=1)
        finding = load_result(repo.root / "review-report/review.json").findings[0]
        measure("dismiss", ["dismiss", finding.id, "--reason=Never empty."], repo, prepare=unconfigure)
        measure("init --ci github", ["init", "--ci=github"], repo, prepare=unconfigure)


if __name__ == "__main__":
    main(*sys.argv[1:])
