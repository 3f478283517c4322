import os
import subprocess
import sys
import time
from dataclasses import replace

import pytest

import pytest_codereview.evidence.coverage_data  # noqa: F401 - pytester would unload it between tests
from pytest_codereview.evidence.coverage import read_coverage
from pytest_codereview.evidence.measurements import Measurements, TestRun
from pytest_codereview.evidence.passages import Passage, Row
from pytest_codereview.judgement.result import GateResult
from tests.evidence.samples import CART, REPORTS, reported, shop

PRICES = """
def price(n):
    total = sum(
        [n, {}],
    )
{}    return total
"""
ADDED = "    if n < 0:\n        raise ValueError\n    if n is None:  # untestable\n        return 0\n"
BOMB = '<!DOCTYPE coverage [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><coverage>&b;</coverage>'


def passage(change, path):
    file = change.by_path[path]
    return Passage(file=file, symbol="f", rows=tuple(Row("+", n, "") for n in sorted(file.changed_lines())))


def lcov(name, hits):
    return "".join(
        [f"SF:{name}\n", *(f"DA:{line},{count}\n" for line, count in hits.items()), "end_of_record\n"]
    )


@pytest.mark.parametrize("relative", ["false", "true"])
def test_pytest_cov_in_the_same_run(repo, relative):
    before = {
        "api/prices.py": PRICES.format(1, ""),
        "api/pyproject.toml": f"[tool.coverage]\nrun.relative_files = {relative}\n"
        "report.exclude_also = ['untestable']",
        "api/test_p.py": "import prices, pytest\n@pytest.mark.parametrize('n', [1, 2])\n"
        "def test_a(n): prices.price(n)",
    }
    change = repo.branch(before, {"api/prices.py": PRICES.format(2, ADDED)}).change()
    passed, rootdir = GateResult(id="tests", outcome="pass"), repo.root / "api"
    tests = TestRun(result=passed, rootdir=rootdir, started=time.time(), coverage_file=rootdir / ".coverage")
    argv = [sys.executable, "-m", "pytest", "-p", "pytest_cov", "--cov=.", "--cov-context=test"]
    subprocess.run(argv, cwd=rootdir, env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, check=True)

    def read(**changes):
        return read_coverage(change, Measurements(tests=replace(tests, **changes)))

    assert read().section.summary == "66.6% (2 of 3) of the changed executable lines ran, by pytest-cov"
    text = read().text_for([passage(change, "api/prices.py")])
    assert text.endswith("- api/prices.py f: 2 of 3 ran; not run: 6; run by test_p.py::test_a")
    assert "stale" in read(started=time.time() + 5).section.summary
    assert "did not all run" in read(result=replace(passed, outcome="not-run")).section.summary
    tests.coverage_file.write_text("damaged")
    assert "cannot be read" in read().section.summary


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["c8.info", "c8.xml"])
def test_real_reports(repo, name, encoding):
    change, report = shop(repo).change(), (REPORTS / name).read_text().replace("\n", "\r\n").encode(encoding)
    coverage = read_coverage(change, reported(repo, report))
    assert coverage.section.summary.startswith(
        "75% (6 of 8) of the changed executable lines ran (no data for shop"
    )
    assert coverage.text_for([passage(change, "web/cart.mjs")]).endswith("6 of 8 ran; not run: 6-7")
    assert coverage.text_for([passage(change, "shop/orders.py")]) == ""


def test_reports_merge_and_a_broken_one_is_named(repo):
    reports = [
        lcov("cart.mjs", {2: 1, 4: 0, 6: 0}),
        lcov("C:\\ci\\web\\cart.mjs", {2: 0, 4: "1e+06"}),
        "<coverage",
    ]
    summary = read_coverage(shop(repo).change(), reported(repo, *reports, cwd="web")).section.summary
    assert summary.startswith("66.6% (2 of 3)")
    assert "by gate g0 and gate g1; gate g2: the report is not well-formed" in summary


def test_a_name_that_fits_two_sources_is_not_guessed(repo):
    change = repo.branch({}, {"a/x.py": "x = 1\n", "b/x.py": "x = 2\n"}).change()
    xml = (
        '<coverage><sources>{}</sources><class filename="x.py"><line number="1" hits="1"/></class></coverage>'
    )
    one, both = xml.format("<source>b</source>"), xml.format("<source>a</source><source>b</source>")
    assert list(read_coverage(change, reported(repo, one)).files) == ["b/x.py"]
    assert not read_coverage(change, reported(repo, both)).section.present


def test_unknown_is_never_zero(repo):
    change = shop(repo).change()
    for reports, reason in [
        ([], "nothing measured it"),
        ([BOMB], "XML entities"),
        (["<report/>"], "<report>"),
        (['<coverage><file><line num="1"/></file></coverage>'], "not Cobertura"),
        (["TN:\n"], "measures no line"),
        (["SF:web/cart.mjs\nDA:2,1\n"], "middle of a record"),
        (["SF:web/cart.mjs\nDA:two\n"], "line 2"),
        ([lcov("other.js", {1: 0})], "names no file"),
        ([lcov("web/cart.mjs", {99: 0})], "stale"),
    ]:
        coverage = read_coverage(change, reported(repo, *reports))
        assert not coverage.section.present
        assert coverage.section.summary.startswith("unknown: ") and reason in coverage.section.summary
        assert coverage.key_for(passage(change, "web/cart.mjs")) == ""


def test_data_for_other_code_is_refused(repo):
    frozen, measurements = shop(repo).change(), reported(repo, lcov("web/cart.mjs", {2: 1}))
    repo.write({"web/cart.mjs": f"// edited\n{CART}"})
    assert "changed on disk" in read_coverage(frozen, measurements).section.summary
    assert "ran other code" in read_coverage(repo.change(head="HEAD"), measurements).section.summary


def test_the_key_follows_coverage_and_not_position(repo):
    change = shop(repo).change()

    def key(hits):
        return read_coverage(change, reported(repo, lcov("web/cart.mjs", hits))).key_for(
            passage(change, "web/cart.mjs")
        )

    assert key({2: 1, 3: 0}) == key({5: 7, 6: 0}) != key({2: 1, 3: 1})
