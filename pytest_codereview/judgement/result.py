"""What a review observed, and the result that the terminal, every report and the exit status share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from pytest_codereview.judgement.finding import Finding

FORMAT_VERSION = 1

Verdict = Literal["APPROVE", "PARTIAL", "INCOMPLETE", "NEEDS_HUMAN", "REQUEST_CHANGES"]
Next = Literal["fix", "retry", "ask-human", "none"]
Depth = Literal["light", "standard", "deep", "ultra"]
Runner = Literal["judgement", "fast", "computed"]
FileKind = Literal["source", "test", "prose", "config", "manifest", "lockfile", "infra", "migration"]
WHOLE_FILES = "whole files, given by --review-path"  # the reason for a base that is empty on purpose
ClaimTopic = Literal["tests", "lint", "types", "build"]
# `skipped` does not apply, `not-run` was left out on purpose, `error` could not look or was cancelled.
LensOutcome = Literal["pass", "warn", "fail", "skipped", "error", "not-run"]
GateOutcome = Literal["pass", "fail", "timeout", "skipped", "error", "not-run"]


@dataclass(frozen=True, kw_only=True)
class Usage:
    requests: int = 0
    input_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    cost_unknown_reason: str | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.cache_write_tokens + self.cache_read_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            requests=self.requests + other.requests,
            input_tokens=self.input_tokens + other.input_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            cache_read_tokens=self.cache_read_tokens + other.cache_read_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=None
            if self.cost_usd is None or other.cost_usd is None
            else round(self.cost_usd + other.cost_usd, 8),
            cost_unknown_reason=self.cost_unknown_reason or other.cost_unknown_reason,
        )


def total_usage(usages: Iterable[Usage]) -> Usage:
    return sum(usages, Usage())


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What was reviewed."""

    base: str  # a commit, or the empty tree
    base_reason: str
    head: str  # `working tree`, `staged` or the ref that was asked for
    commit: str | None  # the commit that people know the head by; null for uncommitted content
    tree: str
    branch: str | None = None
    pull_request: str | None = None
    dirty: bool = False  # tracked files differ from the head, so gates saw other code


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The settings that the verdict depends on."""

    digest: str = ""  # of the whole configuration and the lenses in force
    source: str = "defaults"
    profile: str = "default"
    max_reviewable_lines: int = 10_000
    major_count_blocks: int = 1
    trusted: bool = False  # read from the target branch, so a change that edits it needs a person
    strict_scope: bool = False
    advisory: bool = False
    signed_off: bool = False


@dataclass(frozen=True, kw_only=True)
class FileResult:
    path: str
    review: Literal["reviewed", "excluded", "unread"] = "unread"
    reason: str = ""
    old_path: str | None = None  # when renamed
    kind: FileKind = "source"
    added: int = 0
    removed: int = 0
    reviewable_lines: int = 0
    excluded_by: str | None = None
    unreadable: str | None = None  # why no lens may or can read it
    reserved_by: str | None = None  # the `always-human` pattern
    is_review_config: bool = False
    lenses: tuple[str, ...] = ()  # the model lenses that apply to it


@dataclass(frozen=True, kw_only=True)
class GateResult:
    id: str
    outcome: GateOutcome
    reason: str = ""
    blocking: bool = True
    declared: bool = True  # false for the project's own tests
    argv: tuple[str, ...] = ()
    seconds: float = 0.0
    output: str = ""  # bounded and masked
    log: str | None = None  # the whole output, relative to the report folder

    @property
    def blocks(self) -> bool:
        return self.blocking and self.outcome in ("fail", "timeout")


@dataclass(frozen=True, kw_only=True)
class LensResult:
    id: str
    outcome: LensOutcome
    reason: str = ""
    runner: Runner = "judgement"
    seconds: float = 0.0
    replayed: bool = False  # answered wholly from stored results
    usage: Usage = field(default_factory=Usage)

    @property
    def finished(self) -> bool:
        return self.outcome in ("pass", "warn", "fail")


@dataclass(frozen=True, kw_only=True)
class EvidenceSection:
    name: str
    present: bool
    summary: str  # what it holds, or why it is missing or incomplete


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement in the description, such as "tests pass", that a gate could check."""

    text: str
    topic: ClaimTopic
    status: Literal["confirmed", "contradicted", "unverified"] = "unverified"
    gate: str | None = None


@dataclass(frozen=True, kw_only=True)
class RuleResult:
    id: str
    fired: bool
    reason: str
    verdict: Verdict
    failing: bool  # fired, and not excused by --review-advisory


@dataclass(frozen=True, kw_only=True)
class Review:
    """Everything that was observed. The verdict is a pure function of it."""

    subject: Subject
    policy: Policy = field(default_factory=Policy)
    depth: Depth | None = None  # null when no model lens was seated
    depth_reason: str = ""
    files: tuple[FileResult, ...] = ()
    gates: tuple[GateResult, ...] = ()
    lenses: tuple[LensResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    resolved: tuple[Finding, ...] = ()  # open in an earlier run, and gone now
    claims: tuple[Claim, ...] = ()
    evidence: tuple[EvidenceSection, ...] = ()
    notices: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()  # faults of the run as a whole, such as an interruption
    nothing_selected: bool = False


@dataclass(frozen=True, kw_only=True)
class Result(Review):
    """A review with its verdict."""

    version: int = FORMAT_VERSION
    verdict: Verdict
    risk: Literal["HIGH", "MEDIUM", "LOW"]
    rule: str | None
    reason: str
    next: Next
    status: int
    rules: tuple[RuleResult, ...]
    usage: Usage

    @property
    def unfinished_reason(self) -> str | None:
        """From the rules, since a verdict of REQUEST_CHANGES or NEEDS_HUMAN can hide an unfinished lens."""
        return next((r.reason for r in self.rules if r.fired and r.id in ("incomplete", "too-large")), None)

    def blocks(self, finding: Finding) -> bool:
        """Whether this finding is among the causes of a REQUEST_CHANGES rule that fired."""
        rule = {"critical": "critical-finding", "major": "major-findings"}.get(finding.severity)
        return finding.disposition == "kept" and any(r.id == rule and r.fired for r in self.rules)
