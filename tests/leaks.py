"""Plants a different made-up secret of each kind in each place, reviews, and searches all that comes out."""

import json
import os
import string
import subprocess
import sys
from dataclasses import replace

from tests import fake_api, shop
from tests.fake_api import FakeApi
from tests.made_up_secrets import noise, private_key
from tests.repositories import Repo

UPPER = string.ascii_uppercase + string.digits
# Each kind as a line of text, with the length and letters of its random part.
TOKENS = {
    "GitHub token": ("gh" + "p_{}", 36),
    "GitLab token": ("gl" + "pat-{}", 20),
    "Anthropic key": ("sk-" + "ant-api03-{}", 93),
    "OpenAI key": ("sk-" + "proj-{}", 64),
    "AWS access key": ("AK" + "IA{}", 16, UPPER),
    "Google key": ("AI" + "za{}", 35),
    "Slack token": ("xo" + "xb-2718281828-{}", 24),
    "Stripe key": ("sk_" + "live_{}", 24),
    "npm token": ("np" + "m_{}", 36),
}
KINDS = TOKENS | {
    "AWS secret key": ("aws_secret_access" + "_key = {}", 40),
    "JSON web token": ("ey" + "JhbGciOiJIUzI1NiJ9.ey" + "JzdWIiOiIxMjM0In0.{}", 43),
    "password in a URL": ("postgres://shop:{}@db.invalid/shop", 16),
    "authorization header": ("Authorization: Bear" + "er {}", 32),
    "assigned password": ("db_pass" + 'word = "{}7"', 15),
    "exported key": ("export SERVICE_API" + "_KEY={}7", 31),
    "private key": None,
}
# Only the place where it stands says that this is a secret.
SHAPELESS = {"no known shape": ("PEPPER={}", 20)}
FRAGMENT = 12  # this much of either end counts as a leak


class Garden:
    def __init__(self):
        self.planted = {}  # the random part, by (place, kind)

    def lines(self, place, kinds=KINDS):
        lines = []
        for kind, shape in kinds.items():
            seed = f"{place} {kind}"
            value = noise(shape[1], seed, *shape[2:]) if shape else private_key(seed)[2]
            lines += [shape[0].format(value)] if shape else private_key(seed)
            self.planted[place, kind] = value
        return lines

    def text(self, place, kinds=KINDS, prefix=""):
        return "".join(f"{prefix}{line}\n" for line in self.lines(place, kinds))

    def function(self, name, place, last="return 1"):
        return f"def {name}():\n    '''\n{self.text(place, prefix='    ')}    '''\n    {last}\n"

    def leaks(self, outlets):
        """Yields (place, kind, outlet)."""
        for (place, kind), value in self.planted.items():
            for outlet, content in outlets.items():
                if value[:FRAGMENT] in content or value[-FRAGMENT:] in content:
                    yield place, kind, outlet


