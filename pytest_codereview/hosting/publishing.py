"""Brings a pull request's comments up to date with a result. Doing so twice changes nothing."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_codereview.change.base import TRIAL_MERGE
from pytest_codereview.errors import ReviewError
from pytest_codereview.hosting import comments
from pytest_codereview.hosting.patches import place
from pytest_codereview.hosting.service import Remark, Service
from pytest_codereview.judgement.result import Result
from pytest_codereview.phrases import counted
from pytest_codereview.reports.wording import open_findings

# At a time. With the summary, that stays well under what either service allows in a minute.
MOST_REMARKS = 30


def publish(result: Result, service: Service, *, written: int) -> Iterator[str]:
    """Says what it has done as it goes, so that a failure halfway hides nothing."""
    commit = result.subject.commit
    if commit is None:
        raise ReviewError(
            "This result is not of a commit, so it belongs to no pull request. "
            "Commit and push the change, then review it with --review-head HEAD."
        )
    summaries = {c: stamp for c in service.own_comments() if (stamp := comments.read_stamp(c.body))}
    # Asked last: a newer result can have been posted only after its push.
    if (head := service.head()) != commit:
        yield (
            f"Nothing was posted: this result is for {commit[:10]}, and the head of {service.url} "
            f"is {head[:10]}. Post a review of that commit."
        )
        return
    if any(stamp.commit == commit and stamp.written > written for stamp in summaries.values()):
        yield f"Nothing was posted: {service.url} shows a newer result for {commit[:10]}."
        return

    body = comments.summary_body(result, comments.Stamp(commit, written), service.longest_comment)
    if not summaries:
        service.add_comment(body)
    else:
        first, *strays = summaries  # two jobs that start together may each have added one
        if first.body != body:
            service.edit_comment(first, body)
        for stray in strays:
            service.delete_comment(stray)
    done = "Updated" if summaries else "Posted"
    yield f"{done} the summary on {service.url}: {result.verdict}, {commit[:10]}."
    if any(finding.is_open for finding in result.findings):
        yield _post_remarks(result, service, commit)


def _post_remarks(result: Result, service: Service, commit: str) -> str:
    patches = {patch.path: patch for patch in service.patches()}
    earlier = [trace for c in service.own_inline_comments() if (trace := comments.read_trace(c.body))]
    files = {comments.short_digest(patch.path) for patch in patches.values() if not patch.is_deletion}
    may_have_moved = result.subject.base_reason.startswith(TRIAL_MERGE)
    findings, remarks, repeated = open_findings(result), list[Remark](), 0
    for finding in findings:
        if (patch := patches.get(finding.file)) is None:
            continue
        trace = comments.trace_of(finding)
        if any(trace.repeats(each, files) for each in earlier):
            repeated += 1
        elif len(remarks) < MOST_REMARKS and (at := place(finding, patch, may_have_moved=may_have_moved)):
            label, size = service.suggestion_label(at), service.longest_comment
            remarks.append(Remark(at, comments.inline_body(finding, at, label=label, size=size)))
    if remarks:
        if service.head() != commit:
            return "No inline comment was posted: a new commit was pushed meanwhile."
        service.add_remarks(remarks, commit)
    rest = len(findings) - len(remarks) - repeated
    return (
        f"Posted {counted(len(remarks), 'inline comment')}; {repeated:,} there already, {rest:,} not inline."
    )
