import pytest

from pytest_codereview.computed import broken_references
from pytest_codereview.computed.protocol import NotApplicable
from tests.computed.scenes import findings_of, places

CORE = "src/shop/core.py"
PACKAGE = {"src/shop/__init__.py": "", CORE: "def total(items):\n    return sum(items)\n"}
RENAMED = {CORE: "def totals(items):\n    return sum(items)\n"}
WIDENED = {CORE: "def total(items, tax):\n    return sum(items) * tax\n"}
CART = (
    "class Cart:\n    def __init__(self, owner):\n        self.owner = owner\n    def add(self, item): ...\n"
)


def check(repo, before, after, **options):
    """The lines marked `# broken` are reported, and no others."""
    files = {path: text for path, text in (PACKAGE | before | after).items() if text}
    marked = [
        f"major {path}:{number}"
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if line.endswith("# broken")
    ]
    findings = findings_of(broken_references, repo, PACKAGE | before, after, **options)
    assert places(findings) == sorted(marked)
    return findings


def test_a_renamed_function_is_reported_once_for_each_way_in(repo):
    users = {
        "src/shop/a.py": "from .core import (\n    total as t,  # broken\n)\nt([])",
        "src/shop/b.py": "from . import core\ncore.total([])  # broken",
        "src/shop/c.py": "from shop.core import *\ntotal([])  # broken",
        "tests/test_a.py": "import shop.core as c\ndef test():\n    c.total([])  # broken",
        "tests/test_b.py": "from unittest import mock\nmock.patch('shop.core.total')  # broken",
        "tests/test_c.py": "from shop import core\nmonkeypatch.setattr(core, 'total', 1)  # broken",
        "tests/test_d.py": "def test():\n    from shop.core import total  # broken",
        "tests/test_f.py": "mocker.patch(\n    'shop.core.total',  # broken\n)",
        "tests/test_e.py": "from shop.a import t\nfrom other import total\ntotal([])",
    }
    finding = check(repo, users, RENAMED)[0]
    assert (finding.counterpart.file, finding.counterpart.excerpt) == (CORE, "def total(items):")
    assert "`totals`" in finding.suggestion


def test_a_new_parameter_is_followed_through_aliases_and_exports(repo):
    users = {
        "src/shop/__init__.py": "from .core import total as add_up",
        "src/shop/star.py": "from .core import *",
        "a.py": "import shop\nshop.add_up([])  # broken\nshop.add_up([], 1)\n"
        "shop.add_up(*both)\nshop.add_up(**both)",
        "b.py": "from shop.star import total\ntotal(items=[])  # broken\ndef f(total):\n    total([])",
        "c.py": "from shop import add_up as plus\nplus([])  # broken\nplus()",
    }
    assert "does not pass `tax`" in check(repo, users, WIDENED)[0].claim


@pytest.mark.parametrize(
    ("parameters", "call"),
    [
        ("a, *, b", "1, 2"),
        ("a, c", "1, b=2"),
        ("a, b, /", "1, b=2"),
        ("b, a", "1, b=2"),
        ("a, b, *, c", "*x"),
    ],
)
def test_each_way_in_which_a_call_stops_fitting(repo, parameters, call):
    before = {CORE: "def f(a, b): ...", "a.py": f"from shop.core import f\nf({call})  # broken"}
    assert check(repo, before, {CORE: f"def f({parameters}): ..."})


@pytest.mark.parametrize(
    "core",
    [
        "from .moved import total",
        "from .moved import *",
        "from elsewhere import *",
        "def totals(items): ...\ntotal = totals",
        "def total(items, tax=1): ...",
        "@inject\ndef total(db, items): ...",
        "def __getattr__(name):\n    return LAZY[name]",
        "def __getattr__(name):\n    if name == 'total':\n        return sum\n    raise AttributeError(name)",
        "def __getattr__(name):\n    if name == 'a':\n        return 1\n    else:\n        return LAZY[name]",
        "globals().update(load())",
        "for name in NAMES:\n    globals()[name] = make(name)",
        "def setup():\n    global total\n    total = sum",
        "if NEW:\n    def total(items, tax): ...\nelse:\n    def total(items): ...",
    ],
)
def test_silent_when_the_name_may_still_work(repo, core):
    before = {"a.py": "from shop.core import total\ntotal([])"}
    assert not check(repo, before, {CORE: core, "src/shop/moved.py": "def total(items): ..."})


