"""Confines model-written code with bubblewrap.

The sandbox starts empty and is given programs and libraries by name. So home folders, sockets and
whatever else nobody thought of are absent, not merely read-only.
"""

from __future__ import annotations

import importlib.metadata
import json
import os
import re
import shutil
import site
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pytest_codereview.change.exclusions import Exclusions
from pytest_codereview.errors import ReviewError
from pytest_codereview.evidence.tool_output import clean_line
from pytest_codereview.processes import run_process, untrusted_environment

# Never a whole prefix: a virtualenv holds pip.conf, and ~/.local holds keyrings.
CODE_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "pyvenv.cfg", "share/zoneinfo")
SYSTEM_PREFIXES = ("/", "/usr", "/usr/local")
SYSTEM_FILES = (
    *("/usr/share", "/usr/local/share", "/nix/store", "/etc/alternatives", "/etc/fonts", "/etc/ssl/certs"),
    *("/etc/ld.so.cache", "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/nsswitch.conf", "/etc/localtime"),
    *("/etc/mime.types", "/etc/os-release", "/etc/protocols", "/etc/services"),
)
# By allowance, since a credential can hide under any name, as in DATABASE_URL.
KEPT_VARIABLES = re.compile(
    r"PATH|LANG|LANGUAGE|LC_\w+|TZ|TERM|NO_COLOR|CI|PWD|VIRTUAL_ENV|CONDA_PREFIX|LD_LIBRARY_PATH"
    r"|PYTHON[A-Z0-9]+|PYTEST_(?:PLUGINS|DISABLE_PLUGIN_AUTOLOAD)|DJANGO_SETTINGS_MODULE"
)
ISOLATION = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent")
HOME = "/tmp/home"
START_SECONDS = 30


@dataclass(frozen=True, kw_only=True)
class Sandbox:
    bubblewrap: str
    root: Path  # of the user's working tree
    readable: tuple[Path, ...]
    hidden: tuple[Path, ...]  # files among the readable folders

    def environment(self, environment: Mapping[str, str]) -> dict[str, str]:
        """For bubblewrap itself too, whose variables can be read from inside."""
        kept = {name: value for name, value in environment.items() if KEPT_VARIABLES.fullmatch(name)}
        return untrusted_environment(kept) | {"HOME": HOME, "PYTHONUSERBASE": site.getuserbase()}

    def wrap(self, argv: Sequence[str], *, folder: Path, copy: Path, cwd: Path) -> list[str]:
        """Only `folder` can be written. It holds `copy`, which also stands in the working tree's place.

        An editable install therefore leads to the copy, however it is imported.
        """
        words: list[str | Path] = [self.bubblewrap, *ISOLATION, "--proc", "/proc", "--dev", "/dev"]
        words += ["--tmpfs", "/tmp", "--dir", HOME]
        inside = [path for path in self.readable if path.is_relative_to(self.root)]
        for path in (path for path in self.readable if path not in inside):
            words += ["--ro-bind-try", path, path]
        for path in self.hidden:
            words += ["--ro-bind", os.devnull, path]
        words += ["--bind", copy, self.root, "--bind", folder, folder]
        for path in inside:  # such as .venv and node_modules
            twin = copy / path.relative_to(self.root)
            if twin.resolve() == twin:  # a link would have its mount point made elsewhere
                words += ["--ro-bind-try", path, path, "--ro-bind-try", path, twin]
        return [*map(str, words), "--remount-ro", "/", "--chdir", str(cwd), "--", *argv]


def open_sandbox(
    root: Path, environment: Mapping[str, str], *, programs: Iterable[str] = (), readable: Iterable[Path] = ()
) -> Sandbox:
    """Raises ReviewError unless Python and pytest start inside it. `programs` will be needed there too."""
    search_path = environment.get("PATH")
    bubblewrap = shutil.which("bwrap", path=search_path) if sys.platform == "linux" else None
    if bubblewrap is None:
        raise ReviewError(
            "There is no sandbox: it needs Linux with bubblewrap (`apt-get install bubblewrap`)."
        )
    found = (shutil.which(name, path=search_path) for name in programs if os.sep not in name)
    sources = [path for path in _source_packages(environment) if not path.resolve().is_relative_to(root)]
    prefixes = (*SYSTEM_PREFIXES, sys.prefix, sys.base_prefix, sys.base_exec_prefix)
    paths = [
        *map(Path, SYSTEM_FILES),
        *Path("/etc").glob("python3*"),  # Debian's standard library links to it
        *(Path(prefix, name) for prefix in prefixes for name in CODE_FOLDERS),
        *(Path(entry) for entry in sys.path if entry.endswith("-packages")),
        *(path for program in (sys.executable, *filter(None, found)) for path in _installation(program)),
        *sources,
        *readable,
    ]
    sandbox = Sandbox(
        bubblewrap=bubblewrap, root=root, readable=_outermost(paths), hidden=tuple(_private_files(sources))
    )
    _check(sandbox, environment)
    return sandbox


