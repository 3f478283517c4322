"""House lenses, checklists and profiles, on disk and in a commit."""

import re
import sys

import pytest

from pytest_codereview.change.snapshot import CommittedFiles, WorkingFiles
from pytest_codereview.config import parse_config
from pytest_codereview.council.catalogue import load_catalogue
from pytest_codereview.errors import ReviewError
from tests.repositories import Repo

PATH = ".codereview/lenses/money.md"
MONEY = """\
---
id: money
when:
  languages: Python
  patterns: ['\\bfloat\\b']
---
You own the café's money.

---
Check rounding.
"""


@pytest.fixture
def load(tmp_path):
    def run(files, config="", profile=None):
        Repo(tmp_path).write(files)
        return load_catalogue(WorkingFiles(tmp_path), parse_config(config, "config.yml"), profile)

    return run


@pytest.mark.parametrize(
    "files",
    [
        {PATH: MONEY},
        {PATH: MONEY.replace("\n", "\r\n").encode("utf-8-sig")},
        {PATH: b"\n\n" + MONEY.replace("---\n", "--- \n", 2).rstrip().encode()},
        {".codereview/lenses/billing/Money.MD": MONEY},
        {
            PATH: MONEY,
            f"{PATH}.bak": MONEY,
            ".codereview/lenses/README.md": "Ours.",
            ".codereview/a.txt": "a",
        },
    ],
    ids=["clean", "windows", "spaces", "nested", "among other files"],
)
def test_a_house_lens_as_people_save_it(load, files):
    lens = load(files).lenses["money"]

    assert (lens.runner, lens.brief) == ("judgement", "You own the café's money.\n\n---\nCheck rounding.")
    assert [(when.languages, when.patterns) for when in lens.when] == [(("python",), (r"\bfloat\b",))]


def test_a_house_lens_replaces_ours_of_the_same_id(load):
    assert load({PATH: MONEY.replace("id: money", "id: security")}).lenses["security"].source == PATH


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({PATH: "You own money."}, "has no front matter"),
        ({PATH: "---\nid: money\n---\n"}, "has no brief"),
        ({PATH: MONEY.encode("utf-16")}, "Save it as UTF-8"),
        ({PATH: MONEY.encode("cp1252")}, "line 7: this is not UTF-8"),
        ({PATH: MONEY.replace("languages", "language")}, "Did you mean 'languages'?"),
        ({PATH: MONEY.replace("Python", "pyhton")}, "Did you mean 'python'?"),
        ({PATH: MONEY.replace("  patterns", "\tpatterns")}, "line 5"),
        ({PATH: MONEY.replace("'\\bfloat\\b'", '"\\bfloat\\b"')}, "put the pattern in single quotes"),
        ({PATH: MONEY.replace("\\bfloat\\b", "float(")}, "not a regular expression"),
        ({PATH: MONEY.replace("when:", "runner: computed\nwhen:")}, "no code computes this lens"),
        ({PATH: MONEY, ".codereview/lenses/copy.md": MONEY}, "both have the id 'money'"),
        ({f"{PATH}.txt": MONEY}, f"Name it {PATH}."),
        ({".codereview/money.md": MONEY}, f"Name it {PATH}."),
        ({".codereview/lens/money.markdown": MONEY}, f"Name it {PATH}."),
        ({".codereview/checklists/a.md": "---\nid: a\n---\n- A point."}, "adds to no lens"),
        ({".codereview/checklists/a.md": "---\nid: a\n---\n## Security\n- A."}, "Did you mean 'security'?"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_a_mistake_names_its_file(load, files, message):
    with pytest.raises(ReviewError, match=rf"^\.codereview/.*{re.escape(message)}"):
        load(files)


def test_a_checklist_keeps_every_point_under_a_repeated_heading(load):
    text = "---\nid: a\n---\n## security\n- One.\n## correctness\n- Two.\n## security\n- Three.\n"

    additions = load({".codereview/checklists/a.md": text}).checklists["a"].additions

    assert additions == {"security": "- One.\n- Three.", "correctness": "- Two."}


@pytest.mark.parametrize(
    ("config", "profile", "message"),
    [
        ("", "defualt", "--review-profile: there is no profile 'defualt'. Did you mean 'default'?"),
        ("lenses: {disable: secrity}", None, "there is no lens 'secrity'. Did you mean 'security'?"),
        ("profiles: {a: {checklists: pyton}}", "a", "Did you mean 'python'?"),
    ],
)
def test_an_unknown_name_gets_the_nearest_one(load, config, profile, message):
    with pytest.raises(ReviewError, match=re.escape(message)):
        load({}, config, profile)


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_links_mean_the_same_in_a_commit_as_on_disk_and_never_lead_outside(repo, tmp_path):
    (tmp_path / "private").write_text("private")
    repo.write({"shared/money.md": MONEY, "tools/review/config.yml": "profile: default\n"})
    (repo.root / "tools/review/lenses").mkdir()
    links = {".codereview": "tools/review", "tools/review/lenses/money.md": "../../../shared/money.md"}
    for link, target in (links | {"out": tmp_path / "private", "up": "..", "loop": "loop"}).items():
        (repo.root / link).symlink_to(target)
    repo.commit()

    for documents in (WorkingFiles(repo.root), CommittedFiles(repo.change().head)):
        assert documents.text(".codereview/config.yml") == "profile: default\n"
        assert load_catalogue(documents, parse_config("", "config.yml"), None).lenses["money"].source == PATH
        assert [documents.text(path) for path in ("out", "up/private", "loop")] == [None] * 3
