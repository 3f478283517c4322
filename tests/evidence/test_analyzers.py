import json
import os
import sys

import pytest

from pytest_codereview.config import Gate
from pytest_codereview.evidence.analyzers import read_analysis
from pytest_codereview.evidence.gates import run_gate
from pytest_codereview.evidence.measurements import Measurements
from tests.evidence.samples import ORDERS, REPORTS, reported, shop


def result(uri="shop/orders.py", line=11, region=None, base=None, **fields):
    place = {"artifactLocation": {"uri": uri, "uriBaseId": base}, "region": region or {"startLine": line}}
    return {"ruleId": "R1", "message": {"text": "Bad."}, "locations": [{"physicalLocation": place}]} | fields


def sarif(*results, **run):
    return json.dumps({"version": "2.1.0", "runs": [{"results": results} | run]})


def ran(repo, out, *argvs, **settings):
    gates = (Gate(id=f"g{index}", run=argv, **settings) for index, argv in enumerate(argvs))
    return Measurements(
        gates=tuple(run_gate(g, root=repo.root, environment=os.environ, out=out) for g in gates)
    )


def printing(text, status=1):
    return [sys.executable, "-S", "-c", f"print({text}); raise SystemExit({status})"]


def rows(analysis):
    return [f"{f.severity} {f.location} {f.title.partition(':')[0]}" for f in analysis.findings]


def test_real_ruff_and_mypy(repo, tmp_path):
    change = shop(repo).change()
    ruff = ["ruff", "check", "--isolated", "--no-cache", "--select=F401,S602", "--output-format=sarif", "."]
    mypy = ["mypy", "--config-file=", f"--cache-dir={os.devnull}", "shop/orders.py"]
    runs = ran(repo, tmp_path, ruff, report="stdout").gates + ran(repo, tmp_path, mypy).gates
    analysis = read_analysis(change, Measurements(gates=runs))
    assert rows(analysis) == ["major shop/orders.py:11 S602"]
    assert analysis.findings[0].excerpt == ORDERS.splitlines()[10]
    assert "1. shop/orders.py:11" in analysis.text and "F401" not in analysis.text
    assert "shop/orders.py:13: error: Incompatible return value" in analysis.text
    assert analysis.sections[0].summary == "SARIF results: 1 on changed lines, 1 elsewhere"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_bandit_and_eslint_from_another_machine(repo, encoding):
    texts = [(REPORTS / name).read_text(encoding="utf-8") for name in ("bandit.sarif", "eslint.sarif")]
    reports = [f"\n> shop@1 lint\n\n{text}done\n".replace("\n", "\r\n").encode(encoding) for text in texts]
    assert rows(read_analysis(shop(repo).change(), reported(repo, *reports))) == [
        "major shop/orders.py:11 B602",
        "major web/cart.mjs:6 no-undef",
        "major web/größe #1.mjs:6 no-undef",
        "minor shop/orders.py:9 B404",
        "minor web/cart.mjs:5 eqeqeq",
        "minor web/größe #1.mjs:5 eqeqeq",
    ]


def test_ways_to_name_a_file(repo, tmp_path):
    change, root = shop(repo).change(), repo.root.as_uri()
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/orders.py").write_text("another = 'project'\n")
    bases = {
        "TOP": {"uri": f"{root}/"},
        "SRC": {"uri": "shop/", "uriBaseId": "TOP"},
        "X": {"uri": "x/", "uriBaseId": "X"},
    }

    def is_found(uri, base=None, cwd="."):
        report = sarif(result(uri, base=base), originalUriBaseIds=bases)
        return bool(read_analysis(change, reported(repo, report, cwd=cwd)).findings)

    for uri in (
        "./shop/orders.py",
        "shop\\orders.py",
        f"{root}/shop/%6Frders.py",
        "/in/docker/shop/orders.py",
    ):
        assert is_found(uri), uri
    assert is_found("file:///C:/a/shop/orders.py") and is_found("C:\\a\\shop\\orders.py")
    assert is_found("../shop/orders.py", cwd="web") and is_found("orders.py", cwd="shop")
    assert is_found("orders.py", "SRC") and is_found("shop/orders.py", "%SRCROOT%")
    for uri in (
        "/x/site-packages/shop/orders.py",
        f"{tmp_path}/shop/orders.py",
        "/x/myshop/orders.py",
        "a%00",
    ):
        assert not is_found(uri), uri
    assert not is_found("orders.py", "X")


