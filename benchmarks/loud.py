"""How many generated breakages in real Python packages the computed lenses report at the right lines.

    python -m benchmarks.loud --each 5 --seed 1 CLONE...

The generator shares no code with the lenses. It knows what must break because it only picks names that
the whole repository defines once. A breakage counts when every line that it breaks is reported at the
right severity, and no other line is.
"""

import argparse
import ast
import pkgutil
import random
import re
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.lens_runs import run_lenses
from tests.repositories import Repo

MOST_USES = 50  # the lens lists no more for one definition


@dataclass
class Breakage:
    name: str
    lens: str
    files: dict  # the new lines of each edited file
    expected: set  # of (path, line)
    allowed: frozenset = frozenset()  # lines that may be broken too, for all that the generator knows


class Package:
    def __init__(self, repo):
        self.lines, self.trees = {}, {}
        self.definitions, self.mentions = Counter(), defaultdict(list)
        for path in repo.git("ls-files", "-z", "*.py").strip("\0").split("\0"):
            text = (repo.root / path).read_text(encoding="utf-8", errors="replace")
            try:
                self.trees[path] = ast.parse(text)
            except SyntaxError:
                continue
            self.lines[path] = text.split("\n")
            self._index(path)
        skipped = {"tests", "test", "testing", "testdata", "docs", "examples", "migrations", "_vendor"}
        self.sources = [path for path in self.trees if "/" in path and skipped.isdisjoint(Path(path).parts)]

    def _index(self, path):
        for parent in ast.walk(self.trees[path]):
            for node in ast.iter_child_nodes(parent):
                node.parent = parent
                name = next(
                    filter(None, (getattr(node, f, None) for f in ("id", "attr", "name", "arg"))), None
                )
                is_stored = isinstance(getattr(node, "ctx", None), ast.Store)
                source = getattr(parent, "module", None) or ""
                is_stored |= (
                    source.partition(".")[0] in sys.stdlib_module_names
                )  # `from pprint import pformat`
                if is_stored or isinstance(
                    node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.arg
                ):
                    self.definitions[name] += 1
                elif isinstance(node, ast.Name | ast.Attribute | ast.alias):
                    self.mentions[name].append((path, node))

    def functions(self, *, methods):
        """Undecorated functions, or methods, whose names nothing else in the repository takes."""
        for path in self.sources:
            classes = [node for node in self.trees[path].body if isinstance(node, ast.ClassDef)]
            for holder in classes if methods else [self.trees[path]]:
                for node in holder.body:
                    is_plain = isinstance(node, ast.FunctionDef) and not node.decorator_list
                    if is_plain and self.definitions[node.name] == 1 and not node.name.startswith("__"):
                        yield path, node

    def certain_uses(self, path, function):
        """Mentions that can mean nothing else: `self.name` in its class, or an imported `name`."""
        for place, node in self.mentions[function.name]:
            if isinstance(function.parent, ast.ClassDef):
                is_inside = (
                    place == path and function.parent.lineno < node.lineno <= function.parent.end_lineno
                )
                is_certain = is_inside and ast.unparse(node) == f"self.{function.name}"
            elif isinstance(node, ast.Attribute):
                is_certain = ast.unparse(node.value) in {Path(path).stem, *Path(path).parent.parts}
            else:
                is_certain = place == path or self._imports(place, function.name, path)
            if is_certain:
                yield place, node

    def _imports(self, place, name, source):
        homes = {Path(source).stem, *Path(source).parent.parts}
        statements = (n.parent for p, n in self.mentions[name] if p == place and isinstance(n, ast.alias))
        return any(
            getattr(s, "level", 0) or s.module.split(".")[0] in homes
            for s in statements
            if hasattr(s, "module")
        )

    def mention_lines(self, name):
        return frozenset(
            (path, number)
            for path, lines in self.lines.items()
            for number, line in enumerate(lines, 1)
            if name in line
        )


def renames(package, random, *, methods=False):
    for path, function in shuffled(package.functions(methods=methods), random):
        # Python fails at the import, so the uses of an imported name are never reached.
        home = Path(path).parent.name if Path(path).stem == "__init__" else Path(path).stem
        expected = {
            (place, node.end_lineno)
            for place, node in package.certain_uses(path, function)
            if place == path
            or (isinstance(node, ast.alias) and (node.parent.module or "").split(".")[-1] == home)
        }
        lines = list(package.lines[path])
        lines[function.lineno - 1] = lines[function.lineno - 1].replace(
            f"def {function.name}", "def renamed_now"
        )
        if 0 < len(expected) <= MOST_USES and not (methods and has_standard_namesake(function)):
            allowed = package.mention_lines(function.name)
            yield Breakage(function.name, "broken-references", {path: lines}, expected, allowed)


def has_standard_namesake(method):
    """Renaming it breaks nothing: a standard class that its own inherits or wraps has the name too."""
    holder = method.parent
    wraps = any(getattr(node, "name", "") == "__getattr__" for node in holder.body)
    named = {ast.unparse(n) for n in (ast.walk(holder) if wraps else holder.bases) if isinstance(n, ast.expr)}
    for statement in holder.parent.body:
        for alias in statement.names if isinstance(statement, ast.Import | ast.ImportFrom) else ():
            source = getattr(statement, "module", None)
            origin, local = ".".join(filter(None, [source, alias.name])), alias.asname or alias.name
            if getattr(statement, "level", 0) or origin.partition(".")[0] not in sys.stdlib_module_names:
                continue
            for text in (text for text in named if f"{text}.".startswith(f"{local}.")):
                with suppress(ImportError, AttributeError, ValueError):
                    found = pkgutil.resolve_name(origin + text.removeprefix(local))
                    if isinstance(found, type) and hasattr(found, method.name):
                        return True
    return False