def test_a_demo_block_does_not_hide_a_definition(repo):
    demo = "total([])  # broken\nif __name__ == '__main__':\n    from shop.core import total\n"
    assert check(repo, {CORE: PACKAGE[CORE] + demo}, {CORE: WIDENED[CORE] + demo})


def test_a_getattr_for_other_names_does_not_hide_a_removal(repo):
    core = "def __getattr__(name):\n    if name == 'old':\n        return 1\n"
    core += "    elif name == 'older':\n        return 2\n    raise AttributeError(name)"
    assert check(repo, {"a.py": "from shop.core import total  # broken"}, {CORE: core})


def test_code_that_expects_the_failure_is_left_alone(repo):
    users = {
        "a.py": "try:\n    from shop.core import total\nexcept ImportError:\n    total = None",
        "b.py": "from shop import core\nif hasattr(core, 'total'):\n    core.total([])",
        "c.py": "from shop import core\nwith pytest.raises(AttributeError):\n    core.total",
        "f.py": "try:\n    from shop.core import total  # broken\nexcept ImportError:\n    pytest.fail('no')",
        "e.py": "from shop import core\nif hasattr(core, 'other'):\n    core.total([])  # broken",
        "d.py": "from shop import core\ntry:\n    core.total([])  # broken\nexcept Exception:\n    pass",
    }
    check(repo, users, RENAMED)


def test_an_import_for_type_checkers_does_not_block(repo):
    before = PACKAGE | {"a.py": "if TYPE_CHECKING:\n    from shop.core import total"}
    assert places(findings_of(broken_references, repo, before, RENAMED)) == ["minor a.py:2"]


def test_a_removed_constant_or_import_that_its_own_file_uses(repo):
    rest = "def f():\n    return LIMIT  # broken\ndef g():\n    return os.sep  # broken\nopen('x')"
    check(repo, {CORE: f"import os\nfrom io import open\nLIMIT = 1\n{rest}"}, {CORE: rest})


def test_deleted_and_moved_modules(repo):
    mover = "from .kept import x  # broken\n" + "".join(f"value{n} = {n}\n" for n in range(9))
    before = {
        "src/shop/kept.py": "x = 1",
        "src/shop/mover.py": mover,
        "src/shop/_version.py": "VERSION = 1",
        "a.py": "import shop.core  # broken\nfrom shop import core  # broken\n"
        "from shop.core import total  # broken",
        "b.py": "from shop._version import VERSION",
    }
    after = dict.fromkeys([CORE, "src/shop/mover.py", "src/shop/_version.py"])
    check(repo, before, after | {"src/shop/sub/mover.py": mover, ".gitignore": "_version.py"})


def test_a_module_may_become_a_package_and_a_function_may_move(repo):
    before = {"a.py": "from shop.core import total\ntotal([])  # broken"}
    after = {CORE: None, "src/shop/core/__init__.py": "from .sums import total"}
    check(repo, before, after | {"src/shop/core/sums.py": WIDENED[CORE]})


@pytest.mark.parametrize("edit", [("def add", "def put"), ("item", "item, count")])
def test_methods_are_checked_where_the_receiver_is_certain(repo, edit):
    users = {
        "a.py": "from shop.core import Cart\nCart(1).add(2)  # broken\nshared = Cart(1)\nunknown.add(2)",
        "b.py": "from shop.core import Cart\nclass Big(Cart):\n    def f(self):\n"
        "        self.add(1)  # broken",
        "c.py": "from b import Big\nclass Huge(\n    Big,\n):\n    def add(self):\n"
        "        super().add(1)  # broken",
        "d.py": "from shop import core\ndef f(cart: core.Cart):\n    cart.add(1)  # broken",
        "e.py": "from a import shared\nshared.add(1)  # broken",
        "f.py": "from shop.core import Cart\ndef f():\n    cart = Cart(1)\n    cart = set()\n    cart.add(1)",
    }
    before = {CORE: CART} | users
    if edit[1] == "def put":  # the subclass in c.py has `add`, so `self` and a parameter may have it too
        before |= {path: users[path].replace("  # broken", "") for path in ("b.py", "d.py")}
    check(repo, before, {CORE: CART.replace(*edit)})


