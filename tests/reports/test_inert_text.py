"""Untrusted text stays text. Each format is read back by a parser."""

import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pytest_codereview.reports.annotations import annotations
from pytest_codereview.reports.cases import cases
from pytest_codereview.reports.junit import junit
from pytest_codereview.reports.markdown import markdown
from pytest_codereview.reports.markup import code, fenced, inline, prose, table
from pytest_codereview.reports.record import dump_result
from pytest_codereview.reports.scanning import code_quality, sarif
from pytest_codereview.reports.terminal import summary
from pytest_codereview.reports.text import plain, visible
from tests.reports.results import awkward_text, result_saying

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
ACTIVE_CHARACTER = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\uffff]")
LOG_COMMAND = re.compile(r"^[\s\u200b\u200d\ufeff]*::.*::|##(vso)?\[", re.MULTILINE)
# What the services look for in rendered text, outside code.
LIVE_TEXT = re.compile(r"@\w|[#!]\d|\bGH-\d|://|www\.\w|:tada:|\bdeadbeef12\b|~label")


def assert_safe_to_print(text):
    assert not ACTIVE_CHARACTER.search(text)
    assert not LOG_COMMAND.search(text)


def inert_spans(source):
    """The inline tokens of some Markdown, once it is known that none of them is live."""
    assert_safe_to_print(source)
    assert not re.search("^/", source, re.MULTILINE)
    spans = [span for token in PARSER.parse(source) for span in token.children or []]
    assert not [span for span in spans if span.type == "text" and LIVE_TEXT.search(span.content)]
    assert not {span.type for span in spans} & {"link_open", "image", "html_inline", "s_open"}
    return spans


def block_types(source):
    return [token.type for token in PARSER.parse(source) if token.nesting >= 0 and token.type != "inline"]


def substance(text):
    return re.sub(r"[\s`\\]", "", text)


@settings(max_examples=400)
@given(awkward_text.filter(substance))
def test_prose_on_one_line_renders_as_itself(text):
    spans = inert_spans(inline(text))
    assert block_types(inline(text)) == ["paragraph_open"]
    assert {span.type for span in spans} <= {"text", "code_inline"}
    assert substance("".join(span.content for span in spans)) == substance(visible(text))


@settings(max_examples=200)
@given(awkward_text)
def test_paragraphs_hold_only_text_and_code(text):
    source = prose(text) + "\n\n# End"
    assert {span.type for span in inert_spans(source)} <= {"text", "code_inline", "hardbreak"}
    assert set(block_types(source)[:-1]) <= {"paragraph_open", "fence"}
    assert block_types(source)[-1] == "heading_open"


@given(awkward_text)
def test_code_cannot_leave_its_fence(text):
    inert_spans(fenced(text))
    [block] = PARSER.parse(fenced(text))
    assert block.content == plain(text) + "\n"


@given(awkward_text.filter(substance), st.sampled_from([inline, code]))
def test_text_cannot_leave_its_cell(text, escape):
    _, _, cell, last = [t for t in PARSER.parse(table("ab", [[escape(text), "end"]])) if t.type == "inline"]
    assert (cell.content, last.content) == (escape(text), "end")


@settings(max_examples=40)
@given(awkward_text)
def test_the_markdown_report_keeps_its_outline(text):
    def outline(source):
        return [token.tag for token in PARSER.parse(source) if token.type in ("heading_open", "tr_open")]

    source = markdown(result_saying(f"{text}x"))
    inert_spans(source)
    assert outline(source) == outline(markdown(result_saying("x")))
    assert not {"html_block", "blockquote_open", "hr", "code_block"} & set(block_types(source))


@settings(max_examples=40)
@given(awkward_text, st.integers(1, 120))
def test_the_other_formats_are_safe_to_print_and_parse(text, width):
    result = result_saying(text)
    for line in summary(result, width=width):
        assert "\n" not in line.text
        assert_safe_to_print(line.text)
    for case in cases(result):
        assert_safe_to_print(f"{case.message}\n{case.details}")
    suite = ElementTree.fromstring(junit(result).encode())
    assert len(suite.findall(".//testcase")) == len(cases(result))
    assert_safe_to_print("\n".join(suite.itertext()))
    for command in annotations(result, {"GITHUB_ACTIONS": "true"}):
        assert re.fullmatch(r"::(error|warning|notice) ((file|line|endLine|title)=[^,:\n]*,?)+::.*", command)
        assert_safe_to_print(command[2:])
    for document in (dump_result(result), sarif(result), code_quality(result)):
        assert_safe_to_print(document)
        strings = json.dumps(json.loads(document), ensure_ascii=False)
        assert not re.search("[\ud800-\udfff]", strings)


def test_wrapping_cannot_bring_a_command_to_the_start_of_a_line():
    for padding in range(20, 45):
        lines = [line.text for line in summary(result_saying(f"{'x' * padding} ::error::y"), width=40)]
        assert_safe_to_print("\n".join(lines))
    assert r"\::error::y" in map(str.strip, lines)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\x1b[2Jb\0", r"a\x1b[2Jb\x00"),
        ("safe\rrm", r"safe\rrm"),
        ("\u202eab\udcff\uffff", r"\u202eab\udcff\uffff"),
        ("a\r\n  ::add-mask::x", "a\n  \\::add-mask::x"),
        ("x ##[group]y", r"x ##\[group]y"),
    ],
)
def test_what_would_act_is_spelt_out(text, shown):
    assert plain(text) == shown == plain(shown)


@pytest.mark.parametrize(
    "text", ["std::vector::at", "naïve 日本語\tok", "👩\u200d💻", "\u0645\u06cc\u200c\u0634\u0648\u062f"]
)
def test_ordinary_text_is_left_alone(text):
    assert plain(text) == text


def test_decorators_and_names_stay_readable_in_markdown():
    assert inline("Use @cache on `a_b` (see #12), not snake_case.") == (
        "Use `@cache` on `a_b` (see `#12`), not snake_case."
    )
