"""Runs the computed lenses in this process, on the difference between two commits."""

import importlib
import time
from dataclasses import dataclass, field

from pytest_codereview.computed.protocol import NotApplicable, Scene
from pytest_codereview.config import Config

LENSES = ("secrets", "broken-references", "test-integrity", "duplicate-implementation")


@dataclass
class Run:
    findings: list = field(default_factory=list)
    notes: list = field(default_factory=list)
    seconds: dict = field(default_factory=dict)


def run_lenses(repo, base, head, lenses=LENSES):
    run = Run()
    try:
        change = repo.change(base=base, head=head)
        scene = Scene(change=change, config=Config(), options=repo.options(), note=run.notes.append)
        for lens in lenses:
            module = importlib.import_module(f"pytest_codereview.computed.{lens.replace('-', '_')}")
            started = time.perf_counter()
            try:
                run.findings += module.find(scene)
            except NotApplicable as reason:
                run.notes.append(str(reason))
            run.seconds[lens] = time.perf_counter() - started
    finally:
        repo.close()
    return run
