"""Path patterns, written as in .gitignore."""

from __future__ import annotations

import re
from collections.abc import Iterable

from pathspec import GitIgnoreSpec

CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f]")


class Globs:
    """Patterns that guard something fold case, so that `Auth/` cannot escape `auth/`."""

    def __init__(self, patterns: Iterable[str], *, fold_case: bool = True) -> None:
        self.patterns = tuple(patterns)
        self._fold = str.lower if fold_case else str
        self._spec = GitIgnoreSpec.from_lines(map(self._fold, self.patterns), backend="simple")

    def matching(self, path: str) -> str | None:
        """The pattern that matches `path`, if one does."""
        # A newline in a folder's name would otherwise escape `**`.
        result = self._spec.check_file(CONTROL_CHARACTERS.sub("_", self._fold(path)))
        return self.patterns[result.index] if result.include and result.index is not None else None


def check_glob(pattern: str) -> str:
    """Reject the spellings that would silently match nothing."""
    if re.search(r"\{.*,.*\}", pattern):
        raise ValueError(f"'{pattern}' uses braces, which match nothing; write one pattern for each choice")
    if re.search(r"\\[\w*]", pattern):
        raise ValueError(f"'{pattern}' uses backslashes; separate folders with /")
    if not pattern.strip() or pattern.startswith("#"):
        raise ValueError(f"'{pattern}' matches nothing; write a pattern such as docs/**")
    pattern = "/" + pattern.removeprefix("./") if pattern.startswith("./") else pattern
    Globs([pattern])
    return pattern
