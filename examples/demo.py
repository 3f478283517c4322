"""Builds a small repository whose branch passes its own tests, and is flawed all the same."""

import random
import shutil
import string
import subprocess
import sys
from pathlib import Path

MARKER = ".git/codereview-demo"

MAIN = {
    ".gitignore": "__pycache__/\n.coverage\n",
    "pyproject.toml": """\
[tool.pytest.ini_options]
pythonpath = ["."]

[tool.ruff.lint]
select = ["F", "B"]
""",
    ".codereview/config.yml": """\
gates:
  - id: lint
    run: [ruff, check, ., --no-cache, --output-format=sarif]
    report: stdout
    blocking: false
""",
    "shop/__init__.py": "",
    "shop/prices.py": """\
def total(lines):
    return sum(price * count for price, count in lines)


def discounted(amount, percent):
    if not 0 <= percent <= 100:
        raise ValueError("percent must be between 0 and 100")
    return amount - amount * percent // 100


def format_money(cents):
    sign = "-" if cents < 0 else ""
    dollars, rest = divmod(abs(cents), 100)
    grouped = f"{dollars:,}"
    return f"{sign}${grouped}.{rest:02d}"
""",
    "shop/invoices.py": """\
from shop.prices import format_money, total


def invoice_line(lines):
    return f"Amount due: {format_money(total(lines))}"
""",
    "tests/test_prices.py": """\
import pytest

from shop import prices


def test_discount():
    assert prices.discounted(1000, 10) == 900


def test_discount_over_100_is_refused():
    with pytest.raises(ValueError):
        prices.discounted(1000, 150)
""",
}

# Made up here, so that no file of this project holds a token.
TOKEN = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
BRANCH = {
    "shop/prices.py": MAIN["shop/prices.py"]
    .replace("def total(lines):", "def total(lines, currency):")
    .replace(
        '    if not 0 <= percent <= 100:\n        raise ValueError("percent must be between 0 and 100")\n', ""
    ),
    "shop/coupons.py": f"""\
SYNC_TOKEN = "{TOKEN}"


def redeem(code, used=[]):
    used.append(code)
    return used


def show_saving(cents):
    sign = "-" if cents < 0 else ""
    dollars, rest = divmod(abs(cents), 100)
    grouped = f"{{dollars:,}}"
    return f"{{sign}}${{grouped}}.{{rest:02d}}"
""",
    "tests/test_prices.py": MAIN["tests/test_prices.py"].replace(
        "def test_discount_over", '@pytest.mark.skip(reason="flaky")\ndef test_discount_over'
    )
    + "\n\ndef test_coupon_discount():\n    assert prices.discounted(1000, 50) == 500\n",
}


def build(root: Path) -> None:
    def git(*arguments: str) -> None:
        settings = [
            "user.name=Demo",
            "user.email=demo@example.invalid",
            "commit.gpgSign=false",
            "core.hooksPath=",
        ]
        flags = [word for setting in settings for word in ("-c", setting)]
        subprocess.run(["git", *flags, *arguments], cwd=root, check=True)

    def commit(files: dict[str, str], message: str) -> None:
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")
        git("add", "-A")
        git("commit", "-qm", message)

    if (root / MARKER).exists():
        shutil.rmtree(root)
    elif root.exists():
        sys.exit(f"{root} exists and is not an earlier demo. Name another folder.")
    root.mkdir(parents=True)
    git("init", "-q", "-b", "main")
    (root / MARKER).touch()
    commit(MAIN, "Start the shop")
    git("checkout", "-qb", "coupons")
    commit(BRANCH, "Add coupons")


if __name__ == "__main__":
    build(Path(sys.argv[1]))
