import pytest

from tests.repositories import Repo


@pytest.fixture
def repo(pytester):
    """An empty repository in pytester's folder."""
    repo = Repo.create(pytester.path)
    (repo.root / ".git/info").mkdir(exist_ok=True)
    # pytester keeps its own files in that folder.
    (repo.root / ".git/info/exclude").write_text("/stdout\n/stderr\n/runpytest-*\n__pycache__/\n")
    yield repo
    repo.close()
