import json

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from pytest_codereview.evidence.cutting import cut_passages
from pytest_codereview.evidence.regions import MOST_ROWS
from tests.evidence.packs import check_invariants, pack_of, rendered


def cut(repo, **options):
    change = repo.change(**options)
    passages = cut_passages(change)
    check_invariants(change, passages)
    return passages


def rows(passage):
    return [f"{row.mark}{row.number} {row.text}".strip() for row in passage.rows]


def test_a_hunk_is_cut_between_definitions_and_each_is_whole(repo):
    before = """
        import os
        def first():
            a = 1
            return a
        def gone():
            return 0
        """
    after = """
        import sys
        def first():
            a = 1
            return -a

        # Explains second.
        def second():
            return 2
        """
    repo.branch({"a.py": before}, {"a.py": after})
    passages = {passage.symbol: passage for passage in cut(repo)}
    assert {symbol: rows(passage) for symbol, passage in passages.items()} == {
        "": ["-1 import os", "+1 import sys"],
        "first": ["2 def first():", "3     a = 1", "-4     return a", "+4     return -a"],
        "gone": ["-5 def gone():", "-6     return 0"],
        "second": ["+5", "+6 # Explains second.", "+7 def second():", "+8     return 2"],
    }
    assert [symbol for symbol, passage in passages.items() if passage.changes_signature] == ["gone"]


def test_a_renamed_function_and_a_changed_constant_say_what_they_define(repo):
    text = "RATES = [\n1,\n2,\n3,\n4,\n5,\n{}]\ndef {}():\n    return 1\n"
    repo.branch({"a.py": text.format("", "old")}, {"a.py": text.format("6,\n", "new")})
    constant, function = cut(repo)
    assert (constant.defines, rows(constant)[0]) == ({"RATES"}, "1 RATES = [")
    assert (function.defines, function.changes_signature) == ({"old", "new"}, True)


def test_changes_without_lines_get_a_note(repo):
    repo.commit({"old.py": "a = 1\n", "run.sh": "true\n", "ends.py": "b = 1\nc = 2\n"})
    repo.git("checkout", "-qb", "feature")
    repo.write({"old.py": None, "new.py": "a = 1\n", "ends.py": b"b = 1\r\nc = 2\r\n", "empty.py": ""})
    (repo.root / "run.sh").chmod(0o755)
    (repo.root / "link.py").symlink_to("new.py")
    repo.commit()
    assert {passage.file.path: passage.note for passage in cut(repo) if not passage.rows} == {
        "empty.py": "An empty file was added.",
        "ends.py": "Only the line endings or the byte order mark changed: from LF to CRLF.",
        "link.py": "A symbolic link: its one line is the path that it points to.",
        "new.py": "Renamed, with no line changed.",
        "run.sh": "The mode changed from 100644 to 100755.",
    }


def test_an_edit_to_bytes_that_are_not_utf8_is_still_shown(repo):
    repo.branch({"a.txt": b"caf\xe9\n"}, {"a.txt": b"caf\xe8\n"})
    assert [passage.changed_lines for passage in cut(repo) if passage.rows] == [2]


def test_long_code_is_windowed_or_split_and_nothing_changed_is_cut(repo):
    body = [f"    x{n} = {n}\n" for n in range(1000)]
    body[499] = f"    wide = '{'w' * 5000}'\n"
    edited = [*body[:500], f"    new = '{'n' * 5000}'\n", *body[500:]]
    repo.branch(
        {"a.py": "def huge(x):\n" + "".join(body)},
        {"a.py": "def huge(x):\n" + "".join(edited), "b.py": "def new():\n" + "    y = 1\n" * 1000},
    )
    window, *pieces = cut(repo)
    assert rows(window)[:3] == ["1 def huge(x):", "2     x0 = 0", "472     x470 = 470"]
    assert "part of a long function" in window.note
    assert sum(row.text.endswith("more characters not shown]") for row in window.rows) == 1
    assert [len(piece.rows) for piece in pieces] == [MOST_ROWS, MOST_ROWS, 201]


