"""Calls the hooks of installed extensions."""

from __future__ import annotations

from functools import cache
from typing import Any

import pluggy

from pytest_codereview import hookspecs
from pytest_codereview.errors import ReviewError


def call_hook(name: str, **arguments: object) -> list[Any]:
    """Each extension's answer. A faulty one stops the run: going on without its checks could approve."""
    try:
        return list(getattr(_manager().hook, name)(**arguments))
    except ReviewError:
        raise
    except Exception as error:
        raise ReviewError(
            f"An extension failed in {name} ({type(error).__name__}: {error}). Update or uninstall it."
        ) from error


def merged_answers(name: str, **arguments: object) -> dict[str, Any]:
    return {key: value for answer in call_hook(name, **arguments) for key, value in answer.items()}


@cache
def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    manager.add_hookspecs(hookspecs)
    manager.load_setuptools_entrypoints(hookspecs.PROJECT)
    manager.check_pending()
    return manager
