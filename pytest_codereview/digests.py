"""Short, stable names for content."""

import hashlib
import json


def digest(*parts: object, length: int = 24) -> str:
    """A hash of values that JSON can hold. It is the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:length]
