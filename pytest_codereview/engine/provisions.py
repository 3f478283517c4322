"""What a run draws from its setting: the store, the evidence, the seats, the standards and the limit."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from pytest_codereview.backends.protocol import Backend
from pytest_codereview.council.routing import Seat, Seating, left_out_reason, seat_lenses
from pytest_codereview.engine.budget import Limit, choose_limit
from pytest_codereview.engine.history import Tracker
from pytest_codereview.engine.setting import Setting
from pytest_codereview.engine.store import Store
from pytest_codereview.evidence.pack import Pack, gather
from pytest_codereview.extensions import merged_answers
from pytest_codereview.judgement.adjudication import Standards
from pytest_codereview.judgement.identity import without_ordinal


def open_store(setting: Setting, notify: Callable[[str], None]) -> Store:
    options, git_folder = setting.options, setting.change.repository.common_dir
    folder = options.cwd / options.cache if options.cache else git_folder / "codereview"
    return Store(folder, setting.config.limits.store_megabytes, notify)


def gather_evidence(setting: Setting) -> Pack:
    references = merged_answers("codereview_evidence", change=setting.change) | setting.references
    return gather(setting.change, config=setting.config, documents=setting.documents, references=references)


def spending_limit(setting: Setting, models: Collection[str]) -> Limit:
    asked = setting.options.budget or setting.catalogue.profile.budget
    return choose_limit(asked, models, setting.config.prices)


def server_of(backend: Backend) -> str:
    """For keys: another server may give another model the same name, but another port is the same server."""
    return re.sub(r":\d+", "", backend.destination)


def seating_of(setting: Setting, pack: Pack | None) -> Seating:
    catalogue, config = setting.catalogue, setting.config
    if pack:
        context = {*pack.declared, *["intent"] * bool(setting.change.intent), *["gates"] * bool(config.gates)}
        return seat_lenses(
            catalogue, config.lenses, pack.passages, context=context, standard_for=pack.standard_for
        )
    seating = Seating({}, {})
    for lens in catalogue.lenses.values():
        reason = (
            left_out_reason(lens, catalogue, config.lenses) if setting.change.files else "the change is empty"
        )
        if reason:
            seating.skipped[lens.id] = reason
        else:
            seating.seats[lens.id] = Seat(lens=lens, scope=())
    return seating


def standards_of(setting: Setting, tracker: Tracker) -> Standards:
    recalled = tracker.first_severities([without_ordinal(entry.id) for entry in setting.suppressions])
    policy = setting.config.policy
    return Standards(
        today=setting.today,
        min_confidence=policy.min_confidence,
        min_evidence_chars=policy.min_evidence_chars,
        whole_files=setting.change.whole_files,
        dismissals=[
            entry.as_dismissal(recalled.get(without_ordinal(entry.id))) for entry in setting.suppressions
        ],
    )
