"""Which file `init` and `dismiss` write to."""

from __future__ import annotations

import os
from pathlib import Path

from pytest_codereview.config import CONFIG_PATH
from pytest_codereview.errors import ReviewError


def config_file(root: Path) -> Path:
    """Where the configuration is, or would be. Refuses a file that the review would not read."""
    file = root / CONFIG_PATH
    if not file.resolve().is_relative_to(root):
        raise ReviewError(f"{CONFIG_PATH} leads outside the repository. Replace the link with a file.")
    if not os.path.lexists(file) and file.with_suffix(".yaml").exists():
        raise ReviewError(f"{file.with_suffix('.yaml')} is not read. Rename it to {file.name}.")
    return file