def test_prose_notebooks_and_files_from_excluded_folders(repo):
    def notebook(*cells):
        return json.dumps({"cells": [{"cell_type": "code", "source": [cell]} for cell in cells]})

    prose = "".join(f"line {n}\n" for n in range(60))
    repo.branch(
        {"a.md": prose, "b.ipynb": notebook("%time a", "b"), "vendor/c.py": "def c():\n    pass\n"},
        {"a.md": prose.replace("line 30", "edit"), "b.ipynb": notebook("%time a", "c"), "vendor/c.py": None}
        | {"c.py": "def c():\n    pass\n"},
    )
    assert [(each.symbol, len(each.rows)) for each in cut(repo)] == [("", 22), ("cell 2", 3), ("c", 2)]


def test_secrets_are_masked_in_rows_and_in_test_titles(repo):
    token = "ghp_" + "a1B2c3" * 6
    repo.branch({}, {"a.test.js": f'it("uses {token}", () => {{\n  login("{token}")\n}})\n'})
    text = rendered(pack_of(repo))
    assert token not in text
    assert text.count("MASKED_SECRET") == 3


LAYOUTS = {
    "a.py": ("import os\n", "\n\ndef {name}(x):\n{body}", "    x += {}\n", ""),
    "a.go": ("package a\n", "\n// Adds.\nfunc {name}(x int) {{\n{body}}}\n", "\tx += {}\n", ""),
    "A.java": ("class A {\n", "\n  @Test\n  void {name}(int x) {{\n{body}  }}\n", "    x += {};\n", "}\n"),
}


def program(path, functions):
    head, function, statement, tail = LAYOUTS[path]
    bodies = {name: "".join(map(statement.format, body)) for name, body in functions.items()}
    return head + "".join(function.format(name=name, body=body) for name, body in bodies.items()) + tail


@pytest.mark.parametrize("path", LAYOUTS)
def test_keys_survive_additions_and_edits_elsewhere(repo, path):
    def keys(**functions):
        repo.commit({path: program(path, functions).replace("import os", "import sys")})
        pack = pack_of(repo)
        return {passage.symbol: (passage.key, pack.evidence_key(passage)) for passage in pack.passages}

    repo.branch({path: program(path, {"one": [1], "two": [2]})}, {})
    first = keys(one=[1], two=[2, 3])
    appended = keys(one=[1], two=[2, 3], three=[4])
    surrounded = keys(zero=[0], one=[1, 9], middle=[5], two=[2, 3], three=[4], four=[6])
    assert first.items() < appended.items() < surrounded.items()
    assert not keys(one=[1], two=[2, 7]).items() >= first.items()


FRAGMENTS = [
    *(
        "",
        "",
        "def f():",
        "def g(a):",
        "class A:",
        "    def f(self):",
        "        pass",
        "    return 1",
        "x = (",
    ),
    *(")", "# note", "@mark", '"""', "function f() {", "const g = () => {", "class A {", "}", "\f", "é\r"),
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("\n".join)


@settings(
    max_examples=12, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.lists(st.tuples(texts, texts, texts, texts), min_size=12, max_size=12))
def test_any_edit_shows_each_changed_line_once(repo, files):
    paths = [f"f{n}.{('py', 'js', 'txt')[n % 3]}" for n in range(len(files))]
    base = repo.commit(
        {path: f"{a}\n{b}\n{c}".encode() for path, (a, b, c, _) in zip(paths, files, strict=True)}
    )
    repo.commit({path: f"{a}\n{d}\n{c}".encode() for path, (a, _, c, d) in zip(paths, files, strict=True)})
    pack = pack_of(repo, base=base)
    check_invariants(pack.change, pack.passages)
    assert rendered(pack).count("\n### P") == len(pack.passages)
    repo.close()
