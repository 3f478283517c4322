"""The blast radius of a passage: what calls it, what it uses, and which tests name it."""

from __future__ import annotations

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice, takewhile
from typing import Literal

from pytest_codereview.change.exclusions import Exclusions
from pytest_codereview.change.kinds import kind_of
from pytest_codereview.change.model import Change
from pytest_codereview.digests import digest
from pytest_codereview.evidence.mentions import (
    MOST_MENTIONS,
    Mention,
    Neighbourhood,
    SourceFile,
    family_of,
    files_mentioning,
)
from pytest_codereview.evidence.passages import Passage, Row, shorten
from pytest_codereview.evidence.resolution import (
    CONSTRUCTORS,
    OWN_RECEIVERS,
    SURE,
    Target,
    can_see,
    confidence,
    is_everyday,
    may_declare,
    module_names,
)
from pytest_codereview.evidence.symbols import LARGEST_PARSED_FILE, Definition, outline

Role = Literal["caller", "test", "callee", "constant"]
LIMITS: dict[Role, int] = {"caller": 3, "test": 2, "callee": 4, "constant": 3}
USERS: tuple[Role, ...] = ("caller", "test")
LIMITS_FOR_A_NEW_SIGNATURE: dict[Role, int] = {**LIMITS, "caller": 8}
MOST_TARGETS, MOST_NAMES = 4, 40  # looked up for one passage
FILES_READ_FOR_CALLERS, FILES_READ_FOR_A_DEFINITION = 20, 8
RARE = 15  # files that mention a name
LONGEST_BODY, LONGEST_HEADER, LONGEST_ROW = 8, 6, 160


@dataclass(frozen=True, kw_only=True)
class Relation:
    role: Role
    path: str
    symbol: str
    rows: tuple[Row, ...]  # the mention, or the definition's first lines
    lines: range  # all that the passage may rely on
    body: str  # a digest of those lines
    is_sure: bool  # otherwise only the name matches


@dataclass(frozen=True)
class Radius:
    relations: tuple[Relation, ...] = ()
    cut: frozenset[Role] = frozenset()  # the roles of which there may be more
    test_files: tuple[str, ...] = ()  # those that use it, or name its class

    @property
    def key(self) -> str:
        return digest(sorted((each.role, each.path, each.symbol, each.body) for each in self.relations))


def blast_radii(change: Change, passages: Sequence[Passage], exclusions: Exclusions) -> dict[Passage, Radius]:
    """Each radius is found on its own, so that no passage's evidence depends on which others there are."""
    families: dict[str, list[Passage]] = defaultdict(list)
    for passage in passages:
        if passage.rows and (family := family_of(passage.file.path)):
            families[family].append(passage)
    radii: dict[Passage, Radius] = {}
    for family, members in families.items():
        radii |= _Search(change, family, exclusions).radii(members)
    return radii


