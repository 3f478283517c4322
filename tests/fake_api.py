"""A strict stand-in for the Messages API on loopback. Benchmarks use it too, so it needs no pytest."""

import contextlib
import itertools
import json
import re
import socket
import threading
import time
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests import fake_api_rules as rules

CHARACTERS_PER_TOKEN = 4
MIN_CACHED_TOKENS = 512
CHARACTERS_PER_DELTA = 40
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass(frozen=True, kw_only=True)
class Scripted:
    """How to answer one request. Use the builders below, and `dataclasses.replace` for rare cases."""

    text: str = ""
    tool_calls: tuple = ()  # of (name, arguments)
    stop_reason: str = "end_turn"
    ending: str = "complete"  # or: cut, dropped, error, stall, trickle
    seconds: float = 0.0
    usage: dict | None = None  # replaces the modelled input counts; empty sends no usage at all
    status: int = 200
    retry_after: float | str | None = None
    error_code: str | None = None


def say(text, stop_reason="end_turn"):
    return Scripted(text=text, stop_reason=stop_reason)


def findings(*found):
    return say(json.dumps({"findings": list(found), "ruling": None}))


def ruling(outcome, file="", line=0, excerpt="", reason="The quoted code and its callers settle the claim."):
    decided = {"outcome": outcome, "reason": reason, "file": file, "line": line, "excerpt": excerpt}
    return say(json.dumps({"findings": [], "ruling": decided}))


def finding(file, line, excerpt, **changes):
    return {
        "lens": "correctness",
        "severity": "major",
        "confidence": 9,
        "file": file,
        "line": line,
        "excerpt": excerpt,
        "title": "Wrong result for an empty input",
        "claim": "The changed line gives the wrong result when its input is empty.",
        "evidence": "The quoted line assumes that there is at least one item, and nothing between "
        "the public entry point and this line checks for an empty input.",
        "failure_scenario": "A caller passes an empty list and gets an exception instead of a result.",
        "suggestion": "Handle the empty case before this line.",
    } | changes


def use_tool(name, /, **arguments):
    return Scripted(tool_calls=((name, arguments),), stop_reason="tool_use")


def http_error(status, retry_after=None, *, message=None, error_code=None):
    text = message or f"Scripted {ERROR_TYPES.get(status, 'api_error')}"
    return Scripted(status=status, retry_after=retry_after, text=text, error_code=error_code)


def cut_stream():
    """A valid answer whose stream ends in good order, but with no stop reason."""
    return Scripted(text=findings().text, ending="cut")


def dropped_connection():
    return Scripted(text=findings().text, ending="dropped")


def stream_error():
    """An overload that is reported inside the stream, after status 200."""
    return Scripted(text=findings().text, ending="error")


def stall(seconds):
    """No content for `seconds`, or until the server closes; then the connection drops."""
    return Scripted(ending="stall", seconds=seconds)


def trickle(seconds):
    """Like `stall`, with pings that keep a read timeout from firing."""
    return Scripted(ending="trickle", seconds=seconds)


def nothing_found(received):
    return ruling("upheld") if received.kind == "refute" else findings()


@dataclass(kw_only=True)
class Received:
    """One valid request. Times are from `time.monotonic`."""

    body: dict
    headers: dict  # names in lower case
    arrived: float
    first_content_at: float | None = None
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0

    @cached_property
    def text(self):
        return "\n".join(map(_text_of, rules.prompt_blocks(self.body)))

    @property
    def task(self):
        start = self.text.rfind("<task ")
        return self.text[start:] if start >= 0 else ""

    @property
    def kind(self):
        return self._attribute("kind")

    @property
    def lenses(self):
        return tuple(filter(None, self._attribute("lenses").split(",")))

    @property
    def model(self):
        return self.body["model"]

    @cached_property
    def tokens(self):
        """The whole input, cached or not."""
        return _count_tokens(self.body, rules.prompt_blocks(self.body))

    @property
    def uncached_tokens(self):
        return self.tokens - self.cache_write_tokens - self.cache_read_tokens

    @property
    def billed(self):
        """What the input costs, in tokens at the base price."""
        return self.uncached_tokens + 1.25 * self.cache_write_tokens + 0.1 * self.cache_read_tokens

    def _attribute(self, name):
        match = re.match(rf'<task[^>]* {name}="([^"]*)"', self.task)
        return match[1] if match else ""


