import pytest

from tests.evidence.packs import pack_of, rendered

CART = """
    from shop.taxes import tax_on

    LIMIT = 10

    class Cart:
        def get(self, key):
            return tax_on(key) + LIMIT + {}

        def first(self):
            return self.get(0)

    def unrelated():
        return 1
    """
SHOP = {
    "shop/cart.py": CART.format(0),
    "shop/taxes.py": "def tax_on(price):\n    return price / 5\n\ndef other():\n    return 1\n",
    "legacy/taxes_old.py": "def tax_on(price):\n    return 0\n",
    "shop/views.py": """
        from shop.cart import Cart

        def show(options):
            # cart.get is quick
            return options.get("cart.get()")

        def checkout():
            basket = Cart()
            return basket.get(1)
        """,
    "shop/cache.py": "class Cache:\n    def get(self): ...\n    def peek(self):\n        return self.get()\n",
    "tests/test_buying.py": "from shop.cart import Cart\n\ndef test_get():\n    assert Cart().get(1)\n",
}


def related(pack):
    return {
        (each.role, each.path, each.symbol) for radius in pack.radii.values() for each in radius.relations
    }


def test_a_common_method_name_finds_only_its_own_users(repo):
    pack = pack_of(repo.branch(SHOP, {"shop/cart.py": CART.format(1)}))
    assert related(pack) == {
        ("caller", "shop/cart.py", "Cart.first"),
        ("caller", "shop/views.py", "checkout"),
        ("test", "tests/test_buying.py", "test_get"),
        ("callee", "shop/taxes.py", "tax_on"),
        ("constant", "shop/cart.py", "LIMIT"),
    }
    assert "### shop/views.py\nP1 used by checkout:\n9 return basket.get(1)\n" in rendered(pack)


def test_the_evidence_key_follows_what_the_passage_relies_on(repo):
    def key_after(path, old, new):
        repo.commit({path: (repo.root / path).read_text().replace(old, new)})
        pack = pack_of(repo)
        return next(pack.evidence_key(each) for each in pack.passages if each.symbol == "Cart.get")

    repo.branch(SHOP, {"shop/cart.py": CART.format(1)})
    keys = [key_after("shop/taxes.py", "return 1", "return 2")]
    assert key_after("shop/taxes.py", "def tax_on", "import os\n\ndef tax_on") == keys[0]
    assert key_after("shop/views.py", "options", "settings") == keys[0]
    keys.append(key_after("shop/taxes.py", "/ 5", "/ 4"))
    keys.append(key_after("shop/cart.py", "LIMIT = 10", "LIMIT = 11"))
    keys.append(key_after("shop/views.py", "Cart()", "Cart(2)"))
    keys.append(key_after("tests/test_buying.py", "get(1)", "get(2)"))
    assert len(set(keys)) == 5


def test_constructors_aliases_and_removed_functions(repo):
    before = "class Cart:\n    def __init__(self):\n        pass\n\ndef total():\n    return 1\n"
    repo.branch(
        {
            "cart.py": before,
            "a.py": "import cart as c\n\ndef make():\n    return c.Cart()\n",
            "b.py": "from cart import total as sum_up\n\ndef pay():\n    return sum_up()\n",
            "c.py": "from maths import total\n\nclass C:\n    def __init__(self):\n        total()\n",
        },
        {"cart.py": "class Cart:\n    def __init__(self, owner):\n        pass\n"},
    )
    assert related(pack_of(repo)) == {("caller", "a.py", "make"), ("caller", "b.py", "pay")}


def test_callers_are_bounded_and_hidden_files_never_appear(repo):
    caller = "from core import price\n\ndef use():\n    return price()\n"
    hidden = {
        "a_private/x.py": caller,
        "a/vendor/x.py": caller,
        "a_private/rates.py": "def rate(): return 7\n",
    }
    repo.branch(
        {"core.py": "def price():\n    return 1\n", **hidden} | {f"z/z/use{n}.py": caller for n in range(30)},
        {"core.py": "from a_private.rates import rate\ndef price():\n    return rate()\n"},
    )
    pack = pack_of(repo, never_send=["a_private/"])
    assert sorted(path for _, path, _ in related(pack)) == ["z/z/use0.py", "z/z/use1.py", "z/z/use10.py"]
    assert "There may be more callers of P2." in rendered(pack)


LANGUAGES = {
    "typescript": (
        ("src/cart.ts", "import { tax } from './tax'\nexport const total = () => tax() + 1\n"),
        ("src/tax.ts", "export function tax() { return 2 }\n"),
        ("src/pay.js", "const { total } = require('./cart.js')\nfunction pay() { return `${total()}` }\n"),
        ("src/cart.test.ts", "import { total } from './cart'\nit('sums', () => { total() })\n"),
        ("src/other.ts", "import { total } from 'maths'\nexport const other = () => total()\n"),
    ),
    "go": (
        ("cart/cart.go", "package cart\nfunc Total() int { return tax() + 1 }\n"),
        ("cart/tax.go", "package cart\nfunc tax() int { return 2 }\n"),
        ("pay/pay.go", "package pay\nfunc Pay() int { return cart.Total() }\n"),
        ("cart/cart_test.go", "package cart\nfunc TestTotal() { Total() }\n"),
        ("other/other.go", "package other\nfunc Other() int { return Total() }\n"),
    ),
    "java": (
        ("s/Cart.java", "class Cart {\n  int get() { return Tax.rate() + 1; }\n}\n"),
        ("s/Tax.java", "class Tax {\n  static int rate() { return 2; }\n}\n"),
        ("s/Pay.java", "class Pay {\n  int pay(Cart c) { return c.get(); }\n}\n"),
        ("s/CartTest.java", "class CartTest {\n  void sums() { new Cart().get(); }\n}\n"),
        ("s/Other.java", "class Other {\n  int other(List c) { return c.get(); }\n}\n"),
    ),
    "csharp": (
        ("Cart.cs", "class Cart {\n  int Get() { return Tax.Rate() + 1; }\n}\n"),
        ("Tax.cs", "class Tax {\n  static int Rate() => 2;\n}\n"),
        ("Pay.cs", "class Pay {\n  Cart _cart;\n  int Run() { return _cart.Get(); }\n}\n"),
        ("CartTests.cs", "class CartTests {\n  void Sums() { new Cart().Get(); }\n}\n"),
        ("Other.cs", "class Other {\n  int Run(Map m) { return m.Get(); }\n}\n"),
    ),
    "rust": (
        ("src/cart.rs", "use crate::tax::{rate};\npub fn total() -> u8 { rate() + 1 }\n"),
        ("src/tax.rs", "pub fn rate() -> u8 { 2 }\n"),
        ("src/pay.rs", "fn pay<'a>(x: &'a u8) -> u8 { crate::cart::total() }\n"),
        ("tests/sums.rs", "use shop::cart::total;\n#[test]\nfn sums() { total(); }\n"),
        ("src/other.rs", "use maths::total;\nfn other() -> u8 { total() }\n"),
    ),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_other_languages(repo, language):
    (path, text), callee, caller, test, _ = files = LANGUAGES[language]
    pack = pack_of(repo.branch(dict(files), {path: text.replace("+ 1", "+ 2")}))
    found = {(role, path) for role, path, _ in related(pack)}
    assert found == {("callee", callee[0]), ("caller", caller[0]), ("test", test[0])}
