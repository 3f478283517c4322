from pytest_codereview.council.sources import Sources
from pytest_codereview.triage.comments import Spot
from pytest_codereview.triage.placing import place

BEFORE = "def a():\n    check()\n    return None\n\n\ndef b():\n    old()\n    return None\n"
AFTER = "import os\n\n" + BEFORE.replace("old()", "new()")
KEPT = "".join(f"value_{number} = {number}\n" for number in range(20))


def test_comments_are_found_in_todays_code(repo):
    before = {"a.py": BEFORE, "old.py": KEPT, "deleted.py": "x = 1\n"}
    repo.branch(before, {"a.py": AFTER, "old.py": None, "new.py": KEPT, "deleted.py": None, ".env": "A=1\n"})
    sources, start = Sources(repo.change()), repo.git("rev-parse", "main")
    in_a, in_b = ("def a():", "    check()", "    return None"), ("def b():", "    old()", "    return None")
    expected = [
        (Spot(path="a.py", line=5, code=in_a), ("a.py", 5, 5, "current")),
        (Spot(path="a.py", line=3, length=2, code=in_a, outdated=True), ("a.py", 4, 5, "moved")),
        (Spot(path="a.py", line=4, code=(*in_a, "")), ("a.py", 6, 6, "moved")),
        (Spot(path="a.py", line=2, commit=start), ("a.py", 4, 4, "moved")),
        (Spot(path="a.py", line=2, commit="f" * 40), ("a.py", 2, 2, "current")),
        (Spot(path="a.py", line=7, code=in_b[:2], outdated=True), ("a.py", 7, 7, "gone")),
        # Its line stands twice, and what told the two apart was edited.
        (Spot(path="a.py", line=8, code=in_b, outdated=True), ("a.py", 8, 8, "gone")),
        (Spot(path="a.py", side="base", line=7, code=in_b[:2]), ("a.py", 7, 7, "current")),
        (Spot(path="a.py", line=99), ("a.py", 99, 99, "gone")),
        (Spot(path="./a.py"), ("a.py", 0, 0, "current")),
        (Spot(path="old.py", line=2), ("new.py", 2, 2, "current")),
        (Spot(path="deleted.py", line=1, code=("x = 1",)), ("deleted.py", 1, 1, "gone")),
        (Spot(path="../outside.py", line=1), ("../outside.py", 1, 1, "gone")),
        (Spot(path=".env", line=1, code=("A=1",)), (".env", 1, 1, "withheld")),
        (Spot(path="removed/.env", line=1, code=("A=1",)), ("removed/.env", 1, 1, "withheld")),
    ]
    places = [place(spot, sources) for spot, _ in expected]
    assert [(p.path, p.first, p.last, p.state) for p in places] == [outcome for _, outcome in expected]
    assert places[5].was == in_b[:2]
