"""Ticket drafts for what `fix` leaves: Markdown, and CSV for Jira's importer."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from pytest_codereview.errors import ReviewError
from pytest_codereview.fixing.plan import Item
from pytest_codereview.reports import markup, wording
from pytest_codereview.reports.text import clip, one_line, plain

COLUMNS = ("Summary", "Issue Type", "Priority", "Labels", "Labels", "Description")
PRIORITIES = {"critical": "Highest", "major": "High", "minor": "Low"}
LONGEST_SUMMARY, LONGEST_DESCRIPTION = 250, 30_000  # Jira takes 255 and 32,767
# A spreadsheet that expects another separator also starts a cell after each of these.
FORMULA_START = re.compile(r"(?:^|(?<=[;\t\n]))(?=[^\S\n\t]*+\"*+[=+\-@\uff1d\uff0b\uff0d\uff20])")


def write_tickets(items: Sequence[Item], out: Path) -> Path:
    """Into a new folder each time, since people edit drafts."""
    folders = (out / f"tickets-{number}" for number in itertools.count(1))
    folder = next(folder for folder in folders if not folder.exists() and not folder.is_symlink())
    files = {".gitignore": "*\n", "tickets.md": as_markdown(items), "tickets.csv": as_csv(items)}
    try:
        folder.mkdir()
        for name, text in files.items():
            (folder / name).write_bytes(text.encode())
    except OSError as error:
        raise ReviewError(f"The ticket drafts cannot be written to {folder}: {error.strerror}.") from None
    return folder


def as_markdown(items: Sequence[Item]) -> str:
    blocks = ["# Ticket drafts"]
    for item in items:
        finding = item.finding
        blocks += [
            f"## {markup.inline(finding.title)}",
            f"{finding.severity}, {markup.code(wording.place(finding))}, {markup.code(finding.id)}",
            markup.fenced(finding.excerpt, markup.language_of(finding.file)),
            *(markup.prose(text, label) for label, text in _paragraphs(item)),
        ]
        if finding.proof and finding.proof.proved:
            blocks += ["**Done when this test passes:**", markup.fenced(finding.proof.test, "py")]
    return "\n\n".join(blocks) + "\n"


def as_csv(items: Sequence[Item]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    for item in items:
        finding = item.finding
        paragraphs = [
            f"{wording.place(finding)} ({finding.id})\n{finding.excerpt}",
            *(f"{label}: {text}" for label, text in _paragraphs(item)),
        ]
        # Jira's wiki markup could embed, link and mention, except inside {noformat}.
        body = re.sub(r"(?i)\{(?=noformat)", "{ ", clip(plain("\n\n".join(paragraphs)), LONGEST_DESCRIPTION))
        summary = _as_text(f"Review: {plain(one_line(finding.title))}")[:LONGEST_SUMMARY]
        description = f"{{noformat}}\n{_as_text(body)}\n{{noformat}}"
        lens = _as_text(one_line(finding.lens))
        writer.writerow([summary, "Bug", PRIORITIES[finding.severity], "code-review", lens, description])
    return text.getvalue()


def _paragraphs(item: Item) -> list[tuple[str, str]]:
    label = "Too big to fix automatically" if item.state == "too-big" else "Needs a person"
    return [*wording.explanation(item.finding), (label, item.note)]


def _as_text(cell: str) -> str:
    return FORMULA_START.sub("'", cell)
