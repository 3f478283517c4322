"""Which files pytest takes tests and settings from, judged by their paths."""

import re

COLLECTED_FILE = re.compile(r"(^|/)(test[^/]*|[^/]+_tests?)\.py$")
PYTEST_SETTINGS = re.compile(r"(?:^|/)(?:\.?pytest\.(?:ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini)$")
