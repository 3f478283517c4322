"""Files as people really have them: each is reviewed, excluded by a named rule, or unread."""

import json
import os
import sys

import pytest

from pytest_codereview.change.globs import Globs
from pytest_codereview.change.kinds import kind_of, language_of
from pytest_codereview.council.sources import Sources
from pytest_codereview.evidence.cutting import cut_passages
from pytest_codereview.evidence.rendering import printable_name
from pytest_codereview.judgement.finding import Finding
from tests import fake_api

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
ODD_NAMES = [
    *("with space.py", 'quo"te.py', "it's.py", "new\nline.py", "tab\t.py", "back\\slash.py", "-rf.py"),
    *(
        ":(top)x.py",
        "*.py",
        "[a].py",
        "日本語.py",
        "cafe\u0301.py",
        "no\xa0break.py",
        " lead.py",
        "a b/c -> d.py",
    ),
    os.fsdecode(b"caf\xe9.py"),
]
TWENTY = "".join(f"line_{number} = {number}\n" for number in range(1, 21))
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"


def rows(change):
    """What a lens would be shown as changed, by path."""
    shown = {}
    for passage in cut_passages(change):
        changed = [f"{row.mark}{row.number} {row.text}" for row in passage.rows if row.mark != " "]
        shown.setdefault(passage.file.path, []).extend(changed)
    return shown


def notes(change):
    return {passage.file.path: passage.note for passage in cut_passages(change) if passage.note}


def fates(change):
    return {
        f.path: f.excluded_by or (f"unread: {f.unreadable}" if f.unreadable else "read") for f in change.files
    }


def place(change, file, line, excerpt):
    found = Sources(change).located(Finding(**fake_api.finding(file, line, excerpt)))
    return (found.file, found.side, found.line) if found.disposition == "kept" else None


def notebook(*sources, output=""):
    cells = [{"cell_type": "code", "source": [source], "outputs": [output]} for source in sources]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1)


@on_linux
def test_any_name_is_read_committed_untracked_or_named(repo):
    repo.branch(dict.fromkeys(ODD_NAMES, "x = 1\n"), dict.fromkeys(ODD_NAMES, "x = 2\n"))
    repo.write({f"new/{name}": "y = 3\n" for name in ODD_NAMES})

    change = repo.change()

    assert rows(change) == {name: ["-1 x = 1", "+1 x = 2"] for name in ODD_NAMES} | {
        f"new/{name}": ["+1 y = 3"] for name in ODD_NAMES
    }
    assert {match.path for match in change.head.grep(["x = 2"])} == set(ODD_NAMES)
    for name in ODD_NAMES:
        for spelling in (name, printable_name(name), printable_name(name).strip('"')):
            assert place(change, spelling, 1, "x = 2") == (name, "head", 1)
    assert place(change, "caf\xe9.py", 1, "x = 2") == ("cafe\u0301.py", "head", 1)
    named = ("*.py", ":(top)x.py", "-rf.py")
    assert {file.path for file in repo.change(path=named).files} == set(named)


@on_linux
def test_odd_names_and_encodings_reach_every_report(repo, api, review):
    repo.branch(dict.fromkeys(ODD_NAMES, "x = 1\n"), dict.fromkeys(ODD_NAMES, b"x = 2\r\n# caf\xe9\r\n"))
    repo.commit({"half.ipynb": notebook("x = '\ud83d'")})
    found = fake_api.findings(*(fake_api.finding(printable_name(name), 1, "x = 2") for name in ODD_NAMES))
    api.answer = lambda request: found if "correctness" in request.lenses else fake_api.nothing_found(request)

    outcome = review()

    assert (outcome.status, outcome.fired) == (1, ["major-findings"]), outcome
    assert [file["review"] for file in outcome.json["files"]] == ["reviewed"] * (len(ODD_NAMES) + 1)
    assert outcome.dispositions == ["kept"] * len(ODD_NAMES)
    assert "new\nline.py" in {finding["file"] for finding in outcome.findings}


def test_lines_are_counted_as_git_counts_them(repo):
    forms = {
        "crlf.py": lambda text: text.replace("\n", "\r\n").encode(),
        "bom.py": lambda text: text.encode("utf-8-sig"),
        "latin.py": lambda text: text.replace("a = 1", "a = 'é'").encode("latin-1"),
        "feed.py": lambda text: text.replace("a = 1", "a = 1\f # \u2028\x85").encode(),
        "unfinished.py": lambda text: text.rstrip().encode(),
        "patch.py": lambda text: text.replace("a = 1", "@@ -7,2 +7,2 @@").encode(),
    }
    repo.branch(*({name: form(f"a = 1\nb = {n}\n") for name, form in forms.items()} for n in (2, 3)))

    change = repo.change()

    assert rows(change) == {name: ["-2 b = 2", "+2 b = 3"] for name in forms}
    assert {name: place(change, name, 9, "b = 2") for name in forms} == {n: (n, "base", 2) for n in forms}
    assert list(notes(change)) == ["latin.py"] and "not UTF-8" in notes(change)["latin.py"]


