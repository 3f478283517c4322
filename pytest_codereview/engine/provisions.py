"""What any use of the model draws from a setting: the store, the evidence and the spending limit."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from pytest_codereview.backends.prices import priced
from pytest_codereview.backends.protocol import Backend
from pytest_codereview.engine.budget import Limit, choose_limit, parse_limit
from pytest_codereview.engine.setting import Setting
from pytest_codereview.engine.store import Store
from pytest_codereview.evidence.pack import Pack, gather
from pytest_codereview.extensions import merged_answers
from pytest_codereview.judgement.result import Usage


def open_store(setting: Setting, notify: Callable[[str], None]) -> Store:
    options, git_folder = setting.options, setting.change.repository.common_dir
    folder = options.cwd / options.cache if options.cache else git_folder / "codereview"
    return Store(folder, setting.config.limits.store_megabytes, notify)


def gather_evidence(setting: Setting) -> Pack:
    references = merged_answers("codereview_evidence", change=setting.change) | setting.references
    return gather(setting.change, config=setting.config, documents=setting.documents, references=references)


def spending_limit(setting: Setting, models: Collection[str]) -> Limit:
    asked, prices = setting.options.budget or setting.catalogue.profile.budget, setting.config.prices
    unpriced = {model for model in models if priced(Usage(input_tokens=1), model, prices).cost_usd is None}
    return choose_limit(parse_limit(asked) if asked else None, unpriced)


def server_of(backend: Backend) -> str:
    """For keys: another server may give another model the same name, but another port is the same server."""
    return re.sub(r":\d+", "", backend.destination)
