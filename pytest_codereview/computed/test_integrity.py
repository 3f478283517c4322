"""Finds the ways in which a change makes the test suite weaker."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from pytest_codereview.change.model import FileChange
from pytest_codereview.computed.changed_behaviour import ChangedBehaviour, Edit
from pytest_codereview.computed.protocol import Scene
from pytest_codereview.computed.python_source import parse_python
from pytest_codereview.computed.quoting import changed_text, excerpt, quote
from pytest_codereview.computed.suite_languages import may_hold_checks, other_checks
from pytest_codereview.computed.suite_model import Check, Piece, Silencer, squeezed
from pytest_codereview.computed.suite_python import python_checks
from pytest_codereview.computed.suite_settings import weakened_settings
from pytest_codereview.computed.syntax_tokens import WORD
from pytest_codereview.evidence.pytest_files import COLLECTED_FILE
from pytest_codereview.evidence.symbols import outline
from pytest_codereview.judgement.finding import Finding, Side
from pytest_codereview.phrases import counted

RENAMED_LIKENESS = 0.6  # the share of words that a test keeps when it is renamed and edited
ABSORBED_SHARE = 0.8  # of a test's words, found in the added test code when it is merged or split
MOST_RIVALS = 40  # new tests that a lost one is compared with


@dataclass(frozen=True, kw_only=True)
class Weakness:
    path: str
    line: int
    end: int = 0
    side: Side = "head"
    title: str
    evidence: str
    suggestion: str
    edit: Edit | None = None  # changed code that the test no longer guards


def find(scene: Scene) -> Iterator[Finding]:
    for weakness in _Comparison(scene).weaknesses():
        yield _finding(scene, weakness)
    yield from weakened_settings(scene.change)


class _Comparison:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._change = scene, scene.change
        self._code = ChangedBehaviour(scene.change)
        self._old: list[Check] = []
        self._new: list[Check] = []
        for file in scene.change.reviewable:
            old, new = self._read(file, "base"), self._read(file, "head")
            if old is not None and new is not None:
                self._old += old
                self._new += new
        self._earlier = self._pair()  # for each test of the head that the base had too

    def weaknesses(self) -> Iterator[Weakness]:
        yield from self._silenced()
        yield from self._deleted()
        for new in self._new:
            old = self._earlier.get(new)
            if old:
                yield from self._stripped(old, new)
                yield from self._lost_cases(old, new)
            elif not new.may_assert and not new.silencers:
                yield Weakness(
                    path=new.path,
                    line=new.line,
                    title=f"`{new.name}` asserts nothing",
                    evidence="It has no assertion, expects no exception and calls no helper that does.",
                    suggestion="Assert on the result. If it only has to run, say `# does not raise` in it.",
                )

    def _read(self, file: FileChange, side: Side) -> list[Check] | None:
        """None when the file does not parse."""
        snapshot, path = (
            (self._change.head, file.path) if side == "head" else (self._change.base, file.old_path)
        )
        text = snapshot.text(path) if may_hold_checks(path) or COLLECTED_FILE.search(path) else None
        if not text:
            return []
        if file.language == "python":
            # A project may collect other names, but a file that is renamed away from these stops running.
            was_collected = COLLECTED_FILE.search(file.old_path)
            if not COLLECTED_FILE.search(path) and (was_collected or "def test" not in text):
                return []
            module = parse_python(path, text, self._scene.note) if path.endswith(".py") else None
            return python_checks(module) if module else None
        found = outline(path, text)
        if found.problem:
            self._scene.note(f"{path} was not checked: {found.problem}")
        return None if found.problem else list(other_checks(path, text, found))

    def _pair(self) -> dict[Check, Check]:
        pairs: dict[Check, Check] = {}
        lost = list(self._old)
        keys: tuple[Callable[[Check], object], ...] = (
            lambda check: (self._change.by_path[check.path].path, check.qualified_name, check.body),
            lambda check: (self._change.by_path[check.path].path, check.qualified_name),
            lambda check: squeezed(check.body),
            lambda check: check.name,
        )
        for key in keys:
            free: dict[object, list[Check]] = {}
            for new in (new for new in self._new if new not in pairs):
                free.setdefault(key(new), []).append(new)
            for old in lost:
                if rivals := free.get(key(old)):
                    pairs[rivals.pop(0)] = old
            taken = set(pairs.values())
            lost = [old for old in lost if old not in taken]
        holders: dict[str, list[Check]] = {}
        for new in (new for new in self._new if new not in pairs):
            for word in new.words:
                holders.setdefault(word, []).append(new)
        for old in lost:
            rarest_first = sorted((holders.get(word, []) for word in old.words), key=len)
            rivals = [new for some in rarest_first for new in some[:MOST_RIVALS] if new not in pairs]
            best = max(dict.fromkeys(rivals[:MOST_RIVALS]), key=old.likeness, default=None)
            if best and old.likeness(best) >= RENAMED_LIKENESS:
                pairs[best] = old
        return pairs

    def _silenced(self) -> Iterator[Weakness]:
        marked: dict[tuple[str, Silencer], list[Check]] = {}
        for new in self._new:
            old = self._earlier.get(new)
            for mark in new.silencers:
                if _is_new(mark, old, new):
                    marked.setdefault((new.path, mark), []).append(new)
        for (path, mark), checks in marked.items():
            if mark.kind == "only":
                checks = [check for check in self._new if check.path == path and check not in checks]
            were_running = [self._earlier[c] for c in checks if c in self._earlier and not mark.condition]
            edits = (self._code.covered_by(old) for old in were_running if not _is_off(old))
            subject = f"`{checks[0].name}`" if len(checks) == 1 else f"{len(checks)} tests"
            subject = f"a case of {subject}" if mark.case else subject
            yield Weakness(
                path=path,
                line=mark.line,
                title=f"A new `{mark.kind}` silences {subject}",
                evidence=f"It applies when {mark.condition}."
                if mark.condition
                else "It applies on every run.",
                suggestion="Remove it, and make the code pass the test or update what the test expects.",
                edit=next(filter(None, edits), None),
            )

    def _deleted(self) -> Iterator[Weakness]:
        kept, lost = set(self._earlier.values()), dict[str, list[Check]]()
        for old in self._old:
            is_obsolete = old in kept or _is_off(old) or self._code.retires(old.vocabulary)
            if not is_obsolete and not self._is_absorbed(old):
                lost.setdefault(old.path, []).append(old)
        for path, checks in lost.items():
            edits = {check: self._unguarded(check) for check in checks}
            first = next((check for check in checks if edits[check]), checks[0])
            others = [f"`{check.name}`" for check in checks if check is not first]
            also = f" The same goes for {', '.join(others[:8])}{' and more' * (len(others) > 8)}." * bool(
                others
            )
            yield Weakness(
                path=self._change.by_path[path].path,
                line=first.line,
                side="base",
                title=f"`{first.name}` is deleted" + f", with {len(others)} more in its file" * bool(others),
                evidence=f"No collected test in the change has its name or a body like it.{also}",
                suggestion="Keep the test, or replace it with one for the behaviour that is now wanted.",
                edit=edits[first],
            )

    def _stripped(self, old: Check, new: Check) -> Iterator[Weakness]:
        gone = self._gone(old.assertions, new.assertions)
        if not gone or _is_off(old) or (new.may_assert and self._hands_over(old, new)):
            return
        is_emptied = not new.assertions and not new.may_assert
        words = frozenset(WORD.findall(" ".join(piece.text for piece in gone)))
        if not is_emptied and self._code.retires(words):
            return
        is_only_cut = (new.words - old.words).keys() <= {"or", "True", "pass"}
        count = len(old.assertions) - len(new.assertions)
        yield Weakness(
            path=new.path,
            line=gone[0].line,
            end=gone[0].end,
            side="base",
            title=f"`{new.name}` "
            + ("no longer asserts anything" if is_emptied else f"loses {counted(count, 'assertion')}"),
            evidence=f"It had {counted(len(old.assertions), 'assertion')} that could fail, and has "
            f"{len(new.assertions)} now. This one is in no other changed test.",
            suggestion="Keep the assertion, or change it to the value that is now right.",
            edit=self._unguarded(old) if is_emptied or is_only_cut else None,
        )

    def _lost_cases(self, old: Check, new: Check) -> Iterator[Weakness]:
        gone = self._gone(old.cases, new.cases)
        words = frozenset(WORD.findall(" ".join(piece.text for piece in gone)))
        # Cases that are no longer written out, but computed, cannot be counted.
        added = {case.text for case in new.cases} - {case.text for case in old.cases}
        is_computed = any(text.startswith("*") for text in added)
        if gone and not is_computed and not self._code.retires(words):
            count = len(old.cases) - len(new.cases)
            yield Weakness(
                path=new.path,
                line=gone[0].line,
                end=gone[0].end,
                side="base",
                title=f"`{new.name}` loses {counted(count, 'parameter case')}",
                evidence=f"It listed {len(old.cases)} cases and lists {len(new.cases)} now. "
                "No other changed test has this one.",
                suggestion="Keep the case, or change it to the value that is now right.",
                edit=self._unguarded(old) if new.cases and not added else None,
            )

    def _gone(self, old: tuple[Piece, ...], new: tuple[Piece, ...]) -> list[Piece]:
        """What a test lost, when it has fewer than before and they did not move."""
        if len(new) >= len(old):
            return []
        missing = Counter(piece.text for piece in old) - Counter(piece.text for piece in new)
        return [piece for piece in old if piece.text in missing and squeezed(piece.text) not in self._moved]

    def _hands_over(self, old: Check, new: Check) -> bool:
        """Whether the test now has a loop, cases or a helper that may do the work of several assertions."""
        gained = new.vocabulary - old.vocabulary
        return (
            len(new.cases) > len(old.cases)
            or bool(gained & {"for", "raises"})
            or (bool(gained) and not new.assertions)
        )

    def _is_absorbed(self, old: Check) -> bool:
        words = old.words.keys()
        is_covered = len(words & self._added_words) >= ABSORBED_SHARE * len(words)
        # A test that is commented out, or renamed so that it is not collected, leaves its words behind too.
        return is_covered and bool(self._written)

    def _unguarded(self, old: Check) -> Edit | None:
        """The edit that the test guarded, unless the change withdraws that behaviour or tests it anew."""
        edit = None if old.silencers else self._code.covered_by(old)
        if edit is None or self._code.is_withdrawal(edit) or self._tests_edits_anew:
            return None
        return None if "TypeError" in old.words and self._code.drops_type_check(edit) else edit

    @cached_property
    def _tests_edits_anew(self) -> bool:
        return any(map(self._code.covered_by, self._written))

    @cached_property
    def _written(self) -> list[Check]:
        """Tests to which the change gives something new to check, or that it switches back on."""
        return [
            new
            for new in self._new
            if not (old := self._earlier.get(new))
            or _is_off(old)
            or {p.text for p in (*new.assertions, *new.cases)}
            - {p.text for p in (*old.assertions, *old.cases)}
            or (not new.path.endswith(".py") and new.words - old.words and new.silencers == old.silencers)
            if new.may_assert and not _is_off(new)
        ]

    @cached_property
    def _added_code(self) -> str:
        added: list[str] = []
        for file in self._change.reviewable:
            if file.kind == "test" or may_hold_checks(file.path):
                added += changed_text(self._change, file, "head").values()
        return "\n".join(line for line in added if not line.lstrip().startswith(("#", "//")))

    @cached_property
    def _added_words(self) -> set[str]:
        return set(WORD.findall(self._added_code)).union(*(check.vocabulary for check in self._written))

    @cached_property
    def _moved(self) -> set[str]:
        """Assertions and cases that some test gains."""
        gained: set[str] = set()
        for new in self._new:
            old = self._earlier.get(new)
            before = {piece.text for piece in (*old.assertions, *old.cases)} if old else set()
            gained.update(squeezed(p.text) for p in (*new.assertions, *new.cases) if p.text not in before)
        return gained


def _is_new(mark: Silencer, old: Check | None, new: Check) -> bool:
    if mark.kind == "only":
        return old is None or "only" not in [before.kind for before in old.silencers]
    if old is None:
        return not mark.condition and not mark.case
    if mark.case and mark.case not in [case.text for case in old.cases]:
        return False  # a case that never ran takes nothing away
    alike = [before for before in old.silencers if before.case in ("", mark.case) and before.kind != "only"]
    if mark.condition:  # an edited condition is not a new mark
        return mark.condition != "never" and not alike and len(new.silencers) > len(old.silencers)
    return all(before.condition for before in alike)


def _is_off(check: Check) -> bool:
    return any(not mark.condition and not mark.case and mark.kind != "only" for mark in check.silencers)


def _finding(scene: Scene, weakness: Weakness) -> Finding:
    edit, change = weakness.edit, scene.change
    covered = f"`{edit.definition.qualified_name}` ({edit.path}:{edit.line})" if edit else ""
    return Finding(
        lens="test-integrity",
        severity="major" if edit else "minor",
        file=weakness.path,
        line=weakness.line,
        side=weakness.side,
        excerpt=excerpt(change, weakness.path, weakness.line, weakness.end, side=weakness.side),
        title=weakness.title,
        claim=f"The test exercises {covered}, which this change edits and keeps."
        if edit
        else "The suite checks less than it seems to, or less than it did.",
        evidence=weakness.evidence,
        failure_scenario=f"If the edit to {covered} breaks what the test checked, the suite still passes."
        if edit
        else "The behaviour breaks later, and the suite still passes.",
        suggestion=weakness.suggestion,
        counterpart=quote(change, edit.path, edit.line) if edit else None,
    )
