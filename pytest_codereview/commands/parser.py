"""Argument parsing that the verbs share."""

from __future__ import annotations

import argparse
import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from pytest_codereview.errors import ReviewError
from pytest_codereview.flags import FLAGS, given_values

if TYPE_CHECKING:
    from pytest_codereview.options import Options


class Parser(argparse.ArgumentParser):
    """A mistake is a ReviewError, and so status 4, as in pytest."""

    def __init__(self, verb: str, description: str, **settings: Any) -> None:
        super().__init__(f"pytest-codereview {verb}", description=description, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise ReviewError(f"{message}. See `{self.prog} --help`.")

    def add_review_options(self, only: Collection[str] | None = None) -> None:
        for flag in FLAGS:
            if only is None or flag.name in only:
                self.add_argument(flag.option, **flag.settings)


def review_options(parsed: argparse.Namespace) -> Options:
    from pytest_codereview.options import Options

    return Options(cwd=Path.cwd(), environment=dict(os.environ), **given_values(vars(parsed)))
