"""Runs chosen tests in a temporary copy of a snapshot, apart from the user's working tree."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Literal

from pydantic import TypeAdapter, ValidationError

from pytest_codereview import trial_probe
from pytest_codereview.change.edits import is_inside
from pytest_codereview.change.git import Repository, split_paths
from pytest_codereview.change.snapshot import Entry, Snapshot
from pytest_codereview.errors import ReviewError
from pytest_codereview.evidence.tool_output import clean, clean_pieces, credential_values, head_and_tail
from pytest_codereview.processes import run_process, untrusted_environment
from pytest_codereview.sandbox import Sandbox

# `assertion` and `exception` arose in the test's body; `error` in collection, an import or a fixture.
Outcome = Literal["passed", "assertion", "exception", "error", "skipped", "timeout", "not-run"]
# New content, a file that git already holds, or None to delete.
Overlay = Mapping[str, bytes | Entry | None]
# What a build leaves beside the source. Other ignored files may be private, and are not copied.
BUILT_FILE = re.compile(r"(?:\.(?:so|pyd|dylib)|(?:^|/)_{0,2}version_{0,2}\.py|_pb2(?:_grpc)?\.py)$")
LARGEST_RECORD_BYTES = 200_000_000
PYTEST = (
    *("-m", "pytest", "-p", "sitecustomize", "--rootdir=.", "--color=no", "--tb=short"),
    "--continue-on-collection-errors",
)


@dataclass(frozen=True, kw_only=True)
class Case:
    node_id: str = ""
    outcome: Outcome = "not-run"
    exception: str = ""  # the type's name
    message: str = ""  # masked
    raised_at: str = ""  # the innermost `path:line` inside the repository

    @property
    def failed(self) -> bool:
        return self.outcome in ("assertion", "exception", "error")


@dataclass(frozen=True, kw_only=True)
class Trial:
    cases: tuple[Case, ...] = ()  # at least one for each id that was asked for, unless there is a problem
    problem: str | None = None  # why nothing can be told; there are then no cases
    output: str = ""  # pytest's own, bounded and masked


@dataclass(frozen=True, kw_only=True)
class _Event(Case):
    event: str
    what: str = ""


@dataclass(frozen=True, kw_only=True)
class Copy:
    """A snapshot on disk. Python processes that run with its environment import from it."""

    folder: Path  # holds everything that a run may write
    root: Path
    record: IO[bytes]  # opened before any test runs, so that none can put a link or a pipe in its place
    sandbox: Sandbox | None

    def environment(self, environment: Mapping[str, str]) -> dict[str, str]:
        variables = self.sandbox.environment(environment) if self.sandbox else dict(environment)
        search_path = filter(None, [str(self.folder / "probe"), variables.get("PYTHONPATH")])
        return variables | {
            "PYTHONPATH": os.pathsep.join(search_path),
            "COVERAGE_FILE": str(self.folder / "coverage"),  # the user's own must not be overwritten
        }

    def wrap(self, argv: Sequence[str], cwd: Path) -> Sequence[str]:
        return self.sandbox.wrap(argv, folder=self.folder, copy=self.root, cwd=cwd) if self.sandbox else argv

    def events(self) -> list[_Event]:
        """Raises ReviewError when what ran was not, or may not have been, the copy's code."""
        self.record.seek(0)
        rows = self.record.read(LARGEST_RECORD_BYTES).splitlines()
        try:
            events = list(map(TypeAdapter(_Event).validate_json, rows))
        except ValidationError:
            raise ReviewError("the record of the tests is damaged or too large") from None
        for event in events:
            # In the sandbox, a process that escapes the probe still finds the copy at the tree's path.
            if event.event == "leak" or (event.event == "unwatched" and not self.sandbox):
                raise ReviewError(clean(f"the tests reached past the copy, to {event.what}"))
        return events


def run_trial(
    snapshot: Snapshot,
    node_ids: Sequence[str],
    *,
    environment: Mapping[str, str],
    overlay: Overlay | None = None,
    rootdir: str = ".",
    timeout: float = 120,
    stop_at_failure: bool = False,
    sandbox: Sandbox | None = None,
) -> Trial:
    """`rootdir` and the overlay's paths start from the repository's root, and node ids from `rootdir`.

    An id may name a file, a class or a function, and then stands for every case in it.
    With no ids, the project's own settings choose the tests.
    """
    try:
        snapshot = snapshot if not overlay else overlaid(snapshot, overlay)
        with copy_of(snapshot, sandbox, node_ids=node_ids, stop_at_failure=stop_at_failure) as copy:
            cwd = copy.root / rootdir
            files = sorted({node_id.partition("::")[0] for node_id in node_ids})
            files = [f"./{file}" for file in files if (cwd / file).exists()]
            if node_ids and not files:
                return Trial(
                    cases=tuple(Case(node_id=node_id, message="no such file") for node_id in node_ids)
                )
            argv = [sys.executable, *PYTEST, f"--basetemp={copy.folder / 'temporary'}", *files]
            return _run(argv, node_ids, copy=copy, cwd=cwd, environment=environment, timeout=timeout)
    except (ReviewError, OSError) as error:
        return Trial(problem=f"the tests could not be started in a copy: {error}")


