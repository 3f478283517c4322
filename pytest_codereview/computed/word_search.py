"""Which files of a snapshot hold which words, so that a lens parses only those."""

from __future__ import annotations

import re
from collections.abc import Collection

from pytest_codereview.change.snapshot import Snapshot, decode

WORD = re.compile(r"\w+")
# git tries each word in turn. Past this many, reading every file once is quicker.
MOST_WORDS_FOR_GIT = 12
_SEPARATORS = bytes(byte if byte > 127 or WORD.match(chr(byte)) else 32 for byte in range(256))


def files_with(snapshot: Snapshot, words: Collection[str], suffixes: Collection[str]) -> dict[str, set[str]]:
    """For each file that holds any of the words, those that it holds. Never-send files are left out."""
    found: dict[str, set[str]] = {}
    if len(words) <= MOST_WORDS_FOR_GIT:
        pathspecs = [f"*{suffix}" for suffix in suffixes]
        for match in snapshot.grep(sorted(words), pathspecs=pathspecs, whole_words=True):
            found.setdefault(match.path, set()).update(w for w in WORD.findall(match.text) if w in words)
        return found
    wanted, endings = {word.encode() for word in words}, tuple(suffixes)
    for path in snapshot.entries:
        if path.endswith(endings):
            held = wanted.intersection((snapshot.content(path) or b"").translate(_SEPARATORS).split())
            if held and snapshot.may_send(path):
                found[path] = set(map(decode, held))
    return found
