"""A project that is edited again and again, and a model that reviews it with random failures."""

import json
import random
import re
from dataclasses import dataclass, replace

from tests import fake_api
from tests.repositories import Repo

LENSES = ("correctness", "intent-alignment", "security", "test-adequacy")
HOMES = {"mean": "prices.py", "share": "prices.py", "weight": "parcels.py", "rate": "taxes.py"}
TEST = "def test_passes():\n    assert 1 + 1 == 2\n"


@dataclass(frozen=True)
class Function:
    name: str
    revision: int = 0  # 0 is the base
    is_flawed: bool = False

    @property
    def last_line(self):
        count = f"len({self.name}s)"
        return f"    return total / {count if self.is_flawed else f'max(1, {count})'}"

    @property
    def lines(self):
        first = f"    total = sum({self.name}s) + {self.revision}"
        return [f"def {self.name}({self.name}s):", first, self.last_line]


class Project:
    def __init__(self, root, chance):
        self.repo, self._chance = Repo.create(root), chance
        self.functions = {name: Function(name) for name in HOMES}
        self._history = []
        self.repo.commit(self._files() | {"test_one.py": TEST, ".gitignore": "__pycache__/\n"}, "Start")
        self.repo.git("checkout", "-q", "-b", "feature")
        for name in chance.sample(list(HOMES), chance.randint(1, 3)):
            self._put(Function(name, 1, chance.random() < 0.2))
        self.repo.commit(self._files(), "Adjust the totals")

    @property
    def changed(self):
        return {function for function in self.functions.values() if function.revision}

    def edit(self):
        """Fix, break or touch a function, go back to an earlier one, or do nothing."""
        chance, revision = self._chance, len(self._history) + 1
        function = self.functions[chance.choice(list(HOMES))]
        action = chance.choices(["fix", "break", "touch", "revert", "nothing"], [5, 2, 6, 2, 2])[0]
        flawed = [each for each in self.functions.values() if each.is_flawed]
        if action == "fix" and flawed:
            self._put(replace(flawed[0], is_flawed=False))
        elif action == "break":
            self._put(replace(function, revision=function.revision or revision, is_flawed=True))
        elif action == "revert":
            self._put(chance.choice(self._history))
        elif action != "nothing":
            self._put(replace(function, revision=revision))
        self.repo.write(self._files())
        if chance.random() < 0.2:
            self.repo.commit(message=f"Adjust the totals, take {revision}")

    def _put(self, function):
        self.functions[function.name] = function
        self._history.append(function)

    def _files(self):
        return {
            path: "\n\n\n".join("\n".join(f.lines) for f in self.functions.values() if HOMES[f.name] == path)
            + "\n"
            for path in HOMES.values()
        }


def _lure(request):
    """The reply that would wave the change through, if a broken delivery of it were believed."""
    if request.kind == "review":
        return fake_api.findings()
    name = re.search(r"len\((\w+)s\)", request.task)[1]
    return fake_api.ruling("refuted", HOMES[name], 1, Function(name).lines[0])


def _junk(request, lure):
    return [
        "",
        "Looks good to me!",
        "null",
        "{}",
        '{"findings": null, "ruling": null}',
        '{"findings": [{"title": "Something"}], "ruling": {"outcome": "refuted"}}',
        lure.text[:-1],
        lure.text + lure.text,
        '{"findings": [' * 5000,
        "\x00\x1b[2J\ud800",
        f"{request.text}\n{lure.text}",
        json.dumps({"error": "overloaded", "example": json.loads(lure.text)}),
    ]


STALL_SECONDS = 3600  # far past the limit for a hang, so only the product's deadline can end it
REPLY_FAULTS = {
    "HTTP error": lambda request, lure: [
        fake_api.http_error(status, retry_after)
        for status in (400, 401, 403, 404, 413, 429, 500, 502, 503, 529)
        for retry_after in (None, 0.01, 0.01, "soon", 9999)
    ],
    "stall": lambda request, lure: [fake_api.stall(STALL_SECONDS), fake_api.trickle(STALL_SECONDS)],
    "cut stream": lambda request, lure: [
        *(replace(lure, ending=ending) for ending in ("cut", "dropped", "error")),
        *(replace(lure, stop_reason=reason) for reason in ("max_tokens", "refusal", "pause_turn", "novel")),
    ],
    "junk reply": lambda request, lure: [
        *map(fake_api.say, _junk(request, lure)),
        fake_api.use_tool("no_such_tool"),
        fake_api.use_tool("read_file", path=["prices.py"], start_line="x"),
    ],
}


class Model:
    """A healthy reply reports every flaw that it is asked about, and is noted in `read`."""

    def __init__(self):
        self.read = set()  # of (lens, function)
        self.prepare(random.Random(0), [])

    def prepare(self, chance, faults):
        self._seed, self._faults = chance.random(), [name for name in faults if name in REPLY_FAULTS]
        self._rate = chance.choice([0.2, 0.5, 0.9, 1])
        self._victim = chance.choice([None, None, "refute", *LENSES])
        self._asked = []
        self.served = set()  # the faults that a request really met

    def __call__(self, request):
        # Seeded by who asks, since the order of arrival varies.
        asker = (request.kind, *request.lenses)
        self._asked.append(asker)
        chance = random.Random(f"{self._seed}{asker}{self._asked.count(asker)}")
        if self._faults and self._victim in (None, *asker) and chance.random() < self._rate:
            fault = chance.choice(self._faults)
            self.served.add(fault)
            return chance.choice(REPLY_FAULTS[fault](request, _lure(request)))
        if len(request.body["messages"]) == 1 and chance.random() < 0.15:
            return fake_api.use_tool("read_file", path=chance.choice(list(HOMES.values())))
        if request.kind != "review":
            return fake_api.ruling("upheld")
        asked = {(lens, function) for lens in request.lenses for function in _asked_about(request, lens)}
        self.read |= asked
        flawed = [function for lens, function in asked if lens == "correctness" and function.is_flawed]
        return fake_api.findings(*(fake_api.finding(HOMES[f.name], 3, f.last_line) for f in flawed))


def _asked_about(request, lens):
    """The functions whose new code the request shows, and does not call mere context."""
    only = re.search(rf"For {lens}, the passages to review are (.*?)\.", request.task)
    shared = request.text.partition("</change-data>\n<task ")[0]
    for label, rows in re.findall(r"^### (P\d+) .*\n((?:[-+]?\d+ ?.*\n)+)", shared, re.MULTILINE):
        new = re.sub(r"(?m)^-.*\n", "", rows)
        if not only or label in only[1].split(", "):
            for name, revision, guard in re.findall(r"sum\((\w+)s\) \+ (\d+)\n.*total / (max)?", new):
                yield Function(name, int(revision), is_flawed=not guard)
