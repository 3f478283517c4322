"""Whether a person's sign-off is for the commit that was reviewed."""

from __future__ import annotations

from pytest_codereview.errors import ReviewError

SHORTEST_SIGN_OFF = 7


def sign_off(given: str | None, commit: str | None) -> tuple[bool, list[str]]:
    """Whether it applies, and notices. A stale one is no error: a push after an approval is ordinary."""
    sha = (given or "").strip().lower()
    if not sha:
        return False, []
    if len(sha) < SHORTEST_SIGN_OFF or sha.strip("0123456789abcdef"):
        raise ReviewError(f"--review-signed-off: '{sha}' is not a commit id. Give the one that was approved.")
    if commit and commit.startswith(sha):
        return True, []
    reviewed = commit[:10] if commit else "content that is not committed"
    return False, [f"The sign-off is for {sha[:10]}, but this review is of {reviewed}, so it does not apply."]
