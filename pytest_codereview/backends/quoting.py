"""Other programs' error text, made fit for our messages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from pytest_codereview.change.masking import mask
from pytest_codereview.processes import CREDENTIAL_VARIABLES, SHORTEST_CREDENTIAL

MAX_CHARACTERS = 400
URL_USER = re.compile(r"(?<=://)[^/\s]+@")


def quoted(text: str, environment: Mapping[str, str], secrets: Iterable[str] = ()) -> str:
    """One bounded line, with none of the environment's credentials and none of `secrets`."""
    values = [
        *secrets,
        *(value for name, value in environment.items() if CREDENTIAL_VARIABLES.search(name)),
        *(line.partition(":")[2] for line in environment.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()),
    ]
    # Word by word, because a server echoes a token without its `Bearer`, and repr() escapes a newline.
    words = {word for value in values for word in value.split() if len(word) >= SHORTEST_CREDENTIAL}
    for word in sorted(words, key=len, reverse=True):
        text = text.replace(word, "[hidden]")
    line = " ".join(mask(URL_USER.sub("", text)).split()).rstrip(".")
    if len(line) > MAX_CHARACTERS:
        line = f"{line[: MAX_CHARACTERS // 2]} ... {line[-MAX_CHARACTERS // 2 :]}"
    return "".join(filter(str.isprintable, line))