class _Search:
    def __init__(self, change: Change, family: str, exclusions: Exclusions) -> None:
        self.change, self.family, self.exclusions = change, family, exclusions
        self.files: dict[str, list[str]] = {}
        self.source = lru_cache(maxsize=400)(self._source)
        self.is_test = cache(lambda path: kind_of(path) == "test")
        self.mentioning = cache(self._mentioning)
        self.declared = cache(self._declared)
        self.candidates = cache(self._candidates)
        self.tests_of_class = cache(self._tests_of_class)
        self.changed_lines = cache(self._changed_lines)
        self.definitions = lru_cache(maxsize=400)(self._definitions)

    def radii(self, passages: Sequence[Passage]) -> dict[Passage, Radius]:
        plans = {passage: (self._targets(passage), self._uses(passage)) for passage in passages}
        names: set[str] = set()
        for passage, (targets, uses) in plans.items():
            names.update(name for target in targets for name in (target.name, target.owner))
            if source := self.source(passage.file.path):
                names.update(_original_name(source, use) for use in uses)
        if names:
            self.files = files_mentioning(self.change.head, self.family, names)
        return {passage: self._radius(passage, *plan) for passage, plan in plans.items()}

    def _source(self, path: str) -> SourceFile | None:
        file = self.change.by_path.get(path)
        if not (file.is_reviewable if file else self.change.head.may_send(path)):
            return None
        if family_of(path) != self.family or (not file and self.exclusions.rule_for(path)):
            return None
        text = self.change.head.text(path)
        return SourceFile(path, self.family, text) if text and len(text) <= LARGEST_PARSED_FILE else None

    def _mentioning(self, name: str, tests: bool) -> Neighbourhood:
        return Neighbourhood([path for path in self.files.get(name, ()) if self.is_test(path) == tests])

    def _changed_lines(self, path: str) -> set[int]:
        return self.change.by_path[path].changed_lines() if path in self.change.by_path else set()

    def _definitions(self, path: str, *, old: bool = False) -> dict[str, list[Definition]]:
        """By plain name and by qualified name."""
        by_name = defaultdict(list)
        for found in outline(
            path, (self.change.base if old else self.change.head).text(path) or ""
        ).definitions:
            for name in {found.name, found.qualified_name}:
                by_name[name].append(found)
        return by_name

    def _targets(self, passage: Passage) -> list[Target]:
        """What other code would name in order to reach this passage."""
        targets, file = [], passage.file
        own, _, last = passage.symbol.rpartition(".")
        for name in sorted(passage.defines)[:MOST_TARGETS]:
            member = f"{passage.symbol}.{name}"
            is_member = name != last and (
                member in self.definitions(file.path) or member in self.definitions(file.old_path, old=True)
            )
            owner = last if is_member else own.rpartition(".")[2]
            if owner and name in (*CONSTRUCTORS, owner):
                targets.append(Target(file.path, owner))
            elif name.isidentifier() and not re.match(r"__\w+__$", name):
                is_test = file.kind == "test" and name.lower().startswith("test")
                targets += [] if is_test else [Target(file.path, name, owner)]
        return targets

    def _uses(self, passage: Passage) -> list[Mention]:
        """The names that the passage uses, those on its changed lines first."""
        if not (source := self.source(passage.file.path)):
            return []
        scope = source.outline.enclosing(next((r.number for r in passage.rows[::-1] if r.mark != "-"), 0))
        marks = "+ " if scope and scope.kind == "function" else "+"
        uses: dict[tuple[str | None, str], Mention] = {}
        for row in sorted(
            (row for row in passage.rows if row.mark in marks), key=lambda row: row.mark != "+"
        ):
            for use in source.names_on(row.number):
                is_known = use.name in source.imports or use.name in self.definitions(source.path)
                is_keyword_argument = use.after.startswith("=")
                if (use.is_call or use.name[0].isupper() or is_known) and not is_keyword_argument:
                    uses.setdefault((use.receiver, use.name), use)
        return list(uses.values())[:MOST_NAMES]

    def _radius(self, passage: Passage, targets: list[Target], uses: list[Mention]) -> Radius:
        limits = LIMITS_FOR_A_NEW_SIGNATURE if passage.changes_signature else LIMITS
        shown = {row.number for row in passage.rows if row.mark != "-"}
        found: dict[Role, dict[tuple[str, int], Relation]] = defaultdict(dict)
        cut: set[Role] = set()

        def keep(relation: Relation) -> None:
            if relation.path != passage.file.path or relation.rows[0].number not in shown:
                found[relation.role].setdefault((relation.path, relation.lines.start), relation)

        def is_untouched(relation: Relation) -> bool:
            return self.changed_lines(relation.path).isdisjoint(relation.lines)

        for role in USERS:
            for target in targets:
                paths = self._files_naming(target, tests=role == "test")
                for path in paths[:FILES_READ_FOR_CALLERS]:
                    if sum(map(is_untouched, found[role].values())) >= limits[role]:
                        cut.add(role)
                        break
                    for relation in islice(self._users(path, target), 4 * limits[role]):
                        keep(relation)
                cut.update([role] if len(paths) > FILES_READ_FOR_CALLERS else [])
        for use in uses:
            likely: Role = "constant" if use.name.isupper() else "callee"
            if len(found[likely]) < limits[likely] and (used := self._definition_of(passage.file.path, use)):
                keep(used)
        relations: list[Relation] = []
        for role, limit in limits.items():
            ranked = list(found[role].values())
            if role in USERS:
                # A caller that the change left alone is the one that it may have broken.
                ranked.sort(key=lambda each: (not is_untouched(each), not each.is_sure))
            relations += ranked[:limit]
            cut.update([role] if len(ranked) > limit else [])
        tests = [each.path for each in found["test"].values() if each.is_sure]
        tests += [path for target in targets for path in self.tests_of_class(target.path, target.owner)]
        return Radius(tuple(relations), frozenset(cut), tuple(tests))

    def _tests_of_class(self, path: str, name: str) -> list[str]:
        """A method is often tested without being named."""
        target = Target(path, name)
        for other in self._files_naming(target, tests=True) if name else ():
            source = self.source(other)
            mentions = source.mentions(name, in_code=False) if source else ()
            if source and any(can_see(source, name, each.receiver, path) for each in mentions):
                return [other]
        return []

    def _files_naming(self, target: Target, *, tests: bool) -> list[str]:
        """The likeliest first, and one more than will be read."""
        naming_owner = set(self.files.get(target.owner, ()))
        stem = module_names(target.path)[-1]
        paths = self.mentioning(target.name, tests).near(target.path, [stem])
        if target.owner:
            naming_both = naming_owner.intersection(self.files.get(target.name, ()))
            likelier = Neighbourhood([path for path in naming_both if self.is_test(path) == tests])
            paths = likelier.near(target.path, [stem]) | (set() if is_everyday(target.name) else paths)
        return heapq.nsmallest(
            FILES_READ_FOR_CALLERS + 1,
            paths,
            key=lambda path: (path not in naming_owner, stem not in path, _distance(path, target.path), path),
        )

    def _users(self, path: str, target: Target) -> Iterator[Relation]:
        if not (source := self.source(path)):
            return
        aliases = [name for name, (_, original) in source.imports.items() if original == target.name != name]
        is_rare = len(self.files.get(target.name, ())) <= RARE
        # Most files are ruled out before the cost of setting their comments and strings aside.
        rough = source.mentions(target.name, in_code=False)
        if not aliases and not any(confidence(source, each, target, is_rare=is_rare) for each in rough):
            return
        seen: set[int] = set()
        for mention in (each for name in (target.name, *aliases) for each in source.mentions(name)):
            if mention.line in seen or (mention.receiver is None and mention.after.startswith("=")):
                continue
            if not (level := confidence(source, mention, target, is_rare=is_rare)):
                continue
            same_name = self.declared(path, mention.name)
            if mention.receiver is None and any(_declares(found, mention) for found in same_name):
                continue
            scope = source.outline.enclosing(mention.line)
            symbol = scope.qualified_name if scope else ""
            is_function = scope is not None and scope.kind == "function"
            lines = _lines_of(scope) if scope and is_function else range(mention.line, mention.line + 1)
            seen.update(lines)
            is_test = self.is_test(path) or symbol.startswith("tests.")  # Rust keeps them inline
            call = _whole_call(source, mention.line, lines)
            yield self._relation("test" if is_test else "caller", path, symbol, call, lines, level)

    def _definition_of(self, path: str, use: Mention) -> Relation | None:
        """The one definition that fits best. Between equals it stays silent."""
        source = self.source(path)
        assert source
        name = _original_name(source, use)
        is_rare = len(self.files.get(name, ())) <= RARE
        fits: list[tuple[int, str, Definition]] = []
        for other in self.candidates(path, name, use.receiver, use.name):
            for found in self.declared(other, name):
                if level := confidence(source, use, Target.of(other, found), is_rare=is_rare):
                    fits.append((level, other, found))
            if any(level == SURE for level, _, _ in fits):
                break
        best = [fit for fit in fits if fit[0] == SURE] or fits
        if not best or (best[0][0] != SURE and len({fit[2].qualified_name for fit in best}) > 1):
            return None
        scope = source.outline.enclosing(use.line)
        owner = Target.of(path, scope).owner if scope else ""
        # An override hides what it overrides, and overloads are followed by their implementation.
        level, other, found = max(reversed(best), key=lambda fit: Target.of(*fit[1:]).owner == owner)
        lines = self._relied_on(other, found)
        header = range(found.start, max(found.start + 1, found.body_start + (self.family != "python")))
        shown = lines if len(lines) <= LONGEST_BODY else header[:LONGEST_HEADER]
        role: Role = "constant" if found.kind == "constant" else "callee"
        return self._relation(role, other, found.qualified_name, shown, lines, level)

    def _candidates(self, path: str, name: str, receiver: str | None, local_name: str) -> list[str]:
        """The files that may define a name that `path` uses."""
        source = self.source(path)
        assert source
        may_be_imported = local_name in source.imports or any(key[0] == "*" for key in source.imports)
        if receiver is None and not may_be_imported and self.family in ("python", "script"):
            return [path]
        module = source.imports.get(receiver or local_name, ("", ""))
        hints = {name, receiver or name, *re.findall(r"[\w-]+", " ".join(module))}
        files = {path} | self.mentioning(name, False).near(path, hints)
        if self.is_test(path):
            files |= self.mentioning(name, True).near(path, hints)
        if receiver is None or len(self.files.get(name, ())) > RARE or is_everyday(name):
            imported = source.imports.get(receiver or "")
            files = {
                other
                for other in files
                if other == path
                or can_see(source, local_name, receiver, other)
                or (imported and can_see(source, receiver or "", None, other))
                or (receiver in OWN_RECEIVERS and _distance(other, path) == 0)
                or module_names(other)[-1].lower() == (receiver or "").lower().strip("_")
            }
        return heapq.nsmallest(
            RARE + 1 if len(files) <= RARE + 1 else FILES_READ_FOR_A_DEFINITION,
            files,
            key=lambda other: (
                other != path,
                module_names(other)[-1] not in hints,
                _distance(other, path),
                other,
            ),
        )

    def _declared(self, path: str, name: str) -> list[Definition]:
        source = self.source(path)
        mentions = source.mentions(name, in_code=False) if source else []
        if len(mentions) == MOST_MENTIONS or any(may_declare(each, self.family) for each in mentions):
            return self.definitions(path).get(name, [])[:MOST_MENTIONS]
        return []

    def _relied_on(self, path: str, found: Definition) -> range:
        """Of a class, only the fields and the constructor at its top: its methods stand on their own."""
        source = self.source(path)
        assert source
        if found.kind != "class":
            return _lines_of(found)
        end = found.end
        for line in _lines_of(found):
            inner = source.outline.enclosing(line)
            if inner and inner.start > found.start:
                end = inner.end if inner.name in (*CONSTRUCTORS, found.name) else line - 1
                break
        while end > found.start and not re.search(r"\w", source.code_lines[end - 1]):
            end -= 1
        return range(found.start, end + 1)

    def _relation(
        self, role: Role, path: str, symbol: str, shown: range, lines: range, level: int
    ) -> Relation:
        text = self.change.shown(path) or []
        return Relation(
            role=role,
            path=path,
            symbol=symbol,
            rows=tuple(Row(" ", number, shorten(text[number - 1], LONGEST_ROW)) for number in shown),
            lines=lines,
            body=digest(text[lines.start - 1 : lines.stop - 1]),
            is_sure=level == SURE,
        )


def _original_name(source: SourceFile, use: Mention) -> str:
    imported = source.imports.get(use.name) if use.receiver is None else None
    return imported[1] if imported else use.name


def _lines_of(definition: Definition) -> range:
    return range(definition.start, definition.end + 1)


def _declares(definition: Definition, mention: Mention) -> bool:
    return definition.start <= mention.line <= definition.body_start


def _whole_call(source: SourceFile, line: int, within: range) -> range:
    """A call's arguments may run over a few lines."""
    depth = 0
    for number in range(line, min(line + LONGEST_HEADER, within.stop)):
        depth += source.code_lines[number - 1].count("(") - source.code_lines[number - 1].count(")")
        if depth <= 0:
            return range(line, number + 1)
    return range(line, line + 1)


def _distance(path: str, other: str) -> int:
    """How many folders lie between two files."""
    first, second = module_names(path)[:-1], module_names(other)[:-1]
    shared = list(takewhile(bool, map(str.__eq__, first, second)))
    return len(first) + len(second) - 2 * len(shared)
