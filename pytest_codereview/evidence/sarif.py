"""Reads what a review needs from a SARIF 2.1 log."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from pytest_codereview.errors import ReviewError
from pytest_codereview.evidence.report_files import is_absolute, report_text

Level = Literal["error", "warning", "note", "none"]
# `npm run` and progress bars print before the document, and some tools a summary after it.
DOCUMENT_START = re.compile(r'^[ \t]*\{\s*"', re.MULTILINE)


@dataclass(frozen=True, kw_only=True, slots=True)
class Alert:
    """One live result. Its text is the tool's own, not masked."""

    rule: str
    level: Level
    message: str
    path: str  # absolute, or relative to where the tool ran; empty when it names no file
    line: int  # 0 for a whole file
    end_line: int
    advice: str = ""


@dataclass(frozen=True, kw_only=True)
class Sarif:
    alerts: tuple[Alert, ...]
    silenced: int  # suppressed, or in the tool's baseline
    failures: tuple[str, ...]  # what the tool says that it could not do


def read_sarif(report: bytes) -> Sarif:
    try:
        runs = _Log.model_validate(_document(report_text(report))).runs
        # One result at a time, since models for all would triple the memory that a large log takes.
        results = ((run, _Result.model_validate(fields)) for run in runs for fields in run.results)
        problems = [None if r.is_silenced else run.alert(r) for run, r in results if r.is_problem]
    except ValidationError as error:
        first = error.errors()[0]
        raise _not_sarif(f"{'.'.join(map(str, first['loc'])) or 'structure'}: {first['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise _not_sarif(str(error)) from None
    alerts = tuple(filter(None, problems))
    failures = tuple(failure for run in runs for failure in run.failures())
    return Sarif(alerts=alerts, silenced=len(problems) - len(alerts), failures=failures)


def _document(text: str) -> object:
    start = DOCUMENT_START.search(text)
    decoder = json.JSONDecoder(object_hook=_without_nulls)
    return decoder.raw_decode(text, text.index("{", start.start()) if start else 0)[0]


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _not_sarif(cause: str) -> ReviewError:
    return ReviewError(
        f"the report is not SARIF 2.1 ({cause}). Have the tool write SARIF, Cobertura or LCOV, "
        "or remove `report` to use its plain output"
    )


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)


class _Message(_Part):
    text: str = ""
    markdown: str = ""
    id: str = ""
    arguments: tuple[str, ...] = ()


class _Uri(_Part):
    uri: str = ""
    uri_base_id: str = ""
    index: int = -1


class _Region(_Part):
    start_line: int = 0
    end_line: int = 0
    end_column: int = 0


class _Place(_Part):
    artifact_location: _Uri = _Uri()
    region: _Region = _Region()


class _Location(_Part):
    physical_location: _Place = _Place()


class _Reference(_Part):
    id: str = ""
    index: int = -1


class _Configuration(_Part):
    level: Level | None = None


class _Rule(_Part):
    id: str = ""
    short_description: _Message = _Message()
    help_uri: str = ""
    default_configuration: _Configuration = _Configuration()
    message_strings: dict[str, _Message] = Field(default_factory=dict)


class _Suppression(_Part):
    status: str = "accepted"


class _Fix(_Part):
    description: _Message = _Message()


class _Result(_Part):
    rule_id: str = ""
    rule_index: int = -1
    rule: _Reference = _Reference()
    kind: str = "fail"
    level: Level | None = None
    message: _Message = _Message()
    locations: tuple[_Location, ...] = ()
    suppressions: tuple[_Suppression, ...] = ()
    baseline_state: str = "new"
    fixes: tuple[_Fix, ...] = ()

    @property
    def is_problem(self) -> bool:
        return self.kind not in ("pass", "notApplicable", "informational") and self.baseline_state != "absent"

    @property
    def is_silenced(self) -> bool:
        statuses = {suppression.status for suppression in self.suppressions}
        return statuses == {"accepted"} or self.baseline_state == "unchanged"


