"""One `fix` from start to end, and what it tells the user."""

from __future__ import annotations

import signal
import tempfile
from contextlib import closing
from pathlib import Path

from pytest_codereview import statuses
from pytest_codereview.errors import ReviewError
from pytest_codereview.fixing.branch import Branch
from pytest_codereview.fixing.checks import Checks
from pytest_codereview.fixing.job import Choices, Job, open_job
from pytest_codereview.fixing.models import Models
from pytest_codereview.fixing.plan import State
from pytest_codereview.fixing.rounds import Rounds, Workshop
from pytest_codereview.fixing.tickets import write_tickets
from pytest_codereview.options import NESTED_VARIABLE, Options
from pytest_codereview.phrases import counted
from pytest_codereview.reports.text import clip, one_line, plain
from pytest_codereview.reports.wording import place, price

HEADINGS: dict[State, str] = {
    "fixed": "Fixed",
    "proposed": "Would be patched",
    "patched": "Patched, but not confirmed",
    "too-big": "Too big to fix here",
    "needs-person": "Needs a person",
    "open": "Not fixed",
}


def run_fix(options: Options, choices: Choices) -> int:
    if options.environment.get(NESTED_VARIABLE):
        raise ReviewError("`fix` cannot be started from inside a review. Remove the gate that runs it.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled job tidies up as Ctrl-C does
    with tempfile.TemporaryDirectory(prefix="codereview-", ignore_cleanup_errors=True) as scratch:
        job = open_job(options, choices, Path(scratch))
        with closing(job.repository):
            return _fix(job)


def _fix(job: Job) -> int:
    models = Models(job, _tell)
    rounds, workshop, stopped = Rounds(job, models, _tell), None, None
    failing = [gate.id for gate in job.result.gates if gate.blocks]
    if batches := rounds.plan():
        workshop = None if job.choices.dry_run else Workshop(Checks(job, _tell), Branch(job))
        _tell(f"Plan, smallest blast radius first. Code goes to {models.backend.destination}.")
        for number, batch in enumerate(batches, 1):
            ids = ", ".join(item.finding.id for item in batch.items)
            _tell(f"  {number}. {batch.file}, used by {counted(batch.users, 'other file')}: {ids}")
        if workshop:
            _tell("Running the gates and tests before any patch.")
            workshop.checks.begin()
        try:
            if workshop:
                rounds.work(workshop)
            else:
                rounds.preview()
        except ReviewError as error:
            stopped = error
        except KeyboardInterrupt:
            _summarise(job, rounds, workshop)
            raise
        if workshop and failing:
            failing = workshop.checks.still_failing(failing, rounds.change.head.tree)
    _summarise(job, rounds, workshop)
    if failing:
        _tell(f"Gates that failed in the review, and need a person: {', '.join(failing)}.")
    left = [item for item in rounds.items if item.state in ("too-big", "needs-person")]
    if left and not job.choices.dry_run:
        _tell(f"Ticket drafts: {write_tickets(left, job.out) / 'tickets.md'} (also tickets.csv, for Jira)")
    if (usage := models.usage).requests:
        _tell(f"{counted(usage.requests, 'request')}, {usage.tokens:,} tokens; cost: {price(usage)}.")
    if stopped:
        _tell(f"Stopped early: {stopped}")
        return statuses.INCOMPLETE
    is_done = not failing and all(item.state in ("fixed", "proposed") for item in rounds.items)
    return 0 if is_done else statuses.NEEDS_HUMAN


def _summarise(job: Job, rounds: Rounds, workshop: Workshop | None) -> None:
    if not rounds.items:
        _tell(f"The review ({job.result.verdict}) has no finding to fix.")
    for state, heading in HEADINGS.items():
        if items := [item for item in rounds.items if item.state == state]:
            _tell(f"\n{heading}:")
            for item in items:
                _tell(
                    f"  {one_line(place(item.finding))}  {one_line(item.finding.title)} [{item.finding.id}]"
                )
                _tell(f"    {clip(one_line(item.note), 600)}")
    if workshop and workshop.branch.exists:
        _tell(f"\nThe branch {workshop.branch.name} is checked out in {workshop.branch.folder}.")
        _tell("A model wrote its fixes: read them before you run or merge them.")
    elif rounds.items:
        _tell("\nA dry run: nothing was run or written." if job.choices.dry_run else "\nNo branch was made.")


def _tell(text: str) -> None:
    print(plain(text), flush=True)
