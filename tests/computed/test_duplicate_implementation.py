import pytest

from pytest_codereview.computed import duplicate_implementation
from pytest_codereview.config import Config, Duplicates
from tests.computed.scenes import findings_of, places

TOTAL = """\
def total(items):
    result = 0
    for item in items:
        result += item.price * item.count
    return round(result, ndigits=2)
"""
BODY = "{{\n  {0} result = 0;\n  result += price(items);\n  result *= tax(items);\n  return result;\n}}\n"
OTHER_LANGUAGES = {
    "js": "function NAME(items) " + BODY.format("let"),
    "ts": "export const NAME = (items: Item[]): number => " + BODY.format("let"),
    "go": "package a\nfunc NAME(items []Item) int " + BODY.format("var"),
    "java": "class A {\nint NAME(Items items) " + BODY.format("int") + "}",
    "cs": "class A {\nint NAME(Items items)\n" + BODY.format("var") + "}",
    "rs": "fn NAME(items: Items) -> i32 " + BODY.format("let mut"),
}


def duplicates(repo, before, after, **options):
    return findings_of(duplicate_implementation, repo, before, after, **options)


def test_a_copy_is_found_despite_names_comments_and_layout(repo):
    copy = '''
        class Order:
            def amount(lines: list[Line]) -> float:
                """Adds up."""
                so_far: float = 0
                for line in lines:  # each
                    so_far += line.price * line.count
                return round(
                    so_far, ndigits=2,
                )
    '''
    [finding] = duplicates(repo, {"a.py": TOTAL}, {"b.py": copy})
    assert places([finding]) == ["minor b.py:2"]
    assert (finding.counterpart.file, finding.counterpart.excerpt) == ("a.py", TOTAL.strip())


@pytest.mark.parametrize("suffix", OTHER_LANGUAGES)
def test_other_languages(repo, suffix):
    code = OTHER_LANGUAGES[suffix]
    after = {f"b.{suffix}": code.replace("NAME", "two").replace("result", "sum")}
    after[f"c.{suffix}"] = code.replace("NAME", "three").replace("*=", "-=")
    [finding] = duplicates(repo, {f"a.{suffix}": code.replace("NAME", "one")}, after)
    assert (finding.file, finding.counterpart.file) == (f"b.{suffix}", f"a.{suffix}")


@pytest.mark.parametrize(
    "edit",
    [
        ("price", "weight"),
        ("round", "floor"),
        ("=2", "=3"),
        ("    return", "        return"),
        ("ndigits", "items"),
    ],
)
def test_different_behaviour_is_no_copy(repo, edit):
    assert not duplicates(repo, {"a.py": TOTAL}, {"b.py": TOTAL.replace(*edit)})


@pytest.mark.parametrize("renamed", [1, 2])
def test_a_recursive_copy_may_call_itself_or_the_original(repo, renamed):
    nested = TOTAL.replace("item.count", "total(item.parts)")
    copy = nested.replace("total", "amount", renamed)
    assert places(duplicates(repo, {"a.py": nested}, {"b.py": copy})) == ["minor b.py:1"]


def test_moving_or_editing_existing_copies_adds_none(repo):
    other = TOTAL.replace("price", "weight")
    before = {"a.py": TOTAL + "x = 1\n", "b.py": TOTAL, "c.py": other, "d.py": other}
    edited = other.replace("=2", "=3")
    after = {"a.py": "x = 1\n", "e.py": "import os\n" * 30 + TOTAL, "c.py": edited, "d.py": edited}
    assert not duplicates(repo, before, after)


def test_two_new_copies_are_one_finding_in_whole_files_too(repo):
    assert places(duplicates(repo, {"a.py": TOTAL, "b.py": TOTAL}, {}, path=(".",))) == ["minor b.py:1"]


def test_many_added_functions_are_searched_at_once(repo):
    many = "".join(TOTAL.replace("price", f"price_of_kind_{number}") for number in range(20))
    before = {"a.py": TOTAL.replace("price", "price_of_kind_3")}
    assert places(duplicates(repo, before, {"b.py": many})) == ["minor b.py:16"]


def test_tests_vendored_and_never_send_code_are_no_originals(repo):
    before = dict.fromkeys(["tests/helpers.py", "vendor/a.py", "private.py"], TOTAL)
    assert not duplicates(repo, before, {"b.py": TOTAL}, never_send=["private.py"])


def test_short_bodies_and_plain_constructors_are_ignored(repo):
    plain = "def __init__(self, a):\n" + "".join(f"    self.{name} = a\n" for name in "vwxyz")
    config = Config(duplicates=Duplicates.model_validate({"minimum-lines": 5}))
    assert not duplicates(repo, {"a.py": TOTAL + plain}, {"b.py": TOTAL + plain}, config=config)
