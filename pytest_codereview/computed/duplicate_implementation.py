"""Finds function bodies that the change adds although the tree already has them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from pytest_codereview.change.exclusions import Exclusions
from pytest_codereview.change.kinds import kind_of
from pytest_codereview.change.model import FileChange
from pytest_codereview.change.notebooks import is_notebook
from pytest_codereview.change.snapshot import Snapshot
from pytest_codereview.computed.protocol import Scene
from pytest_codereview.computed.quoting import excerpt, quote
from pytest_codereview.computed.syntax_tokens import END_OF_BLOCK, WORD, Token, tokens_of
from pytest_codereview.evidence.mentions import family_of, files_mentioning
from pytest_codereview.evidence.symbols import Definition, grammar_of, outline, parse
from pytest_codereview.judgement.finding import Finding

SEARCH_WORDS = 3  # of each body, that a file must hold to be parsed
ASSIGNS = {"=", ":=", "in", "of", "=>"}
DECLARES = {"as", "let", "const", "var", "for", "mut"}
PLAIN_ASSIGNMENT = {".", "=", ";", "{", "}", "this", END_OF_BLOCK}


@dataclass(frozen=True, kw_only=True)
class Body:
    path: str
    definition: Definition
    shape: tuple[str | int, ...]  # tokens, with a number for each local name
    copied_shape: tuple[str | int, ...]  # that of a copy whose recursive calls still go to this function
    words: tuple[str, ...]  # those that any copy must hold, longest first
    lines: int

    def overlaps(self, other: Body) -> bool:
        mine, theirs = self.definition, other.definition
        return self.path == other.path and mine.start <= theirs.end and theirs.start <= mine.end


def find(scene: Scene) -> Iterator[Finding]:
    change, minimum = scene.change, scene.config.duplicates.minimum_lines
    head, base = _Bodies(change.head, minimum), _Bodies(change.base, minimum)
    files = [file for file in change.reviewable if _is_source(file.path)]
    added: dict[tuple[str | int, ...], list[Body]] = {}
    for file in files:
        if file.new and (problem := outline(file.path, change.head.text(file.path) or "").problem):
            scene.note(f"{file.path} was checked in part at most: {problem}")
        for body in _added_bodies(file, head, base):
            added.setdefault(body.shape, []).append(body)
    copies = _copies([bodies[0] for bodies in added.values()], head, scene)
    pairs: list[tuple[Body, Body]] = []
    for shape, bodies in added.items():
        existing = [copy for copy in copies.get(shape, []) if copy not in bodies]
        if len(existing) + len(bodies) < 2:
            continue
        # Copies that the changed files had, and have no more, were moved.
        had = sum(len(base.matching(file.old_path, bodies[0])) for file in files if file.old)
        kept = sum(copy.path in change.by_path for copy in existing)
        original, *rest = [*existing[:1], *bodies]
        new = [body for body in bodies[max(0, had - kept) :] if body in rest]
        pairs += [(body, original) for body in new if not body.overlaps(original)]
    reported: list[Body] = []
    for body, original in sorted(pairs, key=lambda pair: (pair[0].path, pair[0].definition.start)):
        if not reported or not body.overlaps(reported[-1]):  # not again for a function inside a copy
            reported.append(body)
            yield _finding(scene, body, original)


def _is_source(path: str) -> bool:
    return kind_of(path) == "source" and grammar_of(path) is not None and not is_notebook(path)


class _Bodies:
    def __init__(self, snapshot: Snapshot, minimum_lines: int) -> None:
        self.snapshot, self._minimum = snapshot, minimum_lines
        self._tree = lru_cache(maxsize=4)(lambda path: parse(path, self.text(path)))
        self._sources = lru_cache(maxsize=64)(self._read_sources)
        self.body = lru_cache(maxsize=None)(self._body)

    def text(self, path: str) -> str:
        return self.snapshot.text(path) or ""

    def functions(self, path: str) -> list[Definition]:
        definitions = outline(path, self.text(path)).definitions
        return [d for d in definitions if d.kind == "function" and d.end - d.body_start + 1 >= self._minimum]

    def matching(self, path: str, wanted: Body) -> list[Body]:
        text = self.text(path)
        if not all(word in text for word in wanted.words):
            return []
        likely = (d for d, source in self._sources(path) if all(word in source for word in wanted.words))
        bodies = (self.body(path, definition) for definition in likely)
        return [body for body in bodies if body and wanted.shape in (body.shape, body.copied_shape)]

    def _read_sources(self, path: str) -> list[tuple[Definition, str]]:
        lines = self.text(path).split("\n")
        return [(d, "\n".join(lines[d.body_start - 1 : d.end])) for d in self.functions(path)]

    def _body(self, path: str, definition: Definition) -> Body | None:
        tree = self._tree(path)
        tokens = tokens_of(tree, definition) if tree else []
        start = _body_index(tokens, definition, has_braces=grammar_of(path) != "python")
        body, local_names = tokens[start:], _local_names(tokens, start)
        lines = {token.line for token in body if WORD.search(token.text)}
        is_plain = all(token.text in PLAIN_ASSIGNMENT or token.text.isidentifier() for token in body)
        if len(lines) < self._minimum or is_plain:  # such as a constructor that only stores its arguments
            return None
        shape = _shape(body, local_names)
        words = {part for part in shape if isinstance(part, str) and part.isidentifier()}
        return Body(
            path=path,
            definition=definition,
            shape=shape,
            copied_shape=_shape(body, local_names - {definition.name}),
            words=tuple(sorted(words, key=lambda word: (-len(word), word))),
            lines=len(lines),
        )


def _shape(body: list[Token], local_names: set[str]) -> tuple[str | int, ...]:
    numbers: dict[str, int] = {}
    return tuple(
        numbers.setdefault(token.text, len(numbers))
        if token.is_variable and token.text in local_names
        else token.text
        for token in body
    )


def _body_index(tokens: list[Token], definition: Definition, *, has_braces: bool) -> int:
    first = next((at for at, token in enumerate(tokens) if token.line >= definition.body_start), len(tokens))
    on_that_line = range(first, sum(token.line <= definition.body_start for token in tokens))
    braces = [at for at in on_that_line if has_braces and tokens[at].text in ("{", "=>")]
    return braces[-1] if braces else first


def _local_names(tokens: list[Token], body_start: int) -> set[str]:
    """The function's own name, its parameters and what it assigns: a copy may rename these."""
    header = (token.text for token in tokens[:body_start] if token.is_variable)
    names = {name for name in header if not name[0].isupper()}
    targets: list[str] = []
    for previous, token in zip(tokens[body_start - 1 :], tokens[body_start:], strict=False):
        if token.line != previous.line and previous.text != ",":
            targets = []
        if token.is_variable:
            targets = [*targets, token.text] if previous.text == "," else [token.text]
            names.update([token.text] if previous.text in DECLARES else [])
        elif token.text != ",":
            names.update(targets if token.text in ASSIGNS else [])
            targets = []
    return names


