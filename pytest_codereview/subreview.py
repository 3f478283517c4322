"""A whole isolated review, for the verbs that act on its result."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_codereview import statuses
from pytest_codereview.errors import ReviewError
from pytest_codereview.judgement.result import Result
from pytest_codereview.reports.record import load_result


def subreview(
    arguments: Sequence[str], *, cwd: Path, out: Path, environment: Mapping[str, str], show: bool = False
) -> Result:
    """`arguments` are those of `pytest-codereview run`. With `show`, the user sees its terminal view."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", "pytest_codereview", "run", *arguments, f"--review-out={out}"],
        cwd=cwd,
        env=environment,
        stdout=None if show else subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    if done.returncode == statuses.USAGE_ERROR or not (out / "review.json").exists():
        message = done.stderr.decode(errors="replace").strip().removeprefix("ERROR: ")
        raise ReviewError(
            message or f"The review ended with status {done.returncode} and no report. Run it again."
        )
    return load_result(out / "review.json")
