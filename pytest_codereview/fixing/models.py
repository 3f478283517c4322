"""Everything in `fix` that asks a model, under one budget: patches, and the review of each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from pytest_codereview.backends.choice import choose_backend
from pytest_codereview.backends.prices import priced
from pytest_codereview.backends.protocol import BackendError, Reply, Request
from pytest_codereview.change.model import Change
from pytest_codereview.council.conversation import Conversation
from pytest_codereview.council.replies import InvalidReply
from pytest_codereview.council.tools import Toolbox
from pytest_codereview.engine.budget import Budget, Limit, choose_limit
from pytest_codereview.engine.dispatch import Dispatcher
from pytest_codereview.errors import ReviewError
from pytest_codereview.fixing.job import Job
from pytest_codereview.fixing.request import Answer, fix_request, parse_answer
from pytest_codereview.flags import as_arguments
from pytest_codereview.judgement.duplicates import same_defect
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.judgement.result import Result, Usage
from pytest_codereview.subreview import subreview

ACCOUNT = "fix"
PASSED_ON = ("base", "profile", "depth", "intent", "cache", "config", "backend", "command", "path", "context")


class Stopped(ReviewError):
    """No further batch can be finished: the model is out of reach, or the budget is spent."""


class Models:
    def __init__(self, job: Job, tell: Callable[[str], None]) -> None:
        self._job, self._tell = job, tell
        options, config = job.setting.options, job.setting.config
        self.backend = choose_backend(options)
        models = {config.models.judgement, config.models.fast}
        self.limit = choose_limit(options.budget, models, config.prices)
        self.usage = Usage()
        self._spent = 0.0

    def patch_for(self, findings: Sequence[Finding], setbacks: Sequence[str], change: Change) -> Answer | str:
        """The answer, or what was wrong with it."""
        config, problems = self._job.setting.config, list[str]()
        dispatcher = Dispatcher(self.backend, Budget(self._left(), config.prices, 1), config, self._tell)

        def send(request: Request) -> Reply:
            try:
                return dispatcher.send(request, [ACCOUNT], may_use_reserve=True)
            except BackendError as error:
                raise Stopped(str(error)) from None

        def parse(text: str) -> Answer:
            try:
                return parse_answer(text, change)
            except InvalidReply as problem:
                problems.append(str(problem))
                raise

        request = fix_request(
            findings, setbacks, change, model=config.models.judgement, most_lines=self._job.choices.max_lines
        )
        try:
            return Conversation(request, send, Toolbox(change), keep_invalid=lambda _: "no file").ask(parse)
        except BackendError as error:
            return problems[-1] if problems else str(error)
        finally:
            self._charge(dispatcher.usage[ACCOUNT])

    def review(self, ref: str) -> Result:
        """The recorded review again, of `ref`. Stored results answer for the code that is unchanged."""
        options, left = self._job.setting.options, self._left()
        budget = f"{left.amount:.8f}usd" if left.in_dollars else f"{left.amount / 1000:.3f}k"
        left_out = (lens.id for lens in self._job.result.lenses if lens.outcome == "not-run")
        arguments = [
            *("--review-no-exec", f"--review-head={ref}", f"--review-budget={budget}"),
            *as_arguments({name: getattr(options, name) for name in PASSED_ON}),
            *(f"--deselect=review::lens[{lens}]" for lens in left_out),
        ]
        environment = {k: v for k, v in options.environment.items() if k != "GITHUB_STEP_SUMMARY"}
        out = self._job.repository.scratch / "review"
        result = subreview(arguments, cwd=options.cwd, out=out, environment=environment)
        self._charge(result.usage)
        # With every lens left out on purpose, nothing failed.
        if (reason := result.unfinished_reason) and not result.nothing_selected:
            causes = [lens.reason for lens in result.lenses if lens.outcome == "error"]
            raise Stopped(" ".join(["The code could not be reviewed again.", reason, *causes[:1]]))
        return result

    def _left(self) -> Limit:
        if self._spent >= self.limit.amount:
            raise Stopped(f"The budget of {self.limit} is spent. Run again with a larger --review-budget.")
        return replace(self.limit, amount=self.limit.amount - self._spent)

    def _charge(self, usage: Usage) -> None:
        self.usage += usage
        config = self._job.setting.config
        dollars = usage.cost_usd
        if dollars is None:  # the backend could only estimate tokens
            dollars = priced(replace(usage, cost_usd=0.0), config.models.judgement, config.prices).cost_usd
        self._spent += (dollars or 0) if self.limit.in_dollars else usage.tokens


def reported_again(finding: Finding, findings: Sequence[Finding]) -> Finding | None:
    """The same defect among `findings`, though a patch has moved or reworded its lines."""

    def is_alike(other: Finding) -> bool:
        is_there = (other.file, other.symbol) == (finding.file, finding.symbol)
        return is_there and same_defect(finding, replace(other, line=finding.line, side=finding.side))

    standing = [other for other in findings if other.is_open]
    return next((f for f in standing if f.id == finding.id), None) or next(filter(is_alike, standing), None)
