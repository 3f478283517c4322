"""Which lenses are seated, and on which files."""

import pytest

from pytest_codereview.change.snapshot import WorkingFiles
from pytest_codereview.config import parse_config
from pytest_codereview.council.catalogue import load_catalogue
from pytest_codereview.council.routing import seat_lenses
from pytest_codereview.evidence.cutting import cut_passages
from tests.repositories import Repo

BEFORE = {
    "billing/tax.py": "RATE = 1\n",
    "billing/moved.py": "MOVED = True\n",
    "web/Cart.tsx": "const price: Money = 1;\nconst count = 1;\n",
}
AFTER = {
    "billing/tax.py": "RATE = float(2)\n",
    "billing/moved.py": None,
    "moved.py": "MOVED = True\n",
    "web/Cart.tsx": "const price: Money = 1;\nconst count = 2;\n",
    "README.md": "One.\nTwo.\nThree.\n",
    "vendor/lib.py": "x = float(1)\n",
}
READABLE = {"billing/tax.py", "moved.py", "web/Cart.tsx", "README.md"}


@pytest.fixture(scope="module")
def passages(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("routing")).branch(BEFORE, AFTER)
    yield cut_passages(repo.change())
    repo.close()


@pytest.fixture
def seat(passages, tmp_path):
    def run(when="[]", config="", context=(), checklist=None):
        Repo(tmp_path).write({".codereview/lenses/house.md": f"---\nid: house\nwhen: {when}\n---\nLook."})
        if checklist:
            Repo(tmp_path).write({".codereview/checklists/house.md": checklist})
        settings = parse_config(config, "config.yml")
        catalogue = load_catalogue(WorkingFiles(tmp_path), settings, None)
        return seat_lenses(catalogue, settings.lenses, passages, context=context, standard_for=str)

    return run


def files(seating, lens="house"):
    return {passage.file.path for passage in seating.seats[lens].scope}


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("[]", READABLE),
        ("{paths: Billing/}", {"billing/tax.py", "moved.py"}),
        ("{languages: typescript}", {"web/Cart.tsx"}),
        ("{kinds: prose}", {"README.md"}),
        ("{patterns: FLOAT}", {"billing/tax.py"}),
        ("{new-file: yes}", {"README.md"}),
        ("{min-lines: 3}", {"README.md"}),
        ("{languages: python, patterns: [count, rate]}", {"billing/tax.py"}),
        ("[{kinds: prose}, {paths: web/}]", {"README.md", "web/Cart.tsx"}),
    ],
)
def test_a_condition_chooses_files(seat, when, expected):
    assert files(seat(when)) == expected


@pytest.mark.parametrize(
    ("when", "config", "reason"),
    [
        ("{languages: go}", "", "no go file changed"),
        ("{patterns: Money}", "", "no changed path or line"),
        ("{context: specs}", "", "needs context.specs"),
        ("[]", "lenses: {disable: house, enable: house}", "disabled by lenses.disable"),
        ("[]", "lenses: {paths: {house: api/}}", "nothing for it changed under api/"),
        ("[]", "profile: few\nprofiles: {few: {lenses: security}}", "not in the profile 'few'"),
    ],
)
def test_a_skip_has_its_reason(seat, when, config, reason):
    seating = seat(when, config)

    assert seating.skipped["house"].startswith(reason) and "house" not in seating.seats


def test_the_configuration_adds_and_confines_a_lens(seat):
    config = (
        "profile: few\nprofiles: {few: {lenses: security}}\nlenses: {enable: house, paths: {house: web/}}"
    )

    seating = seat("{context: specs}", config, context={"specs"})

    assert files(seating) == {"web/Cart.tsx"}
    assert "secrets" in seating.seats and "correctness" in seating.skipped


def test_by_default_every_readable_file_has_a_model_lens_even_with_no_description(seat):
    seating = seat("{languages: go}")

    judging = [name for name, each in seating.seats.items() if each.lens.runner != "computed"]
    assert set().union(*(files(seating, name) for name in judging)) == READABLE


def test_a_checklist_joins_the_brief_only_for_its_files(seat, passages):
    house = seat(checklist="---\nid: web\nwhen: {paths: web/}\n---\n## house\nMind the DOM.").seats["house"]

    assert {p.file.path for p in passages if "Mind the DOM." in house.brief_for([p])} == {"web/Cart.tsx"}
