"""What a repository already uses: the gates that it could declare, and the paths worth reserving."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pytest_codereview.change.globs import Globs
from pytest_codereview.change.snapshot import decode

Toolchain = Literal["python", "node", "go", "dotnet"]

# Manifests here describe samples or other people's code.
NOT_PROJECTS = re.compile(
    r"(?:^|/)(?:\.[^/]+|docs?|examples?|samples?|tests?|testdata|(?:__)?fixtures(?:__)?|templates?"
    r"|node_modules|vendor|third[_-]party)(?:/|$)",
    re.IGNORECASE,
)
# Each lockfile, the program that owns it, and how that installs exactly what is locked.
NODE_MANAGERS = (
    ("pnpm-lock.yaml", "pnpm", "npm install -g pnpm && pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "npm install -g --force corepack && yarn install --frozen-lockfile"),
    ("bun.lock", "bun", "npm install -g bun && bun install --frozen-lockfile"),
    ("bun.lockb", "bun", "npm install -g bun && bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
)
NODE_SCRIPTS = {
    "lint": ("lint", "lint:check"),
    "types": ("typecheck", "type-check", "check-types", "check:types"),
    "test": ("test",),
}
# A gate must end, and must leave the code as it is.
UNFIT_SCRIPT = re.compile(
    r"no test specified|--(?:fix|write|watch(?:All)?)(?![\w-]|=false)|\b(?:ng|react-scripts) test(?!.*=false)"
)
SENSITIVE_PATHS = (
    *("/.github/workflows/", "/.github/actions/", "/.gitlab-ci.yml", "/.gitlab/", "Jenkinsfile*"),
    *("CODEOWNERS", "auth/", "authentication/", "authorization/", "billing/", "payments/"),
    *("migrations/", "*.tf", "*.bicep"),
)


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A gate that the repository could declare."""

    id: str
    run: tuple[str, ...]
    toolchain: Toolchain
    install: str = ""  # a shell line that makes it available in CI, run from the root
    folder: str = "."
    report: str | None = None


