"""The engine's process, as seen from pytest. No thread runs here, in reach of the project's mocks."""

from __future__ import annotations

import contextlib
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_codereview.errors import ReviewError

if TYPE_CHECKING:
    from pytest_codereview.engine.messages import FromEngine, ToEngine

EXIT_SECONDS = 5
LONGEST_LOG = 200_000


class EngineClient:
    def __init__(self, environment: Mapping[str, str], cwd: Path) -> None:
        self.environment = dict(environment)
        try:
            self._log = tempfile.TemporaryFile()  # noqa: SIM115
            self.scratch = Path(tempfile.mkdtemp(prefix="codereview-"))
        except OSError as error:
            raise ReviewError(
                f"The temporary folder cannot be used: {error}. Make room there, or set TMPDIR."
            ) from None
        # -P keeps the repository's modules off the engine's path, where a `queue.py` would be imported.
        # So does dropping the folder from PYTHONPATH, unless we ourselves were found there.
        search = self.environment.get("PYTHONPATH", "").split(os.pathsep)
        home = Path(__file__).resolve().parents[2]
        safe = [
            path
            for entry in search
            if (path := (cwd / entry).resolve()) == home or not path.is_relative_to(cwd)
        ]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-W", "ignore", "-m", "pytest_codereview.engine"],
            cwd=cwd,
            env=self.environment | {"PYTHONPATH": os.pathsep.join(map(str, safe))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,  # Ctrl-C is ours to handle
        )

    def send(self, message: ToEngine) -> None:
        """An engine that has gone is noticed when its answer is missed."""
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def receive(self) -> FromEngine | None:
        """None once the engine has said all that it will."""
        assert self._process.stdout
        try:
            message: FromEngine = pickle.load(self._process.stdout)
        except Exception:  # a stream that was cut, or interrupted mid-message, can fail in any way
            return None
        return message

    def close(self) -> str:
        """End the engine, and return what it wrote to its log."""
        if self._log.closed:
            return ""
        for pipe in (self._process.stdin, self._process.stdout):
            with contextlib.suppress(OSError):
                assert pipe
                pipe.close()
        try:
            self._process.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        shutil.rmtree(self.scratch, ignore_errors=True)
        with self._log:
            self._log.seek(0)
            return self._log.read(LONGEST_LOG).decode(errors="replace")
