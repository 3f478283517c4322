import pytest

from pytest_codereview.computed import test_integrity as lens
from tests.computed.scenes import findings_of, places

CORE, TESTS = "shop/core.py", "tests/test_core.py"
SOURCE = "def _round(x):\n    return round(x)\n"
SOURCE += "def total(items):\n    return _round(sum(items))\ndef other():\n    return 1\n"
EDITED = {CORE: SOURCE.replace("round(x)\n", "int(x)\n")}
HEADER = "import pytest\nfrom shop.core import total\n"
TEST = "def test_total():\n    assert total([1.6]) == 2\n    assert total([]) == 0\n"
CASES = (
    "@pytest.mark.parametrize('n', [\n    1,\n    2.5,\n])\ndef test_total(n):\n    assert total([n]) == n\n"
)


def review(repo, old, new, source=EDITED, **options):
    after = {TESTS: None if new is None else HEADER + new} | source
    return findings_of(lens, repo, {CORE: SOURCE, TESTS: HEADER + old}, after, **options)


@pytest.mark.parametrize(
    ("new", "line"),
    [
        ("@pytest.mark.skip(reason='flaky')\n" + TEST, 3),
        ("@pytest.mark.xfail\n" + TEST, 3),
        ("@pytest.mark.skipif(True, reason='')\n" + TEST, 3),
        ("@unittest.expectedFailure\n" + TEST, 3),
        ("later = pytest.mark.skip\n@later\n" + TEST, 4),
        ("pytestmark = [pytest.mark.skip]\n" + TEST, 3),
        ("__test__ = False\n" + TEST, 3),
        (TEST.replace(":\n", ":\n    pytest.skip('later')\n"), 4),
        (TEST.replace(":\n", ":\n    return\n"), 4),
        ("def test_total():\n    assert total([]) == 0\n", 4),
        ("def test_total():\n    total([1.6])\n    assert True\n", 4),
        (TEST.replace("== 2", "== 2 or True"), 4),
        (TEST.replace("test_total", "_test_total"), 3),
        (TEST.replace("\n ", "\n# ").replace("def", "# def"), 3),
        (None, 3),
    ],
)
def test_weakening_a_test_of_edited_code_blocks(repo, new, line):
    [finding] = review(repo, TEST, new)
    assert places([finding]) == [f"major {TESTS}:{line}"]
    assert (finding.counterpart.file, finding.counterpart.line) == (CORE, 2)


@pytest.mark.parametrize(
    "source",
    [
        SOURCE,
        SOURCE.replace("return 1", "return 2"),
        SOURCE.replace("(x):", '(x: float) -> int:\n    """Doc."""'),
    ],
)
def test_a_skip_is_minor_when_the_covered_code_does_not_change(repo, source):
    assert places(review(repo, TEST, "@pytest.mark.skip\n" + TEST, {CORE: source})) == [f"minor {TESTS}:3"]


def test_a_name_in_a_string_exercises_nothing(repo):
    test = "def test_link():\n    assert link() == 'https://total.example.org'\n"
    assert places(review(repo, test, "@pytest.mark.skip\n" + test)) == [f"minor {TESTS}:3"]


def test_a_conditional_skip_is_minor(repo):
    [finding] = review(repo, TEST, "@pytest.mark.skipif(WINDOWS, reason='')\n" + TEST)
    assert (finding.severity, finding.evidence) == ("minor", "It applies when WINDOWS.")


def test_a_skipped_unittest_class_is_one_finding(repo):
    methods = "".join(f"    def test_{n}(self):\n        self.assertEqual(total([{n}]), {n})\n" for n in "12")
    old = f"class Sums(unittest.TestCase):\n{methods}"
    [finding] = review(repo, old, f"@unittest.skip('later')\n{old}")
    assert (finding.severity, finding.title) == ("major", "A new `skip` silences 2 tests")


@pytest.mark.parametrize("case", ["", "    pytest.param(2.5, marks=pytest.mark.xfail),\n"])
def test_a_case_that_is_dropped_or_marked(repo, case):
    assert places(review(repo, CASES, CASES.replace("    2.5,\n", case))) == [f"major {TESTS}:5"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TEST, TEST.replace("test_total", "test_sum").replace("== 2", "== 1")),
        (TEST, TEST.replace("2\n", "2\ndef test_empty():\n")),
        (
            TEST,
            "def check(a, b):\n    assert total(a) == b\n"
            "def test_total():\n    check([1.6], 2)\n    check([], 0)",
        ),
        (
            TEST,
            "@pytest.mark.parametrize('a, b', [([1.6], 2), ([], 0)])\n"
            "def test_all(a, b):\n    assert total(a) == b",
        ),
        (CASES, CASES.replace("[\n    1,\n    2.5,\n]", "numbers()")),
        (CASES, CASES.replace("2.5,", "2.5, pytest.param(3, marks=pytest.mark.xfail)")),
        ("@pytest.mark.skipif(A, reason='')\n" + TEST, "@pytest.mark.skipif(B, reason='')\n" + TEST),
        ("@pytest.mark.skip\n" + TEST, ""),
    ],
)
def test_reshaping_tests_is_no_weakness(repo, old, new):
    assert not review(repo, old, new)


def test_a_test_may_move_to_another_file(repo):
    assert not review(repo, TEST, "x = 1\n", EDITED | {"tests/test_sums.py": "import os\n" * 20 + TEST})


def test_a_test_may_go_with_its_code(repo):
    assert not review(repo, TEST, None, {CORE: "def other():\n    return 1\n"})


