"""Gets an answer for every comment: from the store, from the model, or else `investigate`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property, partial

from pytest_codereview.backends.choice import choose_backend
from pytest_codereview.backends.protocol import CHARACTERS_PER_TOKEN, BackendError, Request
from pytest_codereview.change.masking import mask
from pytest_codereview.council.conversation import Conversation, request_for
from pytest_codereview.council.sources import Sources
from pytest_codereview.council.tools import Read, Toolbox
from pytest_codereview.digests import digest
from pytest_codereview.engine.budget import Budget
from pytest_codereview.engine.dispatch import Dispatcher
from pytest_codereview.engine.parts import split_into_parts
from pytest_codereview.engine.plan import Part
from pytest_codereview.engine.provisions import gather_evidence, open_store, server_of, spending_limit
from pytest_codereview.engine.setting import Setting
from pytest_codereview.engine.threads import spawn
from pytest_codereview.errors import ReviewError
from pytest_codereview.phrases import counted
from pytest_codereview.triage.answers import Answer, Check, Triage, check_from
from pytest_codereview.triage.asking import Opinion, parse_opinion, triage_task, verified
from pytest_codereview.triage.comments import Comment, Discussion, threads
from pytest_codereview.triage.placing import Place, place

ACCOUNT = "triage"
WITHHELD = Check(
    basis="withheld", reason="Its file matches never-send, so no model saw it. Check it yourself."
)


@dataclass(frozen=True)
class Stored:
    opinion: Opinion
    reads: tuple[Read, ...]


@dataclass(frozen=True)
class Question:
    comment: Comment
    place: Place | None
    request: Request | None  # None where nothing may be sent
    key: str = ""


class Checker:
    def __init__(self, setting: Setting, tell: Callable[[str], None]) -> None:
        options, change, config = setting.options, setting.change, setting.config
        self._setting, self._tell = setting, tell
        self._model = config.models.judgement
        self._sources, self._toolbox = Sources(change), Toolbox(change)
        self._notices: set[str] = set()
        self._store = open_store(setting, self._notices.add)
        self._limit = spending_limit(setting, [self._model])
        self._backend = choose_backend(options)
        self._dispatcher = Dispatcher(self._backend, Budget(self._limit, config.prices, 1), config, tell)

    def triage(self, discussion: Discussion) -> Triage:
        questions = [question for thread in threads(discussion.comments) for question in self._pose(thread)]
        # Comments that say the same of the same code share a key, and so a request.
        by_key = {question.key: question for question in questions if question.request}
        checks = {"": WITHHELD} | ({} if self._setting.options.fresh else self._recall(list(by_key)))
        pending = [question for key, question in by_key.items() if key not in checks]
        if pending:
            self._tell(
                f"Checking {counted(len(pending), 'comment')}; budget {self._limit}; "
                f"code and comments go to {self._backend.destination}"
            )
        self._dispatcher.restart_clock()
        running: dict[str, Future[Check]] = {q.key: spawn(partial(self._ask, q)) for q in pending}
        checks |= {key: future.result() for key, future in running.items()}
        self._store.tidy()
        self._store.close()
        return Triage(
            subject=self._setting.change.subject,
            answers=tuple(Answer(q.comment, q.place, checks[q.key]) for q in questions),
            usage=self._dispatcher.usage[ACCOUNT],
            notices=(*discussion.notices, *sorted(self._notices)),
        )

    def _pose(self, thread: Sequence[Comment]) -> list[Question]:
        spot = next((comment.spot for comment in thread if comment.spot), None)
        where = place(spot, self._sources) if spot else None
        comments = [comment for comment in thread if not comment.is_ours]
        if where and where.state == "withheld":
            return [Question(comment, where, None) for comment in comments]
        questions = []
        for comment in comments:
            task = triage_task(comment, thread, where, self._setting.change)
            request = request_for(self._model, self._part_for(comment, where).shared, task)
            questions.append(Question(comment, where, request, self._key(request)))
        return questions

    @cached_property
    def _parts(self) -> list[Part]:
        """Laid out as a review lays them out, so that the two share their cached prefixes."""
        setting, change = self._setting, self._setting.change
        pack = gather_evidence(setting)
        most_characters = setting.config.limits.part_tokens * CHARACTERS_PER_TOKEN
        groups = split_into_parts(pack.passages, most_characters, by_subsystem=False) or [[]]
        return [Part(tuple(group), pack, change.intent) for group in groups]

    def _part_for(self, comment: Comment, where: Place | None) -> Part:
        def relevance(part: Part) -> tuple[bool, bool, int]:
            in_file = [p for p in part.passages if where and p.file.path == where.path]
            covers = any(p.covers(where.side, where.first, where.last) for p in in_file if where)
            names = {passage.file.path.rpartition("/")[2] for passage in part.passages}
            return covers, bool(in_file), sum(name in comment.body for name in names)

        return max(self._parts, key=relevance)

    def _key(self, request: Request) -> str:
        server = server_of(self._backend)
        return digest(
            ACCOUNT, server, request.model, request.system, request.schema, request.shared, request.task
        )

    def _recall(self, keys: Sequence[str]) -> dict[str, Check]:
        """An answer stands while its prompt, its quote and all that its tools showed are the same."""
        checks = {}
        for key, stored in self._store.get(Stored, keys).items():
            opinion = stored.opinion
            quote = opinion.quote and verified(opinion.quote, self._sources)
            if bool(quote) == bool(opinion.quote) and all(map(self._toolbox.still_holds, stored.reads)):
                checks[key] = check_from(replace(opinion, quote=quote), replayed=True)
        return checks

    def _ask(self, question: Question) -> Check:
        rejected: list[str] = []

        def keep_invalid(reply: str) -> str:
            rejected.append(mask(reply))
            return "triage.json"

        assert question.request
        # No refutations follow, so nothing of the budget is held back for them.
        send = partial(self._dispatcher.send, lenses=[ACCOUNT], may_use_reserve=True)
        conversation = Conversation(question.request, send, self._toolbox, keep_invalid)
        try:
            opinion = conversation.ask(partial(parse_opinion, place=question.place, sources=self._sources))
        except (BackendError, ReviewError) as error:
            return Check(basis="failed", reason=mask(str(error)), rejected_reply=next(iter(rejected), None))
        self._store.update(Stored, [question.key], lambda *_: Stored(opinion, tuple(conversation.reads)))
        return check_from(opinion, replayed=False)
