"""Our own parsers give a result or a clear refusal, whatever they are fed.

Each input is a valid document with a few mutations, so that it gets past the first check.
"""

import json
import math
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pytest_codereview import documents
from pytest_codereview.change.masking import MASK, mask
from pytest_codereview.change.notebooks import cell_sources
from pytest_codereview.change.snapshot import split_lines
from pytest_codereview.config import parse_config
from pytest_codereview.council.catalogue import parse_lens
from pytest_codereview.council.replies import InvalidReply, parse_findings, parse_ruling
from pytest_codereview.engine.budget import parse_limit
from pytest_codereview.errors import ReviewError
from pytest_codereview.evidence.coverage_reports import read_report
from pytest_codereview.evidence.manifests import UNREADABLE, reader_for
from pytest_codereview.evidence.sarif import read_sarif
from pytest_codereview.judgement.verdict import judge
from pytest_codereview.reports import record
from pytest_codereview.reports.junit import junit
from pytest_codereview.reports.markdown import markdown
from tests import fake_api, shop
from tests.made_up_secrets import github_token, private_key
from tests.reports import results
from tests.repositories import Repo

REPORTS = Path(__file__).parent / "evidence/reports"
ODD_TEXT = [
    *"\"'{}[]<>:,-#&*!?%@|=\\/. \t\n\r\0\x1b\x85\u2028\ufeff\xe9\xb2",
    *("", "..", "{0}", "{9999}", "-1", "1e999", "nan", "9" * 400, "9" * 5000, "\\ud800", "\\U99999999"),
    *("!!binary ", "!!set ", "!!int ", "!!bool ", "!!timestamp ", "<<: ", "&a ", "*a", "---\n", "2027-02-30"),
    *("file://[", "(?", "a{99999999999}", "[z-a]", "\n@@ -1 +1 @@\n", "\nindex 1..2\n"),
]
ODD_VALUES = st.sampled_from(
    [
        None,
        True,
        0,
        -1,
        2**70,
        10**400,
        0.5,
        math.inf,
        math.nan,
        [],
        {},
        [None],
        [[]],
        [{}],
        {"": None},
        "\ud800",
    ]
) | st.sampled_from(ODD_TEXT)


@st.composite
def edited(draw, text):
    for _ in range(draw(st.integers(1, 3))):
        start, length = draw(st.integers(0, len(text))), draw(st.sampled_from([0, 0, 1, 5, 40, len(text)]))
        text = text[:start] + draw(st.sampled_from(ODD_TEXT)) + text[start + length :]
    return text


def _routes(value, route=()):
    keys = value if isinstance(value, dict) else range(len(value[:2])) if isinstance(value, list) else ()
    for key in keys:
        yield (*route, key)
        yield from _routes(value[key], (*route, key))


def mutated(document, dump=json.dumps):
    """The document's text with some edits, or with an odd value in one place."""
    source = json.dumps(document)

    def with_value(route, value):
        copy = json.loads(source)
        reduce(getitem, route[:-1], copy)[route[-1]] = value
        return dump(copy)

    return edited(dump(document)) | st.builds(with_value, st.sampled_from([*_routes(document)]), ODD_VALUES)


@given(mutated({"findings": [shop.DEFECT], "ruling": json.loads(fake_api.ruling("upheld").text)["ruling"]}))
def test_replies(text):
    with suppress(InvalidReply):
        assert all(
            f.lens == "security" and 1 <= f.confidence <= 10 for f in parse_findings(text, ["security"])
        )
    with suppress(InvalidReply):
        assert parse_ruling(text).reason.encode()


CONFIG = {
    "gates": [
        {"id": "lint", "run": ["ruff"], "timeout": 5, "paths": ["src/"], "after": ["tests"], "cwd": "."}
    ],
    "exclude": ["docs/**"],
    "limits": {"deadline-seconds": 60, "store-megabytes": 5},
    "prices": {"local": {"input": 1, "output": 2}},
    "profiles": {"mine": {"lenses": ["security"], "budget": "2usd"}},
    "context": {"specs": ["spec.md"], "standards": {"python": "STYLE.md"}},
    "policy": {"suppressions": [{"id": "a-1", "reason": "Known.", "expires": "2027-03-01"}]},
}


@given(mutated(CONFIG, yaml.safe_dump))
def test_configuration(text):
    try:
        config = parse_config(text, "config.yml")
    except ReviewError as refusal:
        assert "config.yml" in str(refusal)
    else:
        assert math.isfinite(config.limits.deadline_seconds)  # or a wait would overflow


LENS = {"id": "house", "runner": "fast", "needs": ["gates"], "when": {"paths": ["a/"], "patterns": ["a+b"]}}


@given(mutated(LENS, lambda header: f"---\n{yaml.safe_dump(header)}---\nLook closely.\n"))
def test_front_matter(text):
    try:
        assert parse_lens(text, "house.md").id
    except ReviewError as refusal:
        assert "house.md" in str(refusal)


@given(st.sampled_from(["2usd", "$0.50", "150k tokens"]).flatmap(edited))
def test_budgets(text):
    with suppress(ReviewError):
        assert parse_limit(text).amount > 0


@given(st.one_of(mutated(json.loads(file.read_bytes())) for file in sorted(REPORTS.glob("*.sarif"))))
def test_sarif(text):
    with suppress(ReviewError):
        assert all(0 <= alert.line <= alert.end_line for alert in read_sarif(text.encode()).alerts)


