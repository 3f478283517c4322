"""The pytest entry point: options and markers. Every pytest run imports it, so it imports nothing heavy.

PYTEST_DONT_REWRITE: it has no assertions, and rewriting would slow every run.
"""

from __future__ import annotations

import os
from importlib.util import find_spec

import pytest

from pytest_codereview.flags import FLAGS

MARKERS = {
    "review": "every gate, lens and rule of pytest-codereview",
    "review_gate": "a review gate",
    "review_lens": "a review lens",
    "review_rule": "a verdict rule",
}


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    group = parser.getgroup("codereview", "code review")
    names = ["--codereview"] if _rival_is_active(pluginmanager) else ["--review", "--codereview"]
    group.addoption(*names, dest="codereview", action="store_true", help="review the change")
    for flag in FLAGS:
        group.addoption(flag.option, **flag.settings)


def pytest_configure(config: pytest.Config) -> None:
    for name, text in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {text}")
    if _is_requested(config):
        from pytest_codereview.session.lifecycle import activate

        activate(config)


def _is_requested(config: pytest.Config) -> bool:
    """Typing any of our options asks for a review, lest the run pass without one. In addopts it does not."""
    if config.option.codereview:
        return True
    typed = [str(argument).partition("=")[0] for argument in config.invocation_params.args]
    ours = {flag.option for flag in FLAGS}
    return not ours.isdisjoint(typed) or any(str(argument).startswith("review::") for argument in config.args)


def _rival_is_active(pluginmanager: pytest.PytestPluginManager) -> bool:
    """The unrelated pytest-review defines `--review` too, and a clash would stop every pytest run."""
    if pluginmanager.is_blocked("review") or os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        return pluginmanager.has_plugin("review")
    return find_spec("pytest_review") is not None