def _text_of(block):
    if block["type"] == "tool_result":
        return "\n".join(map(_text_of, rules.blocks_of(block.get("content", ""))))
    return json.dumps(block["input"]) if block["type"] == "tool_use" else block.get("text", "")


def _count_tokens(body, blocks):
    fixed = sum(len(json.dumps(body[name])) for name in ("tools", "output_config") if name in body)
    return (fixed + sum(len(_text_of(block)) for block in blocks)) // CHARACTERS_PER_TOKEN


def _prefixes(body):
    """(key, tokens, is a breakpoint) for each cacheable prefix up to the last breakpoint."""
    blocks = rules.prompt_blocks(body)
    marked = [index for index, block in enumerate(blocks) if "cache_control" in block]
    if "cache_control" in body:
        marked.append(len(blocks) - 1)
    key = rules.fingerprint([body.get(name) for name in ("model", "tools", "output_config", "thinking")])
    for index, block in enumerate(rules.unmarked(blocks[: max(marked, default=-1) + 1])):
        key = rules.fingerprint(key, block)
        tokens = _count_tokens(body, blocks[: index + 1])
        if tokens >= MIN_CACHED_TOKENS:
            yield key, tokens, index in marked


class FakeApi:
    """`answer` scripts each reply, and `delay` is the time to its first content."""

    content_type = "text/event-stream"

    def __init__(self, answer=None, delay=0.0):
        self.answer = answer or nothing_found
        self.delay = delay
        self.requests = []
        self.rejections = []  # the message given for each invalid request
        self.most_at_once = 0
        self.hung_up = threading.Event()  # a client left in the middle of a reply
        self._at_once = 0
        self._cache = set()
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self):
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, kind, error, traceback):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()
        if self._server.faults and error is None:
            raise self._server.faults[0]  # such as a failed assertion in `answer`

    @property
    def environment(self):
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": "dummy"}

    # The cloud platforms differ in these three methods.

    def is_authenticated(self, headers):
        return bool(headers.get("x-api-key") or re.fullmatch(r"Bearer \S+", headers.get("authorization", "")))

    def unwrap(self, path, headers, body):
        """The request as the Messages API would have received it."""
        rules.require(path == "/v1/messages", f"No such endpoint: {path}")
        rules.require("anthropic-version" in headers, "anthropic-version: header is required")
        return body

    def frame(self, event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()

    def _serve(self, wire, raw):
        arrived = time.monotonic()
        headers = {name.lower(): value for name, value in wire.headers.items()}
        if not self.is_authenticated(headers):
            return self._reject(wire, 401, "Authentication is required")
        try:
            body = self.unwrap(wire.path, headers, rules.parse(raw))
            rules.check_request(body)
            rules.require(body.get("stream") is True, "stream: this server only streams")
        except rules.Invalid as invalid:
            return self._reject(wire, 400, str(invalid))

        received = Received(body=body, headers=headers, arrived=arrived)
        prefixes = list(_prefixes(body))
        with self._lock:
            read = max((tokens for key, tokens, _ in prefixes if key in self._cache), default=0)
            received.cache_read_tokens = read
            received.cache_write_tokens = prefixes[-1][1] - read if prefixes else 0
            self.requests.append(received)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            scripted = self.answer(received)
            if scripted.status == 200:
                self._stream(wire, received, scripted, [key for key, _, marked in prefixes if marked])
        finally:
            # Before the last bytes, or the client's next request could be counted beside this one.
            with self._lock:
                self._at_once -= 1
        if scripted.status != 200:
            return wire.send_failure(scripted)
        return wire.end_stream(abruptly=scripted.ending in ("dropped", "stall", "trickle"))

    def _reject(self, wire, status, message):
        self.rejections.append(message)
        wire.send_failure(http_error(status, message=message))

    def _stream(self, wire, received, scripted, cache_keys):
        def emit(kind, **fields):
            wire.send_chunk(self.frame({"type": kind, **fields}))

        def usage(**counts):
            return {} if scripted.usage == {} else {"usage": counts}

        counts = scripted.usage or {
            "input_tokens": received.uncached_tokens,
            "cache_creation_input_tokens": received.cache_write_tokens,
            "cache_read_input_tokens": received.cache_read_tokens,
        }
        message = {"id": f"msg_{next(self._ids)}", "type": "message", "role": "assistant", "content": []}
        message |= {"model": received.model, "stop_reason": None, **usage(**counts, output_tokens=1)}
        wire.start_stream(self.content_type)
        emit("message_start", message=message)
        if scripted.ending in ("stall", "trickle"):
            until = time.monotonic() + scripted.seconds
            while time.monotonic() < until and not self._closing.wait(0.02):
                if scripted.ending == "trickle":
                    emit("ping")
            return
        self._closing.wait(self.delay)
        with self._lock:
            self._cache.update(cache_keys)
        received.first_content_at = time.monotonic()
        for index, (block, deltas) in enumerate(self._content(received.body, scripted)):
            emit("content_block_start", index=index, content_block=block)
            for delta in deltas:
                emit("content_block_delta", index=index, delta=delta)
            emit("content_block_stop", index=index)
        if scripted.ending == "error":
            emit("error", error={"type": "overloaded_error", "message": "Overloaded"})
        elif scripted.ending == "complete":
            written = len(scripted.text) + sum(len(json.dumps(call)) for call in scripted.tool_calls)
            output_tokens = max(1, written // CHARACTERS_PER_TOKEN)
            delta = {"stop_reason": scripted.stop_reason, "stop_sequence": None}
            if scripted.stop_reason == "refusal":
                delta["stop_details"] = {"type": "refusal", "category": "cyber"}
            emit("message_delta", delta=delta, **usage(output_tokens=output_tokens))
            emit("message_stop")

    def _content(self, body, scripted):
        """Each block with its deltas. Current models always open with thinking, and hide its text."""
        signature = rules.thinking_signature(body, len(body["messages"]))
        thinking = {"type": "thinking", "thinking": "", "signature": ""}
        yield thinking, [{"type": "signature_delta", "signature": signature}]
        if scripted.text:
            yield {"type": "text", "text": ""}, _deltas("text_delta", "text", scripted.text)
        for name, arguments in scripted.tool_calls:
            call = {"type": "tool_use", "id": f"toolu_{next(self._ids)}", "name": name, "input": {}}
            yield (
                call,
                _deltas("input_json_delta", "partial_json", json.dumps(arguments) if arguments else ""),
            )


def _deltas(kind, field, text):
    starts = range(0, len(text) or 1, CHARACTERS_PER_DELTA)
    return [{"type": kind, field: text[start : start + CHARACTERS_PER_DELTA]} for start in starts]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # a whole council connects at once

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), _Wire)
        self.api = api
        self.faults = []
        self.connections = set()

    def server_close(self):
        super().server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Wire(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            super().handle()
        except ConnectionError:
            self.server.api.hung_up.set()
        except Exception as fault:
            self.server.faults.append(fault)
        finally:
            self.server.connections.discard(self.connection)

    def do_POST(self):
        length = int(self.headers["content-length"])
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionError
        self.server.api._serve(self, raw)

    def send_failure(self, scripted):
        error = {"type": ERROR_TYPES.get(scripted.status, "api_error"), "message": scripted.text}
        if scripted.error_code:
            error["details"] = {"error_code": scripted.error_code}
        payload = json.dumps({"type": "error", "error": error}).encode()
        self.send_response(scripted.status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(payload)))
        if scripted.retry_after is not None:
            self.send_header("retry-after", str(scripted.retry_after))
        self.end_headers()
        self.wfile.write(payload)

    def start_stream(self, content_type):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def end_stream(self, *, abruptly):
        if abruptly:
            self.close_connection = True
        else:
            self.send_chunk(b"")

    def log_message(self, *_):
        pass
