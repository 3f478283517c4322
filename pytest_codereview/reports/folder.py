"""Puts the reports on disk, and touches nothing that is not ours."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import date
from itertools import count
from pathlib import Path

from pytest_codereview.errors import ReviewError
from pytest_codereview.judgement.result import Result, Subject
from pytest_codereview.options import DEFAULT_REPORT_FOLDER
from pytest_codereview.reports.junit import junit
from pytest_codereview.reports.markdown import markdown, markdown_within
from pytest_codereview.reports.record import dump_result
from pytest_codereview.reports.scanning import code_quality, sarif
from pytest_codereview.reports.text import plain

LARGEST_JOB_SUMMARY = 1024 * 1024  # GitHub shows nothing at all of a step's summary beyond this

# Each report, how it is made, and how its first bytes tell it from somebody else's file of that name.
_REPORTS: dict[str, tuple[Callable[[Result], str], bytes]] = {
    "review.json": (dump_result, rb'\A\{\s*"version": \d+,\s*"verdict"'),
    "report.md": (markdown, rb"\A# Code review: [A-Z_]+\s+## Verdict"),
    "junit.xml": (junit, rb'<testsuite [^>]*name="pytest-codereview"'),
    "review.sarif": (sarif, rb'"name": "pytest-codereview"'),
    "code-quality.json": (code_quality, rb'\A\[\]\s*\Z|"check_name": "pytest-codereview/'),
}
_SIGNATURES = {name: signature for name, (_, signature) in _REPORTS.items()}
# A review leaves these alone, as a triage leaves a review's.
_TRIAGE_SIGNATURES = {"triage.json": rb'\A\{\s*"version": \d+,\s*"complete"', "triage.md": rb"\A# Triage: "}
_SUBFOLDERS = ("logs", "proofs")
_OTHER_FILES = (
    "logs/gate-*.log",
    "logs/reply-*.txt",
    "logs/engine.log",
    "proofs/test_proof_*.py",
    ".codereview-*.tmp",
)
_ELSEWHERE = "name another folder with --review-out"


def clear_reports(out: Path) -> None:
    """Make the folder ready, with nothing left of an earlier run. Give `out` with its links unresolved."""
    with _explained(f"The report folder {out} cannot be prepared", f"Make it writable, or {_ELSEWHERE}."):
        _prepare(out)
        for pattern in (*_REPORTS, *_OTHER_FILES):
            # glob passes over a plain name that is a link to nothing.
            for path in list(out.glob(pattern)) if "*" in pattern else [out / pattern]:
                path.unlink(missing_ok=True)


def write_reports(
    result: Result, out: Path, *, root: Path, environment: Mapping[str, str], save: bool
) -> list[str]:
    """Write every report, and return the lines that say where they are."""
    reports = {name: render(result).encode() for name, (render, _) in _REPORTS.items()}
    with _explained(
        f"The reports cannot be written to {out}", f"Make room or allow writing, or {_ELSEWHERE}."
    ):
        _prepare(out)
        with ExitStack() as undo:  # all or none, so that no report is left to contradict the status
            for name in reports:
                undo.callback((out / name).unlink, missing_ok=True)
            for name, content in reports.items():
                _write_atomically(out / name, content)
            undo.pop_all()
    lines = [
        f"Report: {_shown(out / 'report.md')} (also {', '.join(n for n in reports if n != 'report.md')})"
    ]
    safe = f"The reports are in {out}."
    if save:
        folder = root / "docs" / "reviews"
        with _explained(f"The review cannot be saved in {folder}", f"Make that a writable folder. {safe}"):
            lines.append(f"Saved: {_shown(_save(reports['report.md'], folder, result.subject))}")
    if environment.get("GITHUB_ACTIONS") and (summary := environment.get("GITHUB_STEP_SUMMARY")):
        remedy = f"In a container, mount that file or unset GITHUB_STEP_SUMMARY. {safe}"
        with _explained(f"The job summary {summary} cannot be written", remedy):
            if not _append_job_summary(result, Path(summary)):
                lines.append("This step's job summary is full, so the review was not added to it.")
    return [plain(line) for line in lines]


def replace_triage(out: Path, reports: Mapping[str, str]) -> list[Path]:
    """Leave only `reports`, by name, of a triage's files: none, to make the folder ready. Returns them."""
    with _explained(
        f"The triage cannot be written to {out}", f"Make room or allow writing, or {_ELSEWHERE}."
    ):
        _prepare(out, _TRIAGE_SIGNATURES)
        for name in _TRIAGE_SIGNATURES:
            if name in reports:
                _write_atomically(out / name, reports[name].encode())
            else:
                (out / name).unlink(missing_ok=True)
    return [_shown(out / name) for name in reports]


