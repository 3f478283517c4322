"""Adds a computed lens, evidence, a backend and a report to pytest-codereview."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pytest_codereview.backends.choice import BACKENDS, BackendFactory
from pytest_codereview.backends.protocol import Backend
from pytest_codereview.change.model import Change
from pytest_codereview.computed.protocol import ComputedLens, Scene
from pytest_codereview.hookspecs import hookimpl
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.result import Result
from pytest_codereview.options import Options


def find_breakpoints(scene: Scene) -> Iterator[Finding]:
    for file in scene.change.reviewable:
        lines = scene.change.shown(file.path) or []
        for number in sorted(file.changed_lines()):
            if file.language == "python" and lines[number - 1].strip() == "breakpoint()":
                yield Finding(
                    lens="debugger",
                    severity="major",
                    file=file.path,
                    line=number,
                    excerpt=lines[number - 1],
                    title="A breakpoint was left in",
                    claim="This line starts the debugger.",
                    evidence="The change adds a call to breakpoint().",
                    failure_scenario="A process with no terminal reaches it, and hangs or dies.",
                    suggestion="Remove the line.",
                )


def gateway(options: Options) -> Backend:
    """The Messages API behind a team's own gateway. Any object with the methods of `Backend` will do."""
    address = {"ANTHROPIC_BASE_URL": os.environ["GATEWAY_URL"]}
    return BACKENDS["anthropic"](replace(options, environment=options.environment | address))


@hookimpl
def codereview_lenses() -> list[Path]:
    return [Path(__file__).with_name("debugger.md")]


@hookimpl
def codereview_computed_lenses() -> dict[str, ComputedLens]:
    return {"debugger": find_breakpoints}


@hookimpl
def codereview_evidence(change: Change) -> dict[str, str]:
    owners = change.base.text("CODEOWNERS")
    return {"code owners": owners} if owners else {}


@hookimpl
def codereview_backends() -> dict[str, BackendFactory]:
    return {"gateway": gateway}


@hookimpl
def codereview_report(result: Result, out: Path) -> None:
    (out / "verdict.txt").write_text(f"{result.verdict}\n", encoding="utf-8")
