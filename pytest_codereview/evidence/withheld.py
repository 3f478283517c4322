"""What the never-send files hold, so that it can be masked when a gate prints it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pytest_codereview.change.git import split_paths
from pytest_codereview.change.snapshot import Snapshot
from pytest_codereview.evidence.report_files import report_text
from pytest_codereview.evidence.tool_output import clean

LARGEST_FILE = 1_000_000
MOST_FILES, MOST_TEXTS = 1_000, 2_000  # each text costs a pass over the gate's output
SHORTEST_TEXT = 8
SETTING = re.compile(r"""(?:export )?["']?[\w.-]++["']?\s*+[=:]\s*+(?:"([^"]+)"|'([^']+)'|([^\s"']+))""")
# `HOST=localhost` must not blank that word in every message. Its whole line is still masked.
EVERYDAY = re.compile(r"[a-z_./-]{1,19}|[\d.:]{1,21}")


def withheld_texts(head: Snapshot) -> tuple[str, ...]:
    """The lines and values of the never-send files on disk, tracked or not. Small files come first."""
    files = sorted(islice(_files(head), MOST_FILES))
    texts = (text for size, file in files if size <= LARGEST_FILE for text in _texts(file))
    return tuple(dict.fromkeys(islice((text for text in texts if len(text) >= SHORTEST_TEXT), MOST_TEXTS)))


def without_private_lines(output: str, snapshot: Snapshot) -> str:
    """A traceback quotes whatever code it passes through, never-send files too."""
    return clean(output, sorted(withheld_texts(snapshot), key=len, reverse=True))


def _files(head: Snapshot) -> Iterator[tuple[int, Path]]:
    repository = head.repository
    # An ignored folder such as node_modules is listed as one name, and entered only if it is never-send.
    for kinds in (("--cached", "--others"), ("--others", "--ignored", "--directory")):
        listing = repository.run("ls-files", "-z", "--exclude-standard", *kinds, index=repository.index)
        for name in split_paths(listing):
            if not head.may_send(name):
                path = repository.root / name
                with suppress(OSError):
                    for file in filter(Path.is_file, path.rglob("*") if name.endswith("/") else [path]):
                        yield file.stat().st_size, file


def _texts(file: Path) -> Iterator[str]:
    try:
        text = report_text(file.read_bytes())
    except OSError:
        return  # a gate could not read it either
    for line in map(str.strip, [] if "\0" in text else text.splitlines()):
        yield line
        if (setting := SETTING.match(line)) and not EVERYDAY.fullmatch(
            value := setting[setting.lastindex or 0]
        ):
            yield value
