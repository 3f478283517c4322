"""Loads lenses, checklists and profiles: ours, then extensions', then the repository's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator

from pytest_codereview.change.kinds import LANGUAGES
from pytest_codereview.change.snapshot import Documents, decode
from pytest_codereview.config import CONFIG_FOLDER, Config, Glob, Identifier, Profile
from pytest_codereview.documents import NOT_UTF8, OneOrMore, Schema, load_yaml, validate
from pytest_codereview.errors import ReviewError, suggest
from pytest_codereview.extensions import call_hook, merged_answers
from pytest_codereview.judgement.result import FileKind, Runner

BUILT_IN = resources.files("pytest_codereview.lenses")
FRONT_MATTER = re.compile(r"(\s*)---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
HOUSE_FOLDERS = (f"{CONFIG_FOLDER}/lenses/", f"{CONFIG_FOLDER}/checklists/")
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc", ".txt", "")

Need = Literal["intent", "coverage", "gates", "tests"]
ContextName = Literal["specs", "decisions", "security-controls", "standards", "intent", "gates"]


def _regex(pattern: str) -> str:
    if "\b" in pattern:
        raise ValueError("in double quotes, \\b is a backspace; put the pattern in single quotes")
    try:
        compile_pattern(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"'{pattern}' is not a regular expression: {error}") from None
    return pattern


def _language(name: str) -> str:
    if name.lower() not in LANGUAGES:
        raise ValueError(f"unknown language '{name}'. {suggest(name, LANGUAGES).rstrip('.')}")
    return name.lower()


def compile_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE)


class Condition(Schema):
    """Every key must hold; within a key, any entry may."""

    kinds: OneOrMore[FileKind] = ()
    paths: OneOrMore[Glob] = ()
    languages: OneOrMore[Annotated[str, AfterValidator(_language)]] = ()
    patterns: OneOrMore[Annotated[str, AfterValidator(_regex)]] = ()
    context: OneOrMore[ContextName] = ()
    min_lines: int = 0
    new_file: bool = False


class Header(Schema):
    id: Identifier
    summary: str = ""
    when: OneOrMore[Condition] = ()


class LensHeader(Header):
    runner: Runner = "judgement"
    needs: OneOrMore[Need] = ()
    ultra_model: Literal["strongest", "fast"] | None = None


class ChecklistHeader(Header):
    standard: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Lens:
    id: str
    summary: str
    runner: Runner
    when: tuple[Condition, ...]
    needs: tuple[Need, ...]
    ultra_model: Literal["strongest", "fast"] | None
    brief: str
    source: str  # the file that defines it


@dataclass(frozen=True, kw_only=True, eq=False)
class Checklist:
    id: str
    when: tuple[Condition, ...]  # with none, it applies only when a profile names it
    standard: str | None
    additions: Mapping[str, str]  # by lens


@dataclass(frozen=True)
class Catalogue:
    lenses: Mapping[str, Lens]
    checklists: Mapping[str, Checklist]
    profile_name: str
    profile: Profile


def load_catalogue(documents: Documents, config: Config, requested_profile: str | None) -> Catalogue:
    _refuse_strays(documents)
    lenses = _by_id(parse_lens(text, name) for name, text in _built_in())
    computable = {lens.id for lens in lenses.values() if lens.runner == "computed"}
    computable |= set(merged_answers("codereview_computed_lenses"))
    for briefs in (_from_extensions(), _house(documents, "lenses")):
        lenses |= _by_id(parse_lens(text, name) for name, text in briefs)
    for lens in lenses.values():
        if lens.runner == "computed" and lens.id not in computable:
            raise ReviewError(f"{lens.source}: no code computes this lens. Use runner `judgement` or `fast`.")
    checklists = {
        checklist.id: checklist
        for name, text in (*_built_in("checklists"), *_house(documents, "checklists"))
        for checklist in [_parse_checklist(text, name, lenses)]
    }
    built_in = load_yaml((BUILT_IN / "profiles.yml").read_text(encoding="utf-8"), "profiles.yml")
    profiles = {**validate(Config, {"profiles": built_in}, "profiles.yml").profiles, **config.profiles}
    name = requested_profile or config.profile
    _check_names("profile", [name], profiles, "--review-profile" if requested_profile else "profile")
    profile, choice = profiles[name], config.lenses
    _check_names("lens", [*choice.enable, *choice.disable, *choice.paths], lenses, "lenses")
    _check_names("lens", [*(profile.lenses or ()), *profile.left_out], lenses, f"profiles.{name}")
    _check_names("checklist", profile.checklists, checklists, f"profiles.{name}.checklists")
    return Catalogue(dict(sorted(lenses.items())), checklists, name, profile)


def parse_lens(text: str, name: str) -> Lens:
    matter, brief = _split(text, name)
    header = validate(LensHeader, matter, name)
    if not brief:
        raise ReviewError(f"{name} has no brief. Below the front matter, say what the lens should look for.")
    return Lens(**dict(header), brief=brief, source=name)


def _parse_checklist(text: str, name: str, lenses: Mapping[str, Lens]) -> Checklist:
    matter, body = _split(text, name)
    header = validate(ChecklistHeader, matter, name)
    _, *sections = re.split(r"^## +(\S+)[ \t]*$", body, flags=re.MULTILINE)
    if not sections:
        raise ReviewError(f"{name} adds to no lens. Put its points under a heading such as `## correctness`.")
    additions: dict[str, str] = {}
    for lens, points in zip(sections[::2], sections[1::2], strict=True):
        additions[lens] = f"{additions.get(lens, '')}\n{points.strip()}".strip()
    _check_names("lens", additions, lenses, name)
    return Checklist(id=header.id, when=header.when, standard=header.standard, additions=additions)


def _split(text: str, name: str) -> tuple[object, str]:
    if not (parts := FRONT_MATTER.match(text)):
        raise ReviewError(
            f"{name} has no front matter. Save it as UTF-8, and begin it with three lines: "
            f"`---`, `id: {PurePosixPath(name).stem}`, `---`."
        )
    if NOT_UTF8 in parts[3]:
        line = text.count("\n", 0, text.index(NOT_UTF8, parts.start(3))) + 1
        raise ReviewError(f"{name}, line {line}: this is not UTF-8; save the file as UTF-8.")
    return load_yaml(parts[2], name, first_line=parts[1].count("\n") + 2), parts[3].strip()


def _built_in(*folder: str) -> Iterator[tuple[str, str]]:
    for file in sorted(BUILT_IN.joinpath(*folder).iterdir() if folder else BUILT_IN.iterdir(), key=str):
        if file.name.endswith(".md"):
            yield str(file), file.read_text(encoding="utf-8")


def _from_extensions() -> Iterator[tuple[str, str]]:
    for paths in call_hook("codereview_lenses"):
        yield from ((str(path), decode(path.read_bytes())) for path in paths)


def _house(documents: Documents, folder: str) -> Iterator[tuple[str, str]]:
    for path in documents.paths_under(f"{CONFIG_FOLDER}/{folder}"):
        name = PurePosixPath(path).name.lower()
        if name.endswith(".md") and name != "readme.md" and not name.startswith("."):
            if (text := documents.text(path)) is None:
                raise ReviewError(f"{path} cannot be read. Save it as UTF-8 text inside the repository.")
            yield path, text


def _refuse_strays(documents: Documents) -> None:
    """A lens under the wrong name would never run, and nobody would be told."""
    for path in documents.paths_under(CONFIG_FOLDER):
        file = PurePosixPath(path.lower())
        is_loaded = path.startswith(HOUSE_FOLDERS) and file.suffix == ".md"
        if not is_loaded and file.suffix in MARKDOWN_SUFFIXES and not file.name.startswith("."):
            parts = FRONT_MATTER.match(documents.text(path) or "")
            if parts and re.search(r"^id *:", parts[2], re.MULTILINE):
                place = next(filter(path.startswith, HOUSE_FOLDERS), HOUSE_FOLDERS[0])
                raise ReviewError(f"{path} would not be used. Name it {place}{file.name.split('.')[0]}.md.")


def _by_id(lenses: Iterable[Lens]) -> dict[str, Lens]:
    found: dict[str, Lens] = {}
    for lens in lenses:
        if (first := found.setdefault(lens.id, lens)) is not lens:
            raise ReviewError(f"{first.source} and {lens.source} both have the id '{lens.id}'. Rename one.")
    return found


def _check_names(noun: str, names: Iterable[str], valid: Mapping[str, object], where: str) -> None:
    for name in names:
        if name not in valid:
            raise ReviewError(f"{where}: there is no {noun} '{name}'. {suggest(name, valid)}")
