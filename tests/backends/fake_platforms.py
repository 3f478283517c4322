"""The far end of each backend, on loopback. Every cloud credential is a dummy that needs no lookup."""

import base64
import json
import os
import re
import shlex
import struct
import sys
import zlib
from pathlib import Path
from urllib.parse import unquote

from tests.fake_api import FakeApi
from tests.fake_api_rules import require


def _with_model_from_path(pattern, path, body):
    match = re.fullmatch(pattern, path)
    require(match, f"No such endpoint: {path}")
    require("model" not in body, "model: Extra inputs are not permitted")
    require(body.pop("anthropic_version", None), "anthropic_version: Field required")
    return body | {"model": unquote(match[1])}


class FakeBedrock(FakeApi):
    content_type = "application/vnd.amazon.eventstream"

    @property
    def environment(self):
        return {
            "PYTEST_CODEREVIEW_BACKEND": "bedrock",
            "ANTHROPIC_BEDROCK_BASE_URL": self.url,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "dummy-id",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "BOTO_CONFIG": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def is_authenticated(self, headers):
        signed = (
            r"AWS4-HMAC-SHA256 Credential=dummy-id/\d+/us-east-1/bedrock/aws4_request,.* Signature=\w{64}"
        )
        return bool(re.fullmatch(signed, headers.get("authorization", "")))

    def unwrap(self, path, headers, body):
        require("stream" not in body, "stream: Extra inputs are not permitted")
        return _with_model_from_path(r"/model/(.+)/invoke-with-response-stream", path, body) | {
            "stream": True
        }

    def frame(self, event):
        """One message of AWS's binary event stream: lengths, headers and payload, with two checksums."""
        if event["type"] == "error":
            names = {":message-type": "exception", ":exception-type": "serviceUnavailableException"}
            content = {"message": event["error"]["message"]}
        else:
            names = {":message-type": "event", ":event-type": "chunk"}
            content = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
        string_type = 7
        headers = b"".join(
            bytes([len(name)]) + name.encode() + struct.pack(">BH", string_type, len(value)) + value.encode()
            for name, value in (names | {":content-type": "application/json"}).items()
        )
        payload = json.dumps(content).encode()
        prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        return _with_checksum(_with_checksum(prelude) + headers + payload)


def _with_checksum(data):
    return data + struct.pack(">I", zlib.crc32(data))


class FakeVertex(FakeApi):
    @property
    def environment(self):
        return {
            "PYTEST_CODEREVIEW_BACKEND": "vertex",
            "ANTHROPIC_VERTEX_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_VERTEX_PROJECT_ID": "example",
            "CLOUD_ML_REGION": "global",
            # With this header the client never asks Google's library for credentials.
            "ANTHROPIC_CUSTOM_HEADERS": "Authorization: Bearer dummy-token",
            "GOOGLE_APPLICATION_CREDENTIALS": os.devnull,
        }

    def unwrap(self, path, headers, body):
        pattern = r"/v1/projects/example/locations/global/publishers/anthropic/models/(.+):streamRawPredict"
        return _with_model_from_path(pattern, path, body)


class FakeFoundry(FakeApi):
    @property
    def environment(self):
        return {
            "PYTEST_CODEREVIEW_BACKEND": "foundry",
            "ANTHROPIC_FOUNDRY_BASE_URL": f"{self.url}/anthropic/",
            "ANTHROPIC_FOUNDRY_API_KEY": "dummy-key",
        }

    def unwrap(self, path, headers, body):
        require(path.startswith("/anthropic/"), f"No such endpoint: {path}")
        return super().unwrap(path.removeprefix("/anthropic"), headers, body)


class FakeAgent(FakeApi):
    """A real child process that passes its prompt to the fake, so that the same scripts drive it."""

    @property
    def environment(self):
        program = Path(__file__).with_name("fake_agent.py")
        argv = [sys.executable, "-I", "-S", str(program), self.url.rpartition(":")[2]]
        return {"PYTEST_CODEREVIEW_COMMAND": shlex.join(argv)}


SDK_FAKES = {"anthropic": FakeApi, "bedrock": FakeBedrock, "vertex": FakeVertex, "foundry": FakeFoundry}
FAKES = SDK_FAKES | {"command": FakeAgent}