class _Component(_Part):
    rules: tuple[_Rule, ...] = ()


class _Tool(_Part):
    driver: _Component = _Component()
    extensions: tuple[_Component, ...] = ()


class _Notification(_Part):
    level: str = "warning"
    message: _Message = _Message()


class _Invocation(_Part):
    execution_successful: bool = True
    tool_execution_notifications: tuple[_Notification, ...] = ()
    tool_configuration_notifications: tuple[_Notification, ...] = ()


class _Artifact(_Part):
    location: _Uri = _Uri()


class _Run(_Part):
    tool: _Tool = _Tool()
    results: tuple[Any, ...] = ()
    artifacts: tuple[_Artifact, ...] = ()
    original_uri_base_ids: dict[str, _Uri] = Field(default_factory=dict)
    invocations: tuple[_Invocation, ...] = ()

    @cached_property
    def rules_by_id(self) -> dict[str, _Rule]:
        return {rule.id: rule for part in (*self.tool.extensions, self.tool.driver) for rule in part.rules}

    def alert(self, result: _Result) -> Alert:
        rule = self._rule(result)
        place = result.locations[0].physical_location if result.locations else _Place()
        line = max(0, place.region.start_line)
        # The end is exclusive, so a region that stops at column 1 ends on the line before.
        end_line = place.region.end_line - (place.region.end_column == 1)
        default = (rule.default_configuration.level or "warning") if result.kind == "fail" else "none"
        fix = result.fixes[0].description.text if result.fixes else ""
        return Alert(
            rule=result.rule_id or result.rule.id or rule.id,
            level=result.level or default,
            message=_wording(result.message, rule),
            path=self._path(place.artifact_location),
            line=line,
            end_line=max(line, end_line),
            advice=fix or (rule.help_uri and f"See {rule.help_uri}"),
        )

    def failures(self) -> Iterator[str]:
        for invocation in self.invocations:
            notes = invocation.tool_execution_notifications + invocation.tool_configuration_notifications
            errors = [note.message.text for note in notes if note.level == "error"]
            yield from errors
            # Some tools call every run with results unsuccessful.
            if not (invocation.execution_successful or errors or self.results):
                yield "it did not finish"

    def _rule(self, result: _Result) -> _Rule:
        if name := result.rule_id or result.rule.id:
            return self.rules_by_id.get(name) or self.rules_by_id.get(name.rpartition("/")[0]) or _Rule()
        index, rules = max(result.rule_index, result.rule.index), self.tool.driver.rules
        return rules[index] if 0 <= index < len(rules) else _Rule()

    def _path(self, location: _Uri) -> str:
        if not location.uri and 0 <= location.index < len(self.artifacts):
            location = self.artifacts[location.index].location
        path, bases = _path_of(location.uri), dict(self.original_uri_base_ids)
        while path and not is_absolute(path) and (base := bases.pop(location.uri_base_id, None)):
            path, location = posixpath.join(_path_of(base.uri), path), base
        return path


class _Log(_Part):
    version: str = Field(default="2.1.0", pattern=r"^2\.")
    runs: tuple[_Run, ...]


def _path_of(uri: str) -> str:
    uri = uri.replace("\\", "/")
    # Tools leave `#` and `?` in file names unescaped, so neither ends the path.
    uri = re.sub(r"(?i)^file:(?://localhost(?=/)|//(?=/|[a-z]:))?", "", uri)
    return re.sub(r"^/(?=[A-Za-z]:/)", "", unquote(uri))


def _wording(message: _Message, rule: _Rule) -> str:
    template = rule.message_strings.get(message.id, rule.short_description)
    text = message.text or message.markdown or template.text
    arguments = {str(index): argument for index, argument in enumerate(message.arguments)}
    return re.sub(r"\{(\d+)\}", lambda slot: arguments.get(slot[1], slot[0]), text)
