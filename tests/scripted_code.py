"""Replies that carry code: proofs and patches. Benchmarks use them too."""

import json
import textwrap

from tests import fake_api


def proof(test, exception="AssertionError", *, beside="", repair=()):
    """Each edit of `repair` is a file, its old lines and its new ones."""
    reason = f"{exception}: the result is wrong."
    ruling = {"outcome": "upheld", "reason": reason, "file": beside, "line": 0}
    edits = [fake_api.finding(file, 0, old, replacement=new) for file, old, new in repair]
    return fake_api.say(
        json.dumps({"findings": edits, "ruling": ruling | {"excerpt": textwrap.dedent(test)}})
    )


def edit(file, old, new, line=0):
    return {"file": file, "line": line, "old": old, "new": new}


def patch(*edits, summary="Handle the empty case"):
    return fake_api.say(json.dumps({"edits": list(edits), "summary": summary, "outcome": "fixed"}))


def no_patch(outcome, summary):
    return fake_api.say(json.dumps({"edits": [], "summary": summary, "outcome": outcome}))
