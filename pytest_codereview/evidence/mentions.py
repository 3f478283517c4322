"""Where names are mentioned in a repository's code, found without an index and without parsing."""

from __future__ import annotations

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from pytest_codereview.change.git import GitError
from pytest_codereview.change.kinds import PROGRAM_SUFFIXES
from pytest_codereview.change.snapshot import Snapshot
from pytest_codereview.evidence.symbols import LARGEST_PARSED_FILE, Outline, grammar_of, outline

SCRIPTS = ("javascript", "typescript", "tsx")
FILES_PER_READ = 300
NEIGHBOURS = 20
MOST_MENTIONS = 100  # of one name in one file; without a bound, many namesakes take quadratic time
NON_WORDS_TO_SPACES = bytes(byte if re.match(rb"[\w\x80-\xff]", bytes([byte])) else 32 for byte in range(256))
QUOTED = r'"(?:\\.|[^"\\\n])*+"?'
SINGLE_QUOTED = QUOTED.replace('"', "'")
SLASH_COMMENTS = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
PROSE = {
    "python": rf"""#[^\n]*|\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z)|{QUOTED}|{SINGLE_QUOTED}""",
    "script": rf"{SLASH_COMMENTS}|{QUOTED}|{SINGLE_QUOTED}|`[^`]*`",
    "other": rf"{SLASH_COMMENTS}|{QUOTED}|'\\?.'|`[^`]*`",
}
IMPORTS = {
    "python": r"^[ \t]*(?:from[ \t]+(?P<module>[\w.]+)[ \t]+)?import[ \t]+(?P<names>\([^)]*\)|[^\n]*)",
    "script": r"^[ \t]*(?:import|export|const|let|var)\b(?P<names>[\w\s{},*:$]{1,4000}?)"
    r"""(?:\bfrom|= ?require\()\s*["'](?P<module>[^"'\n]*)["']""",
    "rust": r"^[ \t]*(?:pub\S* )?use (?P<module>(?:\w+::)*)(?P<names>[^;]{1,4000});",
    "java": r"^import (?:static )?(?P<module>(?:\w+\.)*)(?P<names>\w+|\*);",
}
SCRIPT_IMPORT_NAMES = re.compile(
    r"^(?:import\b|export (?:type )?\{)[\w\s{},*$]{1,4000}?(?:\bfrom\b|\})", re.M
)
RECEIVER = re.compile(r"(?:(?<![\w$])([\w$]+)(?:\([^()]*\))?[?!]?)?(?:(?<!\.)\.|::)$")
WORD_CHARACTER = re.compile(r"[\w$]")
NAME = re.compile(r"[^\W\d][\w$]*")
Import = tuple[str, str]  # the module as written, and the name that it has there


def family_of(path: str) -> str | None:
    """Languages that can call each other count as one."""
    language = None if path.endswith(".ipynb") else grammar_of(path)
    return "script" if language in SCRIPTS else language


def files_mentioning(snapshot: Snapshot, family: str, names: Collection[str]) -> dict[str, list[str]]:
    """One pass over a language's files. Unlike `git grep`, it costs no more for more names."""
    languages = SCRIPTS if family == "script" else (family,)
    suffixes = tuple(" ".join(PROGRAM_SUFFIXES[language] for language in languages).split())
    entries = snapshot.entries
    paths = [path for path in entries if path.endswith(suffixes) and entries[path].mode.startswith("100")]
    wanted = {name.encode(errors="replace") for name in names}

    def scan(start: int) -> list[tuple[str, set[bytes]]]:
        batch = paths[start : start + FILES_PER_READ]
        request = "".join(f"{entries[path].blob}\n" for path in batch).encode()
        output = snapshot.repository.run("cat-file", "--batch", "--buffer", stdin=request)
        found, position = [], 0
        for path in batch:
            begin = output.index(b"\n", position) + 1
            header = output[position:begin].split()
            if len(header) != 3:
                raise GitError(f"git cannot read {path}. Run `git fetch`, or `git fsck` to find damage.")
            size = int(header[2])
            if size <= LARGEST_PARSED_FILE:
                words = output[begin : begin + size].translate(NON_WORDS_TO_SPACES).split()
                found.append((path, wanted.intersection(words)))
            position = begin + size + 1
        return found

    files: dict[str, list[str]] = defaultdict(list)
    with ThreadPoolExecutor(3) as pool:  # git unpacks one batch while we read another
        for batch in pool.map(scan, range(0, len(paths), FILES_PER_READ)):
            for path, present in batch:
                for name in present:
                    files[name.decode()].append(path)
    return files


