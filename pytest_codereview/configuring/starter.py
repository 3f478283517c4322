"""The files that `init` writes, from the templates."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from importlib.resources import files

from pytest_codereview.configuring.survey import Tool, Toolchain
from pytest_codereview.configuring.yaml_edits import block, flow
from pytest_codereview.errors import ReviewError

# No GitHub account that can publish an action has an underscore in its name, so this can never resolve.
UNSET_ACTION = "YOUR_ORGANISATION/pytest-codereview@COMMIT"
ACTION = re.compile(r"[\w.-]+/[\w./-]+@[\w./-]+|\./[\w./-]*")
PIP_URL = re.compile(r"(?:git\+)?(?:https|ssh|file)://(?![^/]*:[^/]*@)[\w@:/.+~%#=&?-]+")
GITHUB_SETUP: dict[Toolchain, dict[str, object]] = {
    "python": {"uses": "actions/setup-python@v6", "with": {"python-version": "3.13"}},
    "node": {"uses": "actions/setup-node@v6", "with": {"node-version": "lts/*"}},
    "go": {"uses": "actions/setup-go@v6", "with": {"go-version": "stable"}},
}  # the runners come with .NET
# The first that is needed gives the image. Debian's packages add the others.
IMAGES: dict[Toolchain, str] = {
    "dotnet": "mcr.microsoft.com/dotnet/sdk:10.0",
    "go": "golang:1",
    "node": "node:lts",
    "python": "python:3.13",
}
DEBIAN_PACKAGES: dict[Toolchain, str] = {"go": "golang-go", "node": "nodejs npm", "python": "python3-venv"}


def configuration(tools: Sequence[Tool], reserved: Sequence[str]) -> str:
    return _fill(
        "config.yml",
        gates="".join(map(_gate, tools)) or "# - id: lint\n#   run: [make, lint]\n",
        reserved=block(list(reserved)) if reserved else '# - "**/auth/**"\n',
    )


def _gate(tool: Tool) -> str:
    lines = [f"- id: {tool.id}", f"  run: {flow(list(tool.run))}"]
    lines += [f"  report: {tool.report}"] * bool(tool.report)
    if tool.folder != ".":
        pattern = "/" + re.sub(r"([][?!#])", r"\\\1", tool.folder) + "/"
        lines += [f"  cwd: {flow(tool.folder)}", f"  paths: {flow([pattern])}"]
    return "\n".join(lines) + "\n"


def check_source(system: str, source: str) -> None:
    if system == "github" and not ACTION.fullmatch(source):
        raise ReviewError("--source should name your copy of the action: OWNER/REPOSITORY@COMMIT, or ./PATH.")
    if system != "github" and not PIP_URL.fullmatch(source):
        raise ReviewError(
            "--source should be the address of your copy of pytest-codereview, with no password in it: "
            "git+https://HOST/PATH.git@COMMIT, or a wheel's https:// or file:// address."
        )


def github_workflow(tools: Sequence[Tool], source: str | None, branch: str) -> str:
    needed = {tool.toolchain for tool in tools}
    steps = [step for toolchain, step in GITHUB_SETUP.items() if toolchain in needed]
    steps += [{"run": line} for line in _installs(tools)]
    setup = block(steps) if steps else ""
    return _fill("github.yml", setup=setup, source=source or UNSET_ACTION, branch=flow(branch))


def github_sign_off_workflow() -> str:
    return _fill("github-sign-off.yml")


def gitlab_job(tools: Sequence[Tool], source: str | None) -> str:
    needed = {"python", *(tool.toolchain for tool in tools)}
    first, *others = (toolchain for toolchain in IMAGES if toolchain in needed)
    packages = " ".join(DEBIAN_PACKAGES[toolchain] for toolchain in others)
    lines = [f"apt-get update -qq && apt-get install -y -qq {packages}"] * bool(others)
    lines += _shell_setup(tools, "$(mktemp -d)")
    return _fill("gitlab.yml", image=IMAGES[first], setup=block(lines) if lines else "", source=source or "")


def jenkinsfile(tools: Sequence[Tool], source: str | None) -> str:
    lines = _shell_setup(tools, "$WORKSPACE_TMP/gates")
    setup = "".join(re.sub(r"([\\'])", r"\\\1", line) + "\n" for line in lines)
    return _fill("Jenkinsfile", setup=setup, source=source or "")


def _installs(tools: Sequence[Tool]) -> list[str]:
    return list(dict.fromkeys(tool.install for tool in tools if tool.install))


def _shell_setup(tools: Sequence[Tool], folder: str) -> list[str]:
    virtualenv = f'gates="{folder}" && python3 -I -m venv "$gates" && . "$gates/bin/activate"'
    return [virtualenv] * any(tool.toolchain == "python" for tool in tools) + _installs(tools)


def _fill(template: str, **values: str) -> str:
    """A marker alone on its line takes whole lines, at its own indentation."""

    def value(match: re.Match[str]) -> str:
        return textwrap.indent(values[match[2]], match[1]) if match[2] else values[match[3]]

    text = files("pytest_codereview.configuring").joinpath("templates", template).read_text(encoding="utf-8")
    return re.sub(r"^( *)@@(\w+)@@\n|@@(\w+)@@", value, text, flags=re.MULTILINE)
