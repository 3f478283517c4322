"""From the files that CI jobs left to one set of reports."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pytest_codereview.change.git import find_root
from pytest_codereview.errors import ReviewError
from pytest_codereview.judgement.merging import merge
from pytest_codereview.judgement.result import Review
from pytest_codereview.judgement.sign_off import sign_off
from pytest_codereview.judgement.verdict import judge
from pytest_codereview.options import Options
from pytest_codereview.reports.annotations import annotations as workflow_commands
from pytest_codereview.reports.folder import clear_reports, write_reports
from pytest_codereview.reports.record import load_result
from pytest_codereview.reports.terminal import summary

LATE_SIGN_OFF = (
    "The change's own suppressions apply only when the jobs that run lenses get --review-signed-off too."
)


def project_root(options: Options) -> Path:
    """A job that only merges or posts needs no checkout."""
    try:
        return find_root(options.cwd, options.environment)
    except ReviewError:
        return options.cwd


def conclude(names: Sequence[str], options: Options) -> int:
    root = project_root(options)
    out = options.report_folder(root)
    paths = {name: options.cwd / name for name in names}
    # First, so that a refusal leaves no earlier verdict to be posted. Never at the cost of an input's files.
    if not any(path.resolve().parent == out.resolve() and path.exists() for path in paths.values()):
        clear_reports(out)
    shards = {name: _load(path, out) if path.exists() else None for name, path in paths.items()}
    result = judge(_with_options(merge(shards), options))
    for line in summary(result, width=shutil.get_terminal_size().columns):
        print(line.text)
    for text in workflow_commands(result, options.environment):
        print(text)
    print(*write_reports(result, out, root=root, environment=options.environment, save=False), sep="\n")
    return result.status


def _load(path: Path, out: Path) -> Review:
    """Logs and proofs stay with their shard, so what points to them must now do so from `out`."""

    def relocated(name: str | None) -> str | None:
        if not name or not (path.parent / name).is_file():
            return None
        return Path(os.path.relpath(path.parent / name, out)).as_posix()

    result = load_result(path)
    return replace(
        result,
        gates=tuple(replace(gate, log=relocated(gate.log)) for gate in result.gates),
        findings=tuple(
            replace(f, proof=replace(f.proof, saved_as=relocated(f.proof.saved_as))) if f.proof else f
            for f in result.findings
        ),
    )


def _with_options(review: Review, options: Options) -> Review:
    policy = review.policy
    signed_off, notices = sign_off(options.signed_off, review.subject.commit)
    edits_rules = any(file.is_review_config for file in review.files)
    if signed_off and not policy.signed_off and edits_rules and any(f.is_open for f in review.findings):
        notices.append(LATE_SIGN_OFF)
    return replace(
        review,
        policy=replace(
            policy, advisory=policy.advisory or options.advisory, signed_off=policy.signed_off or signed_off
        ),
        notices=(*review.notices, *notices),
    )
