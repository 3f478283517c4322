import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_codereview.evidence.symbols import LARGEST_PARSED_FILE, Outline, outline, parse, symbol_at

SOURCES = {
    "a.py": (
        """
        LIMIT = 3
        class Cart:
            @property
            def total(
                self,
            ):
                local = 1
                def inner(): pass
        """,
        "constant LIMIT 1-1; class Cart 2-8; function Cart.total 3-8; function Cart.total.inner 8-8",
    ),
    "a.js": (
        """
        export const add = (a, b) => {
          const local = a + b
        }
        const LIMIT = 3
        describe("cart", () => {
          it.each([1])('adds', async () => {
            items.map((item) => item)
          })
        })
        module.exports.pay = function () {}
        """,
        'function add 1-3; constant LIMIT 4-4; class describe("cart") 5-9; '
        'function describe("cart").it("adds") 6-8; function pay 10-10',
    ),
    "a.ts": (
        """
        interface Item { price: number }
        export class Cart {
          @logged
          total(): number {
            return 1
          }
          clear = () => {}
        }
        """,
        "class Item 1-1; class Cart 2-8; function Cart.total 3-6; function Cart.clear 7-7",
    ),
    "a.tsx": ("const View = () => <p>hi</p>\n", "function View 1-1"),
    "a.go": (
        """
        package a
        const (
            Low = 1
            High = 2
        )
        type Cart[T any] struct{}
        func (c *Cart[T]) Total() int {
            return 1
        }
        """,
        "constant Low 3-3; constant High 4-4; class Cart 6-6; function Cart.Total 7-9",
    ),
    "A.java": (
        """
        class Cart {
            static final int LIMIT = 3;
            int count;
            @Override
            public int total() { return 1; }
        }
        """,
        "class Cart 1-6; constant Cart.LIMIT 2-2; function Cart.total 4-5",
    ),
    "A.cs": (
        """
        namespace Shop;
        class Cart {
            const int Limit = 3;
            public int Count => 2;
            [Fact]
            public int Total() => 1;
        }
        """,
        "class Cart 2-7; constant Cart.Limit 3-3; function Cart.Count 4-4; function Cart.Total 5-6",
    ),
    "a.rs": (
        """
        const LIMIT: u8 = 3;
        impl<T> Sum for Cart<T> {
            #[inline]
            fn total(&self) -> u8 { 1 }
        }
        """,
        "constant LIMIT 1-1; class Cart 2-5; function Cart.total 3-4",
    ),
}


def source(path):
    return textwrap.dedent(SOURCES[path][0]).lstrip("\n")


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_of_each_language(path):
    found = outline(path, source(path))
    listing = "; ".join(f"{d.kind} {d.qualified_name} {d.start}-{d.end}" for d in found.definitions)
    assert (listing, found.problem) == (SOURCES[path][1], None)


@pytest.mark.parametrize(
    "path, line, signature, body_start",
    [("a.py", 3, "def total( self, )", 7), ("A.java", 4, "public int total()", 5)],
)
def test_a_signature_leaves_out_decorators_and_the_body(path, line, signature, body_start):
    found = outline(path, source(path)).enclosing(line)
    assert (found.signature, found.body_start) == (signature, body_start)


def test_the_symbol_is_the_innermost_scope_or_the_cell():
    lines = source("a.py").splitlines()
    assert [symbol_at("a.py", lines, line) for line in (1, 2, 7, 99)] == ["", "Cart", "Cart.total", ""]
    assert symbol_at("a.ipynb", ["# %% cell 1", "x", "# %% cell 2", "def f(): pass"], 4) == "cell 2"


def test_a_syntax_error_is_named_and_the_rest_is_still_found():
    found = outline("a.py", "def good():\n    pass\n\nx = = 1\n")
    assert found.problem == "syntax error near line 4"
    assert found.enclosing(2).name == "good"


def test_huge_files_and_other_languages_are_not_parsed():
    huge = "x = 1\n" * (LARGEST_PARSED_FILE // 5)
    assert parse("a.py", huge) is None
    assert "not parsed" in outline("a.py", huge).problem
    assert (parse("a.rb", "def f; end"), outline("a.rb", "def f; end")) == (None, Outline())


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda n: outline("a.py", f"def f{n}(): pass\n" * 50), range(64))
    assert [each.enclosing(50).name for each in found] == [f"f{n}" for n in range(64)]
