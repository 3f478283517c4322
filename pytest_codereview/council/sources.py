"""Ties findings to the frozen files."""

from __future__ import annotations

import unicodedata
from dataclasses import replace
from functools import cache

from pytest_codereview.change.masking import mask
from pytest_codereview.change.model import Change
from pytest_codereview.council.prompts import inert
from pytest_codereview.evidence.rendering import printable_name
from pytest_codereview.evidence.symbols import symbol_at
from pytest_codereview.judgement.adjudication import locate
from pytest_codereview.judgement.anchoring import SourceFile
from pytest_codereview.judgement.finding import Finding, Side
from pytest_codereview.judgement.identity import finding_id

PROSE_FIELDS = ("title", "claim", "evidence", "failure_scenario", "suggestion", "replacement", "excerpt")
SIDES: tuple[Side, ...] = ("head", "base")


def _spellings(path: str) -> tuple[str, ...]:
    """An odd name comes back as the model was shown it, with or without quotes, or as it types it."""
    shown = inert(printable_name(path))
    return inert(path), shown, shown.strip('"'), unicodedata.normalize("NFC", path)


class Sources:
    def __init__(self, change: Change) -> None:
        self.change = change
        self.file = cache(self._file)
        self._true_names = {name: path for path in change.by_path for name in _spellings(path)}

    def _file(self, name: str) -> SourceFile | None:
        tidy = name.strip().replace("\\", "/").removeprefix("./")
        spellings = (name, self._true_names.get(name, tidy), tidy.removeprefix("/"))
        known = (
            path for path in spellings if path in self.change.by_path or path in self.change.head.entries
        )
        if (path := next(known, None)) is None:
            return None
        file = self.change.by_path.get(path)
        if file is None:
            lines = self.change.shown(path)
            return None if lines is None else SourceFile(path=path, lines={"head": lines})
        return SourceFile(
            path=file.path,
            lines={side: self.change.shown(file.path, side) or [] for side in SIDES},
            changed={side: file.changed_lines(side) for side in SIDES},
            gaps={hunk.added.start for hunk in file.hunks if not hunk.added},
        )

    def located(self, finding: Finding, *, prefer: Side | None = None) -> Finding:
        """A model's finding on its true lines, with its id. It may come back unsupported or unanchored."""
        return self.identified(locate(finding, self.file(finding.file), prefer=prefer))

    def identified(self, finding: Finding) -> Finding:
        is_placed = finding.disposition not in ("unanchored", "unsupported")
        lines = self.lines_of(finding) if is_placed else []
        texts = {name: mask(getattr(finding, name)) for name in PROSE_FIELDS}
        finding = replace(
            finding,
            **texts,  # type: ignore[arg-type]
            symbol=symbol_at(finding.file, lines, finding.line) if lines else "",
            counterpart=(quote := finding.counterpart) and replace(quote, excerpt=mask(quote.excerpt)),
        )
        return replace(finding, id=finding_id(finding))

    def lines_of(self, finding: Finding) -> list[str]:
        return self.change.shown(finding.file, finding.side) or []
