"""`pytest-codereview post`: the only thing that publishes."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_codereview.commands.parser import Parser, review_options
from pytest_codereview.errors import ReviewError


def main(arguments: Sequence[str]) -> int:
    parser = Parser(
        "post",
        "Publish a recorded result to a pull request, as one summary and inline comments. "
        "It never approves or requests changes.",
        epilog="GitHub needs gh, with GH_TOKEN or a login. GitLab needs GITLAB_TOKEN.",
    )
    parser.add_argument("result", nargs="?", metavar="review.json", help="default: review-report/review.json")
    parser.add_argument("--pr", metavar="N", help="a number or URL (default: from the result, or the CI job)")
    parsed = parser.parse_args(arguments)

    from pytest_codereview.hosting.destination import find_service
    from pytest_codereview.hosting.publishing import publish
    from pytest_codereview.pipeline.shards import project_root
    from pytest_codereview.reports.record import load_result
    from pytest_codereview.reports.text import plain

    options = review_options(parsed)
    path = options.cwd / (parsed.result or options.report_folder(project_root(options)) / "review.json")
    result = load_result(path)
    try:
        service = find_service(parsed.pr, result.subject, options)
        if service is None:
            print("Nothing was posted: this job is not for a pull request.")
            return 0
        for line in publish(result, service, written=path.stat().st_mtime_ns // 10**6):
            print(plain(line), flush=True)
    except ReviewError as error:
        raise ReviewError(
            f"{error}\nThe result is safe in {path}, and posting it again repeats nothing."
        ) from None
    return 0