def test_a_deletion_is_minor_when_the_code_gets_a_new_test(repo):
    new = "def test_errors():\n    with pytest.raises(TypeError):\n        total(None)\n"
    [finding] = review(repo, TEST, new)
    assert (finding.severity, finding.side, finding.excerpt) == ("minor", "base", "def test_total():")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("warn('deprecated'); return round(x)", "Warn"),
        ("return int(x)", 'Revert "Round totals"'),
        ("return int(x)", "Drop fraction support"),
    ],
)
def test_a_withdrawal_may_take_a_test_with_it(repo, edit, message):
    after = {CORE: SOURCE.replace("return round(x)", edit), TESTS: None}
    findings = findings_of(lens, repo, {CORE: SOURCE, TESTS: HEADER + TEST}, after, intent=message)
    assert places(findings) == [f"minor {TESTS}:3"]


def test_a_deletion_is_minor_when_another_test_of_the_code_is_switched_back_on(repo):
    other = "def test_negative():\n    assert total([-1.6]) == -1\n"
    assert places(review(repo, f"{TEST}@pytest.mark.xfail\n{other}", other)) == [f"minor {TESTS}:3"]


@pytest.mark.parametrize(
    ("guard", "error", "severity"),
    [("isinstance(items, list)", "TypeError", "minor"), ("items", "ValueError", "major")],
)
def test_only_a_type_check_may_take_its_test_with_it(repo, guard, error, severity):
    guarded = SOURCE.replace("(items):\n", f"(items):\n    if not {guard}:\n        raise {error}\n")
    test = f"def test_total():\n    with pytest.raises({error}):\n        total(None)\n"
    findings = findings_of(lens, repo, {CORE: guarded, TESTS: HEADER + test}, {CORE: SOURCE, TESTS: None})
    assert places(findings) == [f"{severity} {TESTS}:3"]


def test_only_new_tests_that_cannot_fail_assert_nothing(repo):
    new = """
def test_nothing():
    total([1])
def test_swallowed():
    try:
        assert total([1]) == 1
    except AssertionError:
        pass
def test_runs():
    total([2])  # does not raise
def test_fixture(compare):
    compare(total([3]))
def test_mock(mock):
    mock.assert_called()
"""
    assert places(review(repo, TEST, TEST + new)) == [f"minor {TESTS}:7", f"minor {TESTS}:9"]


def test_a_file_that_does_not_parse_is_noted_and_loses_no_tests(repo):
    notes = []
    assert not review(repo, TEST, "def (", notes=notes)
    assert notes[0].startswith(f"{TESTS} was not checked")


def test_a_file_renamed_out_of_collection_loses_its_tests(repo):
    [finding] = review(repo, TEST, None, EDITED | {"tests/old_core.py": HEADER + TEST})
    assert (finding.severity, finding.title) == ("major", "`test_total` is deleted")


def test_settings_that_weaken_the_suite(repo):
    before = {"pyproject.toml": "[tool.pytest]\nfail_under = 90\n", "tox.ini": "fail_under = 70\n"}
    before["tests/test_a.py"] = TEST
    after = {"pyproject.toml": "[tool.pytest]\nfail_under = 60\naddopts = '--deselect tests/test_a.py'\n"}
    findings = findings_of(lens, repo, before, after | {"tox.ini": "fail_under = 95\n"})
    assert places(findings) == ["minor pyproject.toml:2", "minor pyproject.toml:3"]
    assert findings[0].title == "The coverage floor is lowered from 90% to 60%"


def test_a_floor_may_move(repo):
    before = {"Makefile": "test:\n\tpytest --cov-fail-under=90\n"}
    assert not findings_of(
        lens, repo, before, {"Makefile": "test:\n\tpytest\n", ".coveragerc": "fail_under = 90"}
    )


SCRIPT = "describe('sums', () => {\n  it('adds', () => {\n    expect(total(1)).toBe(1)\n  })\n})\n"
SUITES = {
    "a.test.ts": (SCRIPT, "it(", "it.skip(", 2),
    "b.test.js": (SCRIPT, "describe(", "xdescribe(", 1),
    "a_test.go": (
        "package a\nfunc TestA(t *testing.T) {\n\tcheck(t)\n}\n",
        "\tcheck",
        '\tt.Skip("x")\n\tcheck',
        3,
    ),
    "SumTest.java": ("class ATest {\n@Test\nvoid adds() { check(); }\n}", "@Test", "@Disabled\n@Test", 2),
    "SumTests.cs": ("class ATests {\n[Fact]\nvoid A() { Check(); }\n}", "[Fact]", '[Fact(Skip = "x")]', 2),
    "src/lib.rs": ("#[test]\nfn a() {\n    check();\n}\n", "fn", "#[ignore]\nfn", 2),
}


def test_skips_in_other_languages(repo):
    before = {path: text for path, (text, *_) in SUITES.items()}
    after = {path: text.replace(old, new) for path, (text, old, new, _) in SUITES.items()}
    assert places(findings_of(lens, repo, before, after)) == sorted(
        f"minor {p}:{s[3]}" for p, s in SUITES.items()
    )


def test_deleted_tests_in_other_languages(repo):
    findings = findings_of(
        lens, repo, {path: suite[0] for path, suite in SUITES.items()}, dict.fromkeys(SUITES)
    )
    assert sorted(finding.file for finding in findings) == sorted(SUITES)


def test_only_silences_the_other_tests_of_edited_code(repo):
    source = "export function total(x) {\n  return x\n}\n"
    after = {
        "a.ts": source.replace("return x", "return -x"),
        "a.test.ts": SCRIPT + "it.only('b', () => {})\n",
    }
    assert places(findings_of(lens, repo, {"a.ts": source, "a.test.ts": SCRIPT}, after)) == [
        "major a.test.ts:6"
    ]
