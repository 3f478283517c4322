"""Made-up secrets that get out of a review, and what masking does to ordinary code.

Usage: python -m benchmarks.leaks [REPOSITORY ...] [--show]
"""

import ast
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import conftest  # noqa: F401  (clears the model's variables)
from pytest_codereview.change.snapshot import split_lines
from pytest_codereview.computed import secrets
from pytest_codereview.computed.protocol import Scene
from pytest_codereview.config import Config
from tests.leaks import review_with_secrets
from tests.repositories import Repo


def planted():
    seeds, leaks = set(), defaultdict(lambda: (set(), set()))
    for in_ci in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            garden, outlets = review_with_secrets(Path(folder), in_ci=in_ci)
        seeds |= set(garden.planted)
        for place, kind, outlet in garden.leaks(outlets):
            leaks[place][0].add(kind)
            leaks[place][1].add(outlet)
    for place, (kinds, outlets) in leaks.items():
        print(f"{place}: {', '.join(sorted(kinds))} reached {', '.join(sorted(outlets))}")
    places, kinds = map(set, zip(*seeds, strict=True))
    leaked = sum(len(kinds) for kinds, _ in leaks.values())
    print(f"{len(seeds)} secrets of {len(kinds)} kinds in {len(places)} places: {leaked} leaked")


def ordinary(path, *, show):
    """Every file of the repository, as if a change had added it."""
    repo, count = Repo(path), Counter()
    change = repo.change(path=(".",), head="HEAD", no_exec=True)
    for name in change.head.entries:
        if (shown := change.head.shown(name)) is None:
            continue
        lines = split_lines(change.head.text(name))
        altered = [line for line, masked in zip(lines, shown, strict=True) if line != masked]
        count.update(files=1, lines=len(lines), masked=len(altered))
        count["changed programs"] += bool(altered) and name.endswith(".py") and _code(lines) != _code(shown)
        if show:
            print(*(f"  {name}: {line.strip()[:150]}\n" for line in altered[:2]), sep="", end="")
    for finding in secrets.find(Scene(change=change, config=Config(), options=repo.options(), note=print)):
        count["blocking findings" if finding.is_serious else "minor findings"] += 1
        if finding.is_serious or show:
            print(f"  {finding.severity}: {finding.title}, line {finding.line}")
    repo.close()
    columns = ("files", "lines", "masked", "changed programs", "blocking findings", "minor findings")
    print(f"{Path(path).name}:", ", ".join(f"{count[column]:,} {column}" for column in columns), flush=True)


def _code(lines):
    """A Python file's syntax tree, without the contents of its strings."""
    try:
        nodes = ast.walk(ast.parse("\n".join(lines)))
    except SyntaxError:
        return None
    return [(type(node), getattr(node, "id", None), getattr(node, "attr", None)) for node in nodes]


if __name__ == "__main__":
    repositories = [argument for argument in sys.argv[1:] if argument != "--show"]
    for repository in repositories:
        ordinary(repository, show="--show" in sys.argv)
    if not repositories:
        planted()
