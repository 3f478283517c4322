"""One comment as JSON holds it: GitHub's REST and GraphQL spellings, a labelled case's, or our own.

Only the fields named here are read, so a case's labels go no further.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, ValidationError

from pytest_codereview.change.masking import mask
from pytest_codereview.change.snapshot import split_lines
from pytest_codereview.council.replies import AnyCase
from pytest_codereview.errors import ReviewError
from pytest_codereview.hosting.comments import read_stamp, read_trace
from pytest_codereview.judgement.finding import Side
from pytest_codereview.triage.comments import Comment, Spot

LONGEST_BODY = 262_144  # four times what GitHub accepts
# The review that carries our inline comments has no marker of its own.
OUR_REVIEW = re.compile(r"[\d,]+ new findings?\. The verdict is in the summary comment\.")
Line = Annotated[int, Field(ge=0, lt=2**31)]


def _named(*names: str, default: object = "") -> Any:
    return Field(default, validation_alias=AliasChoices(*(AliasPath(*name.split(".")) for name in names)))


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    id: str = _named("databaseId", "id")
    node: str = _named("node_id", "id")
    body: Annotated[str, Field(max_length=LONGEST_BODY)] = _named("body", "text")
    author: str = _named("user.login", "author.login", "author")
    url: str = _named("html_url", "url")
    state: str = ""
    reply_to: str = _named("in_reply_to_id", "replyTo.databaseId", "replyTo.id")
    resolved: bool | None = _named("resolved", "isResolved", default=None)
    path: str = _named("path", "file")
    subject: str = _named("subject_type", "subjectType")
    side: Annotated[Literal["left", "right"], AnyCase] = _named("side", "diffSide", default="right")
    line: Line = _named("end_line", "line", default=0)
    start_line: Line = _named("start_line", "startLine", "line", default=0)
    commit: str = _named("commit_id", "commit.oid")
    original_line: Line = _named("original_line", "originalLine", default=0)
    original_start_line: Line = _named("original_start_line", "originalStartLine", default=0)
    original_commit: str = _named("original_commit_id", "originalCommit.oid")
    hunk: str = _named("diff_hunk", "diffHunk")
    pull_request: str = _named("pull_request_url", "issue_url")

    def comment(self, position: int) -> Comment:
        body = self.body.replace("\r\n", "\n")
        return Comment(
            id=mask(self.id) or str(position),
            body=mask(body).strip(),
            author=mask(self.author),
            url=mask(self.url),
            spot=self._spot() if self.path.strip() else None,
            reply_to=mask(self.reply_to) if self.reply_to not in ("", self.id) else None,
            resolved=self.resolved,
            is_ours=bool(read_stamp(body) or read_trace(body) or OUR_REVIEW.fullmatch(body)),
        )

    def _spot(self) -> Spot:
        if self.subject.lower() == "file":
            return Spot(path=self.path)
        side: Side = "base" if self.side == "left" else "head"
        current = (self.start_line or self.line, self.line or self.start_line)
        original = (self.original_start_line or self.original_line, self.original_line)
        first, last = sorted(current if any(current) else original)
        # The host's hunk ends at the commented line.
        marks = (" ", "", "-" if side == "base" else "+")
        rows = [row[1:] for row in split_lines(self.hunk.replace("\r\n", "\n")) if row[:1] in marks]
        return Spot(
            path=self.path,
            side=side,
            line=last,
            length=last - first + 1,
            outdated=not any(current) and bool(last or rows),
            commit=self.commit if any(current) else self.original_commit,
            code=tuple(mask("\n".join(rows).removesuffix("\r")).split("\n")) if rows else (),
        )


def read_record(fields: Mapping[str, object], where: str) -> Record:
    try:
        record = Record.model_validate({name: value for name, value in fields.items() if value is not None})
    except ValidationError as failure:
        error = failure.errors()[0]
        name = ".".join(map(str, error["loc"]))
        raise ReviewError(f"{where}: '{name}' cannot be used: {error['msg']}. Correct it.") from None
    if record.line and not (record.path.strip() or record.reply_to):
        raise ReviewError(f"{where}: the comment has a line but no 'path'. Add the file's path.")
    return record