def test_levels_suppressions_and_regions(repo):
    results = [
        result(ruleId=None, ruleIndex=0, message={"id": "m", "arguments": ["x"]}),
        result(ruleId="PLAIN"),
        result(ruleId="PENDING", suppressions=[{"kind": "external", "status": "underReview"}]),
        result(ruleId="SPAN", region={"startLine": 4, "endLine": 9}),
        result(region={"startLine": 4, "endLine": 6, "endColumn": 1}),
        result(suppressions=[{"kind": "inSource"}]),
        *(result(baselineState=state) for state in ("unchanged", "absent")),
        *(result(kind="pass"), result(line=999), result(locations=None)),
    ]
    rule = {
        "id": "STRICT",
        "defaultConfiguration": {"level": "error"},
        "messageStrings": {"m": {"text": "No {0}."}},
    }
    change, report = shop(repo).change(), sarif(*results, tool={"driver": {"rules": [rule]}})
    analysis = read_analysis(change, reported(repo, report))
    assert [(f.severity, f.title) for f in analysis.findings] == [
        ("major", "STRICT: No x."),
        *(("minor", f"{name}: Bad.") for name in ("SPAN", "PENDING", "PLAIN")),
    ]
    assert analysis.findings[1].excerpt.strip()
    assert {f.severity for f in read_analysis(change, reported(repo, report, blocking=False)).findings} == {
        "minor"
    }


@pytest.mark.parametrize(
    ("report", "summary"),
    [
        ('{"runs": [', "not SARIF"),
        ('[{"code": "F401"}]', "not SARIF"),
        ("[" * 100_000, "not SARIF"),
        (sarif(result(region={"startLine": "one"})), "startLine"),
        (sarif(invocations=[{"executionSuccessful": False}]), "did not finish"),
    ],
    ids=range(5),
)
def test_a_broken_report_degrades_only_its_own_section(repo, report, summary):
    analysis = read_analysis(shop(repo).change(), reported(repo, report, sarif(result())))
    assert [section.present for section in analysis.sections] == [False, True]
    assert summary in analysis.sections[0].summary
    assert len(analysis.findings) == 1


def test_nothing_to_weigh_means_no_text(repo, tmp_path):
    change = shop(repo).change()
    quiet = ran(repo, tmp_path, printing("'checked shop/orders.py'", 0), ["no-such-tool"]).gates
    analysis = read_analysis(change, Measurements(gates=quiet + reported(repo, sarif(result(line=1))).gates))
    assert (analysis.text, analysis.findings) == ("", ())
    assert "was not found" in analysis.sections[-1].summary


def test_results_for_other_code_are_not_attributed(repo):
    shop(repo).write({"shop/orders.py": "# moved down\n" + ORDERS})
    analysis = read_analysis(repo.change(head="HEAD"), reported(repo, sarif(result())))
    assert analysis.findings == ()
    assert "differ on disk" in analysis.sections[0].summary


def test_lines_about_changed_files_are_taken_from_the_middle_of_the_log(repo, tmp_path):
    change = shop(repo).change()
    noise = "'old.py:1: unused\\n' * 5000"
    radon = "'shop/orders.py\\n    F 8:0 export - C (12)\\n'"
    text = read_analysis(change, ran(repo, tmp_path, printing(f"{noise} + {radon} + {noise}"))).text
    assert "  shop/orders.py\n      F 8:0 export - C (12)\n" in text
    assert len(text) < 7500


def test_text_is_the_same_for_every_run(repo, tmp_path):
    change = shop(repo).change()

    def text(noise):
        output = f"{repo.root / 'shop/orders.py'}:11:22: bad\n{noise}"
        return read_analysis(change, ran(repo, tmp_path, printing(repr(output)))).text

    first = text(f"====== 10:01:02 took 0.51s in {tmp_path / 'a1'} at 0x7f0000aa11 ======")
    assert first == text(f"===== 11:59:00 took 1m 12.3s in {tmp_path / 'b2'} at 0x7f0000bb22 =====")
    assert "\n  shop/orders.py:11:22: bad\n" in first


def test_secrets_and_never_send_files_stay_out(repo, tmp_path):
    password = "k7Qz" + "93xWp1"
    repo.branch({}, {"a.py": f"password = '{password}'\n", "private/b.py": "formula = unknown_name\n"})
    report = sarif(
        result("private/b.py", 1, message={"text": "formula"}), result("a.py", 1, message={"text": password})
    )
    ruff = ["ruff", "check", "--isolated", "--no-cache", "--select=F821", "."]
    plain = ran(repo, tmp_path, ruff, printing("'formula = unknown_name\\na.py:1: bad'")).gates
    assert "formula" in plain[0].result.output
    measurements = Measurements(gates=plain + reported(repo, report).gates)
    analysis = read_analysis(repo.change(never_send=["private/"]), measurements)
    assert rows(analysis) == ["minor a.py:1 R1"] and "a.py:1: bad" in analysis.text
    assert not any(word in repr(analysis) for word in (password, "formula", "unknown_name"))


def test_results_beyond_the_models_share_are_named(repo):
    report = sarif(*(result(ruleId=f"R{n}") for n in range(130)))
    analysis = read_analysis(shop(repo).change(), reported(repo, report))
    assert (len(analysis.findings), len(analysis.unweighed), analysis.text.count("Gate g0")) == (130, 30, 100)
