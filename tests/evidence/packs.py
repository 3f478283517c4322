"""What the tests of the evidence pack share."""

from collections import Counter

from pytest_codereview.change.snapshot import split_lines
from pytest_codereview.config import Config
from pytest_codereview.evidence.pack import gather
from pytest_codereview.evidence.passages import shorten


def pack_of(repo, *, references=None, documents=None, base=None, head="HEAD", **settings):
    config = Config.model_validate({key.replace("_", "-"): value for key, value in settings.items()})
    change = repo.change(base=base, head=head, exclude=config.exclude, never_send=config.never_send)
    return gather(change, config=config, documents=documents or change.head, references=references or {})


def rendered(pack, passages=None):
    labels = {passage: f"P{number}" for number, passage in enumerate(pack.passages, 1)}
    return pack.render(pack.passages if passages is None else passages, labels=labels)


def check_invariants(change, passages):
    """Each changed line is shown exactly once, and each row is what stands at its number."""
    for file in change.files:
        own = [passage for passage in passages if passage.file is file]
        assert own or not file.is_reviewable, file.path
        assert all(passage.note or passage.changed_lines for passage in own), file.path
        rows = [row for passage in own for row in passage.rows]
        for row in rows:
            line = change.shown(file.path, "base" if row.mark == "-" else "head")[row.number - 1]
            assert row.text == (line if row.mark != " " and file.is_reviewable else shorten(line)), file.path
        if not file.is_reviewable:
            assert not own or file.excluded_by == "lockfile"
            continue
        texts = change.base.text(file.old_path), change.head.text(file.path)
        if split_lines(texts[0] or "") != split_lines(texts[1] or ""):
            for mark, side in (("+", "head"), ("-", "base")):
                shown = Counter(row.number for row in rows if row.mark == mark)
                assert shown == Counter(file.changed_lines(side)), file.path
            assert not {row.number for row in rows if row.mark == " "} & file.changed_lines(), file.path
