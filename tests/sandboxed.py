"""For tests that need a working sandbox."""

import os
from pathlib import Path

import pytest

from pytest_codereview.errors import ReviewError
from pytest_codereview.sandbox import open_sandbox


def _problem():
    try:
        open_sandbox(Path(__file__).parent, os.environ)
    except ReviewError as error:
        return str(error)
    return ""


needs_sandbox = pytest.mark.skipif(bool(PROBLEM := _problem()), reason=PROBLEM)
