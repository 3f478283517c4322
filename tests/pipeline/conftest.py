from tests.pipeline.services import github, gitlab  # noqa: F401