@given(st.one_of(edited(file.read_text(encoding="utf-8")) for file in sorted(REPORTS.glob("c8.*"))))
def test_coverage(text):
    with suppress(ReviewError):
        assert any(read_report(text.encode()).files.values())


MANIFESTS = {
    "requirements.txt": edited(
        "a[b]>=1 ; python_version<'4'\n-i https://x.invalid\nc @ git+https://x.invalid"
    ),
    "pyproject.toml": edited(
        '[project]\ndependencies = ["a>=1"]\n[tool.poetry.dependencies]\nb = {git = "x"}'
    ),
    "setup.cfg": edited("[options]\ninstall_requires =\n  a>=1\n"),
    "uv.lock": edited('[[package]]\nname = "a"\nversion = "1"\nsource = {registry = "x"}\n'),
    "package.json": mutated({"dependencies": {"a": "^1"}, "scripts": {"install": "x"}}),
    "package-lock.json": mutated(
        {"packages": {"node_modules/a": {"version": "1", "resolved": "https://x/a"}}}
    ),
    "Pipfile.lock": mutated({"default": {"a": {"version": "==1"}}}),
    "packages.lock.json": mutated({"dependencies": {"net8": {"a": {"resolved": "1"}}}}),
    "pnpm-lock.yaml": mutated({"packages": {"a@1": {"resolution": {"tarball": "x"}}}}, yaml.safe_dump),
    "yarn.lock": edited('"@a/b@^1":\n  version "1"\n  resolved "https://x.invalid/b.tgz#1"\n'),
    "go.mod": edited("module m\nrequire (\n\ta/b v1.0.0\n)\nreplace a/b => ../b\n"),
    "go.sum": edited("a/b v1.0.0/go.mod h1:x=\n"),
    "pom.xml": edited("<project><dependency><artifactId>a</artifactId></dependency></project>"),
}


@given(st.one_of(st.tuples(st.just(name), texts) for name, texts in MANIFESTS.items()))
def test_manifests(manifest):
    name, text = manifest
    with suppress(*UNREADABLE):
        assert all(isinstance(field, str) for package in reader_for(name)(text) for field in package)


@given(mutated({"cells": [{"cell_type": "code", "source": ["a = 1\n", "b = 2"]}]}))
def test_notebooks(text):
    assert cell_sources(text) == text or cell_sources(text)[:4] in ("# %%", "")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@given(mutated(json.loads(record.dump_result(results.full_result()))))
def test_a_record_that_loads_can_be_judged_and_reported(folder, text):
    (folder / "review.json").write_bytes(text.encode())
    with suppress(ReviewError):
        result = judge(record.load_result(folder / "review.json"))
        assert all(result.verdict.encode() in view(result).encode() for view in (markdown, junit))


SECRETS = [github_token(), "\n".join(private_key()), 'password = "', "://me:", "Bearer ", "x9Kq2mZ7", "@"]


@given(st.lists(st.sampled_from(ODD_TEXT) | st.sampled_from(SECRETS)).map("".join), st.sampled_from(ODD_TEXT))
def test_masking_keeps_the_lines_and_finds_a_token_after_anything(before, after):
    text = f"{before} {github_token(1)} {after}"
    masked = mask(text)

    assert masked.count("\n") == text.count("\n")
    assert github_token(1) not in masked and MASK in masked


def test_hunks_turn_the_old_lines_into_the_new(folder):
    pairs = []
    lines = ["a\n", "b\n", "\n", "a\r\n", "\r", "\f", "c", "@@ -1 +1 @@\n", "index 1..2\n", "\\ No newline\n"]
    texts = st.lists(st.sampled_from(lines), max_size=12).map("".join).map(str.encode)
    given(texts, texts)(lambda old, new: pairs.append((old, new)))()  # one repository serves them all
    sides = ({f"{number}.py": pair[side] for number, pair in enumerate(pairs)} for side in (0, 1))
    repo = Repo.create(folder / "diff").branch(*sides)
    change = repo.change()

    assert len(change.files) == sum(old != new for old, new in pairs) > 0
    for file in change.files:
        old, new = (split_lines(side.text(file.path)) for side in (change.base, change.head))
        for hunk in reversed(file.hunks):
            old[hunk.removed.start - 1 : hunk.removed.stop - 1] = [new[line - 1] for line in hunk.added]
        assert old == new, file
    repo.close()


DEEP = 100_000
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
ENTITIES = b'<!DOCTYPE coverage [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><coverage>&b;</coverage>'
BEYOND_LIMITS = {
    "a long configuration": lambda: parse_config("#" * (documents.LARGEST_DOCUMENT + 1), "config.yml"),
    "a deep configuration": lambda: parse_config("[" * DEEP, "config.yml"),
    "aliases that multiply": lambda: parse_config(BOMB, "config.yml"),
    "deep front matter": lambda: parse_lens(f"---\nid: {'[' * DEEP}\n---\nLook.", "house.md"),
    "deep SARIF": lambda: read_sarif(b'{"runs": [' * DEEP),
    "XML entities": lambda: read_report(ENTITIES),
}


@pytest.mark.parametrize("parse", BEYOND_LIMITS.values(), ids=BEYOND_LIMITS)
def test_input_beyond_a_limit_is_refused(parse):
    with pytest.raises(ReviewError):
        parse()
