"""One triage from start to end."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pytest_codereview import statuses
from pytest_codereview.change.git import find_root
from pytest_codereview.engine.setting import Setting, open_setting
from pytest_codereview.errors import ReviewError
from pytest_codereview.options import Options
from pytest_codereview.reports.folder import replace_triage
from pytest_codereview.reports.text import plain
from pytest_codereview.triage import views
from pytest_codereview.triage.checking import Checker
from pytest_codereview.triage.comments import Discussion
from pytest_codereview.triage.github import read_pull_request
from pytest_codereview.triage.reading import read_files


def run_triage(options: Options, files: Sequence[str], *, case: str | None) -> int:
    root = find_root(options.cwd, options.environment)
    out = options.report_folder(root)
    if given := [name for name in files if (options.cwd / name).resolve() == (out / "triage.json").resolve()]:
        raise ReviewError(f"{given[0]} is where the result goes, and would be lost. Give it another name.")
    replace_triage(out, {})
    if options.pr and not files:
        discussion = read_pull_request(options.pr, options)
    else:
        discussion = read_files(files, cwd=options.cwd, case=case)
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="codereview-", ignore_cleanup_errors=True)
        )
        setting = _open(options, discussion, Path(scratch))
        cleanup.callback(setting.change.repository.close)
        triage = Checker(setting, _tell).triage(discussion)
    try:
        paths = replace_triage(
            out, {"triage.md": views.markdown(triage), "triage.json": views.record(triage)}
        )
    finally:
        print("\n".join(views.terminal(triage, width=shutil.get_terminal_size().columns)))
    print(plain(f"Report: {paths[0]} (also {paths[1].name})"))
    return statuses.INCOMPLETE if triage.failures else 0


def _open(options: Options, discussion: Discussion, scratch: Path) -> Setting:
    options = replace(options, no_exec=True)
    if not options.pr:
        options = replace(options, base=options.base or discussion.base, head=options.head or discussion.head)
    try:
        setting = open_setting(options, scratch)
    except ReviewError as error:
        if discussion.head and discussion.head in str(error):
            raise ReviewError(
                f"The comments are on {discussion.head}, which is not in this clone. "
                "Fetch it, or run the triage in a clone of their repository."
            ) from None
        raise
    if not setting.change.files:
        setting.change.repository.close()
        # On the wrong branch, every comment would look as if it had been dealt with.
        raise ReviewError(
            "There is no change to check the comments against. Check out the branch that they are on, "
            "or give --review-base and --review-head, or --review-pr."
        )
    return setting


def _tell(text: str) -> None:
    print(plain(text), file=sys.stderr)
