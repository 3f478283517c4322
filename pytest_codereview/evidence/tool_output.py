"""Makes another program's output safe to store and show, however much of it there is."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO

from pytest_codereview.change.masking import LONGEST_PRIVATE_KEY, MASK, PRIVATE_KEY, mask
from pytest_codereview.processes import CREDENTIAL_VARIABLES, SHORTEST_CREDENTIAL

ESCAPE_SEQUENCES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])",
)
# With the marks that reorder text on screen, and what XML or UTF-8 cannot hold.
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
PIECE_CHARACTERS = 1 << 20
HEAD_CHARACTERS, TAIL_CHARACTERS = 3000, 5000


def credential_values(environment: Mapping[str, str]) -> tuple[str, ...]:
    """Each line of each credential variable, longest first so that none is left half masked."""
    values = (value for name, value in environment.items() if CREDENTIAL_VARIABLES.search(name))
    lines = {line.strip() for value in values for line in value.splitlines()}
    return tuple(sorted((line for line in lines if len(line) >= SHORTEST_CREDENTIAL), key=len, reverse=True))


def clean(text: str, credentials: Sequence[str] = ()) -> str:
    # Colours go first, since they may stand in the middle of a secret.
    text = mask(UNPRINTABLE.sub("", ESCAPE_SEQUENCES.sub("", text)))
    for value in credentials:
        text = text.replace(value, MASK)
    return text


def clean_line(text: str, credentials: Sequence[str] = (), *, limit: int = 300) -> str:
    line = " ".join(clean(text, credentials).split())
    return line if len(line) <= limit else f"{line[: limit - 3]}..."


def clean_pieces(stream: IO[bytes], credentials: Sequence[str]) -> Iterator[str]:
    """The whole of a file, cleaned, in pieces that are cut where no secret stands."""
    stream.seek(0)
    reader = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
    held = ""
    while piece := reader.read(PIECE_CHARACTERS):
        held += piece
        cut = _safe_cut(held, credentials) if len(piece) == PIECE_CHARACTERS else len(held)
        yield clean(held[:cut], credentials)
        held = held[cut:]
    reader.detach()
    yield clean(held, credentials)


def _safe_cut(text: str, credentials: Sequence[str]) -> int:
    """A little before the end, so that whatever starts before the cut can be seen whole."""
    last = len(text) - PIECE_CHARACTERS // 8
    boundaries = (text.rfind(separator, last // 2, last) + 1 for separator in '\n,;" ')
    cut = next(filter(None, boundaries), last)
    keys = [key.start() for key in PRIVATE_KEY.finditer(text, max(0, cut - LONGEST_PRIVATE_KEY))]
    values = [text.find(value, max(0, cut - len(value)), cut + len(value)) for value in credentials]
    open_keys = [start for start in keys if start < cut][-1:]
    return min([cut, *open_keys, *(start for start in values if start >= 0)])


def head_and_tail(pieces: Iterable[str]) -> str:
    """Both ends of a text: tools put the first error at one and the summary at the other."""
    head, tail, size = "", "", 0
    for piece in pieces:
        room = HEAD_CHARACTERS - len(head)
        head += piece[:room]
        tail = (tail + piece[room:])[-TAIL_CHARACTERS:]
        size += len(piece)
    if size == len(head) + len(tail):
        return (head + tail).strip("\n")
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    gap = f"[{size - len(head) - len(tail):,} characters left out; the log has them]"
    return f"{head}\n{gap}\n{tail}".strip("\n")
