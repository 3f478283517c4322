"""The manual's commands, examples and links work."""

import importlib
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from pytest_codereview.commands.main import VERBS
from pytest_codereview.config import Config, parse_config
from pytest_codereview.council.catalogue import parse_lens
from pytest_codereview.flags import FLAGS
from tests import shop

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
OPTIONS_PAGE = PAGES[ROOT / "docs/configuration.md"]


def blocks(text, *languages):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return [block for language, block in fenced if language in languages]


def commands(text):
    lines = (
        "\n".join(blocks(text, "sh", "console", ""))
        .replace("\\\n", " ")
        .replace("\nexec ", "\n")
        .splitlines()
    )
    ours = (line.removeprefix("$ ") for line in lines if re.match(r"(\$ )?pytest(-codereview)? ", line))
    return [shlex.split(line, comments=True) for line in ours]


def test_the_review_commands_run(repo, api, review):
    shop.flawed_change(repo, {"test_shop.py": shop.TEST})
    found = [words for text in (PAGES[ROOT / "README.md"], OPTIONS_PAGE) for words in commands(text)]
    reviews = {tuple(words[1:]) for words in found if words[0] == "pytest"}

    assert len(reviews) >= 5
    for arguments in sorted(reviews):
        outcome = review(*arguments)
        assert outcome.status == 0, outcome


def test_every_verb_and_option_in_a_command_exists(capsys):
    used = {}
    for words in (words for text in PAGES.values() for words in commands(text)):
        if words[0] == "pytest-codereview":
            used.setdefault(words[1], set()).update(re.findall(r"(?<!\S)--[a-z-]+", " ".join(words)))

    assert set(used) == set(VERBS)
    for verb, options in used.items():
        with pytest.raises(SystemExit):
            sys.exit(importlib.import_module(f"pytest_codereview.commands.{verb}").main(["--help"]))
        assert options <= set(re.findall(r"--[a-z-]+", capsys.readouterr().out)), verb


def test_the_reference_names_every_option_and_key_and_no_other():
    options = {flag.option for flag in FLAGS}
    assert options == set(re.findall(r"--review-[a-z]+(?:-[a-z]+)*", OPTIONS_PAGE))
    assert options >= {name for text in PAGES.values() for name in re.findall(r"--review-[a-z-]*[a-z]", text)}
    (example,) = blocks(OPTIONS_PAGE, "yaml")
    assert set(yaml.safe_load(example)) == {field.alias for field in Config.model_fields.values()}


def test_configuration_and_lens_examples_load():
    keys = {field.alias for field in Config.model_fields.values()}
    examples = [block for text in PAGES.values() for block in blocks(text, "yaml", "markdown", "md")]
    lenses = [parse_lens(block, "example") for block in examples if block.startswith("---")]
    configs = [parse_config(block, "example") for block in examples if block.partition(":")[0] in keys]

    assert lenses and len(configs) >= 4


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
            path = (page.parent / target).resolve() if target else page
            headings = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            assert path.exists() and (not anchor or anchor in anchors), (page.name, target, anchor)
        assert page.name == "README.md" or f"docs/{page.name}" in PAGES[ROOT / "README.md"]


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {file.parent.relative_to(ROOT) for file in ROOT.glob("pytest_codereview/**/*.py")}
    assert {".".join(folder.parts) for folder in folders} <= set(listed)


def test_the_demo_catches_a_defect_with_each_lens_that_needs_no_model(repo, review, tmp_path, monkeypatch):
    subprocess.run([sys.executable, ROOT / "examples/demo.py", tmp_path / "demo"], check=True)
    monkeypatch.chdir(tmp_path / "demo")

    outcome = review("--review-offline", f"--review-out={repo.root / 'review-report'}")

    assert outcome.status == 1 and outcome.gate("tests")["outcome"] == "pass", outcome
    assert {finding["lens"] for finding in outcome.findings} == {
        *("secrets", "broken-references", "test-integrity", "test-bite"),
        *("duplicate-implementation", "static-analysis-triage"),
    }
