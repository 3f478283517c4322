import json
import shlex
import sys
from pathlib import Path

import pytest

from benchmarks import recorded
from pytest_codereview.commands.main import main
from tests import fake_api, shop

LABEL = "Divides by zero when there is no price."


@pytest.fixture
def cases(repo, tmp_path, monkeypatch):
    """One defective change and one harmless, in cases.json of the current folder."""
    shop.flawed_change(repo).git("checkout", "-q", "-b", "tidy", "main")
    repo.commit({"shop.py": shop.BEFORE.replace("name", "text")})
    common = {"repository": str(repo.root), "base": "main"}
    expected = [{"file": "shop.py", "line": 3, "explanation": LABEL}]
    listed = [
        common | {"id": "flawed", "head": "feature", "expected": expected},
        common | {"id": "renaming", "head": "tidy", "expected": []},
    ]
    (tmp_path / "cases.json").write_text(json.dumps(listed))
    monkeypatch.chdir(tmp_path)


def evaluate(*arguments):
    status = main(["eval", *arguments, "--json", "out.json"])
    return status, json.loads(Path("out.json").read_bytes())


def fraction(estimate):
    return estimate["count"], estimate["total"]


def test_a_house_lens_is_scored_by_location_and_then_by_explanation(cases, api, monkeypatch, capsys):
    Path("house.md").write_text("---\nid: arithmetic\n---\nCheck every division.\n")
    answer = shop.reporting(shop.DEFECT | {"lens": "arithmetic"})
    api.answer = lambda request: answer(request) if "total" in request.text else fake_api.findings()
    for name, value in {"CI": "1", "GITLAB_CI": "1", "CI_MERGE_REQUEST_TITLE": "The job's title"}.items():
        monkeypatch.setenv(name, value)

    status, saved = evaluate("cases.json", "--lens", "house.md", "--review-profile", "quick")

    summary, (finding,) = saved["summary"], saved["cases"][0]["findings"]
    assert status == 0
    assert list(summary["lenses"]) == ["arithmetic"]
    figures = [fraction(summary["overall"][name]) for name in ("precision", "recall", "false_blocks")]
    assert figures == [(1, 1), (1, 1), (0, 1)]
    assert fraction(summary["baseline"]["defective_blocked"]) == (1, 1)
    assert summary["spending"]["usage"]["cost_usd"] > 0
    assert finding["expected_here"] == {"E1": LABEL}
    assert "100% [21-100] 1/1" in capsys.readouterr().out
    sent = "".join(request.text for request in api.requests)
    assert not [word for word in (LABEL, "flawed", "Tidy average", "The job's title") if word in sent]

    Path("judged.json").write_text(json.dumps({finding["id"]: None}))
    status, judged = evaluate("--rescore", "out.json", "--judgements", "judged.json")

    assert (status, judged["matching"], len(api.requests)) == (0, "explanation", 3)
    assert fraction(judged["summary"]["overall"]["recall"]) == (0, 1)


def test_recorded_replies_carry_a_review_forward_round_by_round(cases, tmp_path, capsys):
    Path("python").symlink_to(sys.executable)
    program = shlex.join(["./python", "-IS", recorded.__file__, str(tmp_path / "requests")])
    arguments = ["cases.json", "--case=flawed", "--lens=correctness", "--keep-trees=trees"]
    arguments.append(f"--review-command={program}")
    upheld = fake_api.ruling("upheld", "shop.py", 3, shop.QUOTE)

    for kind, reply in (("review", fake_api.findings(shop.DEFECT)), ("refute", upheld)):
        status, saved = evaluate(*arguments)
        assert (status, saved["summary"]["overall"]["cases"]) == (11, 0)
        assert "INCOMPLETE" in capsys.readouterr().out
        (folder,) = (tmp_path / "requests").iterdir()
        (task,) = [t for t in folder.glob("*.task.txt") if t.read_text().startswith(f'<task kind="{kind}"')]
        Path(str(task).replace(".task.txt", ".reply.json")).write_text(reply.text)
    status, saved = evaluate(*arguments)

    assert (status, fraction(saved["summary"]["overall"]["defective_blocked"])) == (0, (1, 1))
    assert "total" in Path((folder / "tree.txt").read_text().strip(), "shop.py").read_text()
    assert not [file for file in folder.iterdir() if "flawed" in file.read_text()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either a file of cases or --rescore"),
        (["cases.json", "--json=cases.json"], "would overwrite"),
        (["cases.json", "--judgements=judged.json"], "then use --rescore"),
        (["--rescore=cases.json"], "not the output of `eval --json`"),
        (["cases.json", "--lens=corectness"], "Did you mean 'correctness'"),
    ],
)
def test_a_mistake_is_a_usage_error(cases, capsys, arguments, message):
    assert main(["eval", *arguments]) == 4
    assert message in capsys.readouterr().err


def test_a_missing_commit_stops_the_run_before_any_case_is_paid_for(cases, repo, api, capsys):
    repo.git("branch", "-m", "tidy", "gone")

    assert main(["eval", "cases.json"]) == 4
    assert "Case renaming: 'tidy' is not a commit" in capsys.readouterr().err
    assert api.requests == []
