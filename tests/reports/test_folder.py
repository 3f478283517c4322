import re

import pytest

from pytest_codereview.errors import ReviewError
from pytest_codereview.reports.folder import LARGEST_JOB_SUMMARY, clear_reports, write_reports
from tests.reports.results import full_result, many_findings, result

REPORTS = {"report.md", "junit.xml", "review.json", "review.sarif", "code-quality.json"}


def write(out, outcome=None, *, save=False, **environment):
    return write_reports(outcome or result(), out, root=out.parent, environment=environment, save=save)


def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}


def untracked(repo):
    return repo.git("ls-files", "--others", "--exclude-standard").split()


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "outside"
    folder.mkdir()
    for name in ("report.md", "engine.log", "test_proof_a.py"):
        (folder / name).write_text("theirs")
    yield folder
    assert [path.read_text() for path in folder.iterdir()] == ["theirs"] * 3


def test_reports_are_written_and_ignored_by_git(repo):
    out = repo.root / "review-report"
    clear_reports(out)
    [line] = write(out)
    assert names(out) == {*REPORTS, ".gitignore"}
    assert re.match(r"Report: review-report.report\.md", line)
    assert untracked(repo) == []


@pytest.mark.parametrize("folder", ["review-report", "docs", "."])
@pytest.mark.parametrize("make", [result, full_result])
def test_only_our_files_are_cleared_or_hidden(repo, folder, make):
    out = repo.root / folder
    ours = ["logs/gate-lint.log", "logs/reply-1.txt", "logs/engine.log", "proofs/test_proof_a.py"]
    theirs = ["guide.md", "logs/app.log", "proofs/lemma.py"]
    repo.write({f"{folder}/{name}": "text" for name in ours + theirs})
    write(out, make())
    assert untracked(repo) == [(out / name).relative_to(repo.root).as_posix() for name in theirs]
    clear_reports(out)
    assert names(out) & {*REPORTS, *ours, *theirs} == set(theirs)


def test_an_existing_gitignore_is_left_alone(repo):
    repo.write({".gitignore": b"build/\r\n"})
    clear_reports(repo.root)
    write(repo.root)
    assert (repo.root / ".gitignore").read_bytes() == b"build/\r\n"


@pytest.mark.parametrize("name", sorted(REPORTS))
@pytest.mark.parametrize("step", [clear_reports, write])
def test_somebody_elses_file_of_the_same_name_is_never_lost(tmp_path, name, step):
    (tmp_path / name).write_text("# Annual report")
    with pytest.raises(ReviewError, match=r"not written by a review.*--review-out"):
        step(tmp_path)
    assert (tmp_path / name).read_text() == "# Annual report"


@pytest.mark.parametrize(
    ("link", "out"),
    [
        ("review-report", "review-report"),
        ("review-report/logs", "review-report"),
        ("review-report/proofs", "review-report"),
        ("build", "build/review"),
    ],
)
@pytest.mark.parametrize("step", [clear_reports, write])
def test_a_linked_folder_is_refused(repo, outside, link, out, step):
    (repo.root / link).parent.mkdir(exist_ok=True)
    (repo.root / link).symlink_to(outside)
    with pytest.raises(ReviewError, match="is a link"):
        step(repo.root / out)


def test_linked_files_are_replaced_and_not_followed(repo, outside):
    out = repo.root / "review-report"
    (out / "logs").mkdir(parents=True)
    (out / "report.md").symlink_to(outside / "report.md")
    for name in (".gitignore", "logs/engine.log", "logs/gate-a.log"):
        (out / name).symlink_to(outside / "absent")
    clear_reports(out)
    write(out)
    assert names(out) == {*REPORTS, ".gitignore"}
    assert not (out / "report.md").is_symlink()
    assert untracked(repo) == []


def test_a_folder_behind_the_systems_own_link_is_fine(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "tmp").symlink_to(tmp_path / "private")
    write(tmp_path / "tmp/out")
    assert (tmp_path / "private/out/report.md").exists()


@pytest.mark.parametrize("step", [clear_reports, write])
def test_a_folder_that_cannot_be_made_is_explained(tmp_path, step):
    (tmp_path / "out").write_text("a file")
    with pytest.raises(ReviewError, match=r"exists.*--review-out"):
        step(tmp_path / "out")


def test_a_failed_write_leaves_no_temporary_file(tmp_path):
    (tmp_path / "review-report/review.json").mkdir(parents=True)
    with pytest.raises(ReviewError, match=r"cannot be written.*review\.json"):
        write(tmp_path / "review-report")
    assert names(tmp_path / "review-report") == {".gitignore"}


def test_saving_never_overwrites_a_different_review(tmp_path):
    for outcome in (result(), full_result(), result(), full_result()):
        lines = write(tmp_path / "out", outcome, save=True)
    saved = {re.sub(r"^\d{4}-\d\d-\d\d", "DAY", p.name): p for p in (tmp_path / "docs/reviews").iterdir()}
    assert {name: path.read_text("utf-8").split("\n")[0] for name, path in saved.items()} == {
        "DAY-feature-partial-refunds-review.md": "# Code review: APPROVE",
        "DAY-feature-partial-refunds-2-review.md": "# Code review: REQUEST_CHANGES",
    }
    assert lines[1].endswith("-2-review.md")


def test_saving_does_not_follow_a_link(repo, outside):
    (repo.root / "docs").symlink_to(outside)
    with pytest.raises(ReviewError, match="is a link"):
        write(repo.root / "review-report", save=True)
    assert names(repo.root / "review-report") > REPORTS


def test_the_job_summary_is_appended_within_its_limit(tmp_path):
    path, earlier = tmp_path / "summary", b"x" * (LARGEST_JOB_SUMMARY - 9000)
    path.write_bytes(earlier)
    outcome = result(findings=many_findings(60))
    write(tmp_path / "out", outcome, GITHUB_STEP_SUMMARY=str(path))
    assert path.read_bytes() == earlier
    write(tmp_path / "out", outcome, GITHUB_ACTIONS="true", GITHUB_STEP_SUMMARY=str(path))
    assert path.read_bytes().startswith(earlier + b"\n\n# Code review: REQUEST_CHANGES")
    assert b"more not shown here" in path.read_bytes()
    assert path.stat().st_size <= LARGEST_JOB_SUMMARY


def test_a_full_job_summary_is_mentioned(tmp_path):
    (tmp_path / "summary").write_bytes(b"x" * LARGEST_JOB_SUMMARY)
    lines = write(tmp_path / "out", GITHUB_ACTIONS="true", GITHUB_STEP_SUMMARY=str(tmp_path / "summary"))
    assert "job summary is full" in lines[-1]


def test_a_job_summary_that_cannot_be_written_loses_nothing(tmp_path):
    with pytest.raises(ReviewError, match="unset GITHUB_STEP_SUMMARY"):
        write(tmp_path / "out", GITHUB_ACTIONS="true", GITHUB_STEP_SUMMARY=str(tmp_path / "absent/summary"))
    assert names(tmp_path / "out") > REPORTS
