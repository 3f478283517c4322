"""The login that git gets from the real gh for a GitHub Enterprise Server. No connection is made."""

import os
from types import SimpleNamespace

import pytest

from pytest_codereview.change.git import Repository
from pytest_codereview.errors import ReviewError
from pytest_codereview.hosting.inbound import _fetch
from tests.change.test_files import on_linux
from tests.fake_github import REPOSITORY, TOKEN

SERVER = "server.invalid"
# Stands in for git's HTTPS transport, and asks for a login as that does.
TRANSPORT = f"""#!/bin/sh
printf 'protocol=https\\nhost={SERVER}\\n\\n' | git credential fill > "$0.login"
exit 1
"""


@on_linux
@pytest.mark.usefixtures("github")
@pytest.mark.parametrize(("own_server", "is_given"), [(SERVER, True), ("github.com", False)])
def test_a_fetch_gets_the_workflows_token_only_for_its_own_server(
    repo, tmp_path_factory, own_server, is_given
):
    folder = tmp_path_factory.mktemp("transport")
    transport = folder / "git-remote-fake"
    transport.write_text(TRANSPORT)
    transport.chmod(0o755)
    environment = dict(os.environ, GITHUB_SERVER_URL=f"https://{own_server}")
    environment["PATH"] += f"{os.pathsep}{folder}"
    pull = SimpleNamespace(url="7", host=SERVER, repository=REPOSITORY, clone_url="fake::shop")

    with pytest.raises(ReviewError, match="cannot be fetched"):
        _fetch(Repository(repo.root, environment, folder), pull, {"1" * 40})

    assert (f"password={TOKEN}" in transport.with_suffix(".login").read_text()) == is_given
