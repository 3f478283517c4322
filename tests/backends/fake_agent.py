"""Behaves like an agent CLI: a prompt in, the reply out, and a non-zero status on any failure."""

import json
import sys
from http.client import HTTPConnection

prompt = {"role": "user", "content": sys.stdin.buffer.read().decode()}
body = {"model": "agent", "max_tokens": 1000, "stream": True, "messages": [prompt]}
connection = HTTPConnection("127.0.0.1", int(sys.argv[1]))
connection.request("POST", "/v1/messages", json.dumps(body), {"x-api-key": "dummy", "anthropic-version": "1"})
stop_reason = None
for line in connection.getresponse():
    if line.startswith(b"data: "):
        delta = json.loads(line.removeprefix(b"data: ")).get("delta", {})
        sys.stdout.buffer.write(delta.get("text", "").encode())
        stop_reason = delta.get("stop_reason", stop_reason)
if stop_reason != "end_turn":
    sys.exit("The request failed")