@contextmanager
def copy_of(
    snapshot: Snapshot,
    sandbox: Sandbox | None,
    *,
    node_ids: Sequence[str] = (),
    stop_at_failure: bool = False,
) -> Iterator[Copy]:
    # In the scratch folder, which is removed even when the review is cancelled.
    with tempfile.TemporaryDirectory(dir=snapshot.repository.scratch, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        root = _make_copy(snapshot, folder, node_ids, stop_at_failure)
        with (folder / "probe" / trial_probe.RECORD_FILE).open("rb") as record:
            yield Copy(folder=folder, root=root, record=record, sandbox=sandbox)


def overlaid(snapshot: Snapshot, overlay: Overlay) -> Snapshot:
    """Built as a git tree, so that no file is ever written through a link."""
    repository, rows = snapshot.repository, []
    for path, content in sorted(overlay.items(), key=lambda item: item[1] is not None):
        if not is_inside(path):
            raise ReviewError(f"'{path}' is not a path inside the repository")
        if isinstance(content, bytes):
            blob = repository.run("hash-object", "-w", "--stdin", stdin=content)
            is_executable = path in snapshot.entries and snapshot.entries[path].mode == "100755"
            content = Entry("100755" if is_executable else "100644", blob.decode().strip())
        entry = content or Entry("0", "0" * len(snapshot.tree))
        rows.append(os.fsencode(f"{entry.mode} {entry.blob}\t{path}\0"))
    with tempfile.TemporaryDirectory(dir=repository.scratch) as folder:
        index = Path(folder, "index")
        repository.run("read-tree", "--no-sparse-checkout", snapshot.tree, index=index)
        repository.run("update-index", "-z", "--index-info", stdin=b"".join(rows), index=index)
        return Snapshot(repository, repository.line("write-tree", index=index))


def ignored_paths(repository: Repository) -> list[str]:
    """What git ignores, so that a copy lacks it. A whole folder is one name that ends in a slash."""
    listing = repository.run("ls-files", "-zoi", "--exclude-standard", "--directory", index=repository.index)
    return split_paths(listing)


def _make_copy(snapshot: Snapshot, folder: Path, node_ids: Sequence[str], stop_at_failure: bool) -> Path:
    repository = snapshot.repository
    root, copy, probe = repository.root, folder / "copy" / repository.root.name, folder / "probe"
    snapshot.export(copy)
    for path in filter(BUILT_FILE.search, ignored_paths(repository)):
        target = (copy / path).resolve()
        if target.is_relative_to(copy) and target.parent.is_dir() and not target.exists():
            shutil.copy(root / path, target)
    on_disk = split_paths(
        repository.run("ls-files", "-zco", "--exclude-standard", "*.py", index=repository.index)
    )
    plan = {
        "root": str(root),
        "copy": str(copy),
        "node_ids": list(node_ids),
        "stop_at_failure": stop_at_failure,
        "differing": [path for path in on_disk if _differs(root / path, copy / path)],
    }
    probe.mkdir()
    (probe / trial_probe.PLAN_FILE).write_text(json.dumps(plan), encoding="utf-8")
    (probe / trial_probe.RECORD_FILE).touch()
    shutil.copy(trial_probe.__file__, probe / "sitecustomize.py")
    return copy


def _differs(file: Path, twin: Path) -> bool:
    return file.is_file() and (not twin.is_file() or file.read_bytes() != twin.read_bytes())


def _run(
    argv: Sequence[str],
    node_ids: Sequence[str],
    *,
    copy: Copy,
    cwd: Path,
    environment: Mapping[str, str],
    timeout: float,
) -> Trial:
    credentials = credential_values(environment)
    variables = untrusted_environment(copy.environment(environment)) | {"PWD": str(cwd)}
    with tempfile.TemporaryFile() as log:
        argv = copy.wrap(argv, cwd)
        ended = run_process(argv, cwd=cwd, environment=variables, timeout=timeout, stdout=log, stderr=log)
        output = head_and_tail(clean_pieces(log, credentials))
    try:
        events = copy.events()
    except ReviewError as problem:
        return Trial(problem=str(problem), output=output)
    last_line = output.rpartition("\n")[2]
    if not events and not ended.timed_out and "while loading conftest" not in output:
        return Trial(problem=f"pytest did not start in the copy: {last_line}", output=output)
    stopped = Case(outcome="timeout", message=f"stopped after {timeout:g} s")
    cases = _cases(events, node_ids, stopped if ended.timed_out else Case(outcome="error", message=last_line))
    return Trial(
        cases=tuple(replace(c, message=c.message and clean(c.message, credentials)) for c in cases),
        output=output,
    )


def _cases(events: list[_Event], node_ids: Sequence[str], stopped: Case) -> list[Case]:
    """`stopped` describes whatever was running if pytest did not reach its end."""
    cases: dict[str, Case] = {}
    running = None
    for event in events:
        if event.event in ("start", "finish"):
            running = event.node_id if event.event == "start" else None
        # A failure in a subtest or a teardown stands, whatever else passed.
        elif event.event == "outcome" and not cases.get(event.node_id, Case()).failed:
            cases[event.node_id] = _case(event, event.node_id)
    if running:
        cases[running] = replace(stopped, node_id=running)
    never_began = not any(event.event in ("start", "end") for event in events)
    collectors = [event for event in events if event.event == "collector"]
    for node_id in node_ids or [c.node_id for c in collectors] + ["."] * never_began:
        if node_id in cases or any(_holds(node_id, found) for found in cases):
            continue
        failed = (c for c in collectors if _holds(c.node_id, node_id) or _holds(node_id, c.node_id))
        cause = next(failed, stopped if never_began else Case(message="not collected, or not reached"))
        cases[node_id] = _case(cause, node_id)
    return list(cases.values())


def _case(source: Case, node_id: str) -> Case:
    return Case(
        node_id=node_id,
        outcome=source.outcome,
        exception=source.exception,
        message=source.message,
        raised_at=source.raised_at,
    )


def _holds(outer: str, inner: str) -> bool:
    return outer in ("", ".", inner) or inner.startswith((f"{outer}::", f"{outer}[", f"{outer}/"))
