r"""Keeps text from a model, a diff, a path or a gate from acting on whatever shows it.

Nothing is discarded: a character that would act is spelt out, as in `\x1b`.
"""

from __future__ import annotations

import json
import re
import unicodedata

_UNUSUAL = re.compile(r"[^\t\n -~]")
_JOINERS = "\u200c\u200d"
# GitHub reads `::name::` at the start of a line, whatever blank or invisible characters come first.
_LINE_COMMAND = re.compile(r"^([^\w!-~\n]*)(?=::.*::)", re.MULTILINE)
# GitHub, Azure Pipelines and TeamCity read these anywhere in a line.
_BRACKET_COMMAND = re.compile(r"(##(?:vso|teamcity)?)\[", re.IGNORECASE)
_SURROGATE_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")


def visible(text: str) -> str:
    """`text` with every control, format and invalid character spelt out, except tabs and line ends."""
    return _UNUSUAL.sub(_spell_out, text.replace("\r\n", "\n"))


def _spell_out(match: re.Match[str]) -> str:
    character, before = match[0], match.string[match.start() - 1 : match.start()]
    # Persian and emoji are spelt with joiners.
    is_spelling = character in _JOINERS and before.isprintable() and not before.isascii()
    if character.isprintable() or is_spelling or unicodedata.category(character) == "Zs":
        return character
    return character.encode("unicode_escape").decode()


def plain(text: str) -> str:
    """`text`, safe for a terminal, a CI log and XML. Apply it after wrapping, which makes new lines."""
    return _LINE_COMMAND.sub(r"\1\\", _BRACKET_COMMAND.sub(r"\1\\[", visible(text)))


def one_line(text: str) -> str:
    return " ".join(visible(text).split())


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]} ... ({len(text) - most:,} more characters)"


def json_text(value: object) -> str:
    """ASCII JSON that strict parsers accept and that a CI log can show."""
    text = _BRACKET_COMMAND.sub(r"\1\\u005b", json.dumps(value, indent=2))
    # A lone surrogate, as from a file name that is not UTF-8, is spelt out by escaping its backslash.
    return _SURROGATE_ESCAPE.sub(lambda match: f"\\{match[1]}" if match[1] else match[0], text) + "\n"
