"""Real regressions, with scripted replies made from their upstream tests and fixes."""

import argparse
import ast
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pytest_codereview.digests import digest
from pytest_codereview.evaluation.cases import Case, load_cases
from pytest_codereview.evaluation.staging import Staged, stage
from pytest_codereview.subreview import subreview
from tests import fake_api, scripted_code
from tests.fake_api import FakeApi
from tests.repositories import Repo

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def chosen_cases(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", type=Path, help="regressions, with their commits and failing tests")
    parser.add_argument("clones", type=Path, help="a folder with a clone of each project")
    parser.add_argument("--only", action="append", default=[], metavar="ID")
    parsed = parser.parse_args()
    return [
        case for case in load_cases(parsed.cases, parsed.clones, parsed.only) if case.kind == "regression"
    ]


@dataclass
class Regression:
    case: Case
    staged: Staged
    api: FakeApi
    environment: dict

    @property
    def test_files(self):
        return list(dict.fromkeys(node_id.partition("::")[0] for node_id in self.case.failing_tests))

    def upstream(self, path):
        return Repo(self.case.repository).git("show", f"{self.case.head}:{path}") + "\n"

    def lines(self, commit, path):
        argv = ["git", "show", f"{commit}:{path}"]
        return subprocess.check_output(argv, cwd=self.staged.root, encoding="utf-8").split("\n")

    def script(self, replies):
        """A finding is reported and upheld for as long as the request shows the defective lines.

        There is one for each key of `replies`, whose value answers the request to prove or fix it.
        """
        file = self.staged.files[0]
        hunk = max(file.hunks, key=lambda hunk: len(hunk.added) + len(hunk.removed))
        span, commit = (hunk.added, self.staged.head) if hunk.added else (hunk.removed, self.staged.base)
        quoted = self.lines(commit, file.path)[span.start - 1 : span.stop - 1]
        # Findings that shared words would be merged as duplicates.
        titles = {digest(name): name for name in replies}
        found = [fake_api.finding(file.path, span.start, "\n".join(quoted), title=t, claim=t) for t in titles]
        mark = re.escape("+" if hunk.added else "-")
        row = re.compile(rf"^[\d ]*{mark}[\d ]*{re.escape(max(quoted, key=len).strip())}", re.MULTILINE)

        def answer(request):
            if request.kind == "refute":
                return fake_api.ruling("upheld")
            if request.kind != "review":
                return next(replies[name] for title, name in titles.items() if title in request.task)
            is_shown = "correctness" in request.lenses and row.search(request.text)
            return fake_api.findings(*found * bool(is_shown))

        self.api.answer = answer
        return titles

    def review(self, *arguments):
        root = self.staged.root
        arguments = ["--review-base=main", "--review-profile=quick", *arguments]
        return subreview(arguments, cwd=root, out=root / "review-report", environment=self.environment)

    def upstream_proof(self):
        """The first upstream test file, without the tests that the case does not name."""
        path = self.test_files[0]
        names = {node_id.partition("[")[0].split("::")[-1] for node_id in self.case.failing_tests}
        source = _pruned(self.upstream(path), names)
        return scripted_code.proof(source, self._exception(path, source), beside=path)

    def upstream_fix(self):
        edits = []
        for file in self.staged.files:
            broken, fixed = (self.lines(commit, file.path) for commit in (self.staged.head, self.staged.base))
            for hunk in file.hunks:
                # With the line above, so that an insertion has something to quote.
                old = broken[hunk.added.start - 2 : hunk.added.stop - 1]
                new = fixed[hunk.removed.start - 2 : hunk.removed.stop - 1]
                quoted, written = ("".join(f"{line}\n" for line in lines) for lines in (old, new))
                edits.append(scripted_code.edit(file.path, quoted, written, hunk.added.start - 1))
        return scripted_code.patch(*edits, summary="Apply the upstream fix")

    def run_pytest(self, root, files, node_ids):
        """Plain pytest, with none of our machinery, on a checkout with `files` put in for the while."""
        originals = {path: (root / path).read_bytes() if (root / path).exists() else None for path in files}
        Repo(root).write({path: text.encode() for path, text in files.items()})
        options = ["-p", "no:cacheprovider", "-q", "--tb=line", "-rf", "--color=no"]
        variables = {"PYTHONPATH": str(root / "src"), "PYTHONHASHSEED": "0", "COLUMNS": "1000"}
        try:
            return subprocess.run(
                [sys.executable, "-B", "-m", "pytest", *options, *node_ids],
                cwd=root,
                env=self.environment | variables,
                capture_output=True,
                text=True,
            )
        finally:
            Repo(root).write(originals)

    def _exception(self, path, source):
        """A model would predict this. The script has to look."""
        output = self.run_pytest(self.staged.root, {path: source}, [path]).stdout
        named = re.search(r"^FAILED .* - ([\w.]+)(?::|$)", output, re.MULTILINE)
        return named[1] if named else "AssertionError"


@contextmanager
def staged_regression(case):
    """As a developer has it: a checkout whose `src` is on the path, as an editable install puts it."""
    with tempfile.TemporaryDirectory() as folder, FakeApi() as api:
        own = {k: v for k, v in os.environ.items() if not re.match("ANTHROPIC_|CLAUDE_|CI$|PYTEST_", k)}
        root = Path(folder).resolve() / "project"
        staged = stage(case, root, own)
        yield Regression(case, staged, api, own | api.environment | {"PYTHONPATH": str(root / "src")})


def _pruned(source, names):
    def is_other(node):
        return isinstance(node, FUNCTIONS) and node.name.startswith("test") and node.name not in names

    def prune(node):
        for child in node.body:
            if isinstance(child, ast.ClassDef):
                prune(child)
        node.body = [child for child in node.body if not is_other(child)] or [ast.Pass()]

    module = ast.parse(source)
    prune(module)
    return ast.unparse(module)
