"""What a file is, judged by its path."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from pytest_codereview.judgement.result import FileKind

PROGRAM_SUFFIXES = {
    "python": ".py .pyi .pyx .ipynb",
    "javascript": ".js .mjs .cjs .jsx",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "java": ".java",
    "csharp": ".cs .cshtml .razor",
    "rust": ".rs",
    "c": ".c .h",
    "cpp": ".cc .cpp .cxx .hpp .hh .cu",
    "objective-c": ".m .mm",
    "kotlin": ".kt .kts",
    "scala": ".scala",
    "groovy": ".groovy .gradle",
    "swift": ".swift",
    "dart": ".dart",
    "ruby": ".rb .erb",
    "php": ".php",
    "perl": ".pl .pm",
    "lua": ".lua",
    "r": ".r",
    "julia": ".jl",
    "elixir": ".ex .exs",
    "erlang": ".erl",
    "haskell": ".hs",
    "ocaml": ".ml .mli",
    "clojure": ".clj .cljs",
    "fsharp": ".fs",
    "visual-basic": ".vb",
    "zig": ".zig",
    "solidity": ".sol",
    "shell": ".sh .bash .zsh .bat .cmd",
    "powershell": ".ps1 .psm1",
    "sql": ".sql",
    "terraform": ".tf .hcl",
    "bicep": ".bicep",
    "protobuf": ".proto",
    "graphql": ".graphql",
    "html": ".html .htm .jinja .j2",
    "css": ".css .scss .less",
    "vue": ".vue",
    "svelte": ".svelte",
    "make": ".mk",
    "dockerfile": ".dockerfile",
}
DATA_SUFFIXES = {"yaml": ".yml .yaml", "json": ".json .jsonc", "toml": ".toml", "xml": ".xml .csproj .props"}
LANGUAGE_BY_SUFFIX = {
    suffix: language
    for language, suffixes in (PROGRAM_SUFFIXES | DATA_SUFFIXES).items()
    for suffix in suffixes.split()
}
LANGUAGE_BY_NAME = {"dockerfile": "dockerfile", "makefile": "make", "jenkinsfile": "groovy"}
LANGUAGES = frozenset(LANGUAGE_BY_SUFFIX.values())

# Tried in order against the lower-case path; the first match names the kind.
KIND_PATTERNS: dict[FileKind, re.Pattern[str]] = {
    "lockfile": re.compile(
        r"(^|/)((poetry|uv|pdm|pipfile|cargo|yarn|bun|composer|gemfile|flake|pixi|mix|pubspec|podfile)\.lock"
        r"|(package-lock|npm-shrinkwrap|packages\.lock)\.json|pnpm-lock\.yaml|go\.(work\.)?sum"
        r"|bun\.lockb|pylock(\.[^/]+)?\.toml|gradle\.lockfile)$"
    ),
    "manifest": re.compile(
        r"(^|/)(pyproject\.toml|setup\.(py|cfg)|pipfile|[^/]*(requirements|constraints)[^/]*\.(txt|in)"
        r"|requirements/[^/]+\.(txt|in)|package\.json|go\.mod|cargo\.toml|pom\.xml|build\.gradle(\.kts)?"
        r"|[^/]+\.(cs|fs)proj|directory\.packages\.props|gemfile|composer\.json|environment\.ya?ml)$"
    ),
    "infra": re.compile(
        r"(^|/)(\.github/(workflows|actions)/|\.circleci/|\.ci/|(k8s|kubernetes|helm|charts)/.*\.(ya?ml|tpl)$)"
        r"|(^|/)(\.gitlab-ci\.yml|jenkinsfile|azure-pipelines[^/]*\.ya?ml|action\.ya?ml|dockerfile[^/]*"
        r"|(docker-)?compose[^/]*\.ya?ml|pulumi[^/]*\.ya?ml)$|\.(tf|tfvars|bicep|dockerfile)$"
    ),
    "prose": re.compile(
        r"(?<!cmakelists)\.(md|mdx|markdown|rst|txt|adoc)$"
        r"|(^|/)(licen[cs]e|copying|notice|authors|readme|changelog|changes)$"
    ),
    "test": re.compile(
        r"(^|/)(tests?|__tests__|testdata|[^/]+\.(unit|integration)?tests?)/"
        r"|(^|/)(test_[^/]*|conftest|tests)\.py$|[._-](test|spec)\.\w+$"
    ),
    "migration": re.compile(r"(^|/)(migrations?|migrate|alembic/versions|flyway|liquibase)/"),
}
TEST_CLASS_FILE = re.compile(r"[a-z0-9]Tests?\.(java|kt|cs|scala|swift|php)$")


def language_of(path: str) -> str | None:
    name = PurePosixPath(path.lower())
    return LANGUAGE_BY_SUFFIX.get(name.suffix) or LANGUAGE_BY_NAME.get(name.name.partition(".")[0])


def is_program(path: str) -> bool:
    return language_of(path) in PROGRAM_SUFFIXES


def kind_of(path: str) -> FileKind:
    if TEST_CLASS_FILE.search(path):
        return "test"
    lowered = path.lower()
    for kind, pattern in KIND_PATTERNS.items():
        if pattern.search(lowered):
            return kind
    return "source" if is_program(path) else "config"