@contextmanager
def _explained(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        culprit = f" ({error.filename2 or error.filename})" if error.filename else ""
        raise ReviewError(f"{what}: {error.strerror or error}{culprit}. {remedy}") from None


def _prepare(out: Path, signatures: Mapping[str, bytes] = _SIGNATURES) -> None:
    for name in _SUBFOLDERS:
        _refuse_links(out / name, f"Remove the link, or {_ELSEWHERE}.")
    out.mkdir(parents=True, exist_ok=True)
    if out.name != DEFAULT_REPORT_FOLDER:
        for name, signature in signatures.items():
            if os.path.lexists(out / name) and not _opens_with(out / name, signature):
                raise ReviewError(
                    f"{out / name} was not written by a review, and would be lost. Move it, or {_ELSEWHERE}."
                )
    elif (out / ".gitignore").is_symlink():
        (out / ".gitignore").unlink()  # git would not read it
    # By name, never `*`: the folder may hold other files, now or later.
    ignored = "".join(
        f"/{name}\n"
        for name in (".gitignore", *_REPORTS, *_TRIAGE_SIGNATURES, *_OTHER_FILES, "proofs/__pycache__/")
    )
    if not os.path.lexists(out / ".gitignore"):
        heading = "# Written by pytest-codereview, to keep its reports out of git."
        _write_atomically(out / ".gitignore", f"{heading}\n{ignored}".encode())


def _refuse_links(folder: Path, remedy: str) -> None:
    """`folder` and its parent must be real. So must every step above that a commit could have planted."""
    for height, step in enumerate([folder, *folder.absolute().parents]):
        if step.is_symlink() and (height < 2 or any((above / ".git").exists() for above in step.parents)):
            raise ReviewError(f"{step} is a link, and a review never writes through one. {remedy}")


def _opens_with(path: Path, signature: bytes) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.search(signature, file.read(512)))


def _write_atomically(path: Path, content: bytes) -> None:
    # Not tempfile: its files are private, and a CI system may collect ours as another user.
    temporary = path.with_name(f".codereview-{os.urandom(6).hex()}.tmp")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _save(report: bytes, folder: Path, subject: Subject) -> Path:
    _refuse_links(folder, "Replace it with a folder, or copy report.md there yourself.")
    folder.mkdir(parents=True, exist_ok=True)
    stem = f"{date.today()}-{_topic(subject)}"
    paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}-review.md" for number in count(1))
    while True:
        path = next(paths)
        try:
            path.touch(exist_ok=False)  # claims the name, also against another run
        except FileExistsError:
            if path.is_file() and path.read_bytes().replace(b"\r\n", b"\n") == report:
                return path
        else:
            _write_atomically(path, report)
            return path


def _topic(subject: Subject) -> str:
    number = re.findall(r"\d+", subject.pull_request or "")
    name = subject.branch or (f"pr-{number[-1]}" if number else subject.head)
    return re.sub(r"[\W_]+", "-", name.lower())[:50].strip("-") or "change"


def _append_job_summary(result: Result, path: Path) -> bool:
    with path.open("ab") as file:
        gap = b"\n\n" if file.tell() else b""
        text = markdown_within(result, LARGEST_JOB_SUMMARY - file.tell() - len(gap))
        if text:
            file.write(gap + text.encode())
    return text is not None


def _shown(path: Path) -> Path:
    """Relative to the current folder where possible, so that a terminal can open it."""
    try:
        return path.relative_to(Path.cwd())
    except (ValueError, OSError):
        return path
