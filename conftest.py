"""No test can reach a real model or service, or feel the CI system and git settings around it."""

import os
import re

from hypothesis import settings

pytest_plugins = ["pytester", "tests.fixtures"]

OUTSIDE_VARIABLES = re.compile(
    r"ANTHROPIC_|CLAUDE_|AWS_|AZURE_|GOOGLE_|CLOUD_ML_|GH_|GITHUB_|GITLAB_|JENKINS_|CHANGE_|BRANCH_|TAG_NAME$"
    r"|CI$|CI_|GIT_|PRE_COMMIT|PYTEST_ADDOPTS$|PYTEST_CODEREVIEW_|(?i:https?_proxy|all_proxy)$"
)

for name in list(filter(OUTSIDE_VARIABLES.match, os.environ)):
    del os.environ[name]
os.environ.update(
    ANTHROPIC_API_KEY="dummy",
    ANTHROPIC_BASE_URL="http://127.0.0.1:9",
    ANTHROPIC_CONFIG_DIR=os.path.join(os.devnull, "anthropic"),  # noqa: PTH118
    AWS_EC2_METADATA_DISABLED="true",
    GIT_CONFIG_GLOBAL=os.devnull,
    GIT_CONFIG_NOSYSTEM="1",
    GIT_AUTHOR_NAME="Test",
    GIT_AUTHOR_EMAIL="test@example.invalid",
    GIT_COMMITTER_NAME="Test",
    GIT_COMMITTER_EMAIL="test@example.invalid",
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")
