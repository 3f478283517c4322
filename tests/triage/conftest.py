import json
from dataclasses import dataclass

# Before pytester, which unloads whatever a test imports: each test would import these anew.
import anthropic  # noqa: F401
import pytest

import pytest_codereview.triage.run  # noqa: F401
from pytest_codereview.commands.main import main
from tests.fake_github import github  # noqa: F401


@dataclass
class Triaged:
    status: int
    output: str
    json: dict | None
    markdown: str | None

    @property
    def answers(self):
        return {comment["id"]: (comment["answer"], comment["basis"]) for comment in self.json["comments"]}

    def comment(self, id):
        return next(comment for comment in self.json["comments"] if comment["id"] == id)


@pytest.fixture
def triage(repo, capsys):
    """Runs the verb in `repo`, on a file that holds `comments` if there are any."""

    def run(comments, *arguments):
        if comments is not None:
            repo.write({"comments.json": json.dumps(comments)})
            arguments = ("comments.json", *arguments)
        capsys.readouterr()
        status = main(["triage", *arguments])
        output, folder = "".join(capsys.readouterr()), repo.root / "review-report"
        if not (folder / "triage.md").exists():
            return Triaged(status, output, None, None)
        record = json.loads((folder / "triage.json").read_bytes())
        return Triaged(status, output, record, (folder / "triage.md").read_text(encoding="utf-8"))

    return run
