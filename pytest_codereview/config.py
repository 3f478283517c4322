"""The repository's review configuration."""

from __future__ import annotations

import datetime
import graphlib
from collections import Counter
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from pytest_codereview.change.globs import check_glob
from pytest_codereview.documents import OneOrMore, Schema, load_yaml, validate
from pytest_codereview.errors import suggest
from pytest_codereview.judgement.finding import Severity
from pytest_codereview.judgement.identity import Dismissal

CONFIG_FOLDER = ".codereview"
CONFIG_PATH = f"{CONFIG_FOLDER}/config.yml"


def _not_a_shell_line(value: object) -> object:
    if isinstance(value, str):
        raise ValueError("should be a list of arguments, never a shell line: write [ruff, check, .]")
    return value


def _inside_repository(path: str) -> str:
    path = path.replace("\\", "/").removeprefix("./")
    if path.startswith("/") or ".." in path.split("/"):
        raise ValueError(f"'{path}' should be a path inside the repository, relative to its root")
    return path


Glob = Annotated[str, AfterValidator(check_glob)]
Identifier = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
RepositoryPath = Annotated[str, AfterValidator(_inside_repository)]
Percent = Annotated[float, Field(ge=0, le=100)]
DepthChoice = Literal["auto", "light", "standard", "deep", "ultra"]


class Models(Schema):
    judgement: str = "claude-sonnet-5-6"
    fast: str = "claude-haiku-5-5"
    strongest: str = "claude-opus-5-5"  # at depth `ultra` only


class Price(Schema):
    """US dollars per million tokens. Cache prices default to the usual multiples of `input`."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_write: float | None = Field(default=None, ge=0)
    cache_read: float | None = Field(default=None, ge=0)


class Limits(Schema):
    concurrency: int = Field(default=12, ge=1, le=64)
    deadline_seconds: float = Field(default=900, gt=0)
    part_tokens: int = Field(default=60_000, ge=1_000)  # the most code that one request carries
    store_megabytes: float = Field(default=50, gt=0)


class Gate(Schema):
    id: Identifier
    run: Annotated[tuple[str, ...], BeforeValidator(_not_a_shell_line), Field(min_length=1)]
    report: RepositoryPath | None = None  # `stdout`, or a SARIF or coverage file relative to `cwd`
    blocking: bool = True
    timeout: float = Field(default=600, gt=0)
    cwd: RepositoryPath = "."
    paths: OneOrMore[Glob] = ()
    after: OneOrMore[str] = ()
    pass_env: OneOrMore[str] = ()


class LensChoice(Schema):
    enable: OneOrMore[str] = ()
    disable: OneOrMore[str] = ()
    paths: dict[str, OneOrMore[Glob]] = Field(default_factory=dict)  # confines a lens to these paths


class Profile(Schema):
    summary: str = ""
    lenses: OneOrMore[str] | None = None  # None seats every model lens
    left_out: OneOrMore[str] = Field(default=(), alias="except")
    depth: DepthChoice = "auto"
    budget: str | None = None
    head: Literal["staged"] | None = None
    checklists: OneOrMore[str] = ()
    delta: bool = True


class Context(Schema):
    """Files, folders or patterns."""

    specs: OneOrMore[RepositoryPath] = ()
    decisions: OneOrMore[RepositoryPath] = ()
    security_controls: OneOrMore[RepositoryPath] = ()
    standards: dict[str, RepositoryPath] = Field(default_factory=dict)  # by technology or topic


class Coverage(Schema):
    file_line_percent: Percent | None = None
    class_line_percent: Percent | None = None


class Duplicates(Schema):
    minimum_lines: int = Field(default=4, ge=1)


class Suppression(Schema):
    """`dismiss` also records the code, so that the entry explains itself and outlives edits."""

    id: str
    reason: str = Field(min_length=1)
    expires: datetime.date
    severity: Severity | None = None
    lens: str | None = None
    file: str | None = None
    symbol: str = ""
    code: str | None = None

    def as_dismissal(self, recalled: Severity | None = None) -> Dismissal:
        """`recalled` is how severe the finding first was, for an entry that does not say."""
        return Dismissal(
            id=self.id,
            reason=self.reason,
            expires=self.expires,
            severity=self.severity or recalled,
            place=(self.lens, self.file, self.symbol) if self.lens and self.file else None,
            code=self.code or "",
        )


class PolicySettings(Schema):
    always_human: OneOrMore[Glob] = ()
    max_reviewable_lines: int = Field(default=10_000, ge=1)
    major_count_blocks: int = Field(default=1, ge=1)
    min_confidence: int = Field(default=7, ge=1, le=10)
    min_evidence_chars: int | None = Field(default=None, ge=1)
    strict_scope: bool = False
    suppressions: tuple[Suppression, ...] = ()


class Config(Schema):
    profile: str = "default"
    profiles: dict[str, Profile] = Field(default_factory=dict)
    models: Models = Field(default_factory=Models)
    prices: dict[str, Price] = Field(default_factory=dict)
    limits: Limits = Field(default_factory=Limits)
    gates: tuple[Gate, ...] = ()
    lenses: LensChoice = Field(default_factory=LensChoice)
    context: Context = Field(default_factory=Context)
    exclude: OneOrMore[Glob] = ()
    never_send: OneOrMore[Glob] = ()
    coverage: Coverage = Field(default_factory=Coverage)
    duplicates: Duplicates = Field(default_factory=Duplicates)
    policy: PolicySettings = Field(default_factory=PolicySettings)

    @field_validator("gates")
    @classmethod
    def _gates_can_be_ordered(cls, gates: tuple[Gate, ...]) -> tuple[Gate, ...]:
        counts = Counter(gate.id for gate in gates)
        for gate in gates:
            if counts[gate.id] > 1:
                raise ValueError(f"two gates have the id '{gate.id}'; rename one")
            for earlier in set(gate.after) - {*counts, "tests"}:
                advice = suggest(earlier, [*counts, "tests"]).rstrip(".")
                raise ValueError(f"'{gate.id}' runs after '{earlier}', which is not a gate. {advice}")
        try:
            graphlib.TopologicalSorter({gate.id: gate.after for gate in gates}).prepare()
        except graphlib.CycleError as cycle:
            raise ValueError(
                f"these wait for each other: {' -> '.join(cycle.args[1])}; remove an `after`"
            ) from None
        return gates


def parse_config(text: str, name: str) -> Config:
    return validate(Config, load_yaml(text, name), name)
