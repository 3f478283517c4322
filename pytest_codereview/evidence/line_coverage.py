"""Line coverage, whichever tool measured it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

MOST_RANGES = 12


class Share(NamedTuple):
    ran: int
    of: int

    def is_under(self, percent: float) -> bool:
        return round(self.ran * 100 - percent * self.of, 6) < 0

    def __str__(self) -> str:
        # Rounded down, so that a figure under a floor never reads as the floor itself.
        return f"{self.ran * 1000 // self.of / 10:g}% ({self.ran} of {self.of})"


@dataclass(frozen=True)
class FileCoverage:
    ran: Mapping[int, bool]  # by executable line
    statement_of: Mapping[int, int] = field(default_factory=dict)  # the first line, for each line of one
    tests: Mapping[int, Set[str]] = field(default_factory=dict)

    def among(self, lines: Iterable[int]) -> dict[int, bool]:
        """The executable lines that stand for these, and whether each ran."""
        firsts = sorted({self.statement_of.get(line, line) for line in lines})
        return {line: self.ran[line] for line in firsts if line in self.ran}

    def tests_of(self, lines: Iterable[int]) -> list[str]:
        return sorted({test for line in self.among(lines) for test in self.tests.get(line, ())})

    def __or__(self, other: FileCoverage) -> FileCoverage:
        ran = {line: any(side.ran.get(line) for side in (self, other)) for line in {*self.ran, *other.ran}}
        return FileCoverage(ran, {**self.statement_of, **other.statement_of}, {**self.tests, **other.tests})


class Measured(NamedTuple):
    files: dict[str, FileCoverage]  # the changed ones
    paths: frozenset[str]  # every tracked file in the data


def share_of(ran: Mapping[int, bool]) -> Share:
    return Share(sum(ran.values()), len(ran))


def missed_ranges(ran: Mapping[int, bool]) -> str:
    """Such as `4, 9-12`. A range runs across lines that are not executable."""
    runs = [list(lines) for has_run, lines in groupby(sorted(ran), ran.__getitem__) if not has_run]
    ranges = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return ", ".join(ranges[:MOST_RANGES]) + " and more" * (len(ranges) > MOST_RANGES)
