"""A pytest session with none of the repository's configuration, plugins, conftest files or tests."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pytest_codereview.session.client import EngineClient

OUTSIDE_INFLUENCES = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS")


def run_isolated(arguments: Sequence[str]) -> int:
    """Changes this process's environment, so call it once, from a command."""
    engine = EngineClient(os.environ, Path.cwd())  # first, so that it starts up while pytest is imported
    try:
        import pytest

        for name in OUTSIDE_INFLUENCES:
            os.environ.pop(name, None)
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        with tempfile.TemporaryDirectory(prefix="codereview-") as folder:
            settings = Path(folder, "pytest.ini")
            settings.touch()  # empty, so that it needs no room on a full disk
            isolation = ["-c", str(settings), "--rootdir=.", "--noconftest", "--assert=plain"]
            isolation += ["-o", f"cache_dir={folder}"]
            ours = ["-p", "pytest_codereview.plugin", "--codereview", "--no-header"]
            return int(pytest.main([*isolation, *ours, *arguments], plugins=[engine]))
    finally:
        engine.close()
