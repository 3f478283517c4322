"""Rebuilds a case as a repository of two commits that says nothing about its labels."""

from __future__ import annotations

import ast
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_codereview.change.diff import changed_files
from pytest_codereview.change.git import DISTURBING_VARIABLES, Repository
from pytest_codereview.change.model import FileChange
from pytest_codereview.change.snapshot import SUBMODULE_MODE, Entry, Snapshot
from pytest_codereview.errors import ReviewError
from pytest_codereview.evaluation.cases import Case, Expectation, Place
from pytest_codereview.trial import overlaid

# Fixed, so that a case has the same commit ids on every run.
SIGNATURE = "author <author@example.invalid> 946684800 +0000"


@dataclass(frozen=True, kw_only=True)
class Staged:
    """A checkout of the branch `change`, which is one commit ahead of `main`."""

    root: Path
    base: str
    head: str
    files: tuple[FileChange, ...]
    expected: tuple[Expectation, ...]  # each with its places
    left_out: tuple[str, ...]  # unchanged files whose content the clone lacks


def check_available(case: Case, environment: Mapping[str, str]) -> None:
    with _opened(case, environment) as source:
        _absent_files(case, *_versions(case, source))


def stage(case: Case, root: Path, environment: Mapping[str, str] = os.environ) -> Staged:
    """The case's own clone is only read. `root` gets no history, commit message or remote from it."""
    with _opened(case, environment) as source:
        before, after = _versions(case, source)
        if left_out := _absent_files(case, before, after):
            before, after = (overlaid(side, dict.fromkeys(left_out)) for side in (before, after))
        base = _commit(before)
        head = _commit(after, f"parent {base}\n")
        files = tuple(changed_files(before, after))
        pack = source.run(
            "pack-objects", "-q", "--revs", "--window=0", "--stdout", stdin=f"{head}\n".encode()
        )
        plain = source.plain_environment
        object_format = source.line("rev-parse", "--show-object-format")
    root.mkdir(parents=True, exist_ok=True)
    initialise = ["git", "init", "-q", "--template=", "-b", "change", f"--object-format={object_format}"]
    subprocess.run(initialise, cwd=root, env=plain, check=True)
    subprocess.run(
        ["git", "index-pack", "--stdin"],
        cwd=root,
        env=plain,
        input=pack,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    with _reading(root, plain) as copy:
        copy.run("update-ref", "refs/heads/main", base)
        copy.run("update-ref", "refs/heads/change", head)
        copy.run("read-tree", "--reset", "-u", head)
    changed = tuple(_changed_places(files))
    expected = tuple(replace(each, places=each.places or changed) for each in case.expected)
    return Staged(root=root, base=base, head=head, files=files, expected=expected, left_out=left_out)


def keep_tree(staged: Staged, trees: Path, environment: Mapping[str, str]) -> Path:
    """The head as plain files, in a folder whose name tells nothing."""
    folder = trees / staged.head[:16]
    with _reading(staged.root, environment) as copy:
        copy.run("-c", "core.symlinks=false", "checkout-index", "-af", f"--prefix={folder.as_posix()}/")
    return folder


@contextmanager
def _reading(root: Path, environment: Mapping[str, str]) -> Iterator[Repository]:
    plain = {name: value for name, value in environment.items() if name not in DISTURBING_VARIABLES}
    with (
        tempfile.TemporaryDirectory(prefix="codereview-") as scratch,
        closing(Repository(root, plain, Path(scratch))) as repository,
    ):
        yield repository


@contextmanager
def _opened(case: Case, environment: Mapping[str, str]) -> Iterator[Repository]:
    if not (case.repository / ".git").exists():
        raise ReviewError(
            f"Case {case.id}: {case.repository} is not a clone. Clone the repository there, or set --repos."
        )
    with _reading(case.repository, environment) as source:
        yield source


def _versions(case: Case, source: Repository) -> tuple[Snapshot, Snapshot]:
    def commit(ref: str) -> str:
        if found := source.commit_of(ref):
            return found
        raise ReviewError(f"Case {case.id}: '{ref}' is not a commit in {case.repository}. Fetch it.")

    def snapshot(name: str) -> Snapshot:
        return Snapshot(source, source.line("rev-parse", f"{name}^{{tree}}"))

    head = commit(case.head)
    if case.base is not None:
        fork = source.line("merge-base", commit(case.base), head, allow=(0, 1))
        if not fork:
            raise ReviewError(f"Case {case.id}: base and head have no common ancestor. Fetch more history.")
        before, after = snapshot(fork), snapshot(head)
    else:
        # Both sides start from the parent, so the fix's tests, changelog and docs are in neither.
        whole, parent = snapshot(head), snapshot(commit(f"{head}^"))
        before = overlaid(parent, _without_failing_tests(case, parent))
        after = overlaid(before, _entries_at(case, whole, parent))
        if case.kind == "regression":
            before, after = after, before
    if before.tree == after.tree:
        raise ReviewError(
            f"Case {case.id}: the change is empty. Check its commits, their order and its paths."
        )
    return before, after


def _absent_files(case: Case, before: Snapshot, after: Snapshot) -> tuple[str, ...]:
    """A filtered clone lacks large files. A review can do without those that the change does not touch."""
    files = {pair for side in (before, after) for pair in side.entries.items()}
    asked = "".join(f"{entry.blob}\n" for _, entry in files if entry.mode != SUBMODULE_MODE)
    answers = before.repository.run("cat-file", "--batch-check", "--buffer", stdin=asked.encode()).decode()
    missing = {line.split()[0] for line in answers.splitlines() if line.endswith(" missing")}
    paths = tuple(sorted({path for path, entry in files if entry.blob in missing}))
    for path in paths:
        if before.entries.get(path) != after.entries.get(path):
            raise ReviewError(f"Case {case.id}: {case.repository} lacks the changed file {path}. Fetch it.")
    return paths


def _entries_at(case: Case, commit: Snapshot, parent: Snapshot) -> dict[str, Entry | None]:
    paths = {
        p for named in case.paths for p in (named, *commit.paths_under(named), *parent.paths_under(named))
    }
    return {
        path: commit.entries.get(path) for path in paths if path in commit.entries or path in parent.entries
    }


def _without_failing_tests(case: Case, parent: Snapshot) -> dict[str, bytes]:
    """A test that the fix only edited is in the parent too, where it may vouch for the defect."""
    edited: dict[str, bytes] = {}
    for node_id in case.failing_tests:
        path, *names = node_id.partition("[")[0].split("::")
        if names and (source := edited.get(path) or parent.content(path)):
            try:
                edited[path] = _without_definition(source, names)
            except SyntaxError as error:
                raise ReviewError(
                    f"Case {case.id}: {path} cannot be parsed ({error.msg}), so its failing test cannot be "
                    "removed. Leave the case out."
                ) from None
    return edited


def _without_definition(source: bytes, names: list[str]) -> bytes:
    body = ast.parse(source).body
    for name in names:
        siblings = body
        kinds = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
        node = next((each for each in body if isinstance(each, kinds) and each.name == name), None)
        if node is None:
            return source
        body = node.body
    assert node
    lines = source.splitlines(keepends=True)
    start, stop = min(each.lineno for each in (node, *node.decorator_list)) - 1, node.end_lineno
    while start and not lines[start - 1].strip():
        start -= 1
    filler = [b" " * node.col_offset + b"pass\n"] if len(siblings) == 1 and node.col_offset else []
    return b"".join([*lines[:start], *filler, *lines[stop:]])


def _commit(snapshot: Snapshot, parent: str = "") -> str:
    text = f"tree {snapshot.tree}\n{parent}author {SIGNATURE}\ncommitter {SIGNATURE}\n\n"
    name = snapshot.repository.run("hash-object", "-w", "-t", "commit", "--stdin", stdin=text.encode())
    return name.decode().strip()


def _changed_places(files: tuple[FileChange, ...]) -> Iterator[Place]:
    for file in files:
        for hunk in file.hunks:
            yield Place(file.path, hunk.added.start, max(hunk.added.start, hunk.added.stop - 1))
            if hunk.removed:
                yield Place(file.path, hunk.removed.start, hunk.removed.stop - 1, "base")