def _repository(garden, root, outside):
    def printing(name, text):
        (outside / name).write_text(text)
        return [sys.executable, "-c", f"print(open({str(outside / name)!r}).read()); exit(1)"]

    def notebook(place):
        return json.dumps({"cells": [{"cell_type": "code", "source": [garden.text(place)]}]})

    def alert(text):
        place = {"artifactLocation": {"uri": "shop.py"}, "region": {"startLine": 3}}
        return {"ruleId": "S1", "message": {"text": text}, "locations": [{"physicalLocation": place}]}

    hidden = KINDS | SHAPELESS
    results = [alert(garden.text("SARIF", {kind: shape})) for kind, shape in KINDS.items()]
    sarif = {"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "scan"}}, "results": results}]}
    show = "import sys; [print(open(name).read()) for name in sys.argv[1:]]; exit(1)"
    value_only = "print('bad value', open('.env').read().split('PEPPER=')[1]); exit(1)"
    gates = [
        {"id": "plain", "run": printing("plain", garden.text("gate output", prefix="shop.py:3: "))},
        {"id": "sarif", "run": printing("sarif", json.dumps(sarif)), "report": "stdout"},
        {"id": "argv", "run": ["no-such-program", *garden.lines("gate command", TOKENS)]},
        {"id": "cat", "run": [sys.executable, "-c", show, ".env", "deploy/live.env", "vault/notes.txt"]},
        {"id": "value", "run": [sys.executable, "-c", value_only]},
    ]
    config = {"gates": gates, "never-send": ["vault/"], "context": {"specs": ["spec.md"]}}
    old_env = garden.text("never-send file, renamed", hidden)
    ids = garden.lines("test id", TOKENS)
    callers = (
        f"def use_{number}():\n    return average([{line!r}])\n"
        for number, line in enumerate(garden.lines("caller", {k: s for k, s in KINDS.items() if s}))
    )
    before = {
        ".gitignore": "/.env\n__pycache__/\n",
        ".codereview/config.yml": json.dumps(config),
        ".codereview/lenses/house.md": f"---\nid: house\n---\nLook closely.\n{garden.text('house lens')}",
        "AGENTS.md": garden.text("guidance"),
        "spec.md": garden.text("declared context"),
        "shop.py": shop.BEFORE,
        "callers.py": "from shop import average\n" + "".join(callers),
        "edited.py": garden.function("kept", "context line") + garden.function("gone", "removed line"),
        "read.txt": garden.text("file read by a tool"),
        "searched.txt": garden.text("file searched by a tool", prefix="needle "),
        "old.env": old_env,
        "deploy/live.env": garden.text("never-send file, removed line", hidden),
        "vault/notes.txt": garden.text("never-send file, declared", hidden),
        "test_ids.py": f"import pytest\n@pytest.mark.parametrize('_', {ids})\ndef test_it(_): assert False",
        "requirements.txt": "flask==3.0\n",
    } | {f"{name}.txt": "needle\n" for name in garden.lines("name of an unchanged file", TOKENS)}
    url = garden.lines("manifest", {"password in a URL": ("https://ci:{}@git.invalid/lib.git", 16)})[0]
    after = {
        "shop.py": shop.AFTER,
        "edited.py": garden.function("kept", "context line", "return 2"),
        "added.py": garden.function("new", "added line"),
        "study.ipynb": notebook("notebook"),
        "old.env": None,
        "settings.txt": old_env,
        "deploy/live.env": garden.text("never-send file, added line", hidden),
        "requirements.txt": f"flask==3.0\nlib @ git+{url}\n",
    } | {f"{name}.py": "x = 1\n" for name in garden.lines("name of a changed file", TOKENS)}
    message = f"Tidy average\n\nAll tests pass with {garden.text('commit message')}"
    repo = Repo.create(root).branch(before, after, message)
    repo.git("branch", "-m", garden.lines("branch name", dict([*TOKENS.items()][:1]))[0])
    repo.write({".env": garden.text("never-send file, ignored", hidden)})
    repo.write({f"{name}.dat": "x" for name in garden.lines("name of an untracked file", TOKENS)})


def _model(garden):
    files = ("read.txt", ".env", "old.env", "settings.txt", "deploy/live.env", "vault/notes.txt")
    calls = [("read_file", {"path": path}) for path in files]
    calls += [("search", {"query": query}) for query in ("needle", "PEPPER", "=")]
    fields = ("title", "claim", "evidence", "failure_scenario", "suggestion", "replacement")
    found = shop.DEFECT | {field: garden.text("model's finding") for field in fields}
    elsewhere = [
        fake_api.finding(name, 1, name, severity="minor") for name in garden.lines("model's finding", TOKENS)
    ]
    searches = [("search", {"query": token}) for token in garden.lines("model's tool call", TOKENS)]
    ruling = fake_api.ruling("upheld", "shop.py", 3, shop.QUOTE, garden.text("model's ruling"))
    replies = {
        "security": fake_api.say(garden.text("model's invalid reply")),
        "test-adequacy": fake_api.http_error(400, message=garden.text("API error")),
    }

    def answer(request):
        is_first = len(request.body["messages"]) == 1
        if request.kind != "review":
            return ruling
        if request.lenses == ("correctness",):
            tools = replace(fake_api.use_tool(""), tool_calls=tuple(calls))
            return tools if is_first else fake_api.findings(found, *elsewhere)
        if request.lenses == ("house",) and is_first:
            return replace(fake_api.use_tool(""), tool_calls=tuple(searches))
        return replies.get(request.lenses[0], fake_api.findings())

    return answer


def review_with_secrets(folder, *, in_ci):
    """Returns the garden, and the text of each outlet."""
    garden, root = Garden(), folder / "project"
    _repository(garden, root, folder)
    (folder / "context.md").write_text(garden.text("--review-context"))
    argv = [sys.executable, "-P", "-m", "pytest", "-p", "pytest_codereview.plugin", "--review"]
    argv += ["--tb=no", "-rN"]  # what pytest itself prints of a failing test is not ours to mask
    argv += ["--review-depth=standard", f"--review-context=notes={folder / 'context.md'}"]
    (api_key,) = garden.lines("the review's own API key", {"no known shape": ("{}", 40)})
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "ANTHROPIC_API_KEY": api_key}
    if in_ci:
        pull = {"number": 1, "title": "Tidy", "body": garden.text("CI event"), "base": {"ref": "main"}}
        (folder / "event.json").write_text(json.dumps({"pull_request": pull}))
        environment |= {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
        }
        environment |= {"GITHUB_STEP_SUMMARY": str(folder / "summary.md")}
    else:
        argv += [f"--review-intent={garden.text('--review-intent')}"]
    with FakeApi(_model(garden)) as api:
        environment = os.environ | api.environment | environment
        done = subprocess.run(argv, cwd=root, env=environment, capture_output=True, text=True)
    files = [*(root / "review-report").rglob("*"), *(root / ".git/codereview").glob("*")]
    outlets = {
        file.name: file.read_text(encoding="utf-8", errors="replace")
        for file in [*files, folder / "summary.md"]
        if file.is_file()
    }
    # A conversation hands the model its own words back, unchanged, as the API demands.
    sent = (
        [request.body["system"], *(m for m in request.body["messages"] if m["role"] == "user")]
        for request in api.requests
    )
    return garden, outlets | {"terminal": done.stdout + done.stderr, "requests": json.dumps([*sent])}
