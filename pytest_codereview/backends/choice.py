"""Which backend the user asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from pytest_codereview.backends.command import COMMAND_VARIABLE, CommandBackend
from pytest_codereview.backends.platforms import PLATFORMS
from pytest_codereview.backends.protocol import Backend
from pytest_codereview.backends.sdk import SdkBackend
from pytest_codereview.errors import ReviewError, suggest
from pytest_codereview.extensions import merged_answers
from pytest_codereview.options import Options

BackendFactory = Callable[[Options], Backend]

BACKEND_VARIABLE = "PYTEST_CODEREVIEW_BACKEND"
BACKENDS: Mapping[str, BackendFactory] = {
    **{name: partial(SdkBackend, platform) for name, platform in PLATFORMS.items()},
    "command": CommandBackend,
}


def choose_backend(options: Options) -> Backend:
    """Imports no SDK and sends nothing. Either option overrides both variables."""
    backends: Mapping[str, BackendFactory] = {**merged_answers("codereview_backends"), **BACKENDS}
    if options.backend is not None or options.command is not None:
        name, command = options.backend, options.command
        name_source, command_source = "--review-backend", "--review-command"
    else:
        name_source, command_source = BACKEND_VARIABLE, COMMAND_VARIABLE
        name, command = (options.environment.get(source) or None for source in (name_source, command_source))
    if name is None:
        name = "anthropic" if command is None else "command"
    if name not in backends:
        raise ReviewError(f"{name_source}: '{name}' is not a backend. {suggest(name, backends)}")
    if command is not None and name != "command":
        raise ReviewError(f"{name_source} asks for {name}, but {command_source} is set too. Remove one.")
    return backends[name](options)
