"""Reviews each case in a scratch repository."""

from __future__ import annotations

import shlex
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pytest_codereview.backends.command import COMMAND_VARIABLE, split_command
from pytest_codereview.change.ci import SYSTEMS
from pytest_codereview.change.git import DISTURBING_VARIABLES
from pytest_codereview.change.model import FileChange
from pytest_codereview.change.snapshot import WorkingFiles
from pytest_codereview.config import CONFIG_FOLDER, CONFIG_PATH, parse_config
from pytest_codereview.council.catalogue import parse_lens
from pytest_codereview.errors import ReviewError
from pytest_codereview.evaluation.cases import Case, Place, read_text
from pytest_codereview.evaluation.outcomes import (
    Outcome,
    Reported,
    matched_by_location,
    reported,
)
from pytest_codereview.evaluation.staging import Staged, check_available, keep_tree, stage
from pytest_codereview.evaluation.views import progress_line
from pytest_codereview.flags import as_arguments
from pytest_codereview.options import Options
from pytest_codereview.subreview import subreview

TREE_VARIABLE = "PYTEST_CODEREVIEW_EVAL_TREE"
# With these, a case would take its description and its rules from the CI job that runs the evaluation.
CI_MARKERS = frozenset({"CI", *SYSTEMS})


@dataclass(frozen=True, kw_only=True)
class Experiment:
    options: Options
    lenses: dict[str, str | None]  # by id, a house lens's text; when there are any, no other lens runs
    trees: Path | None = None


def chosen_lenses(names: Sequence[str]) -> dict[str, str | None]:
    lenses: dict[str, str | None] = {}
    for name in names:
        if name.lower().endswith(".md"):
            text = read_text(Path(name))
            lenses[parse_lens(text, name).id] = text
        else:
            lenses.setdefault(name, None)
    return lenses


def case_environment(environment: Mapping[str, str]) -> dict[str, str]:
    hidden = CI_MARKERS | DISTURBING_VARIABLES
    return {name: value for name, value in environment.items() if name not in hidden}


def run_cases(cases: Sequence[Case], experiment: Experiment, *, jobs: int) -> list[Outcome]:
    for case in cases:
        check_available(case, experiment.options.environment)

    def attempt(case: Case) -> Outcome:
        try:
            outcome = run_case(case, experiment)
        except ReviewError as error:
            if case is cases[0]:
                raise ReviewError(f"Case {case.id}: {error}") from None
            outcome = Outcome(id=case.id, kind=case.kind, unscored=str(error))
        sys.stderr.write(f"{progress_line(outcome)}\n")  # one write, since threads share the stream
        return outcome

    # The first runs alone, so that a wrong option stops everything. A later fault loses no paid work.
    first = attempt(cases[0])
    with ThreadPoolExecutor(jobs) as pool:
        return [first, *pool.map(attempt, cases[1:])]


def run_case(case: Case, experiment: Experiment) -> Outcome:
    environment = case_environment(experiment.options.environment)
    if line := environment.get(COMMAND_VARIABLE):
        environment[COMMAND_VARIABLE] = _from_here(line, experiment.options.cwd)
    with tempfile.TemporaryDirectory(prefix="codereview-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve()
        staged = stage(case, folder / "repository", environment)
        if experiment.trees:
            environment[TREE_VARIABLE] = str(keep_tree(staged, experiment.trees, environment))
        arguments = [*_options(case, staged, experiment.options), *_lenses(staged, experiment, folder)]
        started = time.monotonic()
        result = subreview(arguments, cwd=staged.root, out=folder / "report", environment=environment)
        seconds = round(time.monotonic() - started, 2)
    findings = [reported(case.id, finding, result) for finding in result.findings]
    return Outcome(
        id=case.id,
        kind=case.kind,
        verdict=result.verdict,
        unscored=result.unfinished_reason,
        left_out=staged.left_out,
        seconds=seconds,
        usage=result.usage,
        lenses=tuple(lens for lens in result.lenses if lens.outcome not in ("skipped", "not-run")),
        expected=staged.expected,
        findings=matched_by_location(findings, staged.expected),
        baseline=matched_by_location(_baseline(case, staged.files), staged.expected),
    )


def _options(case: Case, staged: Staged, options: Options) -> list[str]:
    values = {
        "base": "main",
        "head": "change",
        "intent": case.intent,
        "profile": options.profile,
        "depth": options.depth,
        "budget": options.budget,
        "backend": options.backend,
        "command": options.command and _from_here(options.command, options.cwd),
        # One store for each case, or a case would pass for a later push to the one before it.
        "cache": options.cache and options.cwd / options.cache / staged.head[:16],
        "no_exec": True,
        "offline": options.offline,
        "fresh": options.fresh,
    }
    return as_arguments(values)


def _from_here(command: str, cwd: Path) -> str:
    """Otherwise `./ask` would name a program in the case's repository."""
    program, *arguments = split_command(command)
    is_bare_name = Path(program).name == program
    return shlex.join([program if is_bare_name else str(cwd / Path(program).expanduser()), *arguments])


def _lenses(staged: Staged, experiment: Experiment, folder: Path) -> list[str]:
    """Puts the chosen lenses in force, outside the reviewed commits, and selects them."""
    options, lenses = experiment.options, experiment.lenses
    given = options.cwd / Path(options.config).expanduser() if options.config else None
    if not lenses:
        return [f"--review-config={given}"] if given else []
    for name, brief in lenses.items():
        file = staged.root / CONFIG_FOLDER / "lenses" / f"{name}.md"
        if brief is not None:
            if not file.resolve().is_relative_to(staged.root):
                raise ReviewError(f"{CONFIG_FOLDER} links outside the case's repository. Leave the case out.")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(brief, encoding="utf-8")
    text = read_text(given) if given else WorkingFiles(staged.root).text(CONFIG_PATH)
    config = parse_config(text or "", options.config or CONFIG_PATH)
    choice = config.lenses.model_copy(update={"enable": tuple(lenses), "disable": ()})
    enabled = config.model_copy(update={"lenses": choice}).model_dump_json(by_alias=True, exclude_unset=True)
    (folder / "config.yml").write_text(enabled, encoding="utf-8")
    return [f"--review-config={folder / 'config.yml'}", *(f"review::lens[{name}]" for name in lenses)]


def _baseline(case: Case, files: Sequence[FileChange]) -> list[Reported]:
    """Blocks a change that removes more lines than it adds, and points at the largest removal."""
    if sum(file.removed - file.added for file in files) <= 0:
        return []
    file, hunk = max(((f, hunk) for f in files for hunk in f.hunks), key=lambda pair: len(pair[1].removed))
    return [
        Reported(
            id=f"{case.id}/baseline",
            lenses=(),
            severity="major",
            disposition="kept",
            reason="",
            blocks=True,
            place=Place(file.path, hunk.added.start, hunk.added.start),
            explanation="It removes more lines than it adds.",
        )
    ]
