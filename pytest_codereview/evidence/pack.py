"""The evidence that every model lens is given, gathered once."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_codereview.change.exclusions import Exclusions
from pytest_codereview.change.kinds import kind_of
from pytest_codereview.change.model import Change
from pytest_codereview.change.notebooks import is_notebook
from pytest_codereview.change.snapshot import Documents
from pytest_codereview.config import Config
from pytest_codereview.evidence import rendering
from pytest_codereview.evidence.context import ContextDocuments, read_context
from pytest_codereview.evidence.cutting import cut_passages
from pytest_codereview.evidence.mentions import family_of
from pytest_codereview.evidence.packages import PackageReport, package_reports
from pytest_codereview.evidence.passages import Passage
from pytest_codereview.evidence.relations import Radius, blast_radii
from pytest_codereview.evidence.rendering import printable_name, some
from pytest_codereview.evidence.resolution import folder_of, module_names
from pytest_codereview.evidence.symbols import outline
from pytest_codereview.evidence.technologies import technologies
from pytest_codereview.judgement.result import EvidenceSection

TEST_NAME = re.compile(r"test_(.+)\.\w+|(.+?)(?:[._-](?:test|spec)|Tests?)\.\w+")


@dataclass(frozen=True, kw_only=True, eq=False)
class Pack:
    change: Change
    passages: tuple[Passage, ...]
    context: ContextDocuments
    technologies: tuple[str, ...]
    packages: tuple[PackageReport, ...]
    radii: Mapping[Passage, Radius]
    tests: Mapping[str, Sequence[str]]  # for each changed source file
    unparsed: Mapping[str, str]  # why, by path

    @property
    def declared(self) -> frozenset[str]:
        return self.context.declared

    @property
    def context_key(self) -> str:
        return self.context.key

    def standard_for(self, key: str) -> str:
        return self.context.standard_for(key)

    def evidence_key(self, passage: Passage) -> str:
        """Changes when code that the passage relies on does, wherever that code stands."""
        return self.radii.get(passage, Radius()).key

    def render(self, passages: Iterable[Passage], *, labels: Mapping[Passage, str]) -> str:
        chosen = list(passages)
        paths = {passage.file.path for passage in chosen}
        radius = list(rendering.radius_lines(chosen, self.radii, labels))
        diff = (line for passage in chosen for line in rendering.passage_lines(passage, labels[passage]))
        sections = {
            "Context documents": list(rendering.context_lines(self.context)),
            "Technologies": [printable_name(", ".join(self.technologies))],
            "Files of the whole change": list(rendering.file_lines(self.change.files, self._remarks, paths)),
            "Package changes": list(rendering.package_lines(self.packages, paths)),
            "Related code (found by name, so incomplete)": radius,
            "Diff": [rendering.ROW_LEGEND, *diff],
        }
        return "\n\n".join(
            "\n".join([f"## {title}", *lines]) for title, lines in sections.items() if any(lines)
        )

    @cached_property
    def _remarks(self) -> dict[str, str]:
        remarks = defaultdict(list)
        for path, tests in self.tests.items():
            names = some([printable_name(test) for test in tests], limit=1)
            remarks[path].append(f"tests: {names}" if tests else "no tests found")
        for path, problem in self.unparsed.items():
            remarks[path].append(f"definitions may be missed: {problem}")
        return {path: "; ".join(parts) for path, parts in remarks.items()}

    @cached_property
    def sections(self) -> tuple[EvidenceSection, ...]:
        context = self.context
        symbols = {(passage.file.path, name) for passage in self.passages for name in passage.defines}
        roles = Counter(each.role for radius in self.radii.values() for each in radius.relations)
        packages = sum(len(report.changes) for report in self.packages)
        tested = sum(map(bool, self.tests.values()))
        sources = [file.path for file in self.change.reviewable if file.kind in ("source", "test")]
        unsearched = [f"{path}: not searched in this language" for path in sources if not family_of(path)]
        shortened = [each for each in context.documents if context.allowances.get(each, 0) < len(each.text)]
        return (
            _section(
                "symbols",
                f"changed definitions: {len(symbols)}" if symbols else "",
                "no definition changed in a language that is parsed",
                [f"{path}: {problem}" for path, problem in self.unparsed.items()],
            ),
            _section(
                "blast-radius",
                ", ".join(f"{role}s: {count}" for role, count in sorted(roles.items())),
                "no related code was found",
                unsearched,
            ),
            _section(
                "tests",
                f"found for {tested} of {len(self.tests)} changed source files" if self.tests else "",
                "no source file changed",
            ),
            _section("technologies", ", ".join(self.technologies), "none was recognised"),
            _section(
                "packages",
                f"changed packages: {packages}" if packages else "",
                "no package change was found" if self.packages else "no manifest or lockfile changed",
                [f"{report.file.path}: {report.problem}" for report in self.packages if report.problem],
            ),
            _section(
                "context",
                some([document.name for document in context.documents]),
                "no context is declared or given, and no guidance file applies",
                [f"{path}: withheld by never-send" for path in context.withheld]
                + [f"{document.name}: shortened" for document in shortened],
            ),
        )


def gather(change: Change, *, config: Config, documents: Documents, references: Mapping[str, str]) -> Pack:
    context = read_context(change, config, documents, references)
    passages = cut_passages(change)
    radii = blast_radii(change, passages, Exclusions(config.exclude, config.never_send))
    edited = (file.path for file in change.reviewable if file.hunks and not is_notebook(file.path))
    problems = {path: outline(path, change.head.text(path) or "").problem for path in edited}
    return Pack(
        change=change,
        passages=tuple(passages),
        context=context,
        technologies=tuple(technologies(change)),
        packages=tuple(package_reports(change)),
        radii=radii,
        tests=_tests_by_file(change, radii),
        unparsed={path: problem for path, problem in problems.items() if problem},
    )


def _section(name: str, holds: str, why_not: str, problems: Sequence[str] = ()) -> EvidenceSection:
    summary = "; ".join(filter(None, [holds or why_not, some(problems, "; ")]))
    return EvidenceSection(name=name, present=bool(holds), summary=printable_name(summary))


def _tests_by_file(change: Change, radii: Mapping[Passage, Radius]) -> dict[str, list[str]]:
    """Test files that use what changed in a source file, or that are named after it."""
    tests: dict[str, list[str]] = {f.path: [] for f in change.reviewable if f.kind == "source" and f.new}
    named = defaultdict(list)
    for path in change.head.entries if tests else ():
        name = path.rpartition("/")[2]
        if ("est" in name or "spec" in name) and (match := TEST_NAME.fullmatch(name)):
            named[(match[1] or match[2]).strip("_")].append(path)
    for passage, radius in radii.items():
        tests.get(passage.file.path, []).extend(radius.test_files)
    for path, found in tests.items():
        namesakes = named.get(module_names(path)[-1].strip("_"), [])
        beside = [other for other in namesakes if folder_of(other) == folder_of(path)]
        # Among many namesakes, as of `utils`, nothing says which is meant.
        for other in beside or namesakes * (len(namesakes) == 1):
            if (
                kind_of(other) == "test"
                and family_of(other) == family_of(path)
                and change.head.may_send(other)
            ):
                found.append(other)
    return {path: list(dict.fromkeys(found)) for path, found in tests.items()}
