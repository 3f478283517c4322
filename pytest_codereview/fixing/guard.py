"""What a patch may not do, told without running it: change the rules, or quieten what enforces them."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

from pytest_codereview.change.globs import Globs
from pytest_codereview.change.kinds import kind_of
from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.computed import test_integrity
from pytest_codereview.computed.protocol import Scene
from pytest_codereview.config import Gate
from pytest_codereview.evidence.context import GUIDANCE_FILES
from pytest_codereview.evidence.pytest_files import COLLECTED_FILE
from pytest_codereview.evidence.symbols import outline
from pytest_codereview.fixing.job import Job

TOOL_SETTINGS = Globs(
    [
        ".*",  # the review's own folder, git's files, CI and most linters
        *GUIDANCE_FILES,
        *"""CODEOWNERS conftest.py sitecustomize.py usercustomize.py *.pth /pytest.py /pytest/ pyproject.toml
        setup.cfg setup.py tox.ini tox.toml noxfile.py pytest.ini pytest.toml mypy.ini ruff.toml pylintrc
        pyrightconfig.json package.json tsconfig*.json *.config.js *.config.cjs *.config.mjs *.config.ts
        biome.json clippy.toml rustfmt.toml Makefile GNUmakefile justfile Taskfile.yml Jenkinsfile
        azure-pipelines*.yml""".split(),  # noqa: SIM905
    ]
)
SILENCER = re.compile(
    r"\b(?:noqa|nosec|nosemgrep|nosonar|nolint|(?:type|mypy|pyright|ty): *ignore"
    r"|pragma: *no *(?:cover|branch)"
    r"|pylint: *(?:disable|skip)|ruff: *(?:disable|ignore)|fmt: *(?:off|skip)|eslint-disable|biome-ignore"
    r"|(?:istanbul|c8|v8) ignore|ts-(?:ignore|nocheck|expect-error)|SuppressWarnings|pragma warning disable"
    r"|gitleaks:allow|allowlist secret|shellcheck disable)|#!?\[allow\(",
    re.IGNORECASE,
)
INTERPRETER = re.compile(r"(?:^|/)(?:python[\d.]*|[a-z]{0,2}sh|node|ruby|perl|run)$")


class Guard:
    def __init__(self, job: Job) -> None:
        self._job, self._config = job, job.setting.config

    def protection(self, path: str) -> str | None:
        """Why no patch may edit this file, whatever the finding."""
        if TOOL_SETTINGS.matching(path) or kind_of(path) == "lockfile":
            return f"{path} holds settings of the review, git, CI or a tool"
        if self._policy.matching(path):
            return f"{path} is part of the review's policy"
        if gate := self._gate_files.get(path.lower()):
            return f"{path} is part of the gate '{gate}'"
        if pattern := Globs(self._config.policy.always_human).matching(path):
            return f"{path} is reserved for people ({pattern})"
        return None

    def objection(self, patch: Change, accused: Collection[str]) -> str | None:
        """`accused` are the files of the findings that the patch is for."""
        return next(self._objections(patch, accused), None)

    def _objections(self, patch: Change, accused: Collection[str]) -> Iterator[str]:
        for file in patch.files:
            if reason := self.protection(file.path):
                yield reason
            if not file.is_reviewable:
                yield f"no lens would read {file.path}: {file.excluded_by or file.unreadable}"
            if file.path not in accused and file.kind in ("config", "manifest", "infra"):
                yield f"{file.path} is configuration, and no finding is in it"
            if added := self._new_silencers(file.path, patch):
                yield f"it silences a tool in {file.path}, with `{next(iter(added))}`"
        scene = Scene(change=patch, config=self._config, options=self._job.setting.options)
        for finding in test_integrity.find(scene):
            yield f"it weakens the tests: {finding.title} ({finding.location})"
        for file in patch.files:
            is_test = file.kind == "test" or COLLECTED_FILE.search(file.path)
            if is_test and file.old and file.path not in accused and not _only_adds_tests(file, patch):
                yield f"it alters existing tests in {file.path}, and no finding is in them"

    def _new_silencers(self, path: str, patch: Change) -> Counter[str]:
        """A line that is put back as the base had it is not new: many fixes are reverts."""
        texts = (side.text(path) or "" for side in (self._job.setting.change.base, patch.base, patch.head))
        base, before, after = (Counter(map(str.strip, text.split("\n"))) for text in texts)
        gained, lost = after - (before | base), before - after
        marks = (Counter(SILENCER.findall("\n".join(lines.elements()))) for lines in (gained, lost))
        return next(marks) - next(marks)

    @cached_property
    def _policy(self) -> Globs:
        options, context = self._job.setting.options, self._config.context
        names = [*filter(None, [options.config]), *(given.partition("=")[2] for given in options.context)]
        root, files = self._job.repository.root, ((options.cwd / name).resolve() for name in names)
        given = (file.relative_to(root).as_posix() for file in files if file.is_relative_to(root))
        declared = (*context.specs, *context.decisions, *context.security_controls)
        return Globs(f"/{path}" for path in (*given, *declared, *context.standards.values()))

    @cached_property
    def _gate_files(self) -> dict[str, str]:
        return {
            posixpath.normpath(posixpath.join(gate.cwd, name)).lower(): gate.id
            for gate in self._config.gates
            for name in _own_files(gate)
        }


def _own_files(gate: Gate) -> Iterator[str]:
    """The scripts that a gate runs and the settings that it names, but not the code that it checks."""
    words = [word for argument in gate.run for word in re.split(r"[\s=;&|]+", argument) if word]
    program = "run"
    for previous, word in zip(["", *words], words, strict=False):
        if previous == "-m":
            module = word.replace(".", "/")
            yield from (f"{module}.py", f"{module}/__main__.py")
        is_script = INTERPRETER.search(program) or word.endswith(".sh") or previous in ("-c", "--config")
        if is_script or kind_of(word) in ("config", "manifest"):
            yield word
        program = program if word.startswith("-") else word


def _only_adds_tests(file: FileChange, patch: Change) -> bool:
    """Even an added line can empty a test: a `return` inside it, or a namesake after it."""
    old, new = (outline(file.path, side.text(file.path) or "") for side in (patch.base, patch.head))
    functions = [found for found in old.definitions if found.kind == "function"]
    names = Counter(found.qualified_name for found in old.definitions)
    gained = Counter(found.qualified_name for found in new.definitions) - names
    is_inside = (found.start < hunk.removed.start <= found.end for hunk in file.hunks for found in functions)
    return not file.removed and not any(is_inside) and gained.keys().isdisjoint(names)
