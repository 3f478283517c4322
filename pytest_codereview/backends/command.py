"""Any program as the model: the prompt on its standard input, the reply on its standard output."""

from __future__ import annotations

import os
import re
import shlex
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO

from pytest_codereview.backends.protocol import NO_TOOLS_NOTE, BackendError, Reply, Request, estimated_usage
from pytest_codereview.backends.quoting import quoted
from pytest_codereview.errors import ReviewError
from pytest_codereview.options import NESTED_VARIABLE, Options
from pytest_codereview.processes import GIT_HOOK_VARIABLES, Exit, run_process

COMMAND_VARIABLE = "PYTEST_CODEREVIEW_COMMAND"
MAX_REPLY_BYTES = 1_000_000
MAX_LOG_BYTES = 20_000_000  # agents narrate their work, and echo the prompt, on standard error


class CommandBackend:
    def __init__(self, options: Options) -> None:
        line = options.environment.get(COMMAND_VARIABLE, "") if options.command is None else options.command
        program, *self._arguments = split_command(line)
        is_bare_name = Path(program).name == program
        self._program = program if is_bare_name else str(options.cwd / os.path.expanduser(program))  # noqa: PTH111
        # Git's hook variables would lead the program back to the reviewed repository.
        self._environment = {
            name: value for name, value in options.environment.items() if name not in GIT_HOOK_VARIABLES
        } | {NESTED_VARIABLE: "1"}
        self._name = Path(program).name  # the arguments can hold a credential
        self.destination = f"the command `{self._name}`"

    def prepare(self) -> None:
        """There is nothing to load."""

    def send(self, request: Request, *, timeout: float, on_first_content: Callable[[], None]) -> Reply:
        on_first_content()  # there is no prompt cache for other requests to wait for
        try:
            ended, output, log = self._run(_prompt(request), timeout)
        except OSError as error:
            raise BackendError(
                f"Could not start `{self._name}`: {error.strerror or error}. "
                "Install it, or correct --review-command.",
                fatal=True,
            ) from None
        text = output.decode("utf-8-sig", errors="replace")
        usage = estimated_usage(request, len(text), "a command reports no usage")

        def failure(problem: str, fix: str, *, retryable: bool = False) -> BackendError:
            return BackendError(f"`{self._name}` {problem}. {fix}.", retryable=retryable, usage=usage)

        if len(output) > MAX_REPLY_BYTES or len(log) > MAX_LOG_BYTES:
            usage = estimated_usage(request, 0, "a command reports no usage")
            raise failure("printed far more than any reply needs", "Make it print only the model's reply")
        if ended.timed_out:
            raise failure(
                f"gave no complete reply within {timeout:.3g} s",
                "Make sure that it asks no questions, or raise `limits.deadline-seconds`",
            )
        if ended.status:
            raise failure(
                f"exited with status {ended.status} ({self._last_words(log or output)})",
                "Check that it is signed in, and that it works in an empty folder with a prompt on stdin",
                retryable=True,
            )
        if not text.strip():
            raise failure("gave an empty reply", "Make it print the model's reply on stdout", retryable=True)
        return Reply(text=text, usage=usage)

    def _run(self, prompt: str, timeout: float) -> tuple[Exit, bytes, bytes]:
        with (
            # Empty, so that an agent does not load settings or hooks from the reviewed repository.
            tempfile.TemporaryDirectory(prefix="codereview-", ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as stdin,
            _Capture(MAX_REPLY_BYTES) as output,
            _Capture(MAX_LOG_BYTES) as log,
        ):
            stdin.write(prompt.encode(errors="replace"))
            stdin.seek(0)
            ended = run_process(
                [self._program, *self._arguments],
                cwd=Path(folder),
                environment=self._environment | {"PWD": folder},
                timeout=timeout,
                stdin=stdin,
                stdout=output.pipe,
                stderr=log.pipe,
            )
        return ended, bytes(output.data), bytes(log.data)

    def _last_words(self, output: bytes) -> str:
        lines = output.decode(errors="replace").strip().splitlines()[-3:]
        values = [argument.split("=", 1)[-1] for argument in self._arguments]
        secrets = [value for value in values if not value.startswith("-")]
        return quoted("\n".join(lines), self._environment, secrets) or "no message"


class _Capture:
    """A pipe that closes past a limit. With a file, a runaway program could fill the disk."""

    def __init__(self, limit: int) -> None:
        source, sink = os.pipe()
        self.pipe: IO[bytes] = os.fdopen(sink, "wb")
        self.data = bytearray()
        self._reader = threading.Thread(target=self._read, args=(source, limit), daemon=True)
        self._reader.start()

    def _read(self, source: int, limit: int) -> None:
        while len(self.data) <= limit and (chunk := os.read(source, 65_536)):
            self.data += chunk
        os.close(source)

    def __enter__(self) -> _Capture:
        return self

    def __exit__(self, *_: object) -> None:
        self.pipe.close()
        self._reader.join(1)  # a daemon that the program left behind may hold the pipe for ever


def split_command(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if os.name == "nt":
        lexer.escape = ""  # a backslash separates folders
    try:
        argv = list(lexer)
    except ValueError as error:
        raise ReviewError(f"--review-command cannot be split: {error}. Check its quotes.") from None
    if not argv or not argv[0]:
        raise ReviewError(f"The command backend needs a program. Set --review-command or {COMMAND_VARIABLE}.")
    if re.match(r"\w+=", argv[0]) or {"|", "||", "&&", ";", "<", ">"} & set(argv):
        raise ReviewError(
            "--review-command is not run by a shell. Put variables, pipes and redirections in a script."
        )
    return argv


def _prompt(request: Request) -> str:
    sections = [request.system, request.shared, NO_TOOLS_NOTE, request.task]
    for turn in request.turns:
        sections += ["Your earlier reply:", turn.reply.text, *turn.tool_results.values(), turn.follow_up]
    return "\n\n".join(filter(None, sections)) + "\n"
