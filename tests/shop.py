"""A small change with one defect, for tests that need any."""

from tests import fake_api

BEFORE = """
    def average(prices):
        if not prices:
            return 0
        return sum(prices) / len(prices)


    def label(name):
        return name.title()
"""
AFTER = """
    def average(prices):
        total = sum(prices)
        return total / len(prices)


    def label(name):
        return name.title()
"""
TEST = """
    def test_passes():
        assert 1 + 1 == 2
"""
QUOTE = "    return total / len(prices)"
DEFECT = fake_api.finding("shop.py", 3, QUOTE)


def flawed_change(repo, before=None, after=None):
    return repo.branch(
        {"shop.py": BEFORE} | (before or {}), {"shop.py": AFTER} | (after or {}), "Tidy average"
    )


def reporting(*found, outcome="upheld"):
    """Each lens reports its own findings, by default DEFECT, and every refutation gives `outcome`."""

    def answer(request):
        if request.kind != "review":
            return fake_api.ruling(outcome, "shop.py", 1, "def average(prices):")
        return fake_api.findings(*(each for each in found or [DEFECT] if each["lens"] in request.lenses))

    return answer
