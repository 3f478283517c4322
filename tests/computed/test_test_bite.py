import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import tree_sitter  # noqa: F401 - pytester unloads what a test imports, and it cannot be loaded twice

from pytest_codereview.computed import test_bite as lens
from pytest_codereview.computed.protocol import NotApplicable, Scene
from pytest_codereview.config import Config
from pytest_codereview.evidence.measurements import Measurements, TestRun
from pytest_codereview.judgement.result import GateResult

OLD = "def price(n):\n    return n * 2\n"
NEW = "def price(n):\n    return n * 2 if n < 10 else n\n"
WEAK = "from shop.prices import price\n\n\ndef test_new():\n    assert price(1) == 2\n"
STRONG = WEAK.replace("price(1) == 2", "price(10) == 10")
NEW_TEST = "tests/test_prices.py::test_new"


def find(repo, passed=(NEW_TEST,), rootdir=".", **options):
    result = GateResult(id="tests", outcome="pass")
    tests = TestRun(result=result, rootdir=repo.root / rootdir, started=0, passed=frozenset(passed))
    scene = Scene(
        change=repo.change(**options),
        config=Config(),
        options=repo.options(environment=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}),
        measurements=Measurements(tests=tests if passed else None),
    )
    return list(lens.find(scene))


def flat(repo, test, before=None, **after):
    files = {"shop/prices.py": NEW, "tests/test_prices.py": test} | after
    return repo.branch({"shop/__init__.py": "", "shop/prices.py": OLD} | (before or {}), files)


def test_tests_that_pass_on_the_base_are_one_minor(repo):
    flat(repo, WEAK + "\n\ndef test_other():\n    assert price(2) == 4\n")
    [finding] = find(repo, [NEW_TEST, "tests/test_prices.py::test_other@group"])
    assert (finding.severity, finding.location) == ("minor", "tests/test_prices.py:4")
    assert finding.excerpt == "def test_new():"
    assert "test_other" in finding.evidence
    assert repo.git("status", "--porcelain") == ""


def test_an_edited_test_that_bites_is_enough(repo):
    old = WEAK.replace("test_new", "test_old").replace("(1) == 2", "(3) == 6")
    flat(repo, old.replace("(3) == 6", "(30) == 30") + WEAK, {"tests/test_prices.py": old})
    assert find(repo, [NEW_TEST, "tests/test_prices.py::test_old"]) == []


def test_a_test_that_needs_an_ignored_file_proves_nothing(repo):
    flat(
        repo, "def test_new():\n    open('local.db').close()\n", {".gitignore": "*.db\n"}, **{"local.db": ""}
    )
    with pytest.raises(NotApplicable, match=r"could not tell: .* in a copy of the change itself"):
        find(repo)


def test_a_rootdir_below_the_root(repo):
    repo.branch({"api/shop/prices.py": OLD}, {"api/shop/prices.py": NEW, "api/tests/test_prices.py": WEAK})
    assert [finding.file for finding in find(repo, rootdir="api")] == ["api/tests/test_prices.py"]


@pytest.mark.parametrize(
    ("before", "after", "passed", "reason"),
    [
        ({}, {}, [], "only under `pytest --review`"),
        ({}, {}, ["tests/test_else.py::test_x"], "no test that passed"),
        ({}, {"shop/prices.py": OLD}, [NEW_TEST], "no source file changed"),
        (
            {"tests/test_prices.py": WEAK.replace("test_new", "test_was")},
            {},
            [NEW_TEST],
            "no test that passed",
        ),
        ({}, {"shop/fast.c": "int x;\n"}, [NEW_TEST], "compiled code"),
    ],
)
def test_says_why_it_does_not_apply(repo, before, after, passed, reason):
    flat(repo, WEAK, before, **after)
    with pytest.raises(NotApplicable, match=reason):
        find(repo, passed)


@pytest.fixture
def install(repo, tmp_path, monkeypatch):
    """Installs the repository, editable, in a new environment that borrows this one's pytest."""

    def install():
        venv.create(tmp_path / "env", symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", {"base": tmp_path / "env", "platbase": tmp_path / "env"})
        packages = Path(paths["purelib"])
        (packages / "outer.pth").write_text(sysconfig.get_path("purelib"))
        build = "import sys, setuptools.build_meta as b; b.build_editable(sys.argv[1])"
        subprocess.run([sys.executable, "-c", build, tmp_path / "wheel"], cwd=repo.root, check=True)
        subprocess.run(
            [sys.executable, "-m", "zipfile", "-e", *tmp_path.glob("wheel/*.whl"), packages], check=True
        )
        monkeypatch.setattr(sys, "executable", str(Path(paths["scripts"], Path(sys.executable).name)))
        monkeypatch.delenv("PYTHONPATH", raising=False)
        return packages

    return install


IN_A_CHILD = """
import subprocess, sys

def test_new(tmp_path):
    code = "import shop.prices as p, shop._version; assert p.price(10) == 10"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
"""


@pytest.mark.parametrize(
    ("folder", "settings", "made", "test"),
    [
        ("src/shop", "", "__editable__.shop-1.pth", STRONG),
        ("lib", "packages = ['shop']\npackage-dir = {shop = 'lib'}", "__editable___shop_1_finder.py", STRONG),
        ("shop", "packages = ['shop']", "__editable___shop_1_finder.py", IN_A_CHILD),
    ],
    ids=["path file", "finder", "finder in a child process"],
)
def test_an_editable_install_does_not_lend_the_new_code(repo, install, folder, settings, made, test):
    before = {
        "pyproject.toml": f"[project]\nname = 'shop'\nversion = '1'\n[tool.setuptools]\n{settings}\n",
        ".gitignore": "*.egg-info\n_version.py\n",
        f"{folder}/__init__.py": "from shop import _version\n",
        f"{folder}/_version.py": "",
        f"{folder}/prices.py": OLD,
    }
    repo.branch(before, {f"{folder}/prices.py": NEW, "tests/test_prices.py": test})
    assert (install() / made).exists()
    assert find(repo) == []
