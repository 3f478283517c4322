"""The time of --review-pr, verdict and post: python -m benchmarks.publishing

Each sample is a fresh process. The services are fakes on loopback, so the network's share is missing:
the requests are counted instead. Needs gh.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from pytest_codereview.judgement.result import FileResult
from pytest_codereview.reports.record import dump_result
from tests.fake_github import URL, FakeGitHub
from tests.fake_gitlab import FakeGitLab
from tests.reports import results
from tests.repositories import Repo

SHARDS = 4
IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Benchmark"), ("EMAIL", "benchmark@example.invalid"))
}


def measure(label, arguments, *, cwd, runs, service=None, prepare=lambda: None, status=0):
    # Built from nothing, so that no real credential or proxy is within reach.
    environment = {key: os.environ[key] for key in ("PATH", "SYSTEMROOT") if key in os.environ}
    environment |= {"HOME": str(cwd.parent)} | (service.environment if service else {})
    argv, samples = [sys.executable, "-P", "-m", "pytest_codereview", *arguments], []
    for _ in range(runs):
        prepare()
        requests, before, started = len(service.requests) if service else 0, os.times(), time.perf_counter()
        done = subprocess.run(argv, cwd=cwd, env=environment, capture_output=True, text=True)
        seconds, after = time.perf_counter() - started, os.times()
        if done.returncode != status:
            raise SystemExit(f"{label} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        samples.append((seconds, cpu, len(service.requests) - requests if service else 0))
    seconds, cpu, requests = map(statistics.median, zip(*samples, strict=True))
    print(f"| {label} | {seconds:.2f} s | {cpu:.2f} s | {requests:.0f} |", flush=True)


def save_result(path, names, commit, share=slice(None)):
    found = [results.finding(id=name, file=name, line=1, excerpt="limit = 2") for name in names]
    result = results.result(
        subject=replace(results.SUBJECT, commit=commit),
        files=tuple(FileResult(path=name, lenses=("correctness",)) for name in names),
        findings=tuple(found[share]),
    )
    path.write_text(dump_result(result), encoding="utf-8")
    return str(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--files", type=int, default=20, help="changed files, with one finding each")
    arguments = parser.parse_args()
    os.environ.update(IDENTITY)
    names = [f"shop/m{number}.py" for number in range(arguments.files)]
    print("| Command | Time | CPU | Requests |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, FakeGitHub() as github, FakeGitLab() as gitlab:
        home, runs = Path(folder), arguments.runs
        fork = Repo.create(home / "fork")
        fork.branch(dict.fromkeys(names, "limit = 1\n"), dict.fromkeys(names, "limit = 2\n"))
        head = github.open(fork).head
        gitlab.open(fork)
        fork.git("clone", "-q", "--no-local", github.remote.root, home / "clone")
        clone = home / "clone"

        offline, url = ["run", "--review-offline", "--review-fresh"], f"{URL}/pull/7"
        measure("`run`, offline, of a local branch", [*offline, "--review-no-exec"], cwd=fork.root, runs=runs)
        measure(
            "The same by `--review-pr`", [*offline, "--review-pr", url], cwd=clone, runs=runs, service=github
        )

        shards = [save_result(home / f"{n}.json", names, head, slice(n, None, SHARDS)) for n in range(SHARDS)]
        measure(f"`verdict`, {SHARDS} results", ["verdict", *shards], cwd=clone, runs=runs, status=1)

        whole = save_result(home / "whole.json", names, head)
        for name, service, reference in (("GitHub", github, url), ("GitLab", gitlab, "7")):

            def forget(pull=service.pulls[7]):
                pull.comments, pull.inline = [], []

            post = ["post", whole, "--pr", reference]
            measure(f"`post` to {name}", post, cwd=clone, runs=runs, service=service, prepare=forget)
            measure(f"`post` to {name} again", post, cwd=clone, runs=runs, service=service)
        for verb in ("verdict", "post"):
            measure(f"`{verb} --help`", [verb, "--help"], cwd=clone, runs=runs)


if __name__ == "__main__":
    main()
