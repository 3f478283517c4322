"""A triage for the terminal, as Markdown and as JSON. Comments and reasons stay text in each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import get_args

from pytest_codereview.phrases import counted
from pytest_codereview.reports import markup
from pytest_codereview.reports.terminal import NARROWEST, WIDEST, Page
from pytest_codereview.reports.text import clip, json_text, one_line, plain
from pytest_codereview.reports.wording import price, subject_text
from pytest_codereview.triage.answers import Action, Answer, Triage
from pytest_codereview.triage.asking import Quote

FORMAT_VERSION = 1
LONGEST_COMMENT_IN_TERMINAL = 240
ORDER: tuple[Action, ...] = get_args(Action)
BASES = {
    "no-request": "asks for nothing",
    "pre-existing": "not caused by this change",
    "withheld": "withheld",
    "failed": "not checked",
}
STATES = {"moved": "lines moved", "gone": "outdated: its lines were edited or removed"}


def terminal(triage: Triage, *, width: int) -> list[str]:
    """What needs nothing comes first, so that what does is still on the screen at the end."""
    page = Page(max(NARROWEST, min(width, WIDEST)), abridged=True)
    lines = [f"Triage of {subject_text(triage.subject)}"]
    for action in reversed(ORDER):
        for answer in _answers(triage, action):
            lines += ["", f"{action.upper()}  {one_line(_location(answer))}  ({one_line(_about(answer))})"]
            fields = [
                *page.field("Comment", clip(one_line(answer.comment.body), LONGEST_COMMENT_IN_TERMINAL))
            ]
            if answer.check.basis != "failed":  # each cause is given once, below
                fields += page.field("Why", answer.check.reason)
            if quote := answer.check.evidence:
                fields += [*page.field("Evidence", _cited(quote)), *page.code(quote.excerpt, quote.line)]
            lines += [line.text for line in fields]
    closing = [line.text for remark in _remarks(triage) for line in page.prose("", remark)]
    return [plain(line) for line in (*lines, "", *closing, _headline(triage))]


def markdown(triage: Triage) -> str:
    blocks = [
        f"# Triage: {_headline(triage)}",
        markup.inline(f"Checked against {subject_text(triage.subject)}."),
        *map(markup.inline, _remarks(triage)),
    ]
    for action in ORDER:
        sections = [block for answer in _answers(triage, action) for block in _section(answer)]
        blocks += [f"## {action.capitalize()}", *(sections or ["None."])]
    return "\n\n".join(blocks) + "\n"


def _section(answer: Answer) -> Iterator[str]:
    yield f"### {markup.code(_location(answer)) if answer.place else 'General comment'}"
    yield markup.inline(f"{_about(answer)} {answer.comment.url}")
    yield markup.fenced(answer.comment.body)
    yield markup.prose(answer.check.reason, "Why")
    if quote := answer.check.evidence:
        yield f"**Evidence:** {markup.code(_cited(quote))}"
        yield markup.fenced(quote.excerpt, markup.language_of(quote.file))


def record(triage: Triage) -> str:
    return json_text(
        {
            "version": FORMAT_VERSION,
            "complete": not triage.failures,
            "subject": asdict(triage.subject),
            "counts": {action: len(_answers(triage, action)) for action in ORDER},
            "comments": [_entry(answer) for answer in triage.answers],
            "notices": triage.notices,
            "usage": asdict(triage.usage),
        }
    )


def _entry(answer: Answer) -> dict[str, object]:
    comment, place = answer.comment, answer.place
    return {
        "id": comment.id,
        "answer": answer.action,
        **asdict(answer.check),
        "author": comment.author or None,
        "url": comment.url or None,
        "in_reply_to_id": comment.reply_to,
        "resolved": comment.resolved,
        "place": place
        and {
            "path": place.path,
            "side": place.side,
            "start_line": place.first or None,
            "line": place.last or None,
            "state": place.state,
        },
        "body": comment.body,
    }


def _answers(triage: Triage, action: Action) -> list[Answer]:
    return [answer for answer in triage.answers if answer.action == action]


def _location(answer: Answer) -> str:
    if (place := answer.place) is None:
        return "general comment"
    span = f":{place.first}" * bool(place.first) + f"-{place.last}" * (place.last > place.first)
    return f"{place.path}{span}{' (old file)' * (place.side == 'base')}"


def _about(answer: Answer) -> str:
    comment = answer.comment
    facts = (
        f"comment {comment.id}" + f" by {comment.author}" * bool(comment.author),
        comment.reply_to and f"reply to {comment.reply_to}",
        comment.resolved and "resolved",
        answer.place and STATES.get(answer.place.state),
        BASES.get(answer.check.basis),
    )
    return "; ".join(str(fact) for fact in facts if fact)


def _cited(quote: Quote) -> str:
    return f"{quote.file}:{quote.line}{' (removed by the change)' * (quote.side == 'base')}"


def _headline(triage: Triage) -> str:
    counts = ", ".join(f"{len(_answers(triage, action)):,} {action}" for action in ORDER)
    return f"{'INCOMPLETE, ' * bool(triage.failures)}{counted(len(triage.answers), 'comment')}: {counts}"


def _remarks(triage: Triage) -> Iterator[str]:
    yield from triage.notices
    for cause, number in Counter(answer.check.reason for answer in triage.failures).items():
        yield f"{counted(number, 'comment')} could not be checked. {cause}"
    usage, replayed = triage.usage, sum(answer.check.replayed for answer in triage.answers)
    work = f"{price(usage)} for {counted(usage.requests, 'request')} and {counted(usage.tokens, 'token')}"
    replay = f"; {counted(replayed, 'answer')} replayed from stored results" * bool(replayed)
    yield f"Cost: {work if usage.requests else 'none'}{replay}."