class Neighbourhood:
    """The files that mention one name. A common name is in thousands, too many to rank for each passage."""

    def __init__(self, paths: Collection[str]) -> None:
        self._paths = sorted(paths)
        self._by_module: dict[str, list[str]] = defaultdict(list)
        for path in self._paths if len(paths) > 2 * NEIGHBOURS else ():
            for word in set(re.split(r"[/._-]", path)):
                self._by_module[word].append(path)

    def near(self, origin: str, hints: Iterable[str]) -> set[str]:
        """Those that sort next to `origin`, among all and among those with a hint's words in their path."""
        words = {word for hint in hints for word in re.split(r"[/._-]", hint) if word}
        found: set[str] = set()
        for paths in (self._paths, *(self._by_module.get(word, []) for word in words)):
            start = max(0, min(bisect(paths, origin) - NEIGHBOURS, len(paths) - 2 * NEIGHBOURS))
            found.update(paths[start : start + 2 * NEIGHBOURS])
        return found


class Mention(NamedTuple):
    name: str
    line: int
    before: str  # the code on either side of it, on its line
    after: str

    @property
    def receiver(self) -> str | None:
        """`cart` in `cart.total` or `cart().total`, empty for another expression, None for a bare name."""
        match = RECEIVER.search(self.before) if self.before.endswith((".", ":")) else None
        return (match[1] or "") if match else None

    @property
    def is_call(self) -> bool:
        return self.after.startswith(("(", "!(", "<", "{", "::<")) or self.before.endswith(("@", "<", "new "))


@dataclass(frozen=True, eq=False)
class SourceFile:
    path: str
    family: str
    text: str  # not masked
    _mentions: dict[tuple[str, bool], list[Mention]] = field(default_factory=dict)

    @cached_property
    def outline(self) -> Outline:
        return outline(self.path, self.text)

    @cached_property
    def bases(self) -> dict[str, list[str]]:
        """The words that follow each class's name in its header."""
        classes = (found for found in self.outline.definitions if found.kind == "class")
        return {found.name: NAME.findall(found.signature.partition(found.name)[2]) for found in classes}

    @cached_property
    def code(self) -> str:
        """The text without comments, strings and imports, with each line still at its number."""
        code = re.sub(PROSE.get(self.family, PROSE["other"]), _blank, self.text, flags=re.DOTALL)
        if self.family == "script":
            return SCRIPT_IMPORT_NAMES.sub(_lines, code)
        return re.sub(IMPORTS[self.family], _lines, code, flags=re.M) if self.family in IMPORTS else code

    @cached_property
    def code_lines(self) -> list[str]:
        return self.code.split("\n")

    @cached_property
    def imports(self) -> Mapping[str, Import]:
        """By local name. A wildcard is under `*` followed by its module."""
        found = {}
        for match in re.finditer(IMPORTS[self.family], self.text, re.M) if self.family in IMPORTS else ():
            module = match["module"] or ""
            for item in re.sub(r"#.*|\btype ", "", match["names"]).replace("{", ",").split(","):
                if not (words := re.findall(r"[\w$.]+(?:::\w+)*|\*", item)):
                    continue
                *inner, original = words[0].split("::")
                source = "::".join([module, *inner]) if inner else module
                if words[-1] == "*":
                    found[f"*{source}"] = (source, "*")
                else:
                    found[re.split(r"\.|::", words[-1])[-1]] = (source or original, original)
        return found

    def mentions(self, name: str, *, in_code: bool = True) -> list[Mention]:
        """With `in_code` off it is quicker, and also finds the name in comments and strings."""
        if (name, in_code) not in self._mentions:
            found = self._find(name, self.code if in_code else self.text)
            self._mentions[name, in_code] = list(islice(found, MOST_MENTIONS))
        return self._mentions[name, in_code]

    @staticmethod
    def _find(name: str, text: str) -> Iterator[Mention]:
        line, counted, end = 1, 0, 0
        while (start := text.find(name, end)) >= 0:
            end = start + len(name)
            if WORD_CHARACTER.search(text[start - 1 : start] + text[end : end + 1]):
                continue
            line, counted = line + text.count("\n", counted, start), start
            before = text[max(0, start - 120) : start].rpartition("\n")[2]
            yield Mention(name, line, before, text[end : end + 40].partition("\n")[0])

    def names_on(self, line: int) -> Iterator[Mention]:
        text = self.code_lines[line - 1][:1000]
        for match in NAME.finditer(text):
            start, end = match.span()
            yield Mention(match[0], line, text[max(0, start - 120) : start], text[end : end + 40])


def _lines(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _blank(match: re.Match[str]) -> str:
    """What a string interpolates is code."""
    text = match[0]
    if "{" in text and (text[0] == "`" or match.string[match.start() - 1] in "f$") and text[0] not in "#/":
        return "\n".join(" ".join(re.findall(r"\{([^{}]*)\}", line)) for line in text.split("\n")).join("  ")
    return _lines(match)
