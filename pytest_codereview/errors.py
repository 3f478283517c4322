"""The one exception that users are meant to see."""

from __future__ import annotations

from collections.abc import Iterable


class ReviewError(Exception):
    """Something that the user can put right. The message names the cause and the fix."""


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that names the valid spelling nearest to `wrong`."""
    import difflib

    choices = sorted(valid)
    nearest = difflib.get_close_matches(wrong, choices, n=1, cutoff=0.5)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Use one of: {', '.join(choices)}."