def expects_type_error(node):
    """Such a test passes just as well when the call no longer fits."""
    while node := getattr(node, "parent", None):
        managers = " ".join(map(ast.unparse, node.items)) if isinstance(node, ast.With) else ""
        if re.search(r"[Rr]aises\(TypeError\)", managers):
            return True
    return False


def new_parameters(package, random, *, methods=False):
    for path, function in shuffled(package.functions(methods=methods), random):
        calls = [
            (place, node)
            for place, node in package.certain_uses(path, function)
            if getattr(node.parent, "func", None) is node and all(k.arg for k in node.parent.keywords)
            if not expects_type_error(node)
        ]
        arguments = ast.parse(ast.unparse(function)).body[0].args
        arguments.kwonlyargs.append(ast.arg("added_now"))
        arguments.kw_defaults.append(None)
        lines, start, stop = list(package.lines[path]), function.lineno - 1, function.body[0].lineno - 1
        header = f"{' ' * function.col_offset}def {function.name}({ast.unparse(arguments)}):"
        lines[start:stop] = [header, *[""] * (stop - start - 1)]
        if (
            0 < len(calls) <= MOST_USES
            and stop > start
            and not getattr(function.body[0], "decorator_list", [])
        ):
            expected = {(place, node.end_lineno) for place, node in calls}
            allowed = package.mention_lines(function.name)
            yield Breakage(function.name, "broken-references", {path: lines}, expected, allowed)


def skips(package, random):
    for path, function in shuffled(package.functions(methods=False), random):
        for place, node in shuffled(package.certain_uses(path, function), random):
            test = outermost_function(node)
            if (
                test
                and test.name.startswith("test")
                and "test" in Path(place).name
                and "skip" not in ast.unparse(test)
            ):
                source, tests = list(package.lines[path]), list(package.lines[place])
                last = function.body[-1]
                source.insert(last.end_lineno, f"{' ' * last.col_offset}print('edited')")
                tests.insert(test.lineno - 1, f"{' ' * test.col_offset}@pytest.mark.skip(reason='flaky')")
                yield Breakage(
                    test.name, "test-integrity", {path: source, place: tests}, {(place, test.lineno)}
                )
                break


def outermost_function(node):
    found = None
    while node := getattr(node, "parent", None):
        found = node if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) else found
    return found


def pastes(package, random):
    functions = [*package.functions(methods=False), *package.functions(methods=True)]
    for path, function in shuffled(functions, random):
        statements = [n for n in ast.walk(function) if isinstance(n, ast.stmt) and n is not function]
        if len({n.lineno for n in statements}) - bool(ast.get_docstring(function)) >= 4:
            copy = textwrap.dedent("\n".join(package.lines[path][function.lineno - 1 : function.end_lineno]))
            target = random.choice(package.sources)
            lines = [*package.lines[target], *copy.replace(function.name, "pasted_now", 1).split("\n"), ""]
            if copy.startswith("def"):
                expected = {(target, len(package.lines[target]) + 1)}
                yield Breakage(function.name, "duplicate-implementation", {target: lines}, expected)


GENERATORS = {
    "rename a function": renames,
    "rename a method": lambda *given: renames(*given, methods=True),
    "add a parameter to a function": new_parameters,
    "add a parameter to a method": lambda *given: new_parameters(*given, methods=True),
    "skip a covering test": skips,
    "paste a body": pastes,
}


def shuffled(items, random):
    items = list(items)
    random.shuffle(items)
    return items


def miss(repo, breakage):
    """What the lens got wrong, if anything."""
    repo.write({path: "\n".join(lines).encode() for path, lines in breakage.files.items()})
    findings = run_lenses(repo, "HEAD", None, [breakage.lens]).findings
    repo.git("checkout", "-q", "--", ".")
    must_block = breakage.lens == "test-integrity"
    reported = {(f.file, f.line) for f in findings if f.is_serious or not must_block}
    unreported, stray = breakage.expected - reported, reported - breakage.expected - breakage.allowed
    return f"not reported {sorted(unreported)}, stray {sorted(stray)}" if unreported or stray else None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--each", type=int, default=5, help="breakages of each kind in each package")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    tried, caught = Counter(), Counter()
    for clone in arguments.clones:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["git", "clone", "-q", "--shared", clone, folder], check=True)
            repo = Repo(folder)
            package = Package(repo)
            for kind, generate in GENERATORS.items():
                breakages = generate(package, random.Random(f"{arguments.seed} {kind}"))
                for _, breakage in zip(range(arguments.each), breakages, strict=False):
                    wrong = miss(repo, breakage)
                    tried[kind] += 1
                    caught[kind] += not wrong
                    if wrong:
                        print(f"  {clone.name}, {kind}, {breakage.name}: {wrong}", flush=True)
    for kind in GENERATORS:
        print(f"{kind}: {caught[kind]} of {tried[kind]}")
    print(f"all: {caught.total()} of {tried.total()} ({caught.total() / tried.total():.1%})")


if __name__ == "__main__":
    main()