@pytest.mark.parametrize(
    "core",
    [
        "class Base:\n    def add(self, item): ...\nclass Cart(Base):\n    def __init__(self, owner): ...",
        "from orm import Model\nclass Cart(Model): ...",
        "class Cart(set): ...",
        CART.replace("def add", "def __getattr__"),
        CART.replace("def add", "def put") + "Cart.add = Cart.put",
        CART.replace("def add", "def put").replace("self.owner = owner", "setattr(self, owner, print)"),
    ],
)
def test_silent_when_the_method_may_come_from_elsewhere(repo, core):
    assert not check(repo, {CORE: CART, "a.py": "from shop.core import Cart\nCart(1).add(2)"}, {CORE: core})


VIEW = (
    "from web import Base\nclass View(Base):\n    def get(self):\n        return self._load()  # broken\n"
    "    def _load(self):\n        return 1\n"
)
PROXY = (
    VIEW.replace("(Base)", "") + "    def __getattr__(self, name):\n        return getattr(self.to, name)\n"
)
MIXIN = VIEW.replace("(Base)", "") + "class Page(View, Base): ...\n"


@pytest.mark.parametrize("core", [VIEW, PROXY, MIXIN])
def test_a_method_that_keeps_its_body_under_a_new_name_came_from_nowhere_else(repo, core):
    assert check(repo, {CORE: core}, {CORE: core.replace("def _load", "def _read")})


@pytest.mark.parametrize(
    ("old", "edit"),
    [
        (VIEW, ("return 1", "return 2")),
        (VIEW, ("View(Base)", "View(Base, Loader)")),
        (VIEW.replace("return 1", "return super()._load()"), ("", "")),
        (VIEW.replace("    def _load", "    @override\n    def _load"), ("", "")),
        (PROXY, ("self.to", "self.loader")),
        (PROXY.replace("return 1", "return self.to._load()"), ("", "")),
    ],
)
def test_silent_when_a_renamed_method_may_have_been_an_override(repo, old, edit):
    old = old.replace("  # broken", "")
    assert not check(repo, {CORE: old}, {CORE: old.replace("def _load", "def _read").replace(*edit)})


def test_a_standard_base_supplies_only_what_it_has(repo):
    kept = (
        "from logging import StreamHandler as Base\nclass Log(Base):\n    def f(self):\n"
        "        self.flush(self.stream)\n        self.rotate()  # broken\n"
    )
    removed = "    stream = None\n    def flush(self, to): ...\n    def rotate(self): ...\n"
    check(repo, {CORE: kept + removed}, {CORE: kept.replace("flush(self.stream)", "flush(*self.stream)")})


def test_constructors_of_classes_subclasses_and_dataclasses(repo):
    point = "@dataclass\nclass Point:\n    x: int\n"
    users = {
        "a.py": "from shop.core import Cart, Point\nclass Big(Cart): ...\nPoint(1)  # broken\nPoint(1, y=2)",
        "b.py": "from a import Big\nBig(1)  # broken\nBig(1, 2)",
        "c.py": "from a import Big\nclass C(Big):\n    def __init__(self):\n"
        "        super().__init__(1)  # broken\nC()",
    }
    core = (
        CART.replace("owner)", "owner, size)")
        + point
        + "    y: int\n    z: list = field(default_factory=list)"
    )
    check(repo, {CORE: CART + point} | users, {CORE: core})


def test_cycles_end_and_a_file_that_does_not_parse_is_noted(repo):
    users = {
        "a.py": "from b import *\nfrom b import total\nclass A(A): ...\nA().total()",
        "b.py": "from a import *\nfrom a import total\ntotal()",
        "c.py": "from shop.core import total\ndef (",
        "d.py": "pattern = '\\d'\nfrom shop.core import total  # broken",
    }
    notes = []
    check(repo, users, RENAMED, notes=notes)
    assert [note.split(":")[0] for note in notes] == ["c.py was not checked"]


def test_a_file_saved_with_a_bom_and_crlf(repo):
    before = PACKAGE | {"a.py": b"\xef\xbb\xbfimport os\r\nfrom shop.core import total\r\n"}
    assert places(findings_of(broken_references, repo, before, RENAMED)) == ["major a.py:2"]


def test_a_never_send_file_is_not_read(repo):
    assert not check(repo, {"a.py": "from shop.core import total\ntotal([])"}, WIDENED, never_send=[CORE])


def test_whole_files_have_nothing_to_compare(repo):
    with pytest.raises(NotApplicable):
        findings_of(broken_references, repo, PACKAGE, {}, path=("src",))
