"""How long `secrets` takes on changes that are too large to review.

python -m benchmarks.secret_scan
"""

import ast
import base64
import random
import tempfile
from pathlib import Path

from benchmarks.lens_runs import run_lenses
from tests.made_up_secrets import github_token, private_key
from tests.repositories import Repo

MILLION = 1_000_000


def texts():
    code = Path(ast.__file__).read_text(encoding="utf-8")
    yield "a million lines of code", code * (MILLION // code.count("\n") + 1)
    yield "one line of 50 MB", base64.b64encode(random.Random(0).randbytes(37_500_000)).decode()
    yield "a million tokens", "".join(f"{github_token()[:-7]}{number:07}\n" for number in range(MILLION))
    yield "one sample, a million times", f"key = AKIA{'IOSFODNN7'}EXAMPLE\n" * MILLION
    yield "a million key markers", f"{private_key()[0]}\n" * MILLION


def main():
    for name, text in texts():
        with tempfile.TemporaryDirectory() as folder:
            repo = Repo.create(folder)
            repo.git("config", "user.name", "Benchmark")
            repo.git("config", "user.email", "benchmark@example.invalid")
            repo.branch({}, {"data.py": f"{text} {github_token(1)}\n".encode()})
            run = run_lenses(repo, "main", "HEAD", ["secrets"])
            print(f"{name}: {run.seconds['secrets']:.2f} s, {len(run.findings)} findings", flush=True)


if __name__ == "__main__":
    main()
