"""The Anthropic API, compatible servers and the cloud platforms, through the Anthropic SDK."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TYPE_CHECKING

from pytest_codereview.backends.failures import Failures, refused_parameters
from pytest_codereview.backends.messages import StreamedReply, request_body
from pytest_codereview.backends.platforms import Platform
from pytest_codereview.backends.protocol import BackendError, Json, Reply, Request
from pytest_codereview.options import Options

if TYPE_CHECKING:
    from anthropic import Anthropic, Stream

CONNECT_SECONDS = 10.0


class SdkBackend:
    def __init__(self, platform: Platform, options: Options) -> None:
        self.destination = platform.destination(options.environment)
        self._platform = platform
        self._base_url = platform.base_url(options.environment)
        self._failures = Failures(platform, self.destination)
        self._lock = threading.Lock()
        self._client: Anthropic | Exception | None = None
        self._refused: set[str] = set()  # parameters that this server does not accept

    def prepare(self) -> None:
        self._prepared()

    def send(self, request: Request, *, timeout: float, on_first_content: Callable[[], None]) -> Reply:
        # The SDK's timeouts apply to each read, and not at all to a credential lookup.
        # Waiting for a thread bounds the whole attempt.
        attempt = _Attempt(request, timeout, on_first_content)
        threading.Thread(target=self._run, args=(attempt,), daemon=True).start()
        try:
            return attempt.outcome.result(timeout)
        except TimeoutError:
            raise BackendError(
                f"No complete reply came from {self.destination} within {timeout:.3g} s. "
                "Run the review again, or raise `limits.deadline-seconds` in its configuration.",
                retryable=True,
                usage=attempt.reply.usage,
            ) from None
        finally:
            attempt.hang_up()

    def _prepared(self) -> Anthropic | Exception:
        with self._lock:
            if self._client is None:
                try:
                    with _collector_paused():
                        self._client = self._make_client()
                except Exception as error:
                    self._client = error
            return self._client

    def _make_client(self) -> Anthropic:
        for module in self._platform.modules:
            importlib.import_module(module)
        import anthropic

        # CI systems set an undefined variable to nothing, which the SDK would take for an address.
        if not os.environ.get(self._platform.url_variable, "").strip():
            os.environ.pop(self._platform.url_variable, None)
        make: Callable[..., Anthropic] = getattr(anthropic, self._platform.client_class)
        # Local servers close connections that they promised to keep, and without TLS a new one is cheap.
        headers = {"Connection": "close"} if (self._base_url or "").startswith("http:") else None
        return make(base_url=self._base_url, default_headers=headers, max_retries=0, open_telemetry=False)

    def _run(self, attempt: _Attempt) -> None:
        try:
            attempt.outcome.set_result(self._exchange(attempt))
        except BaseException as error:
            if isinstance(error, BackendError):
                error.usage = attempt.reply.usage if attempt.was_sent else error.usage
            attempt.outcome.set_exception(error)

    def _exchange(self, attempt: _Attempt) -> Reply:
        client = self._prepared()
        if isinstance(client, Exception):
            raise self._failures.before_sending(client)
        import anthropic

        # `from None`, because the SDK's errors can hold a credential.
        try:
            with self._open(client, attempt) as stream:
                attempt.was_sent = True
                attempt.read(stream)
            if not attempt.reply.has_started:
                raise self._failures.of_format()
            return attempt.reply.finish()
        except BackendError:
            raise
        except anthropic.APIStatusError as error:
            attempt.was_sent = True
            raise self._failures.of_status(error, attempt.request.model) from None
        except anthropic.APIConnectionError as error:
            raise self._failures.of_connection(error) from None
        except Exception as error:
            raise (
                self._failures.of_format() if attempt.was_sent else self._failures.before_sending(error)
            ) from None

    def _open(self, client: Anthropic, attempt: _Attempt) -> Stream[object]:
        import anthropic

        timeout = anthropic.Timeout(attempt.timeout, connect=min(attempt.timeout, CONNECT_SECONDS))
        may_renew_token = type(client) is anthropic.Anthropic and client.credentials is not None
        while not attempt.is_abandoned:
            body = request_body(attempt.request, without=self._refused)
            try:
                # Unlike `messages.create`, this leaves events as plain dicts, which saves most of the CPU.
                return client.post(
                    "/v1/messages",
                    body=body,
                    cast_to=object,
                    stream=True,
                    stream_cls=anthropic.Stream[object],
                    options={"timeout": timeout},
                )
            except anthropic.APIStatusError as error:
                # The SDK has dropped the token of a profile or workload, and gets a new one only on a retry.
                if error.status_code == 401 and may_renew_token:
                    may_renew_token = False
                    continue
                refused = refused_parameters(error) & body.keys()
                if not refused:
                    raise
                self._refused |= refused  # a rejected request is free, so this is still one attempt
        raise BackendError("The request was abandoned.")


class _Attempt:
    """One request, shared by the thread that waits and the thread that reads."""

    def __init__(self, request: Request, timeout: float, on_first_content: Callable[[], None]) -> None:
        self.request = request
        self.timeout = timeout
        self.reply = StreamedReply(request)
        self.outcome: Future[Reply] = Future()
        self.was_sent = False
        self.is_abandoned = False
        self._on_first_content = on_first_content
        self._socket: socket.socket | None = None

    def read(self, stream: Stream[object]) -> None:
        self._socket = stream.response.extensions["network_stream"].get_extra_info("socket")
        announced = False
        try:
            event: Json
            for event in stream:  # type: ignore[assignment]
                if self.is_abandoned:
                    return
                self.reply.add(event)
                if not announced and self.reply.has_content:
                    announced = True
                    self._on_first_content()
        finally:
            self._socket = None  # the connection may now serve another request

    def hang_up(self) -> None:
        """Stop the server from writing, and billing, a reply that nobody waits for."""
        self.is_abandoned = True
        if connection := self._socket:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """The SDK's 4,000 modules live for good. Scanning them for garbage slows both import and exit."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