def test_a_file_with_lone_carriage_returns_can_be_quoted(repo):
    repo.branch({}, {"mac.py": b"a = 1\rb = 2\r"})

    assert place(repo.change(), "mac.py", 2, "b = 2") == ("mac.py", "head", 1)


def test_a_file_of_only_a_byte_order_mark_has_no_line(repo):
    mark = b"\xef\xbb\xbf"
    repo.branch(
        {"A.cs": mark, "B.cs": "int b;\n", "C.cs": b""}, {"A.cs": "int a;\n", "B.cs": mark, "C.cs": mark}
    )

    assert rows(repo.change()) == {"A.cs": ["+1 int a;"], "B.cs": ["-1 int b;"], "C.cs": []}


def test_a_change_of_line_endings_is_named_with_its_direction(repo):
    repo.branch({"run.sh": "a\nb\n"}, {"run.sh": b"a\r\nb\r\n"})

    assert notes(repo.change())["run.sh"].endswith("from LF to CRLF.")


def test_a_reindented_line_is_placed_on_the_side_that_is_quoted(repo):
    change = repo.branch({"a.py": b"if a:\n    go()\n"}, {"a.py": b"pass\ngo()\n"}).change()

    assert place(change, "a.py", 2, "    go()") == ("a.py", "base", 2)
    assert place(change, "./a.py", 2, "go()") == place(change, "/a.py", 2, "  go()") == ("a.py", "head", 2)


def test_every_file_has_a_fate(repo):
    files = {
        "a.py": ("x = 1\n", "read"),
        "no-suffix": ("x\n", "read"),
        "empty.py": ("", "read"),
        ".env.example": ("A=\n", "read"),
        "vendor/mine.py": ("x = 2\n", "read"),
        "logo.png": (b"\x89PNG\0", "binary"),
        "model.bin": (POINTER, "Git LFS pointer"),
        "uv.lock": ("version = 1\n", "lockfile"),
        "bun.lockb": (b"#!/usr/bin/env bun\nbun-lockfile-format-v0\n\0", "lockfile"),
        "web/app.min.js": ("a\n", "generated (*.min.js)"),
        "node_modules/a/b.js": ("b\n", "vendored (node_modules/)"),
        "docs/api.html": ("c\n", "exclude (docs/**)"),
        ".env": ("A=1\n", "never-send (*.env)"),
        "Private/rates.py": ("d\n", "unread: source code that matches never-send (private/)"),
        "big.sql": (POINTER, "unread: source code kept in Git LFS"),
        "wide.ps1": ("ls\n".encode("utf-16"), "unread: source code with NUL bytes"),
        "settings.json": ("{}\n".encode("utf-16"), "unread: source code with NUL bytes"),
        "installer": (b"#!/bin/sh\nexit\n\0", "unread: source code with NUL bytes"),
        "long.js": ("x" * 60_000, "unread: a changed line is over 50,000 characters"),
    }
    repo.branch({}, {path: content for path, (content, _) in files.items()})

    change = repo.change(exclude=["docs/**", "!vendor/mine.py"], never_send=["private/"])

    assert {path: fate.split(";")[0] for path, fate in fates(change).items()} == {
        path: fate for path, (_, fate) in files.items()
    }
    shown = {path for path in rows(change) if kind_of(path) != "lockfile"}
    assert shown == {path for path, (_, fate) in files.items() if fate == "read"}


def test_attributes_cannot_hide_an_edit_and_can_declare_an_encoding(repo):
    attributes = "*.py -diff\n*.js binary\n*.ps1 text working-tree-encoding=UTF-16\n"
    before, after = (
        {".gitattributes": attributes, "a.py": text, "a.js": text, "a.ps1": text.encode("utf-16")}
        for text in (TWENTY, TWENTY.replace("= 7", "= 0"))
    )
    repo.branch(before, {}).write(after)

    assert rows(repo.change()) == {n: ["-7 line_7 = 7", "+7 line_7 = 0"] for n in ("a.py", "a.js", "a.ps1")}


def test_a_rename_shows_only_its_edits_and_is_found_under_both_names(repo):
    other = TWENTY.replace("line", "other_name")
    repo.branch(
        {"a.py": TWENTY, "b.py": other},
        {"a.py": None, "b.py": None, "x/a.py": TWENTY, "x/b.py": other.replace("= 7", "= 0")},
    )

    change = repo.change()

    assert rows(change) == {"x/a.py": [], "x/b.py": ["-7 other_name_7 = 7", "+7 other_name_7 = 0"]}
    assert place(change, "b.py", 7, "other_name_7 = 7") == ("x/b.py", "base", 7)


