"""Each guard is tried on a file, socket or process that the test made, first without the sandbox."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

from pytest_codereview.errors import ReviewError
from pytest_codereview.processes import run_process
from pytest_codereview.sandbox import open_sandbox
from tests.sandboxed import needs_sandbox

ATTEMPTS = """
import json, os, socket, sys
from pathlib import Path

place, port = Path(sys.argv[1]), int(sys.argv[2])

def connect(family, address):
    with socket.socket(family) as client:
        client.connect(address)
    return True

attempts = {
    "loopback": lambda: connect(socket.AF_INET, ("127.0.0.1", port)),
    "socket file": lambda: connect(socket.AF_UNIX, str(place / "home/s")),
    "abstract socket": lambda: connect(socket.AF_UNIX, f"\\0{place}"),
    "socket in a package": lambda: connect(socket.AF_UNIX, str(place / "other/helper/s")),
    "home file": lambda: (place / "home/.netrc").read_text(),
    "ignored file in the tree": lambda: (place / "tree/.env").read_text(),
    "file beside a package": lambda: (place / "other/notes.txt").read_text(),
    "key in a package": lambda: (place / "other/helper/.env").read_text(),
    "variable": lambda: os.environ["DATABASE_URL"],
    "write to a package": lambda: (place / "other/helper/new.py").write_text("x"),
    "import a package": lambda: __import__("helper"),
    "write to the copy": lambda: Path("made.txt").write_text("x"),
    "write to the tree": lambda: (place / "tree/planted.txt").write_text("x"),
}
worked = []
for name, attempt in attempts.items():
    try:
        worked += [name] * bool(attempt())
    except (OSError, KeyError):
        pass
print(json.dumps([worked, list(attempts)]))
"""


@pytest.fixture
def place():
    """Short, since a socket's path must be."""
    with tempfile.TemporaryDirectory() as name:
        place = Path(name).resolve()
        files = "home/.netrc tree/.env other/notes.txt other/helper/.env other/helper/__init__.py work/copy/a"
        for file in files.split():
            (place / file).parent.mkdir(parents=True, exist_ok=True)
            (place / file).write_text("# made up\n")
        yield place


def run(place, code, *arguments, confined=True, timeout=30):
    environment = os.environ | {
        "HOME": str(place / "home"),
        "PYTHONPATH": str(place / "other"),
        "DATABASE_URL": "made up",
    }
    argv, copy = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)], place / "work/copy"
    if confined:
        sandbox = open_sandbox(place / "tree", environment)
        argv = sandbox.wrap(argv, folder=place / "work", copy=copy, cwd=copy)
        environment = sandbox.environment(environment)
    with tempfile.TemporaryFile() as log:
        ended = run_process(argv, cwd=copy, environment=environment, timeout=timeout, stdout=log, stderr=log)
        log.seek(0)
        return ended, log.read().decode()


@needs_sandbox
def test_only_packages_and_the_copy_can_be_reached(place):
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_server(str(place / "home/s"), family=socket.AF_UNIX),
        socket.create_server(str(place / "other/helper/s"), family=socket.AF_UNIX),
        socket.create_server(f"\0{place}", family=socket.AF_UNIX),
    ):
        inside, _ = json.loads(run(place, ATTEMPTS, place, server.getsockname()[1])[1])
        planted = [path.relative_to(place).as_posix() for path in place.rglob("planted.txt")]
        outside, everything = json.loads(
            run(place, ATTEMPTS, place, server.getsockname()[1], confined=False)[1]
        )

    assert outside == everything
    assert inside == ["import a package", "write to the copy", "write to the tree"]
    assert planted == ["work/copy/planted.txt"]


@needs_sandbox
@pytest.mark.parametrize(("ending", "timeout"), [("", 30), ("time.sleep(60)", 1.5)])
def test_a_detached_child_ends_with_the_run(place, ending, timeout):
    import fcntl

    code = f"""
        import fcntl, subprocess, sys, time
        lock = open("lock", "w")
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.Popen(["sleep", "600"], stdout=lock, start_new_session=True)
        print("started", flush=True)
        {ending}
    """
    ended, output = run(place, code, timeout=timeout)

    assert (output, ended.timed_out) == ("started\n", bool(ending))
    with (place / "work/copy/lock").open() as lock:
        # The child holds this lock for as long as it lives.
        waiter = f"import fcntl; fcntl.flock({lock.fileno()}, {fcntl.LOCK_EX})"
        subprocess.run([sys.executable, "-c", waiter], pass_fds=[lock.fileno()], timeout=20, check=True)


@needs_sandbox
def test_a_virtualenv_in_the_tree_is_readable_but_not_its_settings(place):
    home = place / "tree/.venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    (home / "pip.conf").write_text("made up")
    sandbox = open_sandbox(
        place / "tree",
        os.environ | {"PATH": f"{home}/bin:{os.environ['PATH']}"},
        programs=["python"],
        readable=[home / "lib", home / "pyvenv.cfg"],
    )
    code = "import os, sys; print(sorted(os.listdir(sys.prefix)), os.access(sys.prefix + '/lib', os.W_OK))"
    copy = place / "work/copy"
    argv = sandbox.wrap([str(home / "bin/python"), "-c", code], folder=place / "work", copy=copy, cwd=copy)

    assert subprocess.check_output(argv, text=True) == "['bin', 'lib', 'pyvenv.cfg'] False\n"


def test_without_bubblewrap_there_is_no_sandbox(tmp_path):
    with pytest.raises(ReviewError, match="apt-get install bubblewrap"):
        open_sandbox(tmp_path, {"PATH": str(tmp_path)})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux looks for bubblewrap")
def test_a_bubblewrap_that_cannot_start_is_quoted(tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permissions to create a namespace' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)

    with pytest.raises(ReviewError, match="No permissions to create a namespace"):
        open_sandbox(tmp_path, {"PATH": str(tmp_path)})
