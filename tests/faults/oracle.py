"""Judges a run from outside. It imports nothing of the product, and restates the documented rules."""

import json
import re
import signal
from dataclasses import dataclass
from xml.etree import ElementTree

VERDICTS = {
    "gate-failed": "REQUEST_CHANGES",
    "critical-finding": "REQUEST_CHANGES",
    "major-findings": "REQUEST_CHANGES",
    "incomplete": "INCOMPLETE",
}
USAGE_ERROR, INTERRUPTED = 4, (2, 130, -signal.SIGINT)
KINDS = ("false APPROVE", "hang", "orphan", "traceback", "disagreement", "wrong verdict", "litter")
# pytest's own capturing fails when no folder at all takes a file. Counted, but no plugin can prevent it.
NO_PYTEST = "pytest could not start"


@dataclass(frozen=True, kw_only=True)
class Truth:
    is_flawed: bool
    gate_passes: bool
    is_read: bool  # every lens has given a whole, valid reply on the present code
    is_healthy: bool  # nothing happened that may cost the verdict
    is_signalled: bool
    lacks_room: bool

    @property
    def may_approve(self):
        return self.is_read and self.gate_passes and not self.is_flawed


@dataclass(frozen=True, kw_only=True)
class Seen:
    status: int | None  # None for a hang
    output: str
    files: dict  # the report folder's text, by name

    @property
    def views(self):
        """(verdict, fired rules) according to each view that exists."""
        views = {}
        if said := re.search(r"^Verdict: (\w+)", self.output, re.MULTILINE):
            views["terminal"] = said[1], re.findall(r"^  Rule: +([\w-]+):", self.output, re.MULTILINE)
        if "review.json" in self.files:
            record = json.loads(self.files["review.json"])
            views["JSON"] = record["verdict"], [rule["id"] for rule in record["rules"] if rule["fired"]]
        if "junit.xml" in self.files:
            suite = ElementTree.fromstring(self.files["junit.xml"])
            red = [c.get("name") for c in suite.iter("testcase") if {"failure", "error"} & {e.tag for e in c}]
            rules = [name[5:-1] for name in red if name.startswith("rule[")]
            views["JUnit"] = suite.find(".//property[@name='verdict']").get("value"), rules or red
        return views

    @property
    def verdict(self):
        return self.views.get("terminal", ("none",))[0]


def violations(seen, truth):
    """Yields (kind, explanation)."""
    if seen.status is None:
        yield "hang", "it had to be killed"
        return
    views = seen.views
    approves = seen.status == 0 or any(verdict == "APPROVE" for verdict, _ in views.values())
    if approves and not truth.may_approve:
        yield "false APPROVE", str(truth)
    if truth.lacks_room and seen.status == 1 and _is_pytests_own_crash(seen.output):
        yield NO_PYTEST, "no temporary folder takes a file"
        return
    for name, text in {"the terminal": seen.output, **seen.files}.items():
        if re.search(r"Traceback \(most recent|INTERNALERROR|Fatal Python error", text):
            yield "traceback", f"in {name}"
    expected = "APPROVE" if truth.may_approve else "REQUEST_CHANGES"
    if truth.is_healthy and seen.verdict != expected:
        yield "wrong verdict", f"{seen.verdict}, not {expected}"
    if problem := _disagreement(seen, views, truth):
        yield "disagreement", f"{problem}: status {seen.status}, {views}"


def _is_pytests_own_crash(output):
    signs = ("start_global_capturing", "No usable temporary directory")
    return all(sign in output for sign in signs) and "pytest_codereview" not in output


def _disagreement(seen, views, truth):
    was_stopped = truth.is_signalled and (seen.status < 0 or seen.status in INTERRUPTED)
    says_why = re.search(r"^(ERROR|pytest-codereview): ", seen.output, re.MULTILINE | re.IGNORECASE)
    if not views:
        was_refused = truth.lacks_room and says_why and seen.status == USAGE_ERROR
        return None if was_stopped or was_refused else "no verdict"
    verdict, fired = first = next(iter(views.values()))
    if any(view != first for view in views.values()):
        return "the views differ"
    if verdict != (VERDICTS.get(fired[0]) if fired else "APPROVE"):
        return "the verdict does not follow from the rules"
    status = 1 if "REQUEST_CHANGES" in map(VERDICTS.get, fired) else 11 if fired else 0
    if seen.status != status and not was_stopped:
        return "the status does not follow from the rules"
    if len(views) < 3 and not was_stopped and not (truth.lacks_room and says_why and seen.status):
        return "a view is missing"
    return None
