"""Finds credentials in the text that a change adds, whether or not lenses may read it."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from pytest_codereview.change.masking import (
    LONGEST_PRIVATE_KEY,
    MASK,
    PLACEHOLDER,
    TOKENS,
    Secret,
    find_secrets,
    mask,
)
from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.change.notebooks import is_notebook
from pytest_codereview.change.snapshot import Snapshot, decode
from pytest_codereview.computed.protocol import Scene
from pytest_codereview.judgement.finding import Finding

MOST_FINDINGS = 25  # of the blocking ones, and again of the others
WINDOW = 1 << 20
SUSPECT_BUDGET = 8 * WINDOW  # beyond it, only the shapes that can block are looked for
COST_OF_A_MATCH = 300  # as many characters as can be scanned in the time that it takes to judge one
LONGEST_EXCERPT = 400
SAMPLE_PATH = re.compile(
    r"(^|/|_)(fixtures?|examples?|samples?|demos?|mocks?|docs?|testing|\w*tests?)_*[/.]", re.I
)
MADE_UP_WORD = re.compile(r"fake|test|mock|sample|invalid|secret|token", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Sighting:
    file: FileChange
    kind: str
    line: int
    excerpt: str  # masked
    doubt: str  # why it does not block; empty when it does


def find(scene: Scene) -> Iterator[Finding]:
    scan = _Scan(scene.change)
    scan.run()
    if max(len(scan.blocking), len(scan.doubtful)) > MOST_FINDINGS:
        scene.note(f"more secrets were found than the {MOST_FINDINGS} of each severity that are listed")
    elif scan.budget < 0:
        scene.note("in part of this large change, only private keys and known token formats were looked for")
    yield from map(_finding, [*scan.blocking[:MOST_FINDINGS], *scan.doubtful[:MOST_FINDINGS]])


class _Scan:
    def __init__(self, change: Change) -> None:
        self.change = change
        self.blocking: list[Sighting] = []
        self.doubtful: list[Sighting] = []
        self.budget = SUSPECT_BUDGET

    def run(self) -> None:
        for file in sorted(self.change.files, key=lambda file: not file.is_reviewable):
            if file.new and not (file.old and file.old.blob == file.new.blob):
                for sighting in _Reader(self, file).sightings():
                    (self.doubtful if sighting.doubt else self.blocking).append(sighting)
                    if len(self.blocking) > MOST_FINDINGS:
                        return

    @property
    def wants_doubtful(self) -> bool:
        return len(self.doubtful) <= MOST_FINDINGS

    @cached_property
    def removed(self) -> set[str]:
        """The secrets in the old text of the changed files: these were moved, not added."""
        base, files = self.change.base, self.change.files
        texts = (_raw_text(base, file.old_path) for file in files if file.old and file.removed)
        return {text[s.start : s.end] for text in texts for s in find_secrets(text, suspects=False)}


def _raw_text(snapshot: Snapshot, path: str) -> str:
    text = None if is_notebook(path) else snapshot.text(path)
    if text is not None:
        return text
    content = snapshot.content(path) or b""
    # Windows PowerShell writes `.env` files as UTF-16, which git takes for binary.
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    return decode(content) if is_notebook(path) else ""


class _Reader:
    """Reads one file from start to end, a window at a time, so that the scan can stop early."""

    def __init__(self, scan: _Scan, file: FileChange) -> None:
        self._scan, self._change, self._file = scan, scan.change, file
        self._text = _raw_text(scan.change.head, file.path)
        self._holds_samples = file.kind in ("test", "prose", "lockfile") or bool(
            SAMPLE_PATH.search(file.path)
        )
        self._seen: set[str] = set()
        self._position, self._line = 0, 1

    def sightings(self) -> Iterator[Sighting]:
        for start in range(0, len(self._text), WINDOW):
            yield from self._in_window(start)

    def _in_window(self, start: int) -> Iterator[Sighting]:
        scan, offset = self._scan, max(0, start - LONGEST_EXCERPT)
        window = self._text[offset : start + WINDOW + LONGEST_PRIVATE_KEY]
        suspects = scan.budget >= 0 and scan.wants_doubtful and not self._holds_samples
        secrets = find_secrets(window, suspects=suspects)
        scan.budget -= (len(window) + COST_OF_A_MATCH * len(secrets)) * suspects
        for index, secret in enumerate(secrets):
            if secret.continues or not start <= offset + secret.start < start + WINDOW:
                continue
            # Keys of one type may share their first line, so the second tells them apart.
            rest = [more for more in secrets[index + 1 : index + 4] if more.continues]
            pieces = [window[piece.start : piece.end] for piece in (secret, *rest)]
            value = "\n".join(pieces)
            is_sample = secret.kind in TOKENS and not secret.certain and PLACEHOLDER.search(value)
            if value in self._seen or is_sample:
                continue
            self._seen.add(value)
            if self._file.old and all(piece in self._old_text for piece in pieces):
                continue
            doubt = self._doubt(secret, pieces)
            if not doubt or scan.wants_doubtful:
                line, excerpt = self._locate(offset + secret.start, offset + secret.end)
                yield Sighting(file=self._file, kind=secret.kind, line=line, excerpt=excerpt, doubt=doubt)

    @cached_property
    def _old_text(self) -> str:
        return _raw_text(self._change.base, self._file.old_path)

    def _locate(self, start: int, end: int) -> tuple[int, str]:
        text, file, head = self._text, self._file, self._change.head
        if is_notebook(file.path):  # lines count in the cell sources, which hold no outputs
            text = head.text(file.path) or ""
            start, end = (found := text.find(self._text[start:end])), found + end - start
            if found < 0:
                return 0, ""
            line = text.count("\n", 0, start) + 1
        else:
            line = self._line = self._line + text.count("\n", self._position, start)
            self._position = start
        if not (head.may_send(file.path) and head.may_send(file.old_path)):
            return line, ""
        before = text[max(0, start - LONGEST_EXCERPT) : start].rpartition("\n")[2]
        after = text[end : end + LONGEST_EXCERPT].partition("\n")[0]
        if len(before) + len(after) >= LONGEST_EXCERPT:
            return line, ""
        whole = mask(before + text[start:end] + after)
        return line, mask(before + MASK + after) if text[start:end] in whole else whole

    def _doubt(self, secret: Secret, pieces: list[str]) -> str:
        if not secret.certain:
            return "Its shape alone does not show that it is a live credential."
        if self._scan.removed.issuperset(pieces):
            return "The change only moves it: it was in the repository before."
        if not self._holds_samples:
            return ""
        if secret.kind == "private key":
            is_fixture = self._file.kind != "prose"
            return "Keys among tests and examples are usually made for them." if is_fixture else ""
        return "It reads like a made-up sample." if _reads_as_made_up(pieces[0]) else ""


def _reads_as_made_up(value: str) -> bool:
    """People type words, `abcdef` and `123456`; a generator almost never does."""
    steps = "".join("+" if 0 <= ord(b) - ord(a) <= 1 else " " for a, b in pairwise(value.lower()))
    return "+++++" in steps or bool(MADE_UP_WORD.search(value))


def _finding(sighting: Sighting) -> Finding:
    file, kind = sighting.file, sighting.kind
    place = f"Line {sighting.line}" if sighting.line else "An output or the metadata of the notebook"
    shown = "The value is masked." if sighting.excerpt else "The text is not quoted."
    return Finding(
        lens="secrets",
        severity="minor" if sighting.doubt else "critical",
        file=file.path,
        line=sighting.line,
        excerpt=sighting.excerpt,
        title=f"Possible {kind} in {file.path}" if sighting.doubt else f"Committed {kind} in {file.path}",
        claim=f"The change adds what has the shape of a credential ({kind}). {sighting.doubt}".strip(),
        evidence=f"{place} matches that shape, and the file did not hold the value before. {shown}",
        failure_scenario="Anyone who can read the repository, a fork or a CI log can use it, even after "
        "a later commit deletes it.",
        suggestion="If it is real, revoke it, remove it from the commits, and read it from the environment "
        "or a secret store. If it is a sample, put EXAMPLE in it or assemble it at run time.",
    )
