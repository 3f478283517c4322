"""`pytest-codereview init`: a starting configuration, and on request a CI job."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_codereview.commands.parser import Parser

CI_SYSTEMS = ("github", "gitlab", "jenkins")


def main(arguments: Sequence[str]) -> int:
    parser = Parser(
        "init", "Write a starting configuration, and on request a CI job. Nothing is overwritten."
    )
    parser.add_argument("--ci", choices=CI_SYSTEMS, help="also write a job for this system")
    parser.add_argument(
        "--source",
        help="your copy of pytest-codereview, which the job installs: OWNER/REPOSITORY@COMMIT for GitHub, "
        "else git+https://HOST/PATH.git@COMMIT or a wheel's address",
    )
    parsed = parser.parse_args(arguments)
    if parsed.source and not parsed.ci:
        parser.error("--source is for a CI job, so add --ci")

    from pytest_codereview.configuring.initialising import initialise
    from pytest_codereview.reports.text import plain

    for line in initialise(parsed.ci, parsed.source):
        print(plain(line))
    return 0
