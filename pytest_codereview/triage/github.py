"""A pull request's comments: inline threads, the bodies of reviews, and the conversation."""

from __future__ import annotations

from functools import partial
from typing import Any

from pytest_codereview.engine.threads import spawn
from pytest_codereview.hosting.gh import Gh, PullRequest
from pytest_codereview.options import Options
from pytest_codereview.triage.comments import Discussion
from pytest_codereview.triage.reading import discussion_in

# Only GraphQL knows which threads are resolved. The comments come from REST, which pages long threads too.
THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved comments(first: 1) { nodes { databaseId } } }
    }
  } }
}"""


def read_pull_request(reference: str, options: Options) -> Discussion:
    anywhere = Gh(options.cwd, options.environment)
    pull = anywhere.pull_request(reference)
    gh = anywhere.at(pull)

    def listing(path: str) -> list[dict[str, Any]]:
        return list(gh.pages(path))

    conversation = f"repos/{pull.repository}/issues/{pull.number}/comments"
    paths = (f"{pull.path}/comments", f"{pull.path}/reviews", conversation)
    inline, *general = [future.result() for future in [spawn(partial(listing, path)) for path in paths]]
    resolved = _resolved_by_opening(gh, pull) if inline else {}
    inline = [each | {"resolved": resolved.get(each.get("in_reply_to_id") or each["id"])} for each in inline]
    return discussion_in(zip(paths, (inline, *general), strict=True))


def _resolved_by_opening(gh: Gh, pull: PullRequest) -> dict[int, bool]:
    owner, name = pull.repository.split("/")
    resolved, after = {}, None
    while True:
        answer = gh.graphql(THREADS, owner=owner, name=name, number=pull.number, after=after)
        page = answer["repository"]["pullRequest"]["reviewThreads"]
        for thread in page["nodes"]:
            for opening in thread["comments"]["nodes"][:1]:
                resolved[opening["databaseId"]] = thread["isResolved"]
        if not page["pageInfo"]["hasNextPage"]:
            return resolved
        after = page["pageInfo"]["endCursor"]
