"""A Jupyter notebook as text: its cell sources, without outputs."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

CELL_HEADER = re.compile(r"# %% (cell \d+)")


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def cell_sources(raw: str) -> str:
    """A file that is not a valid notebook stays as it is, so that it is still reviewed."""
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(raw)["cells"]]
    except (ValueError, KeyError, TypeError, RecursionError):
        return raw
    lines = []
    for number, (cell_type, source) in enumerate(cells, 1):
        lines.append(f"# %% cell {number}")
        lines += [line if cell_type == "code" else f"# {line}" for line in source.splitlines()]
    # JSON can spell half a character, which nothing could encode later.
    return "".join(f"{line}\n" for line in lines).encode(errors="replace").decode()


def unnumbered(lines: Sequence[str]) -> list[str]:
    """For comparing: a new cell renumbers those below it, and that is no change to them."""
    return ["# %%" if CELL_HEADER.fullmatch(line) else line for line in lines]


def cell_at(lines: Sequence[str], line: int) -> str:
    headers = (CELL_HEADER.fullmatch(text) for text in reversed(lines[:line]))
    return next((header[1] for header in headers if header), "")
