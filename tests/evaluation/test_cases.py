import json

import pytest

from pytest_codereview.errors import ReviewError
from pytest_codereview.evaluation.cases import Place, load_cases

EXPECTED = {"file": "shop.py", "line": 3, "explanation": "Fails on an empty\u2028list, naïvely."}
CASE = {"id": "empty", "repository": "shop", "base": "main", "head": "feature", "expected": [EXPECTED]}
LINE = json.dumps(CASE, ensure_ascii=False)
YAML = f"""\
- id: empty
  repository: shop
  base: main
  head: feature
  expected:
    - {{file: .\\shop.py, line: "3", explanation: {json.dumps(EXPECTED["explanation"])}}}
"""


def load(folder, name, content, **arguments):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_cases(folder / name, **arguments)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cases.jsonl", LINE),
        ("cases.jsonl", f"\ufeff\r\n{LINE}  \r\n\r\n"),
        ("cases.json", json.dumps([CASE], indent="\t")),
        ("cases.YML", "\ufeff" + YAML.replace("\n", "\r\n")),
    ],
)
def test_a_case_reads_the_same_however_it_was_saved(tmp_path, name, content):
    (case,) = load(tmp_path, name, content)

    assert (case.kind, case.repository) == ("defective", tmp_path / "shop")
    assert [(e.explanation, e.places) for e in case.expected] == [
        (EXPECTED["explanation"], (Place("shop.py", 3, 3),))
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "holds no case"),
        (f"{LINE}\n{LINE}", "two cases have the id 'empty'"),
        (f"{LINE}\n\n{LINE[:-1]}", "line 3: not valid JSON"),
        (json.dumps([CASE], indent=2), "one whole case on each line"),
        (LINE.encode("utf-16"), "Save it as UTF-8"),
        (LINE.replace('"expected"', '"expect"'), "Did you mean 'expected'"),
        (LINE.replace("shop.py", "../shop.py"), "inside the repository"),
        ("7", "should be a mapping"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_explained(tmp_path, content, message):
    with pytest.raises(ReviewError, match=message):
        load(tmp_path, "cases.jsonl", content)


def test_a_misspelt_case_id_is_refused(tmp_path):
    with pytest.raises(ReviewError, match="Did you mean 'empty'"):
        load(tmp_path, "cases.jsonl", LINE, only=["emty"])


def test_only_valid_comments_are_expected_and_a_request_with_none_is_not_harmless(tmp_path):
    comment = {"valid": True, "path": "a.go", "side": "left", "start_line": 4, "end_line": 6, "text": "Racy."}
    rejected = comment | {"valid": False}
    request = {"repo": "acme/shop", "base": "a", "head": "b", "language": "Go"}
    records = [
        request | {"id": "one", "comments": [rejected, comment]},
        request | {"id": "two", "comments": [rejected]},
    ]

    one, two = load(tmp_path, "cases.json", json.dumps(records), repos=tmp_path / "clones")

    assert one.repository == tmp_path / "clones/shop"
    assert [(each.id, each.places) for each in one.expected] == [("E2", (Place("a.go", 4, 6, "base"),))]
    assert (two.kind, two.expected) == ("pull-request", ())
