"""`python -m pytest_codereview` is the `pytest-codereview` command."""

import sys

from pytest_codereview.commands.main import main

sys.exit(main())
