"""Ties each finding to a passage, and to the code that it relies on."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pytest_codereview.change.model import FileChange
from pytest_codereview.council.catalogue import Lens
from pytest_codereview.council.sources import Sources
from pytest_codereview.digests import digest
from pytest_codereview.evidence.pack import Pack
from pytest_codereview.evidence.passages import Passage
from pytest_codereview.judgement.finding import Finding

SURROUNDING_LINES = 15


class Moorings:
    def __init__(self, pack: Pack, sources: Sources) -> None:
        self._pack = pack
        self._sources = sources
        self._in_file: dict[str, list[Passage]] = defaultdict(list)
        self._defining: dict[str, list[Passage]] = defaultdict(list)
        self.keys: dict[Passage, str] = {}  # unique, even for identical passages
        seen: Counter[str] = Counter()
        for passage in pack.passages:
            seen[passage.key] += 1
            self.keys[passage] = f"{passage.key}.{seen[passage.key]}"
            self._in_file[passage.file.path].append(passage)
            for name in {*passage.defines, passage.symbol.rpartition(".")[2]}:
                self._defining[name].append(passage)

    def in_file(self, path: str) -> list[Passage]:
        return self._in_file.get(path, [])

    def host(self, finding: Finding, among: Sequence[Passage]) -> Passage:
        """The passage that it is stored with: where it stands, or else the one most likely to cause it."""
        in_file = self.in_file(finding.file)
        covering = [p for p in in_file if p.covers(finding.side, finding.line, finding.end_line)]
        return (covering or self._named_by(_text(finding)) or in_file or among)[0]

    def basis(self, finding: Finding, host: Passage, lens: Lens | None = None) -> str:
        """Changes when the finding's code does, or code, files or documents that could answer it."""
        said = f"{_text(finding)}\n{finding.suggestion}"
        related = self._named_by("\n".join((said, *(row.text for row in host.rows))))
        for path, passages in self._in_file.items():
            is_named = path != finding.file and path.rpartition("/")[2] in said
            if is_named or (lens and _may_supply(passages[0].file, lens)):
                related += passages
        around: list[str] = []
        if host.file.path != finding.file or not host.covers(finding.side, finding.line, finding.end_line):
            first = max(0, finding.line - SURROUNDING_LINES)
            around = self._sources.lines_of(finding)[first : finding.end_line + SURROUNDING_LINES]
        evidence = self._pack.evidence_key(host), self._pack.context_key
        return digest(host.key, evidence, sorted({passage.key for passage in related}), around)

    def offset(self, finding: Finding, host: Passage) -> int:
        return finding.line - _first_line(finding, host)

    def relocated(self, finding: Finding, host: Passage, offset: int) -> Finding:
        """A stored finding on today's lines. It comes back unanchored if its code is gone."""
        if finding.disposition != "kept":
            return finding
        moved = replace(finding, line=_first_line(finding, host) + offset)
        return self._located(moved)

    def followed(self, earlier: Finding) -> Finding | None:
        """A finding whose passage has changed, wherever its quoted lines stand now."""
        bare = replace(earlier, disposition="kept", reason="", ruling=None, labels=(), history="new")
        renamed = [file.path for file in self._sources.change.files if file.old_path == earlier.file]
        for path in dict.fromkeys((*renamed, earlier.file)):
            finding = self._located(replace(bare, file=path))
            source = self._sources.file(path)
            is_changed = source and source.touches(finding.side, finding.line, finding.end_line)
            if finding.disposition == "kept" and (finding.symbol == earlier.symbol or is_changed):
                return finding
        if any(row.mark == "+" for passage in self.at_place_of(earlier) for row in passage.rows):
            return None  # edited where it stood, so the same lines elsewhere are not it
        opening = earlier.excerpt.strip().partition("\n")[0].strip()
        paths = dict.fromkeys(passage.file.path for passage in self.keys if opening in passage.changed_text)
        candidates = (self._located(replace(bare, file=path)) for path in paths)
        moved = [finding for finding in candidates if finding.disposition == "kept"]
        namesakes = [finding for finding in moved if finding.symbol == earlier.symbol]
        file_is_gone = earlier.file not in self._sources.change.head.entries
        return next(iter(namesakes or (moved if file_is_gone else ())), None)

    def at_place_of(self, finding: Finding) -> list[Passage]:
        return [passage for passage in self.in_file(finding.file) if passage.symbol == finding.symbol]

    def _located(self, finding: Finding) -> Finding:
        located = self._sources.located(finding, prefer=finding.side)
        # On the other side, a harmful line has been removed, or a harmful removal undone.
        return located if located.side == finding.side else replace(finding, disposition="unanchored")

    def _named_by(self, text: str) -> list[Passage]:
        names = dict.fromkeys(re.findall(r"[^\W\d]\w*", text))
        return list(dict.fromkeys(passage for name in names for passage in self._defining.get(name, ())))


def _may_supply(file: FileChange, lens: Lens) -> bool:
    """What these lenses miss, be it a test or a promised feature, may be added under any name."""
    judges_promises = "intent" in lens.needs or any("specs" in condition.context for condition in lens.when)
    return judges_promises or ("coverage" in lens.needs and file.kind == "test")


def _text(finding: Finding) -> str:
    return "\n".join((finding.excerpt, finding.claim, finding.evidence, finding.failure_scenario))


def _first_line(finding: Finding, host: Passage) -> int:
    # Passages with one key may differ in their leading blank lines.
    rows = [row for row in host.rows if row.text.strip()] if host.file.path == finding.file else []
    return next((row.number for row in rows if (row.mark == "-") == (finding.side == "base")), 0)
