import pytest
import tree_sitter  # noqa: F401 - pytester unloads what a test imports, and it cannot be loaded twice

from pytest_codereview.computed import coverage_floor
from pytest_codereview.computed.protocol import NotApplicable, Scene
from pytest_codereview.config import parse_config
from tests.evidence.samples import reported

OLD = "class Old:\n    def a(self):\n        return 1\n"
NEW = OLD + "\n\nclass New:\n    def b(self):\n        return 2\n"
FOUR_OF_SIX = "SF:shop/a.py\nDA:1,1\nDA:2,1\nDA:3,0\nDA:6,1\nDA:7,1\nDA:8,0\nend_of_record\n"


def find(repo, floors, *reports, after=None, note=print):
    change = repo.branch({"shop/a.py": OLD}, after or {"shop/a.py": NEW}).change()
    config = parse_config(f"coverage: {{{floors}}}", "config.yml")
    scene = Scene(
        change=change, config=config, options=repo.options(), measurements=reported(repo, *reports), note=note
    )
    return list(coverage_floor.find(scene))


def test_changed_files_and_classes_under_their_floors(repo):
    file, new = find(repo, "file-line-percent: 66.7, class-line-percent: 85", FOUR_OF_SIX)
    assert (file.severity, file.location, file.evidence) == ("minor", "shop/a.py:8", "Lines not run: 3, 8.")
    assert "66.6% (4 of 6)" in file.claim
    assert (new.title, new.excerpt) == ("Class New is under the 85% coverage floor", "class New:")


def test_exactly_the_floor_is_enough(repo):
    assert find(repo, "file-line-percent: 50", "SF:shop/a.py\nDA:1,1\nDA:8,0\nend_of_record\n") == []


def test_a_floor_without_data_is_a_finding(repo):
    [finding] = find(repo, "class-line-percent: 85")
    assert (finding.severity, finding.excerpt) == ("minor", "class New:")
    assert "--cov" in finding.evidence


def test_an_unmeasured_file_is_a_finding_only_beside_measured_ones(repo):
    notes = []
    after = {"shop/a.py": NEW, "shop/b.py": OLD, "scripts/c.py": OLD}
    [finding] = find(repo, "file-line-percent: 50", FOUR_OF_SIX, after=after, note=notes.append)
    assert finding.title == "No coverage data for shop/b.py"
    assert [note.split()[0] for note in notes] == ["scripts/c.py"]


def test_no_floor_is_a_skip(repo):
    with pytest.raises(NotApplicable, match="no coverage floor"):
        find(repo, "")