class Survey:
    def __init__(self, root: Path, paths: Sequence[str]) -> None:
        self._root = root
        self._paths = set(paths)
        self.notes: list[str] = []

    def tools(self) -> list[Tool]:
        python = r"pyproject\.toml|setup\.cfg|\.?ruff\.toml|\.?mypy\.ini|\.pre-commit-config\.yaml"
        found = [
            *self._in_projects(python, self._ruff),
            *self._in_projects(python, self._mypy),
            *self._in_projects(r"package\.json", self._node),
            *self._in_projects(r"go\.mod", self._go, covers_subfolders=False),
            *(
                list(self._in_projects(r".+\.slnx?", self._dotnet))
                or self._in_projects(r".*Tests?\.[cf]sproj", self._dotnet, skipped=re.compile("vendor/"))
            ),
        ]
        named: dict[str, Tool] = {}
        for tool in found:
            stem = re.sub(r"[^A-Za-z0-9]+", "-", f"{tool.id}-{tool.folder}").strip("-")[:58]
            name = f"{stem}-{len(named)}" if stem in named else stem
            named[name] = replace(tool, id=name)
        return list(named.values())

    def reserved_paths(self, also: Sequence[str]) -> list[str]:
        """`also` are files that are about to be written."""
        sensitive = Globs(SENSITIVE_PATHS)
        matched = {sensitive.matching(path) for path in (*self._paths, *also)}
        return [pattern for pattern in SENSITIVE_PATHS if pattern in matched]

    def _in_projects(
        self,
        manifest: str,
        look: Callable[[str], Iterator[Tool]],
        *,
        covers_subfolders: bool = True,
        skipped: re.Pattern[str] = NOT_PROJECTS,
    ) -> Iterator[Tool]:
        is_manifest = re.compile(manifest).fullmatch
        folders = {posixpath.dirname(p) or "." for p in self._paths if is_manifest(posixpath.basename(p))}
        covered: list[str] = []
        for folder in sorted(folders, key=lambda folder: PurePosixPath(folder).parts):
            if not skipped.search(folder) and not any(map(PurePosixPath(folder).is_relative_to, covered)):
                tools = list(look(folder))
                covered += [folder] * (covers_subfolders and bool(tools))
                yield from tools

    def _ruff(self, folder: str) -> Iterator[Tool]:
        if (
            "ruff" in self._data(folder, "pyproject.toml", "tool")
            or any(self._has(folder, name) for name in ("ruff.toml", ".ruff.toml"))
            or re.search(r"id: *ruff(?:-check)?\s", self._text(folder, ".pre-commit-config.yaml"))
        ):
            # Many projects set `fix = true`, and a review must not edit the code.
            run = ("ruff", "check", ".", "--no-fix", "--output-format=sarif")
            install = f"pip install {self._pinned(folder, 'ruff')}"
            yield Tool(
                id="ruff", run=run, report="stdout", toolchain="python", install=install, folder=folder
            )

    def _mypy(self, folder: str) -> Iterator[Tool]:
        ini = "\n".join(self._text(folder, name) for name in ("mypy.ini", ".mypy.ini", "setup.cfg"))
        section = re.search(r"^\[mypy\](.*?)(?=^\[|\Z)", ini, re.MULTILINE | re.DOTALL)
        if section is None and "mypy" not in self._data(folder, "pyproject.toml", "tool"):
            return
        keys = (
            re.findall(r"^(\w+) *[=:]", section[1], re.MULTILINE)
            if section
            else self._data(folder, "pyproject.toml", "tool", "mypy")
        )
        run = ("mypy", *([] if {"files", "packages", "modules"} & set(keys) else self._python_roots(folder)))
        is_package = self._has(folder, "setup.py") or self._data(folder, "pyproject.toml", "build-system")
        needs = ["-e", posixpath.normpath(folder) + "/."] if is_package else []
        if not needs and self._has(folder, "requirements.txt"):
            needs = ["-r", _joined(folder, "requirements.txt")]
        install = shlex.join(["pip", "install", self._pinned(folder, "mypy"), *needs]).replace(" ./.", " .")
        yield Tool(id="mypy", run=run, toolchain="python", install=install, folder=folder)

    def _python_roots(self, folder: str) -> list[str]:
        prefix = "" if folder == "." else f"{folder}/"
        inside = [p.removeprefix(prefix) for p in self._paths if p.startswith(prefix) and p.endswith(".py")]
        if any(path.startswith("src/") for path in inside):
            return ["src"]
        packages = (path.removesuffix("/__init__.py") for path in inside)
        return sorted(p for p in packages if p.isidentifier() and not NOT_PROJECTS.search(p)) or ["."]

    def _pinned(self, folder: str, package: str) -> str:
        """The locked version, since a newer linter reports more and would fail every change."""
        locks = "".join(self._text(folder, name) for name in ("uv.lock", "poetry.lock", "pdm.lock"))
        hooks = self._text(folder, ".pre-commit-config.yaml")
        version = re.search(rf'name = "{package}"\nversion = "([\d.]+)"', locks) or re.search(
            rf"/(?:mirrors-)?{package}(?:-pre-commit)?\s+rev:.*?\bv(\d+\.[\d.]+)", hooks
        )
        return f"{package}=={version[1]}" if version else package

    def _node(self, folder: str) -> Iterator[Tool]:
        scripts = self._data(folder, "package.json", "scripts")
        owners = (
            (program, f"(cd {shlex.quote(place)} && {install})" if place != "." else install)
            for place in (folder, *map(str, PurePosixPath(folder).parents))
            for lockfile, program, install in NODE_MANAGERS
            if self._has(place, lockfile)
        )
        program, install = next(owners, ("npm", f"npm install --prefix {shlex.quote(folder)}"))
        for topic, names in NODE_SCRIPTS.items():
            present = [name for name in names if name in scripts]
            if fit := [name for name in present if not UNFIT_SCRIPT.search(_expanded(name, scripts))]:
                run = (program, "run", fit[0])
                yield Tool(id=f"{program}-{topic}", run=run, toolchain="node", install=install, folder=folder)
            elif present:
                self.notes.append(
                    f"The script '{present[0]}' in {_joined(folder, 'package.json')} is no gate: "
                    "it edits files, keeps watching or is a placeholder."
                )

    def _go(self, folder: str) -> Iterator[Tool]:
        yield Tool(id="go-vet", run=("go", "vet", "./..."), toolchain="go", folder=folder)

    def _dotnet(self, folder: str) -> Iterator[Tool]:
        names = [posixpath.basename(p) for p in self._paths if (posixpath.dirname(p) or ".") == folder]
        solutions = sorted(name for name in names if name.endswith((".sln", ".slnx")))
        target = solutions or [
            _joined(folder, n) for n in sorted(names) if n.endswith((".csproj", ".fsproj"))
        ]
        # A test project checks code outside its own folder, so it runs for every change.
        place = folder if solutions else "."
        yield Tool(id="dotnet-test", run=("dotnet", "test", target[0]), toolchain="dotnet", folder=place)

    def _has(self, folder: str, name: str) -> bool:
        return _joined(folder, name) in self._paths

    def _text(self, folder: str, name: str) -> str:
        file = self._root / folder / name
        return decode(file.read_bytes()) if self._has(folder, name) and file.is_file() else ""

    def _data(self, folder: str, name: str, *keys: str) -> dict[str, Any]:
        text = self._text(folder, name)
        try:
            data = (tomllib.loads if name.endswith(".toml") else json.loads)(text) if text else {}
        except (ValueError, RecursionError) as error:
            note = f"{_joined(folder, name)} cannot be parsed ({error}), so no gate was taken from it."
            self.notes += [note] * (note not in self.notes)
            return {}
        for key in keys:
            data = data.get(key) if isinstance(data, dict) else None
        return data if isinstance(data, dict) else {}


def _joined(folder: str, name: str) -> str:
    return posixpath.normpath(f"{folder}/{name}")


def _expanded(name: str, scripts: dict[str, Any]) -> str:
    """A script with those that it calls, and those that npm runs around it."""
    names = [name, f"pre{name}", f"post{name}"]
    for each in names:
        called = re.findall(r"\b(?:run|yarn|pnpm) +(?!run\b)([\w:.-]+)", str(scripts.get(each, "")))
        names += [other for other in dict.fromkeys(called) if other not in names]
    return "\n".join(str(scripts.get(each, "")) for each in names)
