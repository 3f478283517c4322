"""Names of files and branches, which may hold a token too."""

from __future__ import annotations

from pytest_codereview.change.git import split_paths
from pytest_codereview.change.masking import MASK, find_secrets
from pytest_codereview.digests import digest


def masked_name(name: str) -> str:
    """Each token becomes a mask of its own, so that two files never come to share a name."""
    pieces, position = [], 0
    for secret in find_secrets(name, suspects=False):
        pieces += [
            name[position : secret.start],
            f"{MASK}_{digest(name[secret.start : secret.end], length=8)}",
        ]
        position = secret.end
    return "".join([*pieces, name[position:]])


def masked_paths(listing: bytes) -> list[str]:
    """Git's NUL-separated output, with the names that the rest of the review knows the files by."""
    joined = masked_name("\0".join(split_paths(listing)))  # one scan: a tree has many thousands
    return joined.split("\0") if joined else []