def _added_bodies(file: FileChange, head: _Bodies, base: _Bodies) -> Iterator[Body]:
    changed = file.changed_lines()
    for definition in head.functions(file.path) if changed else []:
        span = range(definition.body_start, definition.end + 1)
        if not (count := len(changed.intersection(span))):
            continue
        old_names = (old.name for old in outline(file.old_path, base.text(file.old_path)).definitions)
        is_new = count > 0.75 * len(span) or definition.name not in old_names
        if is_new and (body := head.body(file.path, definition)) and body.words:
            yield body


def _copies(wanted: list[Body], head: _Bodies, scene: Scene) -> dict[tuple[str | int, ...], list[Body]]:
    """Every function in the head that has one of these bodies, the added ones among them."""
    exclusions = Exclusions(scene.config.exclude, ())
    copies: dict[tuple[str | int, ...], list[Body]] = {}
    for family in {str(family_of(body.path)) for body in wanted}:
        bodies = [body for body in wanted if family_of(body.path) == family]
        words = {word for body in bodies for word in body.words[:SEARCH_WORDS]}
        holders = {word: set(paths) for word, paths in files_mentioning(head.snapshot, family, words).items()}
        likely: dict[str, list[Body]] = {}
        for body in bodies:
            for path in set.intersection(*(holders.get(word, set()) for word in body.words[:SEARCH_WORDS])):
                likely.setdefault(path, []).append(body)
        for path in sorted(likely):
            if _is_source(path) and head.snapshot.may_send(path) and not exclusions.rule_for(path):
                for body in likely[path]:
                    copies.setdefault(body.shape, []).extend(head.matching(path, body))
    return copies


def _finding(scene: Scene, body: Body, original: Body) -> Finding:
    new, old = body.definition, original.definition
    return Finding(
        lens="duplicate-implementation",
        severity="minor",
        file=body.path,
        line=new.start,
        excerpt=excerpt(scene.change, body.path, new.start, new.end),
        title=f"`{new.qualified_name}` repeats `{old.qualified_name}`",
        claim=f"The change adds a function body that is also at {original.path}:{old.start}.",
        evidence=f"Its {body.lines} lines of code match token for token, apart from layout, comments and "
        "local names.",
        failure_scenario="A later fix reaches one copy, and the other keeps the fault.",
        suggestion=f"Call `{old.qualified_name}`, or move the body to a place that both can use.",
        counterpart=quote(scene.change, original.path, old.start, old.end),
    )
