"""Puts untrusted text into Markdown so that GitHub and GitLab show it and do nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from pytest_codereview.reports.text import one_line, plain, visible

# Mentions, references, addresses and emoji are found after rendering, so a backslash does not stop them.
# Only a code span does.
_LIVE_WORD = re.compile(r"@.|[#!&$]\d|[~%][\w\"]|\bG[HL]-\d|://|www\.|\b[0-9a-f]{7,}\b|:[\w+-]+:|`", re.I)
_CODE_SPAN = re.compile(r"(?<!`)(`+)([^`]+)\1(?!`)")
_INLINE_MARKUP = re.compile(r"[\\*\[\]<>&#~$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARKER = re.compile(r"^(\d+(?=[.)])|(?=[-+=/|:]))")
_FENCE = re.compile(r"\s*```[\w+#-]*\s*")
# A closed list: some other names, such as `suggestion` and `mermaid`, make a block act.
_LANGUAGES = {
    *("c", "cpp", "cs", "css", "go", "html", "java", "js", "json", "jsx", "kt", "php", "py", "rb", "rs"),
    *("sh", "sql", "swift", "tf", "toml", "ts", "tsx", "xml", "yaml", "yml"),
}


def code(text: str) -> str:
    """A code span, on one line."""
    text = plain(text).replace("\n", r"\n")
    if not text.strip():
        return text
    ticks = _ticks_around(text, 1)
    padding = " " if text[0] in "` " or text[-1] in "` " else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def inline(text: str) -> str:
    """Prose on one line, safe anywhere in a line. Its code spans are the only markup that survives."""
    parts = []
    # Neighbouring spans are joined: their backticks would otherwise run together.
    for is_code, run in groupby(_pieces(one_line(text)), key=lambda piece: piece[0]):
        joined = "".join(piece for _, piece in run)
        parts.append(code(joined) if is_code else _INLINE_MARKUP.sub(r"\\\g<0>", joined))
    return plain(_BLOCK_MARKER.sub(r"\1\\", "".join(parts)))


def _pieces(text: str) -> Iterator[tuple[bool, str]]:
    """Non-empty pieces of `text`, and whether each belongs in a code span."""
    for index, part in enumerate(_CODE_SPAN.split(text)):
        if index % 3 == 2:
            yield True, part.strip() or f"`{part}`"
        elif index % 3 == 0:
            for word in filter(None, re.split("( )", part)):
                core = word.lstrip("(").rstrip(".,;)")
                if _LIVE_WORD.search(word):
                    before, core, after = word.partition(core)
                    yield from (p for p in ((False, before), (True, core), (False, after)) if p[1])
                else:
                    yield False, word


def prose(text: str, label: str = "") -> str:
    """Paragraphs that keep their line breaks and fenced code, after a bold label of our own."""
    blocks: list[str] = []
    lines: list[str] = []
    is_code = False
    for line in [*visible(text).split("\n"), "```"]:
        if _FENCE.fullmatch(line):
            blocks.append(fenced("\n".join(lines)) if is_code else "\n".join(map(_hard_line, lines)).strip())
            lines, is_code = [], not is_code
        else:
            lines.append(line)
    if label:
        blocks[0] = f"**{label}:** {blocks[0]}".rstrip()
    return "\n\n".join(filter(None, blocks))


def _hard_line(line: str) -> str:
    return f"{inline(line)}  " if line.strip() else ""


def fenced(text: str, language: str = "") -> str:
    """A code block. It shows `text` exactly if `plain(text) == text`; check that before suggesting it."""
    text = plain(text)
    ticks = _ticks_around(text, 3)
    # The indent does not show. It hides slash commands from bots that read the raw comment.
    return "\n".join(f" {line}" for line in [ticks + language, *text.split("\n"), ticks])


def language_of(path: str) -> str:
    suffix = PurePosixPath(path).suffix[1:].lower()
    return suffix if suffix in _LANGUAGES else ""


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that `inline` or `code` has made."""
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, cells))} |" for cells in lines)


def _cell(markup: str) -> str:
    return markup.replace("|", r"\|")


def _ticks_around(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
