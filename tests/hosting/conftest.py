from tests.fake_github import github  # noqa: F401
from tests.fake_gitlab import gitlab  # noqa: F401
