"""Decides, for each changed file, whether lenses may, can and should read it."""

from __future__ import annotations

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Sequence
from dataclasses import replace

from pytest_codereview.change.globs import Globs
from pytest_codereview.change.kinds import is_program, kind_of
from pytest_codereview.change.model import FileChange, Hunk
from pytest_codereview.change.notebooks import is_notebook
from pytest_codereview.change.snapshot import SUBMODULE_MODE, Snapshot, split_lines

DEFAULT_EXCLUSIONS = {
    "vendored": "vendor/ _vendor/ third_party/ node_modules/ site-packages/ .venv/",
    "generated": "*.min.js *.min.css *.js.map *.css.map *.pb.go *_pb2.py *_pb2.pyi *_pb2_grpc.py *.g.cs "
    "*.Designer.cs *.generated.* *.snap __pycache__/ /dist/",
}
DEFAULT_NEVER_SEND = (
    *(".env", ".env.*", "*.env", "!.env/", "!.env.example", "!.env.sample", "!.env.template"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.tfstate"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".netrc", ".pypirc", ".git-credentials"),
)
LFS_POINTER = "version https://git-lfs.github.com/spec/"
CHARACTERS_PER_LINE = 200
LONGEST_LINE = 50_000


class Exclusions:
    def __init__(self, exclude: Sequence[str], never_send: Sequence[str]) -> None:
        self.never_send = Globs([*DEFAULT_NEVER_SEND, *never_send])
        self._rule_names = {
            pattern: rule for rule, patterns in DEFAULT_EXCLUSIONS.items() for pattern in patterns.split()
        }
        self._excluded = Globs([*self._rule_names, *exclude], fold_case=False)

    def rule_for(self, path: str) -> str | None:
        if pattern := self._excluded.matching(path):
            return f"{self._rule_names.get(pattern, 'exclude')} ({pattern})"
        return "lockfile" if kind_of(path) == "lockfile" else None

    def apply(self, file: FileChange, base: Snapshot, head: Snapshot) -> FileChange:
        old_rule, rule = self.rule_for(file.old_path), self.rule_for(file.path)
        # A move out of sight is still reviewed, so the rule must hold for both names.
        if rule and old_rule:
            return replace(file, excluded_by=rule)
        if any(entry and entry.mode == SUBMODULE_MODE for entry in (file.old, file.new)):
            return replace(
                file, unreadable="a submodule pointer: the code behind it is not in this repository"
            )
        is_code = is_program(file.path) or is_program(file.old_path) or file.kind in ("infra", "manifest")
        if pattern := self.never_send.matching(file.path) or self.never_send.matching(file.old_path):
            if is_code:
                return replace(file, unreadable=f"source code that matches never-send ({pattern})")
            return replace(file, excluded_by=f"never-send ({pattern})")
        text = head.text(file.path) if file.new else base.text(file.old_path)
        if text is None or text.startswith(LFS_POINTER):
            return _without_text(file, head, is_pointer=text is not None, is_code=is_code)
        if is_notebook(file.path) and file.status == "modified" and not file.hunks:
            return replace(file, excluded_by="notebook outputs")
        if old_rule and text:  # nobody reviewed it where it came from
            file = replace(file, hunks=(Hunk(range(1, 1), range(1, len(split_lines(text)) + 1)),))
        return _measured(file, base, head)


def _without_text(file: FileChange, head: Snapshot, *, is_pointer: bool, is_code: bool) -> FileChange:
    # Settings and scripts that Windows saved as UTF-16 are no more binary than code is.
    signs = (b"#!", *([BOM_UTF16_LE, BOM_UTF16_BE] if file.kind == "config" else []))
    is_code = is_code or (head.content(file.path) or b"").startswith(signs)
    if not is_code or not file.new:
        return replace(file, excluded_by="Git LFS pointer" if is_pointer else "binary")
    if is_pointer:
        return replace(file, unreadable="source code kept in Git LFS")
    return replace(
        file,
        unreadable="source code with NUL bytes; if it is UTF-16, save it as UTF-8 or set "
        "working-tree-encoding in .gitattributes; if it is not code, list it under `exclude`",
    )


def _measured(file: FileChange, base: Snapshot, head: Snapshot) -> FileChange:
    old = split_lines(base.text(file.old_path) or "") if file.removed else []
    new = split_lines(head.text(file.path) or "") if file.added else []
    lengths = [
        len(line)
        for hunk in file.hunks
        for lines, span in ((old, hunk.removed), (new, hunk.added))
        for line in lines[span.start - 1 : span.stop - 1]
    ]
    size = max(len(lengths), sum(lengths) // CHARACTERS_PER_LINE)
    too_long = max(lengths, default=0) > LONGEST_LINE
    reason = (
        f"a changed line is over {LONGEST_LINE:,} characters; if it is generated, list it under `exclude`"
    )
    return replace(file, reviewable_lines=size, unreadable=reason if too_long else None)
