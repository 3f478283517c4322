"""Writes suppressions into the configuration file."""

from __future__ import annotations

import codecs
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import yaml

from pytest_codereview.config import Config, Suppression, parse_config
from pytest_codereview.configuring.yaml_edits import block, with_value
from pytest_codereview.errors import ReviewError

KEY = ("policy", "suppressions")
# The entries to write, by their place in the list. A place past its end adds one.
Edits = Mapping[int, Suppression]


def edit_suppressions(file: Path, name: str, choose: Callable[[tuple[Suppression, ...]], Edits]) -> Edits:
    """As git does, the new content is written to a lock file that then takes the old file's place."""
    lock = file.with_name(f"{file.name}.lock")
    try:
        file.parent.mkdir(exist_ok=True)
        try:
            lock.touch(exist_ok=False)
        except FileExistsError:
            raise ReviewError(
                f"Another command is editing {name}. Try again; if none is running, delete {lock}."
            ) from None
        try:
            content = file.read_bytes() if file.exists() else b""
            text = content.decode("utf-8-sig")
            config = parse_config(text, name)
            edits = choose(config.policy.suppressions)
            mark = codecs.BOM_UTF8 * content.startswith(codecs.BOM_UTF8)
            lock.write_bytes(mark + with_suppressions(text, config, edits, name).encode())
            if file.exists():
                shutil.copymode(file, lock)
        except BaseException:
            lock.unlink()
            raise
        lock.replace(file)
    except UnicodeDecodeError:
        raise ReviewError(f"{name} is not UTF-8. Save it as UTF-8, then run this again.") from None
    except OSError as error:
        raise ReviewError(f"{name} cannot be edited: {error.strerror}. Check {file.parent}.") from None
    return edits


def with_suppressions(text: str, config: Config, edits: Edits, name: str) -> str:
    """`text`, which parses as `config`, with these edits and no other change of meaning."""
    entries = dict(enumerate(config.policy.suppressions))
    policy = config.policy.model_copy(update={"suppressions": tuple({**entries, **edits}.values())})
    try:
        for place, entry in edits.items():
            if place not in entries:
                text = with_value(text, (*KEY, place), entry.model_dump(exclude_defaults=True))
                continue
            # Key by key, so that comments inside the entry stay.
            for key, value in entry.model_dump().items():
                if value != getattr(entries[place], key):
                    text = with_value(text, (*KEY, place, key), value)
        if parse_config(text, name) == config.model_copy(update={"policy": policy}):
            return text
    except (yaml.YAMLError, ReviewError):
        pass
    wanted = block([entry.model_dump(exclude_defaults=True) for entry in edits.values()])
    raise ReviewError(
        f"{name} is written in a way that cannot be edited safely, such as with an alias, and is unchanged. "
        f"Put this under {'.'.join(KEY)} yourself:\n{wanted}"
    )
