"""Path patterns, written as in .gitignore."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from pathspec import GitIgnoreSpec

CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f]")


class Globs:
    """Patterns that guard something fold case, so that `Auth/` cannot escape `auth/`."""

    def __init__(self, patterns: Iterable[str], *, fold_case: bool = True) -> None:
        self.patterns = tuple(patterns)
        self._fold_case = fold_case
        self._spec = GitIgnoreSpec.from_lines(map(self._fold, self.patterns), backend="simple")

    def matching(self, path: str) -> str | None:
        """The pattern that matches `path`, if one does."""
        # A newline in a folder's name would otherwise escape `**`.
        result = self._spec.check_file(CONTROL_CHARACTERS.sub("_", self._fold(path)))
        return self.patterns[result.index] if result.include and result.index is not None else None

    def _fold(self, text: str) -> str:
        """macOS may store an accent as a character of its own, where an editor types one for both."""
        return unicodedata.normalize("NFC", text.lower() if self._fold_case else text)


def check_glob(pattern: str) -> str:
    """Reject the spellings that would silently match nothing."""
    pattern = pattern.lstrip()
    if pattern.startswith("^") or pattern.endswith("$") or re.search(r"\(.*\|.*\)|\\\.", pattern):
        raise ValueError(f"'{pattern}' is a regular expression; write it as in .gitignore, such as docs/**")
    if re.search(r"\{.*,.*\}", pattern):
        raise ValueError(f"'{pattern}' uses braces, which match nothing; write one pattern for each choice")
    if re.search(r"\\[\w*]", pattern):
        raise ValueError(f"'{pattern}' uses backslashes; separate folders with /")
    if re.search(r"\n.|[,;] |[,;]\*|[/*][,;]|[/*] +\S| [*-]\S", pattern):
        raise ValueError(f"'{pattern}' holds several patterns; give each its own item in the list")
    pattern = re.sub(r"^(!?)\./", r"\1/", pattern.removesuffix("\n"))
    if not pattern.strip("!/ ") or pattern.startswith("#") or {".", ".."} & set(pattern.split("/")):
        raise ValueError(f"'{pattern}' matches nothing; write a pattern from the root, such as docs/**")
    try:
        Globs([pattern])
    except re.error as error:
        raise ValueError(f"'{pattern}' has a {error.msg}; write a range as [a-z]") from None
    return pattern
