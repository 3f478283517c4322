"""review.json: the whole result, to be read by other programs and by later runs.

`python -m pytest_codereview.reports.record` regenerates the published schema.
"""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pytest_codereview.errors import ReviewError
from pytest_codereview.judgement.finding import worst_first
from pytest_codereview.judgement.result import FORMAT_VERSION, Result
from pytest_codereview.reports.text import json_text, one_line

SCHEMA_PATH = Path(__file__).with_name("review.schema.json")
LARGEST_RECORD = 200_000_000

_FIRST_KEYS = (
    *("version", "verdict", "risk", "rule", "next", "depth", "rules", "files", "gates", "lenses", "findings"),
    *("usage", "status", "reason"),
)
_FIRST_FINDING_KEYS = ("id", "lens", "severity", "file", "line", "disposition")


def dump_result(result: Result) -> str:
    """The same text for the same result, in whatever order its parts arrived."""
    record = asdict(
        replace(
            result,
            files=tuple(sorted(result.files, key=lambda file: file.path)),
            gates=tuple(sorted(result.gates, key=lambda gate: gate.id)),
            lenses=tuple(sorted(result.lenses, key=lambda lens: lens.id)),
            findings=tuple(sorted(result.findings, key=worst_first)),
            resolved=tuple(sorted(result.resolved, key=worst_first)),
        )
    )
    for key in ("findings", "resolved"):
        record[key] = [dict.fromkeys(_FIRST_FINDING_KEYS) | finding for finding in record[key]]
    return json_text(dict.fromkeys(_FIRST_KEYS) | record)


def load_result(path: Path) -> Result:
    from pydantic import TypeAdapter, ValidationError

    remedy = "Give the review.json that a review wrote."
    try:
        if path.stat().st_size > LARGEST_RECORD:
            raise ReviewError(f"{path} is over {LARGEST_RECORD // 10**6} MB. {remedy}")
        record = json.loads(path.read_bytes())
    except OSError as error:
        raise ReviewError(f"{path} cannot be read: {error.strerror}. {remedy}") from None
    except (ValueError, RecursionError) as error:
        raise ReviewError(f"{path} is not valid JSON: {error}. {remedy}") from None
    version = record.get("version") if isinstance(record, dict) else None
    if type(version) is not int or version < 1:
        raise ReviewError(f"{path} is not the result of a review: it has no format version. {remedy}")
    if version > FORMAT_VERSION:
        raise ReviewError(
            f"{path} has format version {version}, and this pytest-codereview reads up to {FORMAT_VERSION}. "
            "Upgrade pytest-codereview."
        )
    # The dataclass has defaults for these, and a record that lost its findings must not read as clean.
    if missing := [key for key in _FIRST_KEYS if key not in record]:
        raise ReviewError(f"{path} is damaged: '{missing[0]}' is missing. Run the review again.")
    try:
        return TypeAdapter(Result).validate_python(record)
    except ValidationError as failure:
        first = failure.errors()[0]
        problem = one_line(f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
        raise ReviewError(f"{path} is damaged at {problem}. Run the review again.") from None


def schema() -> dict[str, Any]:
    from pydantic import TypeAdapter

    generated = TypeAdapter(Result).json_schema(mode="serialization")
    for definition in (generated, *generated["$defs"].values()):
        definition["required"] = list(definition["properties"])  # every key is always written
        for field in definition["properties"].values():
            field.pop("title", None)
            field.pop("default", None)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | generated


if __name__ == "__main__":
    SCHEMA_PATH.write_bytes(json_text(schema()).encode())
