"""Everything that is fixed before a review starts: the change, and the rules that it is held to."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast, get_args

from pytest_codereview.change.exclusions import Exclusions
from pytest_codereview.change.git import Repository
from pytest_codereview.change.globs import CONTROL_CHARACTERS, Globs
from pytest_codereview.change.masking import mask
from pytest_codereview.change.model import Change, FileChange
from pytest_codereview.change.snapshot import CommittedFiles, Documents, Snapshot, WorkingFiles, decode
from pytest_codereview.change.target import Target, freeze, resolve_target
from pytest_codereview.config import (
    CONFIG_FOLDER,
    CONFIG_PATH,
    Config,
    DepthChoice,
    Suppression,
    parse_config,
)
from pytest_codereview.council.catalogue import Catalogue, load_catalogue
from pytest_codereview.digests import digest
from pytest_codereview.errors import ReviewError, suggest
from pytest_codereview.judgement.claims import find_claims
from pytest_codereview.judgement.result import FileResult, Policy, Review
from pytest_codereview.judgement.sign_off import sign_off
from pytest_codereview.options import Options
from pytest_codereview.phrases import some


@dataclass(frozen=True, kw_only=True)
class Setting:
    options: Options
    change: Change
    config: Config
    documents: Documents  # the trusted source of whatever the configuration refers to
    catalogue: Catalogue
    depth: DepthChoice
    suppressions: tuple[Suppression, ...]
    references: dict[str, str]
    today: datetime.date
    review: Review  # with no gate or lens yet

    @property
    def is_too_large(self) -> bool:
        return sum(f.reviewable_lines for f in self.change.files) > self.config.policy.max_reviewable_lines


def open_setting(options: Options, scratch: Path) -> Setting:
    repository = Repository(options.cwd, options.environment, scratch)
    trusted = options.in_ci or bool(options.pr)
    documents: Documents = WorkingFiles(repository.root)
    origin = "the working tree"
    if trusted:
        target = _inbound(repository, options) if options.pr else resolve_target(repository, options)
        documents = CommittedFiles(Snapshot(repository, target.base.target))
        origin = f"the target, {target.base.target[:10]}"
    config, source = _read_config(options, documents, origin)
    catalogue = load_catalogue(documents, config, options.profile)
    if not trusted:
        target = resolve_target(repository, replace(options, head=options.head or catalogue.profile.head))
    change = freeze(repository, target, options, Exclusions(config.exclude, config.never_send))

    signed_off, notices = sign_off(options.signed_off, change.subject.commit)
    suppressions = config.policy.suppressions
    if trusted and not options.config and CONFIG_PATH in change.by_path:
        try:
            proposed = _read_config(options, CommittedFiles(change.head), "the head")[0].policy.suppressions
        except ReviewError as error:
            if signed_off:
                raise
            proposed = ()
            notices.append(
                f"Once merged, this change's configuration would stop every review: {mask(str(error))}"
            )
        added = tuple(entry for entry in proposed if entry not in suppressions)
        if signed_off:
            suppressions += added
        elif added:
            names = some(entry.id for entry in added)
            notices.append(
                f"This change dismisses {names}. That applies once a maintainer approves this commit."
            )
    today = datetime.datetime.now(datetime.UTC).date()
    notices += [
        f"The suppression of {entry.id} expired on {entry.expires}. Remove or renew it."
        for entry in suppressions
        if entry.expires < today
    ]
    files = _file_results(change, config, options, documents)
    if not trusted and any(file.is_review_config for file in files):
        notices.append("This change edits the review's configuration. In CI, that needs a person's sign-off.")
    house_rules = [
        (path, documents.text(path)) for path in documents.paths_under(CONFIG_FOLDER) if path.endswith(".md")
    ]
    policy = Policy(
        digest=digest(config.model_dump(), house_rules, catalogue.profile_name),
        source=source,
        profile=catalogue.profile_name,
        max_reviewable_lines=config.policy.max_reviewable_lines,
        major_count_blocks=config.policy.major_count_blocks,
        trusted=trusted,
        strict_scope=config.policy.strict_scope,
        advisory=options.advisory,
        signed_off=signed_off,
    )
    return Setting(
        options=options,
        change=change,
        config=config,
        documents=documents,
        catalogue=catalogue,
        depth=_depth(options.depth or catalogue.profile.depth),
        suppressions=suppressions,
        references=dict(_reference(options, given) for given in options.context),
        today=today,
        review=Review(
            subject=change.subject,
            policy=policy,
            files=files,
            # Only the latest word counts: an earlier commit may have been right when it was made.
            claims=find_claims([change.description, *change.commits[-1:]]) if change.files else (),
            notices=tuple(notices),
        ),
    )


def _inbound(repository: Repository, options: Options) -> Target:
    from pytest_codereview.hosting.inbound import fetch_pull_request

    return fetch_pull_request(repository, options)


def _read_config(options: Options, documents: Documents, origin: str) -> tuple[Config, str]:
    if options.config:
        text = _read_file(options, options.config, "--review-config")
        return parse_config(text, options.config), f"{options.config}, given by --review-config"
    if (found := documents.text(CONFIG_PATH)) is not None:
        return parse_config(found, CONFIG_PATH), f"{CONFIG_PATH} from {origin}"
    for path in documents.paths_under(CONFIG_FOLDER):
        if path.lower() in (CONFIG_PATH, f"{CONFIG_FOLDER}/config.yaml"):
            raise ReviewError(
                f"{path} in {origin} cannot be used. Save it as UTF-8 text named {CONFIG_PATH}."
            )
    return Config(), "defaults"


def _read_file(options: Options, name: str, option: str) -> str:
    try:
        return decode((options.cwd / Path(name).expanduser()).read_bytes())
    except OSError as error:
        raise ReviewError(f"{option}: '{name}' cannot be read: {error.strerror}. Check the path.") from None


def _reference(options: Options, given: str) -> tuple[str, str]:
    label, equals, name = given.partition("=")
    if not (label and equals and name):
        raise ReviewError(f"--review-context: '{given}' should be LABEL=FILE, such as spec=docs/spec.md.")
    if sum(other.startswith(f"{label}=") for other in options.context) > 1:
        raise ReviewError(f"--review-context: the label '{label}' is repeated. Give each file its own.")
    return label, _read_file(options, name, "--review-context")


def _depth(name: str) -> DepthChoice:
    if name not in get_args(DepthChoice):
        raise ReviewError(
            f"--review-depth: there is no depth '{name}'. {suggest(name, get_args(DepthChoice))}"
        )
    return cast("DepthChoice", name)


def _file_results(
    change: Change, config: Config, options: Options, documents: Documents
) -> tuple[FileResult, ...]:
    reserved = Globs(config.policy.always_human)
    root = change.repository.root
    given_config = (options.cwd / options.config).resolve() if options.config else None
    folder = f"{documents.real_path(CONFIG_FOLDER)}/"
    linked = set(map(documents.real_path, documents.paths_under(CONFIG_FOLDER)))

    def reserved_by(path: str) -> str | None:
        is_disguised = reserved.patterns and CONTROL_CHARACTERS.search(path)
        return reserved.matching(path) or ("a control character in its name" if is_disguised else None)

    def is_config(path: str) -> bool:
        is_linked = path in linked or path.startswith(folder)
        return path.lower().partition("/")[0] == CONFIG_FOLDER or is_linked or root / path == given_config

    def result(file: FileChange) -> FileResult:
        return FileResult(
            path=file.path,
            old_path=file.old_path if file.status == "renamed" else None,
            kind=file.kind,
            added=file.added,
            removed=file.removed,
            reviewable_lines=file.reviewable_lines,
            excluded_by=file.excluded_by,
            unreadable=file.unreadable,
            reserved_by=reserved_by(file.path) or reserved_by(file.old_path),
            is_review_config=not change.whole_files and (is_config(file.path) or is_config(file.old_path)),
        )

    untracked = (
        FileResult(path=path, kind="config", excluded_by="untracked: `git add` it to have it reviewed")
        for path in change.untracked
        if change.files and path not in change.by_path
    )
    return (*map(result, change.files), *untracked)
