"""A tiny process that outlives its parent, to end the process groups that the parent left running.

Each line of input is a group's id when it starts, and the negative id when it has ended.
"""

import contextlib
import os
import signal
import sys


def kill_group(pid: int) -> None:
    if sys.platform == "win32":
        import subprocess

        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def main() -> None:
    running: set[int] = set()
    for pid in map(int, sys.stdin):
        if pid > 0:
            running.add(pid)
        else:
            running.discard(-pid)
    for pid in running:
        kill_group(pid)


if __name__ == "__main__":
    main()
