"""`init`: what it finds, and that what it writes loads, runs and overwrites nothing."""

import json
import re

import pytest

from pytest_codereview.commands.main import main
from pytest_codereview.config import CONFIG_PATH, parse_config

GO_MODULE = "module example.invalid/shop\n"


def package(**scripts):
    return json.dumps({"scripts": scripts})


@pytest.fixture
def init(repo, capsys):
    def run(*arguments, status=0):
        assert main(["init", *arguments]) == status
        return "".join(capsys.readouterr())

    return run


def written(repo):
    return parse_config((repo.root / CONFIG_PATH).read_text(encoding="utf-8"), "config")


RUFF = "ruff check . --no-fix --output-format=sarif"
PROJECTS = {
    "nothing": ({"README.md": "Hello"}, []),
    "ruff as saved on Windows": ({"pyproject.toml": b"\xef\xbb\xbf[tool.ruff]\r\n"}, [(".", RUFF)]),
    "ruff as a hook": ({".pre-commit-config.yaml": "- id: ruff-check\n"}, [(".", RUFF)]),
    "mypy with files": ({"pyproject.toml": "[tool.mypy]\nfiles = ['shop']"}, [(".", "mypy")]),
    "mypy on src": ({"mypy.ini": "[mypy]\n[other]\nfiles = x", "src/a.py": ""}, [(".", "mypy src")]),
    "mypy on packages": (
        {"setup.cfg": "[mypy]", "shop/__init__.py": "", "tests/__init__.py": ""},
        [(".", "mypy shop")],
    ),
    "npm": (
        {"package.json": package(lint="eslint .", typecheck="tsc", test="jest --watch=false", start="x")},
        [(".", "npm run lint"), (".", "npm run typecheck"), (".", "npm run test")],
    ),
    "scripts that edit or never end": (
        {"package.json": package(lint="npm run js", js="eslint --fix .", test="ng test")},
        [],
    ),
    "a workspace": (
        {"package.json": package(test="x"), "pnpm-lock.yaml": "", "a/package.json": package(test="y")},
        [(".", "pnpm run test")],
    ),
    "go modules": (
        {"go.mod": GO_MODULE, "tools/go.mod": GO_MODULE, "testdata/go.mod": GO_MODULE},
        [(".", "go vet ./..."), ("tools", "go vet ./...")],
    ),
    "a solution": ({"Shop.sln": "", "Tests/Shop.Tests.csproj": ""}, [(".", "dotnet test Shop.sln")]),
    "a test project": ({"tests/Shop.Tests.csproj": ""}, [(".", "dotnet test tests/Shop.Tests.csproj")]),
    "awkward folders": (
        {"[a] b/go.mod": GO_MODULE, "a-b/go.mod": GO_MODULE, "é/go.mod": GO_MODULE},
        [("[a] b", "go vet ./..."), ("a-b", "go vet ./..."), ("é", "go vet ./...")],
    ),
    "ignored files": ({".gitignore": "build/", "build/go.mod": GO_MODULE}, []),
}


@pytest.mark.parametrize("project", PROJECTS)
def test_it_declares_the_gates_that_a_project_has(repo, init, project):
    files, expected = PROJECTS[project]
    repo.write(files)

    init()

    assert [(gate.cwd, " ".join(gate.run)) for gate in written(repo).gates] == expected


def test_a_damaged_manifest_is_named(repo, init):
    repo.write({"package.json": "{", "go.mod": GO_MODULE})

    assert "package.json cannot be parsed" in init()
    assert [gate.id for gate in written(repo).gates] == ["go-vet"]


def test_it_reserves_the_sensitive_paths_that_exist_and_its_own_job(repo, init):
    repo.write({"src/Auth/login.py": "", "author.py": "", "infra/main.tf": ""})

    init("--ci=github")

    assert written(repo).policy.always_human == ("/.github/workflows/", "auth/", "*.tf")


def test_the_trial_that_it_suggests_runs_the_gates_and_edits_nothing(repo, init, command):
    pytest.importorskip("ruff")
    repo.commit({"ruff.toml": "fix = true\n", "shop.py": "import os\n"})
    trial = re.search(r"`pytest-codereview (run .*?)`", init())[1]

    outcome = command(*trial.split())

    assert outcome.gate("ruff")["outcome"] == "fail" and "shop.py:1 F401" in outcome.output, outcome
    assert repo.git("diff") == ""


@pytest.mark.parametrize(
    ("system", "own", "advice"),
    [
        ("github", ".github/workflows/codereview.yml", "Kept .github/workflows/codereview.yml"),
        ("gitlab", ".gitlab-ci.yml", "Add `- local: .gitlab/codereview.yml`"),
        ("jenkins", "Jenkinsfile", "Copy the stages of Jenkinsfile.codereview"),
    ],
)
def test_it_never_overwrites(repo, init, system, own, advice):
    repo.commit({CONFIG_PATH: "# mine\n", own: "# mine\n"})

    assert advice in init("--ci", system)
    assert repo.git("diff") == ""
    assert "Wrote" not in init("--ci", system)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--ci=github", "--source=pytest-codereview"],
        ["--ci=gitlab", "--source=pytest-codereview"],
        ["--ci=gitlab", "--source=git+https://me:word@example.invalid/x.git"],
        ["--ci=jenkins", "--source=https://example.invalid/x.whl'; id"],
        ["--source=acme/review@v1"],
    ],
)
def test_a_source_must_be_an_address_without_a_password(repo, init, arguments):
    assert "--source" in init(*arguments, status=4)
    assert repo.git("status", "--porcelain") == ""


def test_a_monorepo_has_gates_and_lenses_by_path_and_one_verdict(repo, api, review):
    configuration = """
        gates:
          - {id: api, run: [git, ls-files, --error-unmatch, shop.py], cwd: api, paths: [/api/]}
          - {id: web, run: [git, ls-files, --error-unmatch, missing.js], cwd: web, paths: [/web/]}
          - {id: cli, run: [git, ls-files, --error-unmatch, missing.go], paths: [/cli/]}
        lenses:
          paths: {security: [/cli/], correctness: [/api/, /web/]}
    """
    repo.branch({CONFIG_PATH: configuration}, {"api/shop.py": "RATE = 2\n", "web/app.js": "let a = 1\n"})

    outcome = review()

    assert [outcome.gate(name)["outcome"] for name in ("api", "web", "cli")] == ["pass", "fail", "skipped"]
    assert [outcome.lens(name)["outcome"] for name in ("correctness", "security")] == ["pass", "skipped"]
    assert (outcome.verdict, outcome.fired) == ("REQUEST_CHANGES", ["gate-failed"])
