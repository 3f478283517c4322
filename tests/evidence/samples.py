"""The code that the reports in `reports/` were made from, by bandit 1.9, ESLint 9 and c8."""

from pathlib import Path

from pytest_codereview.evidence.measurements import GateRun, Measurements
from pytest_codereview.judgement.result import GateResult

REPORTS = Path(__file__).parent / "reports"
OLD_ORDERS = "import os\n\n\ndef total(prices: list[int]) -> int:\n    return sum(prices)\n"
ORDERS = f"""{OLD_ORDERS}

def export(name: str) -> int:
    import subprocess

    subprocess.call("tar cf out.tar " + name, shell=True)
    eval(name)  # nosec
    return name
"""
OLD_CART = "export function one() { return 1; }\n"
CART = (
    OLD_CART
    + """export function two(a) {
  // eslint-disable-next-line no-unused-vars
  const spare = 1;
  if (a == 2) {
    return missing;
  }
  return 0;
}
"""
)


def shop(repo):
    before = {"shop/orders.py": OLD_ORDERS, "web/cart.mjs": OLD_CART}
    return repo.branch(before, {"shop/orders.py": ORDERS, "web/cart.mjs": CART, "web/größe #1.mjs": CART})


def reported(repo, *reports, cwd=".", blocking=True):
    """Gates named g0, g1 and so on that wrote these reports."""
    gates = (
        GateRun(
            result=GateResult(id=f"g{index}", outcome="pass", blocking=blocking),
            cwd=repo.root / cwd,
            declares_report=True,
            report=report.encode() if isinstance(report, str) else report,
        )
        for index, report in enumerate(reports)
    )
    return Measurements(gates=tuple(gates))
