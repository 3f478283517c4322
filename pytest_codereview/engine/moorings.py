"""Ties each finding to a passage, and to the code that it relies on."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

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

    def basis(self, finding: Finding, host: Passage) -> str:
        """Changes when the finding's code does, or code that either of them names."""
        related = self._named_by("\n".join((_text(finding), *(row.text for row in host.rows))))
        around: list[str] = []
        if host.file.path != finding.file or not host.covers(finding.side, finding.line, finding.end_line):
            first = max(0, finding.line - SURROUNDING_LINES)
            around = self._sources.lines_of(finding)[first : finding.end_line + SURROUNDING_LINES]
        return digest(host.key, self._pack.evidence_key(host), sorted(p.key for p in related), around)

    def offset(self, finding: Finding, host: Passage) -> int:
        return finding.line - _first_line(finding, host)

    def relocated(self, finding: Finding, host: Passage, offset: int) -> Finding:
        """A stored finding on today's lines. It comes back unanchored if its code is gone."""
        if finding.disposition != "kept":
            return finding
        moved = replace(finding, line=_first_line(finding, host) + offset)
        return self._sources.located(moved, prefer=finding.side)

    def _named_by(self, text: str) -> list[Passage]:
        names = dict.fromkeys(re.findall(r"[^\W\d]\w*", text))
        return list(dict.fromkeys(passage for name in names for passage in self._defining.get(name, ())))


def _text(finding: Finding) -> str:
    return "\n".join((finding.excerpt, finding.claim, finding.evidence, finding.failure_scenario))


def _first_line(finding: Finding, host: Passage) -> int:
    # Passages with one key may differ in their leading blank lines.
    rows = [row for row in host.rows if row.text.strip()] if host.file.path == finding.file else []
    return next((row.number for row in rows if (row.mark == "-") == (finding.side == "base")), 0)
