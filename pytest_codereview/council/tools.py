"""The read-only tools of lenses and refuters. They see the frozen snapshot and nothing else."""

from __future__ import annotations

import posixpath
import subprocess
from dataclasses import dataclass
from functools import cache

from pytest_codereview.backends.protocol import Tool, ToolCall
from pytest_codereview.change.git import GitError
from pytest_codereview.change.masking import mask
from pytest_codereview.change.model import Change
from pytest_codereview.change.names import masked_name
from pytest_codereview.council.prompts import as_data
from pytest_codereview.council.replies import INTEGER, TEXT
from pytest_codereview.digests import digest

MOST_LINES, MOST_MATCHES, LONGEST_LINE, MOST_CHARACTERS = 300, 40, 400, 20_000
SEARCH_SECONDS = 20

TOOLS = (
    Tool(
        "read_file",
        f"Read up to {MOST_LINES} numbered lines of a file as it is after the change.",
        {
            "type": "object",
            "properties": {"path": TEXT, "start_line": INTEGER, "end_line": INTEGER},
            "required": ["path"],
        },
    ),
    Tool(
        "search",
        "Find the lines of the repository that hold a literal string, optionally under one path or glob.",
        {"type": "object", "properties": {"query": TEXT, "path": TEXT}, "required": ["query"]},
    ),
)


@dataclass(frozen=True, kw_only=True)
class Read:
    """What a tool showed, without line numbers, so that a stored result outlives edits elsewhere."""

    path: str
    query: str | None = None  # None for read_file
    first_line: str = ""  # a digest, by which the block is found again
    lines: int = 0
    content: str  # a digest


class Toolbox:
    def __init__(self, change: Change) -> None:
        self._change = change
        self.still_holds = cache(self._still_holds)

    def run(self, call: ToolCall) -> tuple[str, Read | None]:
        try:
            path = masked_name(posixpath.normpath(str(call.arguments.get("path") or ".")))
            if call.name == "read_file":
                first = max(1, int(call.arguments.get("start_line") or 1))
                last = int(call.arguments.get("end_line") or first + MOST_LINES)
                text, read = self._read_file(path, first, min(last, first + MOST_LINES - 1))
            elif call.name == "search":
                text, read = self._search(str(call.arguments["query"]), path)
            else:
                return "There is no such tool. Use read_file or search.", None
        except (KeyError, TypeError, ValueError, OverflowError, GitError, subprocess.TimeoutExpired):
            return "That call failed. Check its arguments: paths are relative to the repository's root.", None
        return as_data(text), read

    def _read_file(self, path: str, first: int, last: int) -> tuple[str, Read]:
        lines = self._change.shown(path)
        if lines is None:
            return f"{path} is not a text file that may be read.", Read(path=path, content="absent")
        rows: list[str] = []
        room = MOST_CHARACTERS
        for number, line in enumerate(lines[first - 1 : max(last, 0)], first):
            rows.append(f"{number} {_shortened(line)}")
            if (room := room - len(rows[-1])) < 0:
                break
        block = lines[first - 1 : first - 1 + len(rows)]
        read = Read(
            path=path, first_line=digest(block[:1], length=8), lines=len(block), content=digest(block)
        )
        return "\n".join([f"{path}, {len(rows)} of {len(lines)} lines:", *rows]), read

    def _search(self, query: str, path: str) -> tuple[str, Read]:
        if not query.strip() or "\n" in query or path.startswith(("/", "..", ":")):
            raise ValueError(query)
        found = self._change.head.grep([query], pathspecs=[path], timeout=SEARCH_SECONDS)
        rows: list[tuple[str, int, str]] = []
        for match in found:
            line = "".join((self._change.shown(match.path) or [])[match.line - 1 : match.line])
            # Matched again after masking, or a search could spell out a secret letter by letter.
            if query in line:
                rows.append((match.path, match.line, _shortened(line.strip())))
            if len(rows) > MOST_MATCHES:
                break
        listing = [f"{file}:{number} {line}" for file, number, line in rows[:MOST_MATCHES]]
        ending = "More lines match: narrow the search." if len(rows) > MOST_MATCHES else f"{len(rows)} found."
        content = digest([(file, line) for file, _, line in rows])
        return "\n".join([*listing, ending]), Read(path=path, query=mask(query), content=content)

    def _still_holds(self, read: Read) -> bool:
        if read.query is not None:
            return self.run(ToolCall("", "search", {"query": read.query, "path": read.path}))[1] == read
        lines = self._change.shown(read.path)
        if lines is None or read.content == "absent":
            return lines is None and read.content == "absent"
        return not read.lines or any(
            digest([line], length=8) == read.first_line
            and digest(lines[at : at + read.lines]) == read.content
            for at, line in enumerate(lines)
        )


def _shortened(line: str) -> str:
    return line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]} [line shortened]"
