"""The pytest-codereview command."""
