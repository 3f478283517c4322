"""The engine's process: two pipes, and an exit that leaves nothing behind."""

from __future__ import annotations

import contextlib
import errno
import gc
import os
import pickle
import queue
import shutil
import sys
import threading
import traceback
from pathlib import Path
from typing import NoReturn

from pytest_codereview.engine.messages import Begin, Cancel, FromEngine, Refusal, ToEngine
from pytest_codereview.errors import ReviewError
from pytest_codereview.processes import end_all_processes

FLUSH_SECONDS = 2
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Pipes:
    def __init__(self) -> None:
        self._sink = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # a stray print must not corrupt the stream
        self._inbox: queue.SimpleQueue[ToEngine] = queue.SimpleQueue()
        # Queued, because nobody reads while the project's tests run.
        self._outbox: queue.SimpleQueue[FromEngine | None] = queue.SimpleQueue()
        self._scratch: Path | None = None
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, daemon=True).start()
        self.send = self._outbox.put
        self.receive = self._inbox.get

    def _read(self) -> None:
        # The pipe also ends when pytest is killed.
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while not isinstance(message := pickle.load(sys.stdin.buffer), Cancel):
                if isinstance(message, Begin):
                    self._scratch = message.scratch
                self._inbox.put(message)
        self.exit(FLUSH_SECONDS)

    def _write(self) -> None:
        with contextlib.suppress(OSError), self._sink:
            while (message := self._outbox.get()) is not None:
                self._sink.write(pickle.dumps(message))
                self._sink.flush()

    def exit(self, patience: float | None = None) -> NoReturn:
        self._outbox.put(None)  # first, so that a gate which we end is not reported as failing
        end_all_processes()
        self._writer.join(patience)
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
        os._exit(0)  # threads may be blocked on the network


def main() -> None:
    # Start-up makes many objects and little garbage.
    gc.set_threshold(100_000, 50, 100)
    pipes = Pipes()
    try:
        from pytest_codereview.engine.conductor import conduct

        conduct(pipes.receive, pipes.send)
    except ReviewError as error:
        pipes.send(Refusal(str(error)))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            pipes.send(Refusal(f"{error.strerror}. Make room in the temporary folder, or set TMPDIR."))
        else:
            with contextlib.suppress(OSError):  # the log may be on a full disk
                traceback.print_exc()
    pipes.exit()


if __name__ == "__main__":
    main()
