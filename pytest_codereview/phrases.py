"""Counts and lists, as they stand in a sentence."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

MOST_NAMED = 5


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def listed(names: Sequence[str], most: int = MOST_NAMED) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def some(names: Iterable[str]) -> str:
    """Each once and in order, so that the order of arrival never shows."""
    return listed(sorted(set(names)))
