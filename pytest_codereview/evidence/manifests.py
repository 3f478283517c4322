"""Reads the packages that a manifest or a lockfile names."""

from __future__ import annotations

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from xml.etree import ElementTree

import yaml

USUAL_SOURCES = {
    *("https://pypi.org/simple", "https://files.pythonhosted.org", "https://registry.npmjs.org"),
    *("https://registry.yarnpkg.com", "registry+https://github.com/rust-lang/crates.io-index"),
}
REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*+)\s*+(\[[^\]]*\])?\s*+(?:@\s*(\S.*)|([<>=!~;(].*))?")
SOURCE_KEYS = ("git", "url", "path", "registry", "index", "source", "editable", "directory", "virtual")
REVISION_KEYS = ("rev", "tag", "branch", "ref", "resolved_reference", "commit-id", "package")
# What a reader raises for broken syntax, or for valid syntax of the wrong shape.
UNREADABLE = (
    *(ValueError, KeyError, TypeError, AttributeError, RecursionError),
    *(ElementTree.ParseError, yaml.YAMLError, configparser.Error),
)


class Package(NamedTuple):
    name: str
    version: str = ""
    source: str = ""  # empty for the ecosystem's public registry
    checksum: str = ""
    marker: str = ""  # in a lockfile, text of the line that names it


Reader = Callable[[str], Iterable[Package]]


def reader_for(path: str) -> Reader | None:
    name = path.lower().rpartition("/")[2]
    return next(
        (_in_words(reader) for pattern, reader in READERS.items() if re.fullmatch(pattern, name)), None
    )


@cache
def _in_words(reader: Reader) -> Reader:
    """A manifest may hold a number, a list or null where text belongs."""

    def word(field: object) -> str:
        return str(field) if isinstance(field, str | int | float) else ""

    return lambda text: (Package(*map(word, package)) for package in reader(text))


def _source(details: Any) -> str:
    if isinstance(details, dict):
        values = (details.get(key) for key in (*SOURCE_KEYS, *REVISION_KEYS))
        return " ".join(filter(None, (_source(value) for value in values if value)))
    return "" if not details or str(details).rstrip("/") in USUAL_SOURCES else str(details)


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return _source(f"{parts.scheme}://{parts.netloc}") if parts.netloc else url


def _tarball_source(name: str, url: str) -> str:
    """A registry's address repeats the name and version. Any other address is news in full."""
    return _origin(url) if f"/{name}/-/" in url.replace("%2f", "/") else url


def _table(table: dict[str, Any]) -> Iterator[Package]:
    for name, details in table.items():
        for each in details if isinstance(details, list) else [details]:
            if isinstance(each, dict):
                yield Package(name, str(each.get("version", "")), _source(each), marker=f'"{name}":')
            else:
                yield Package(name, str(each))


def _requirements(lines: Iterable[Any]) -> Iterator[Package]:
    for line in lines:
        text = re.split(r"(?:^|\s)#|\s--hash", line)[0].strip(" \t\\") if isinstance(line, str) else ""
        if match := REQUIREMENT.fullmatch(text):
            name = re.sub(r"[-_.]+", "-", match[1]).lower()
            yield Package(name, f"{match[2] or ''}{match[4] or ''}".strip(), match[3] or "")
        elif "://" in text:  # an index, or a package given by its address
            yield Package(text.split()[0].partition("=")[0] if text[0] == "-" else "(address)", source=text)


def _pyproject(text: str) -> Iterator[Package]:
    data = tomllib.loads(text)
    project, tools = data.get("project", {}), data.get("tool", {})
    uv, poetry = tools.get("uv", {}), tools.get("poetry", {})
    for group in (
        project.get("dependencies", []),
        data.get("build-system", {}).get("requires", []),
        *project.get("optional-dependencies", {}).values(),
        *data.get("dependency-groups", {}).values(),
        *tools.get("pdm", {}).get("dev-dependencies", {}).values(),
        *(uv.get(f"{kind}-dependencies", []) for kind in ("dev", "override", "constraint")),
    ):
        yield from _requirements(group)
    for holder in (poetry, *poetry.get("group", {}).values()):
        yield from _dependency_tables(holder)
    yield from _table(uv.get("sources", {}))
    for index in (*uv.get("index", []), *poetry.get("source", [])):
        yield Package(f"index {index.get('name', '')}".strip(), source=index.get("url", ""))
    if python := project.get("requires-python"):
        yield Package("python", python)


def _setup_cfg(text: str) -> Iterator[Package]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    extras = parser["options.extras_require"].values() if "options.extras_require" in parser else ()
    return _requirements(
        "\n".join([parser.get("options", "install_requires", fallback=""), *extras]).split("\n")
    )


def _dependency_tables(data: dict[str, Any]) -> Iterator[Package]:
    for key, table in data.items():
        if re.fullmatch(r"(.*[dD]ependencies|(dev-)?packages|require(-dev)?|overrides|resolutions)", key):
            yield from _table(table) if isinstance(table, dict) else ()


def _cargo(text: str) -> Iterator[Package]:
    data = tomllib.loads(text)
    for holder in (data, data.get("workspace", {}), *data.get("target", {}).values()):
        yield from _dependency_tables(holder)
    for patches in data.get("patch", {}).values():
        yield from _table(patches)


def _toml_lock(text: str) -> Iterator[Package]:
    data = tomllib.loads(text)
    for entry in data.get("package", data.get("packages", [])):
        downloads = [entry.get("sdist", {}), *entry.get("wheels", [])]
        hosts = sorted({_origin("/".join(each.get("url", "").split("/")[:3])) for each in downloads})
        source = " ".join(filter(None, [_source(entry), _source(entry.get("vcs")), *hosts]))
        checksum = entry.get("checksum") or downloads[0].get("hash", "")
        yield Package(
            entry["name"], entry.get("version", ""), source, checksum, f'\nname = "{entry["name"]}"'
        )


def _npm_lock(text: str) -> Iterator[Package]:
    def walk(table: dict[str, Any], *, nested: bool) -> Iterator[Package]:
        for key, entry in table.items():
            name = key.rpartition("node_modules/")[2]
            source = _tarball_source(name, entry.get("resolved") or "")
            if key:
                yield Package(
                    name, entry.get("version", ""), source, entry.get("integrity", ""), f'"{key}": {{'
                )
            if nested:
                yield from walk(entry.get("dependencies", {}), nested=True)

    data = json.loads(text)
    return walk(data.get("packages") or data.get("dependencies", {}), nested="packages" not in data)


def _yarn_lock(text: str) -> Iterator[Package]:
    for match in re.finditer(r'^("?(@?[^@\s"#]+)@.*):\n((?:  .*\n?)*)', text, re.MULTILINE):
        fields = dict(re.findall(r'^  (\w+):? "?([^"\n]*)', match[3], re.MULTILINE))
        resolution = fields.get("resolution", "").removeprefix(f"{match[2]}@")
        source = _tarball_source(match[2], fields.get("resolved", "")) or re.sub(r"^npm:\d.*", "", resolution)
        checksum = fields.get("integrity") or fields.get("checksum", "")
        yield Package(match[2], fields.get("version", ""), source, checksum, f"{match[1]}:\n")


def _pnpm_lock(text: str) -> Iterator[Package]:
    data = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))  # no merge keys, which can multiply
    for key, entry in (data.get("packages") or {}).items():
        # `/name/1.0` up to version 5 of the format, `/name@1.0` in 6, `name@1.0` since.
        match = re.match(r"/?((?:@[^/]+/)?[^@/]+)[@/]([^(_]*)", key)
        name, version = match.groups() if match else (key, "")
        resolution = entry.get("resolution", {})
        source = _tarball_source(name, resolution.get("tarball") or resolution.get("repo", ""))
        yield Package(name, version, source, resolution.get("integrity", ""), key)


