"""Asks for a test that shows a finding. The reply keeps to the one schema, so the cached prefix serves."""

from __future__ import annotations

import ast
import posixpath
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic import Field

from pytest_codereview.change.edits import Edit
from pytest_codereview.change.masking import mask
from pytest_codereview.change.snapshot import Snapshot
from pytest_codereview.council.prompts import as_data, describe, task
from pytest_codereview.council.replies import InvalidReply, Shape, Text, parse_reply
from pytest_codereview.evidence.pytest_files import COLLECTED_FILE
from pytest_codereview.evidence.symbols import outline
from pytest_codereview.judgement.finding import Finding
from pytest_codereview.reports.text import clip

MOST_FIXTURE_CHARACTERS, OPENING_LINES, MOST_EXAMPLE_LINES = 12_000, 40, 60
PREDICTION = re.compile(r"\W*(?:\w+\.)*([A-Za-z_]\w*)`?\s*(?::|$)")

PROVE = """\
Prove the finding below with a pytest file that the project could commit. It asserts the right behaviour, so \
it fails now and passes once the defect is gone. Call the real code as its callers do, with the project's \
fixtures. Do not read its source or mock the part at fault. Keep it short and deterministic, with no skip or \
xfail. It runs with no network and no credentials.

We run it on the changed code, where it must fail in the way that you predict, and on the old code, where it \
must pass. An import or fixture error proves nothing. Here `ruling` carries the test, not a quote:
- excerpt: the whole test file.
- file: the path of an existing test that yours should stand beside, for its conftest.py. line: 0.
- reason: the name of the exception that will fail the test, a colon, and what it shows, as in \
"AssertionError: the total is 0, not 3". An expected exception that is not raised counts as AssertionError.
- outcome: upheld. If no test can show this finding, undecided, with the reason why.

If the test cannot pass on the old code, because what it calls is new, it must pass on the changed code once \
repaired. Then put the smallest repair in `findings`, one entry for each edit: file, line, excerpt (whole \
lines, with their indentation) and replacement. Its other fields are ignored. Otherwise leave it empty."""


@dataclass(frozen=True, kw_only=True)
class Draft:
    """The model's test. It is empty when the model holds that there can be none."""

    test: str
    beside: str = ""
    exception: str = ""
    explanation: str
    repair: tuple[Edit, ...] = ()


class _Repair(Shape):
    file: Text
    line: int = 0
    excerpt: Text
    replacement: Text


class _Test(Shape):
    outcome: Text
    reason: Text
    file: Text = ""
    excerpt: Text = ""


class _Reply(Shape):
    findings: list[_Repair] = Field(default_factory=list)
    ruling: _Test


def proof_task(finding: Finding, head: Snapshot, neighbour: str | None) -> str:
    examples = [*_fixtures(head, neighbour or finding.file), *_example(head, neighbour, finding)]
    shown = as_data("\n\n".join(examples)) if examples else "The project has no Python tests yet."
    return task("prove", PROVE, as_data(describe(finding)), f"How this project tests:\n{shown}")


def repair_request(problem: str, output: str) -> str:
    return (
        "That proves nothing yet. You have one more try, and your prediction stands. "
        f"Send the whole reply again.\n{as_data(f'{problem}{chr(10)}{output}')}"
    )


def parse_draft(text: str) -> Draft:
    reply = parse_reply(text, _Reply)
    test, reason = reply.ruling, mask(reply.ruling.reason)
    if test.outcome.lower() != "upheld":
        return Draft(test="", explanation=reason)
    if not (predicted := PREDICTION.match(reason)):
        raise InvalidReply("the reason must begin with the name of an exception and a colon")
    source = mask(test.excerpt.replace("\r\n", "\n")).strip()
    try:
        ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InvalidReply(f"the excerpt must be a whole Python file: {error}") from None
    if not source:
        raise InvalidReply("the excerpt must hold the test")
    return Draft(
        test=f"{source}\n",
        beside=test.file.removeprefix("./"),
        exception=predicted[1],
        explanation=reason,
        repair=tuple(
            Edit(file=edit.file, line=edit.line, old=mask(edit.excerpt), new=mask(edit.replacement))
            for edit in reply.findings
        ),
    )


def nearest_test(finding: Finding, head: Snapshot) -> str | None:
    """The test file that is named after the finding's module, or that says most about its code."""
    tests = [path for path in head.entries if COLLECTED_FILE.search(path) and head.may_send(path)]
    module = PurePosixPath(finding.file.removesuffix("/__init__.py")).stem.strip("_")
    matches = head.grep([*filter(None, finding.symbol.split(".")), module], pathspecs=["*test*.py"])
    mentions = Counter(match.path for match in matches)

    def closeness(path: str) -> tuple[bool, bool, int, int]:
        is_namesake = PurePosixPath(path).stem in (f"test_{module}", f"{module}_test")
        shared = len(posixpath.commonpath([path, finding.file]))
        return bool(mentions[path]), is_namesake, shared, mentions[path]

    return max(tests, key=closeness, default=None)


def _fixtures(head: Snapshot, beside: str) -> list[str]:
    paths = (str(folder / "conftest.py") for folder in PurePosixPath(beside).parents)
    found = {path: lines for path in paths if (lines := head.shown(path))}
    return [
        f"# {path}\n" + clip("\n".join(lines), MOST_FIXTURE_CHARACTERS // len(found))
        for path, lines in found.items()
    ]


def _example(head: Snapshot, path: str | None, finding: Finding) -> list[str]:
    """How the file opens, and one test from further down that uses the same code."""
    lines = head.shown(path) if path else None
    if not path or not lines:
        return []
    name = finding.symbol.rpartition(".")[2]
    bodies = [
        "\n".join(lines[found.start - 1 : found.end][:MOST_EXAMPLE_LINES])
        for found in outline(path, "\n".join(lines)).definitions
        if found.kind == "function" and found.name.startswith("test") and found.end > OPENING_LINES
    ]
    chosen = sorted(bodies, key=lambda body: name not in body)[:1]
    return [clip("\n[...]\n".join([f"# {path}\n" + "\n".join(lines[:OPENING_LINES]), *chosen]), 8_000)]
