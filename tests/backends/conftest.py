import socket

import pytest

from tests.backends.calls import backend_from_environment
from tests.backends.fake_platforms import FAKES


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """No client may look for credentials: the home folder is empty, and other hosts fail the test."""
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    resolve, others = socket.getaddrinfo, []

    def resolve_loopback(host, *arguments, **keywords):
        if host != "127.0.0.1":
            others.append(host)
            raise OSError(f"{host} is not loopback")
        return resolve(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
    yield
    assert not others


@pytest.fixture
def platform():
    """Parametrize this name to run a test on other backends."""
    return "anthropic"


@pytest.fixture
def api(platform, monkeypatch):
    with FAKES[platform]() as api:
        for name, value in api.environment.items():
            monkeypatch.setenv(name, value)
        yield api


@pytest.fixture
def backend(api):
    backend = backend_from_environment()
    backend.prepare()
    yield backend
    assert not api.rejections