def _installation(program: str) -> Iterator[Path]:
    """A program's code, at each step of the links that lead to it."""
    path = Path(program).absolute()
    while path.is_symlink():
        yield path if path.parent.name != "bin" or _is_personal(path.parent.parent) else path.parent
        path = Path(os.path.normpath(path.parent.resolve() / path.readlink()))
    prefix = path.parent.parent
    is_installed = path.parent.name == "bin" and not _is_personal(prefix)
    yield from (prefix / name for name in CODE_FOLDERS) if is_installed else [path]


def _is_personal(prefix: Path) -> bool:
    """People keep scripts of their own in ~/bin and ~/.local/bin."""
    return prefix in (Path.home(), Path.home() / ".local")


def _source_packages(environment: Mapping[str, str]) -> Iterator[Path]:
    """What can be imported from other checkouts, without the rest of them."""
    entries = [*sys.path, *environment.get("PYTHONPATH", "").split(os.pathsep)]
    folders = {Path(entry) for entry in entries}
    for distribution in importlib.metadata.distributions():
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if origin.get("dir_info", {}).get("editable"):
            project = Path(unquote(urlsplit(origin["url"]).path))
            folders |= {project, project / "src"}
    libraries = [Path(prefix, name) for prefix in (sys.prefix, sys.base_prefix) for name in ("lib", "lib64")]
    for folder in folders:
        is_installed = folder.name.endswith("-packages") or any(map(folder.is_relative_to, libraries))
        if folder.is_absolute() and not is_installed:
            yield from (path for pattern in ("*.py", "*.so", "*.*-info") for path in folder.glob(pattern))
            marks = (*folder.glob("*/__init__.py"), *folder.glob("*/*/__init__.py"))  # or in a namespace
            yield from (m.parent for m in marks if m.relative_to(folder).parts[0].isidentifier())


def _private_files(packages: Iterable[Path]) -> Iterator[Path]:
    never_send = Exclusions((), ()).never_send
    for package in _outermost(packages):
        for path in package.rglob("*"):
            is_key = never_send.matching(path.name) and path.is_file()
            if (is_key or path.is_socket() or path.is_fifo()) and not path.is_symlink():
                yield path


def _outermost(paths: Iterable[Path]) -> tuple[Path, ...]:
    """Each under its own name and its real one."""
    present = {spelling for path in paths if os.path.exists(path) for spelling in (path, path.resolve())}  # noqa: PTH110
    return tuple(sorted(path for path in present if present.isdisjoint(path.parents)))


def _check(sandbox: Sandbox, environment: Mapping[str, str]) -> None:
    with tempfile.TemporaryDirectory(prefix="codereview-") as name, tempfile.TemporaryFile() as log:
        folder = Path(name).resolve()
        code = "import importlib.util as u; assert u.find_spec('pytest'), 'pytest cannot be found'"
        argv = sandbox.wrap([sys.executable, "-c", code], folder=folder, copy=folder, cwd=folder)
        variables = sandbox.environment(environment)
        try:
            ended = run_process(
                argv, cwd=folder, environment=variables, timeout=START_SECONDS, stdout=log, stderr=log
            )
        except OSError as error:
            raise ReviewError(f"The sandbox does not start: {error}. Install bubblewrap again.") from None
        if ended.status:
            log.seek(0)
            said = clean_line(log.read().decode(errors="replace"))
            raise ReviewError(
                f"The sandbox does not work here: {said}. bubblewrap "
                "needs unprivileged user namespaces, which a container or an AppArmor profile may forbid."
            )