def test_a_move_neither_hides_code_nor_uncovers_a_secret_file(repo):
    moves = {"a.py": "vendor/a.py", "vendor/b.py": "b.py", ".env": "settings.ini", "vendor/e.py": "e.py"}
    texts = dict(zip(moves, ("a = 1\n", "b = 2\n", "C=3\n", ""), strict=True))
    repo.branch(texts, dict.fromkeys(moves) | {new: texts[old] for old, new in moves.items()})

    change = repo.change()

    assert rows(change) == {"vendor/a.py": [], "b.py": ["+1 b = 2"], "e.py": []}
    assert change.shown("settings.ini") is None


@on_linux
def test_links_modes_and_types(repo, tmp_path):
    (outside := tmp_path / "outside").write_text("private\n")
    repo.branch({"was-file.py": "a = 1\nb = 2\n", "run.sh": "ls\n", "was-blob": b"\0", "thing": "t\n"}, {})
    repo.write({"was-file.py": None, "thing": None, "thing/a.py": "c = 3\n", "was-blob": "text\n"})
    (repo.root / "was-file.py").symlink_to(outside)
    (repo.root / "loop.py").symlink_to("loop.py")
    (repo.root / "run.sh").chmod(0o755)

    change = repo.change()

    assert rows(change) == {
        "was-file.py": ["-1 a = 1", "-2 b = 2", f"+1 {outside}"],
        "loop.py": ["+1 loop.py"],
        "run.sh": [],
        "was-blob": ["+1 text"],
        "thing": ["-1 t"],
        "thing/a.py": ["+1 c = 3"],
    }
    assert "100644 to 100755" in notes(change)["run.sh"] and "link" in notes(change)["was-file.py"]


def test_a_submodule_pointer_is_unread_even_when_git_is_told_to_ignore_it(repo, review):
    inner = type(repo).create(repo.root / "lib")
    inner.commit({"a.py": "a = 1\n"})
    repo.branch({".gitmodules": '[submodule "lib"]\npath = lib\nurl = ./lib\nignore = all\n'}, {})
    inner.commit({"a.py": "a = 2\n"})

    outcome = review("--review-offline")

    assert (outcome.status, outcome.fired, outcome.file("lib")["review"]) == (10, ["unreadable"], "unread")


def test_a_notebook_is_its_cells_without_outputs(repo):
    cells = [f"step_{number}()" for number in range(9)]
    repo.branch(
        {"a.ipynb": notebook(*cells), "b.ipynb": notebook("b()"), "c.ipynb": notebook("c()")},
        {
            "a.ipynb": notebook("first()", *cells, output="a large image"),
            "b.ipynb": notebook("b()", output="again"),
            "c.ipynb": "<<<<<<< HEAD\n",
        },
    )

    change = repo.change()

    added = rows(change)["a.ipynb"]
    assert len(added) == 2 and "+2 first()" in added
    assert "+1 <<<<<<< HEAD" in rows(change)["c.ipynb"]
    assert fates(change)["b.ipynb"] == "notebook outputs"
    assert Sources(change).located(Finding(**fake_api.finding("a.ipynb", 1, "step_0()"))).symbol == "cell 2"


def test_a_notebook_that_is_renamed_to_another_type_is_compared_as_shown(repo):
    cells = [f"step_{number}()" for number in range(9)]
    repo.branch({"a.ipynb": notebook(*cells)}, {"a.ipynb": None, "a.json": notebook(*cells[:-1], "last()")})

    assert any(row.endswith('"last()"') for row in rows(repo.change())["a.json"])


@pytest.mark.parametrize(
    ("path", "kind", "language"),
    [
        ("src/App.TSX", "source", "tsx"),
        ("src/latest.py", "source", "python"),
        ("pkg/cart_test.go", "test", "go"),
        ("src/CartTests.cs", "test", "csharp"),
        ("requirements/dev.txt", "manifest", None),
        ("CMakeLists.txt", "config", None),
        ("web/yarn.lock", "lockfile", None),
        ("Dockerfile.dev", "infra", "dockerfile"),
        ("app/migrations/0002.py", "migration", "python"),
        ("docs/index.rst", "prose", None),
    ],
)
def test_kinds(path, kind, language):
    assert (kind_of(path), language_of(path)) == (kind, language)


@pytest.mark.parametrize("path", ["a/Caf\xc9/b.py", "cafe\u0301/b.py", "a\nb/caf\xe9/c.py"])
def test_a_guarding_pattern_holds_for_any_spelling(path):
    assert Globs(["**/caf\xe9/**"]).matching(path) == "**/caf\xe9/**"
