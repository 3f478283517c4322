"""The documents that a change is judged against: declared context, guidance files and references."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath

from pytest_codereview.change.exclusions import Exclusions
from pytest_codereview.change.globs import Globs
from pytest_codereview.change.masking import mask
from pytest_codereview.change.model import Change
from pytest_codereview.change.snapshot import Documents
from pytest_codereview.config import Config
from pytest_codereview.digests import digest
from pytest_codereview.errors import ReviewError

GUIDANCE_FILES = ("AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md")
KINDS = ("specs", "decisions", "security-controls", "standards")
KIND_BY_LABEL = {label: kind for kind in KINDS for label in (kind, kind[:-1])} | {
    "adr": "decisions",
    "adrs": "decisions",
}
LONGEST_DOCUMENT, LONGEST_GUIDANCE, SHORTEST_SHARE, MOST_CHARACTERS = 40_000, 12_000, 400, 80_000
WILDCARD = re.compile(r"[*?\[]")
# `Status: Superseded`, in front matter, a list, a table or under a heading.
STATUS = re.compile(r"^[\W_]{0,8}status[\W_]{1,40}([a-z]+)", re.IGNORECASE | re.MULTILINE)
NOT_IN_FORCE = {"superseded", "superceded", "rejected", "deprecated", "withdrawn", "obsolete"}
NOT_YET_IN_FORCE = {"draft", "proposed"}


@dataclass(frozen=True)
class Document:
    name: str  # a path, or a reference's label
    kinds: tuple[str, ...]  # of KINDS, or `guidance` or `reference`
    text: str  # masked

    @property
    def status(self) -> str:
        """The word by which it says that it does not bind, if it says so."""
        if (match := STATUS.search(self.text[:2000])) and "guidance" not in self.kinds:
            return word if (word := match[1].lower()) in NOT_IN_FORCE | NOT_YET_IN_FORCE else ""
        title = self.text.lstrip().partition("\n")[0]
        return "draft" if re.search(r"\bDRAFT\b|[(\[][Dd]raft[)\]]|^\W*Draft\W*(:|$)", title) else ""


@dataclass(frozen=True)
class ContextDocuments:
    documents: tuple[Document, ...]
    withheld: tuple[str, ...]  # they match never-send
    standards: Mapping[str, tuple[str, ...]]  # the documents under each key

    @cached_property
    def declared(self) -> frozenset[str]:
        kinds = {kind for document in self.documents for kind in document.kinds}
        # Guidance files are standards that nobody had to declare.
        return frozenset({"standards" if kind == "guidance" else kind for kind in kinds} & set(KINDS))

    @cached_property
    def key(self) -> str:
        return digest([(each.name, each.kinds, each.text) for each in self.documents], dict(self.standards))

    @cached_property
    def allowances(self) -> dict[Document, int]:
        """How many characters of each are shown. What the short ones leave is shared by the long."""
        allowances, left = {}, MOST_CHARACTERS
        in_force_first = sorted(self.documents, key=lambda each: each.status in NOT_IN_FORCE)
        fitting = in_force_first[: MOST_CHARACTERS // SHORTEST_SHARE]
        for index, document in enumerate(sorted(fitting, key=_wanted)):
            allowances[document] = min(_wanted(document), left // (len(fitting) - index))
            left -= allowances[document]
        return allowances

    def standard_for(self, key: str) -> str:
        documents = [each for each in self.documents if each.name in self.standards.get(key, ())]
        names = ", ".join(document.name for document in documents)
        if not documents:
            return f"The project's standard for {key} is missing: none can be shown, so assume no house rule."
        if all(document.status for document in documents):
            state = "a draft" if documents[0].status in NOT_YET_IN_FORCE else documents[0].status
            return f"The project's standard for {key}, {names}, is {state}, so it does not bind."
        return f"The project's standard for {key} is {names}, shown among the context documents."


def read_context(
    change: Change, config: Config, source: Documents, references: Mapping[str, str]
) -> ContextDocuments:
    exclusions = Exclusions(config.exclude, config.never_send)
    found: dict[str, Document] = {}
    withheld: set[str] = set()

    def add(path: str, kind: str) -> None:
        if not source.text(path):
            return
        # A link is followed inside the repository, so never-send must see where it leads.
        names = (path, source.real_path(path) or "")
        if not (text := source.text(names[1])) or "\0" in text:
            return
        if any(exclusions.never_send.matching(name) or not change.head.may_send(name) for name in names):
            withheld.add(path)
        elif path not in found:
            found[path] = Document(path, (kind,), mask(text))
        elif kind not in (*found[path].kinds, "guidance"):
            found[path] = replace(found[path], kinds=(*found[path].kinds, kind))

    context = config.context
    for kind, entries in zip(
        KINDS, (context.specs, context.decisions, context.security_controls), strict=False
    ):
        for entry in entries:
            for path in _expand(entry, kind, source, exclusions):
                add(path, kind)
    standards = {
        key: _expand(entry, f"standards.{key}", source, exclusions)
        for key, entry in context.standards.items()
    }
    for path in sorted({path for paths in standards.values() for path in paths}):
        add(path, "standards")
    for path in _guidance_paths(change):
        add(path, "guidance")
    given = (
        Document(label, (KIND_BY_LABEL.get(label.lower().replace("_", "-"), "reference"),), mask(text))
        for label, text in sorted(references.items())
    )
    return ContextDocuments((*given, *_without_copies(found)), tuple(sorted(withheld)), standards)


def _wanted(document: Document) -> int:
    if document.status in NOT_IN_FORCE:
        return min(len(document.text), SHORTEST_SHARE)
    return min(len(document.text), LONGEST_GUIDANCE if "guidance" in document.kinds else LONGEST_DOCUMENT)


def _expand(entry: str, key: str, source: Documents, exclusions: Exclusions) -> tuple[str, ...]:
    entry = "**" if entry in ("", ".") else entry
    if source.text(entry) is not None:
        return (entry,)
    folder = "/".join(takewhile(lambda part: not WILDCARD.search(part), entry.split("/")))
    pattern = Globs([f"/{entry}"], fold_case=False)
    paths = tuple(
        path
        for path in source.paths_under(folder)
        if pattern.matching(path) and not path.startswith(".git/")
        if not (exclusions.rule_for(path) or "").startswith("vendored")
    )
    if not any(source.text(path) is not None for path in paths):
        raise ReviewError(
            f"context.{key} names '{entry}', but no text file is there. Add the file or correct the path. "
            "In CI, context is read from the target branch."
        )
    return paths


def _guidance_paths(change: Change) -> list[str]:
    folders = {PurePosixPath()} | {
        up for file in change.reviewable for up in PurePosixPath(file.path).parents
    }
    return [str(folder / name) for folder in sorted(folders) for name in GUIDANCE_FILES]


def _without_copies(found: dict[str, Document]) -> Iterator[Document]:
    """CLAUDE.md is often a copy of AGENTS.md, or only points to it."""
    seen = set()
    for path, document in found.items():
        content = (path.rpartition("/")[0], document.text)
        is_copy = content in seen or document.text.strip().lstrip("@./") in GUIDANCE_FILES
        if not (is_copy and document.kinds == ("guidance",)):
            yield document
        seen.add(content)
