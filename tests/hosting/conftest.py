from tests.fake_github import github  # noqa: F401