def _pipfile_lock(text: str) -> Iterator[Package]:
    data = json.loads(text)
    for group in ("default", "develop"):
        yield from _table(data.get(group, {}))


def _nuget_lock(text: str) -> Iterator[Package]:
    for framework in json.loads(text)["dependencies"].values():
        for name, entry in framework.items():
            yield Package(name, entry.get("resolved", ""), "", entry.get("contentHash", ""), f'"{name}": {{')


def _go_mod(text: str) -> Iterator[Package]:
    block = ""
    for line in text.split("\n"):
        words = line.partition("//")[0].split()
        if words[-1:] in (["("], [")"]):
            block = words[0] if words[-1] == "(" else ""
        elif len(words := [block, *words] if block else words) > 1:
            if words[0] == "replace":
                yield Package(words[1], source=" ".join(words[words.index("=>") + 1 :]))
            elif words[0] in ("require", "go"):
                yield Package(words[-2], words[-1])


def _go_sum(text: str) -> Iterator[Package]:
    for line in filter(str.strip, text.split("\n")):
        name, version, checksum = line.split()
        yield Package(name, version.removesuffix("/go.mod"), "", checksum, line)


def _xml(text: str) -> Iterator[Package]:
    """Maven and NuGet. A version that is a property is looked up in the same file."""
    elements = [(node.tag.rpartition("}")[2], node) for node in ElementTree.fromstring(text).iter()]
    values = {tag: (node.text or "").strip() for tag, node in elements}
    for tag, node in elements:
        fields = node.attrib | {child.tag.rpartition("}")[2]: (child.text or "").strip() for child in node}
        version = fields.get("version") or fields.get("Version") or fields.get("VersionOverride", "")
        version = re.sub(r"\$[{(]([^})]+)[})]", lambda match: values.get(match[1], match[0]), version)
        if tag in ("dependency", "plugin", "parent") and "artifactId" in fields:
            yield Package(f"{fields.get('groupId', '')}:{fields['artifactId']}".lstrip(":"), version)
        elif tag in ("PackageReference", "PackageVersion", "GlobalPackageReference"):
            yield Package(fields.get("Include") or fields.get("Update", ""), version)
        elif tag in ("repository", "pluginRepository"):
            yield Package(f"repository {fields.get('id', '')}", source=fields.get("url", ""))


