"""Decides, free of charge, which lenses are seated and which passages each must read."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache

from pytest_codereview.change.globs import Globs
from pytest_codereview.config import LensChoice
from pytest_codereview.council.catalogue import Catalogue, Checklist, Condition, Lens, compile_pattern
from pytest_codereview.evidence.passages import Passage

MISSING_CONTEXT = {
    "intent": "a description (a commit message or --review-intent)",
    "gates": "a declared gate",
    "standards": "written standards (context.standards, AGENTS.md, CLAUDE.md or CONTRIBUTING.md)",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Seat:
    """A lens that applies to this change."""

    lens: Lens
    scope: tuple[Passage, ...]
    checklists: Sequence[tuple[str, Collection[Passage]]] = ()  # each addition, and where it holds

    def brief_for(self, passages: Collection[Passage]) -> str:
        additions = (text for text, where in self.checklists if any(p in where for p in passages))
        return "\n\n".join((self.lens.brief, *additions))


@dataclass(frozen=True)
class Seating:
    seats: dict[str, Seat]
    skipped: dict[str, str]  # the reason, by lens


def left_out_reason(lens: Lens, catalogue: Catalogue, choice: LensChoice) -> str | None:
    profile = catalogue.profile
    if lens.id in choice.disable:
        return "disabled by lenses.disable"
    in_profile = lens.runner == "computed" or profile.lenses is None or lens.id in profile.lenses
    if lens.id in choice.enable or (in_profile and lens.id not in profile.left_out):
        return None
    return f"not in the profile '{catalogue.profile_name}'; lenses.enable adds it"


def seat_lenses(
    catalogue: Catalogue,
    choice: LensChoice,
    passages: Sequence[Passage],
    *,
    context: Collection[str],
    standard_for: Callable[[str], str],
) -> Seating:
    def scope_of(when: Sequence[Condition]) -> list[Passage]:
        if not when:
            return [passage for passage in passages if passage.file.is_reviewable]
        possible = [condition for condition in when if _has_context(condition, context)]
        return [passage for passage in passages if any(_holds(c, passage) for c in possible)]

    def addition(checklist: Checklist, lens: str) -> str:
        pointer = f" {standard_for(checklist.standard)}" if checklist.standard else ""
        return checklist.additions[lens] + pointer

    checklists = {
        checklist: frozenset(scope_of(checklist.when))
        for checklist in catalogue.checklists.values()
        if checklist.when or checklist.id in catalogue.profile.checklists
    }
    seating = Seating({}, {})
    for lens in catalogue.lenses.values():
        if reason := left_out_reason(lens, catalogue, choice):
            seating.skipped[lens.id] = reason
            continue
        scope = scope_of(lens.when)
        if confined := choice.paths.get(lens.id):
            scope = [passage for passage in scope if _path_matches(confined, passage.file.path)]
        # A computed lens with no condition also looks at excluded files, which have no passages.
        if scope or (lens.runner == "computed" and not lens.when and not confined):
            additions = [(addition(c, lens.id), at) for c, at in checklists.items() if lens.id in c.additions]
            seating.seats[lens.id] = Seat(lens=lens, scope=tuple(scope), checklists=additions)
        elif confined:
            seating.skipped[lens.id] = f"nothing for it changed under {', '.join(confined)}"
        else:
            seating.skipped[lens.id] = _why_not(lens.when, context)
    return seating


def _has_context(condition: Condition, context: Collection[str]) -> bool:
    return not condition.context or any(name in context for name in condition.context)


def _holds(condition: Condition, passage: Passage) -> bool:
    file = passage.file
    languages = {"tsx", "typescript"} if file.language == "tsx" else {file.language}
    return (
        (file.kind in condition.kinds if condition.kinds else file.is_reviewable)
        and (not condition.languages or not languages.isdisjoint(condition.languages))
        and (not condition.new_file or file.status == "added")
        and file.reviewable_lines >= condition.min_lines
        and (
            not condition.paths or any(_path_matches(condition.paths, p) for p in (file.path, file.old_path))
        )
        and (
            not condition.patterns
            or any(compile_pattern(pattern).search(passage.changed_text) for pattern in condition.patterns)
        )
    )


@cache
def _path_matches(patterns: tuple[str, ...], path: str) -> bool:
    return _globs(patterns).matching(path) is not None


_globs = cache(Globs)


def _why_not(when: Sequence[Condition], context: Collection[str]) -> str:
    possible = [condition for condition in when if _has_context(condition, context)]
    if not when:
        return "no reviewable file changed"
    if not possible:
        names = dict.fromkeys(name for condition in when for name in condition.context)
        return "needs " + " or ".join(MISSING_CONTEXT.get(name, f"context.{name}") for name in names)
    if any(c.patterns or c.min_lines or c.new_file for c in possible):
        return "no changed path or line is of the kind that it looks for"
    wanted = (" ".join(filter(None, map("/".join, (c.languages, c.kinds)))) or c.paths[:1] for c in possible)
    return f"no {' or '.join(dict.fromkeys(''.join(words) or 'reviewable' for words in wanted))} file changed"
