"""The configuration as people really type and save it: the same result, or a message with the cause."""

import datetime
import re

import pytest

from pytest_codereview.change.snapshot import decode
from pytest_codereview.config import Config, parse_config
from pytest_codereview.errors import ReviewError

CLEAN = """\
# For the café
gates:
  - id: lint
    run: [ruff, check, .]
    blocking: false
never-send: [données/]
policy:
  min-confidence: 8
  suppressions:
    - {id: security-0bafc015, reason: Tracked separately., expires: 2027-03-01}
"""


def parse(text):
    return parse_config(decode(text) if isinstance(text, bytes) else text, "config.yml")


def test_the_clean_file():
    config = parse(CLEAN)

    assert (config.gates[0].run, config.gates[0].blocking) == (("ruff", "check", "."), False)
    assert (config.never_send, config.policy.min_confidence) == (("données/",), 8)
    assert config.policy.suppressions[0].expires == datetime.date(2027, 3, 1)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "  \n").rstrip(),
        f"---\n{CLEAN}...\n",
        CLEAN.encode().replace("café".encode(), b"caf\xe9"),
        CLEAN.replace("false", "No").replace(": 8", ': "8"').replace("2027-03-01", '"2027-03-01"'),
        CLEAN.replace("[données/]", "données/"),
        CLEAN + "exclude:\n  # - docs/\n",
    ],
    ids=["bom", "crlf", "spaces", "markers", "latin-1 comment", "quoted", "single value", "commented out"],
)
def test_forms_that_mean_the_same(saved):
    assert parse(saved) == parse(CLEAN)


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n"])
def test_an_empty_file_means_the_defaults(text):
    assert parse(text) == Config()


def test_arguments_and_names_stay_as_typed():
    (gate,) = parse("gates: [{id: 007, run: [true, 3.10, 0755, 1:30, 1e3, no, 2027-01-01], cwd: 2024}]").gates

    assert (gate.id, gate.cwd) == ("007", "2024")
    assert gate.run == ("true", "3.10", "0755", "1:30", "1e3", "no", "2027-01-01")


def test_gates_can_share_settings():
    gates = parse("gates: [&first {id: a, run: [x], timeout: 5}, {<<: *first, id: b}]").gates

    assert [(gate.id, gate.timeout) for gate in gates] == [("a", 5), ("b", 5)]


def test_paths_as_people_write_them():
    config = parse(
        "exclude: [./docs/, '!./docs/a.py', My Documents/, 'app/(shop)/']\ncontext: {specs: .\\a\\b.md}"
    )

    assert config.exclude == ("/docs/", "!/docs/a.py", "My Documents/", "app/(shop)/")
    assert config.context.specs == ("a/b.md",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("never_send: [a]", "unknown key 'never_send'. Did you mean 'never-send'?"),
        ("gates: [{id: a, run: [x], timout: 5}]", "unknown key 'gates[0].timout'. Did you mean 'timeout'?"),
        ("exclude: [a]\nexclude: [b]", "line 2: the key 'exclude' is repeated"),
        ("gates: [{id: a, run: ruff check}]", "never a shell line"),
        ("gates: [{id: a}]", "'gates[0].run' is missing"),
        ("gates: [{id: unit tests, run: [x]}]", "letters, digits"),
        ("gates: [{id: a, run: [x]}, {id: a, run: [y]}]", "two gates have the id 'a'"),
        ("gates: [{id: lint, run: [x], after: test}]", "Did you mean 'tests'?"),
        ("gates: [{id: a, run: [x], after: b}, {id: b, run: [x], after: a}]", "wait for each other"),
        ("gates: [{id: a, run: [x], cwd: ../other}]", "inside the repository"),
        ("gates: [{id: a, run: [x], timeout: 5m}]", "with no unit (found '5m')"),
        ("gates: [{id: a, run: [x], timeout: inf}]", "finite"),
        ("policy:\n  max-reviewable-lines: 10,000", "in digits alone"),
        ("policy: {min-confidence: 80}", "less than or equal to 10"),
        ("policy: {suppressions: [{id: a, reason: b, expires: 01/03/2027}]}", "YYYY-MM-DD"),
        ("policy: {suppressions: [{id: a, reason: b, expires: 20270301}]}", "YYYY-MM-DD"),
        ("policy:\n\tmin-confidence: 8", "Indent with spaces"),
        ("policy:\n\xa0\xa0min-confidence: 8", "line 2: this holds a no-break space"),
        ("profile:\xa0quick\nexclude: [a]", "no-break space"),
        ("```yaml\nprofile: quick\n```", "Remove the Markdown fence"),
        ("profiles:\n  a:\n    summary: Note: short", "holds a colon"),
        ("exclude:\n  - *.svg", "Put quotes around"),
        ("exclude:\n  - !vendor/", "Put quotes around"),
        ('exclude: ["src\\gen"]', "single quotes"),
        ("- exclude", "should be a mapping"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        (CLEAN.encode("cp1252"), "line 6: this is not UTF-8"),
        ("a: " + "[" * 50 + "]" * 50, "nests over 20 deep"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "100,000 values",
        ),
        ("#" * 1_000_001, "over 1,000,000 characters"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ReviewError, match=f"^config.yml.*{re.escape(message)}"):
        parse(text)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("'*.{pem,crt}'", "braces"),
        ("'key[z-a]'", "write a range"),
        ("secrets\\prod", "backslashes"),
        ("^secrets/.*", "regular expression"),
        ("'(keys|certs)/'", "regular expression"),
        ("keys/, certs/", "several patterns"),
        ("keys/ certs/", "several patterns"),
        ("'*.crt,*.der'", "several patterns"),
        ("|\n  keys\n  certs\n", "several patterns"),
        ("\n  - keys\n   -certs", "several patterns"),
        ("../keys", "matches nothing"),
        ("/", "matches nothing"),
        ("\u201ckeys/\u201d", "curly quotes"),
    ],
)
def test_a_pattern_that_would_guard_nothing_is_refused(typed, message):
    with pytest.raises(ReviewError, match=message):
        parse(f"never-send: {typed}")
