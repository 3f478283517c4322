import csv
import io

import pytest
from markdown_it import MarkdownIt

from pytest_codereview.fixing.plan import Item
from pytest_codereview.fixing.tickets import as_csv, as_markdown, write_tickets
from pytest_codereview.judgement.finding import Finding
from tests import shop

HOSTILE = '=1+1;=2+2\t+3\n@SUM(A1),-4\r\n";=5",=6\n {noformat} <b>é</b> ![x](https://example.invalid/x)'
FIELDS = dict.fromkeys(("title", "claim", "excerpt", "suggestion", "file"), HOSTILE)
ITEMS = [Item(Finding(**shop.DEFECT | FIELDS), "too-big", HOSTILE)]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_cell_is_a_formula_whatever_separator_is_expected(separator):
    rows = csv.reader(io.StringIO(as_csv(ITEMS), newline=""), delimiter=separator)

    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


def test_jira_gets_one_row_whose_description_is_not_markup():
    (row,) = csv.DictReader(io.StringIO(as_csv(ITEMS), newline=""))

    assert (row["Issue Type"], row["Priority"], "\n" in row["Summary"]) == ("Bug", "High", False)
    assert row["Description"].count("{noformat}") == 2 and "<b>é</b>" in row["Description"]


def test_markdown_shows_the_text_and_nothing_else():
    html = MarkdownIt().render(as_markdown(ITEMS))

    assert "&lt;b&gt;é" in html and "<b>" not in html and "<img" not in html


def test_earlier_drafts_are_kept(tmp_path):
    assert [write_tickets(ITEMS, tmp_path).name for _ in range(2)] == ["tickets-1", "tickets-2"]