def _by_pattern(pattern: str) -> Reader:
    return lambda text: (
        Package(match[1], match[2] or "", marker=match[0])
        for match in re.finditer(pattern, text, re.MULTILINE)
    )


READERS: dict[str, Reader] = {
    r"pyproject\.toml": _pyproject,
    r"setup\.cfg": _setup_cfg,
    r".*\.(txt|in)": lambda text: _requirements(text.split("\n")),
    r"pipfile": lambda text: _dependency_tables(tomllib.loads(text)),
    r"pipfile\.lock": _pipfile_lock,
    r"(poetry|uv|pdm|cargo)\.lock|pylock.*\.toml": _toml_lock,
    r"(package|composer)\.json": lambda text: _dependency_tables(json.loads(text)),
    r"(package-lock|npm-shrinkwrap)\.json": _npm_lock,
    r"yarn\.lock": _yarn_lock,
    r"pnpm-lock\.yaml": _pnpm_lock,
    r"bun\.lock": _by_pattern(r'^    "[^"]+": \["(@?[^@"]+)@([^"]+)"'),
    r"go\.mod": _go_mod,
    r"go\.(work\.)?sum": _go_sum,
    r"cargo\.toml": _cargo,
    r"pom\.xml|.*\.(cs|fs)proj|directory\.packages\.props": _xml,
    r"packages\.lock\.json": _nuget_lock,
    r"build\.gradle(\.kts)?": _by_pattern(r"""["']([\w.-]+:[\w.-]+)(?::([^"'\s]+))?["']"""),
    r"gradle\.lockfile": _by_pattern(r"^([\w.-]+:[\w.-]+):([^=\s]+)="),
    r"gemfile\.lock": _by_pattern(r"^    ([\w.-]+) \((.+)\)$"),
}
