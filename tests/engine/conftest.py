import tempfile
from pathlib import Path

# Here, since pytester unloads whatever a test imports.
import anthropic.resources.messages  # noqa: F401
import pytest

from pytest_codereview.engine.conductor import Run
from pytest_codereview.engine.messages import Selection
from pytest_codereview.engine.setting import open_setting
from pytest_codereview.judgement.result import GateResult
from pytest_codereview.judgement.verdict import judge
from pytest_codereview.reports.folder import clear_reports, write_reports
from pytest_codereview.session.observations import Observations
from tests.fixtures import Outcome

NO_TESTS = GateResult(id="tests", outcome="not-run", declared=False)


@pytest.fixture
def engine(repo, tmp_path):
    """Runs a review in this process, which spares each run the import of the SDK. Takes `Options` fields."""

    def run(**options):
        out, seen = repo.root / "review-report", Observations()
        clear_reports(out)
        setting = open_setting(repo.options(**options), Path(tempfile.mkdtemp(dir=tmp_path)))
        try:
            review = Run(setting, out, seen.record)
            seen.record(review.plan(Selection(gates=frozenset(), lenses=frozenset(setting.catalogue.lenses))))
            review.measuring.tests.set_result(None)
            seen.record(review.perform())
        finally:
            setting.change.repository.close()
        result = judge(seen.review(NO_TESTS, ""))
        write_reports(result, out, root=repo.root, environment={}, save=False)
        return Outcome(result.status, result.reason, out)

    return run
