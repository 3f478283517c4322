"""Finds secrets in text, and masks them while keeping syntax and line numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

MASK = "MASKED_SECRET"

# Each pattern opens with a literal, which keeps a scan of many megabytes fast.
TOKENS = {
    kind: re.compile(pattern)
    for kind, pattern in {
        "Anthropic API key": r"sk-ant-[\w-]{20,300}",
        "OpenAI API key": r"sk-(?:(?:proj|svcacct|admin)-[\w-]{32,300}|[A-Za-z0-9]{32,300})",
        "GitHub token": r"g(?:h[pousr]_[A-Za-z0-9]{30,255}|ithub_pat_\w{40,255})",
        "GitLab token": r"gl(?:pat|rt|dt|ptt|cbt)-[\w.-]{20,255}",
        "AWS access key": r"A[KS]IA[A-Z0-9]{16}\b",
        "Google API key": r"AIza[\w-]{35}",
        "Google OAuth secret": r"GOCSPX-[\w-]{24,64}",
        "Slack token": r"x(?:ox[abeprs]|app)-[A-Za-z0-9-]{20,255}",
        "Slack webhook": r"hooks\.slack\.com/services/(?P<value>T\w{6,20}/B\w{6,20}/\w{20,64})",
        "Stripe key": r"k_live_(?<=[sr]k_live_)(?P<value>[A-Za-z0-9]{20,255})",
        "npm token": r"npm_[A-Za-z0-9]{36}",
        "PyPI token": r"pypi-AgE[\w-]{40,400}",
        "Hugging Face token": r"hf_[A-Za-z0-9]{30,64}",
        "SendGrid key": r"SG\.[\w-]{20,24}\.[\w-]{39,50}",
        "Azure storage key": r"AccountKey=(?P<value>[A-Za-z0-9+/]{40,200}={0,2})",
    }.items()
}
# These shapes are often harmless, so they are masked but never block a change.
SUSPECTS = {
    kind: re.compile(pattern)
    for kind, pattern in {
        "JSON web token": r"eyJ[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{10,2000}",
        "Stripe test key": r"k_test_(?<=[sr]k_test_)(?P<value>[A-Za-z0-9]{20,255})",
        "password in a URL": r"://[^\s:/@\"'`]{0,100}:(?P<value>[^\s/@\"'`]{6,200})@",
        "authorization header": r"B(?:earer|asic) (?P<value>[\w.~+/-]{20,2000}={0,2})",
    }.items()
}
ASSIGNMENT = re.compile(
    r"(?:assw(?:or)?d|ASSW(?:OR)?D|assphrase|ecret|ECRET|oken|OKEN|pwd|Pwd|PWD|_PASS|_pass"
    r"|(?:pi|PI|ccess|CCESS|rivate|RIVATE|igning|IGNING|ncryption|NCRYPTION)[_-]?(?:[kK]ey|KEY))"
    r"(?:[_-]?(?:[kK]ey|KEY|[bB]ase|BASE|[vV]alue|VALUE)){0,2}"
    r"[\"']?\]?[ \t]{0,8}(?::[ \t]?\w{1,12}[ \t]?=|:=|=>|[:=])[ \t]{0,8}"
    r"(?:b?(?P<quote>[\"'`])(?P<value>[^\s\"'`]{8,300})(?P=quote)"
    r"|(?P<bare>[\w+/=!@#%^&*~-]{8,300})(?=[\s;\"']|$))"
)
PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
KEY_MATERIAL = re.compile(r"(?<![A-Za-z0-9+/\\])[A-Za-z0-9+/]{16,}={0,2}|(?<=\\n)[A-Za-z0-9+/]{16,}={0,2}")
LONGEST_PRIVATE_KEY = 16_000
PLACEHOLDER = re.compile(
    r"example|placeholder|changeme|your[_-]|dummy|redacted|masked|xxxx|\*\*\*|\.\.\.|^\$|\$\{|\{\{"
    r"|^[<{].*[>}]$|%[s(]|^(?:password|secret)$",
    re.IGNORECASE,
)
# A name such as `new_password2`, `sha256Token` or `app.auth.v2`: words, with few digits.
WORDS = re.compile(r"[_/.-]*+(?:(?:[A-Z]?[a-z]++|[A-Z]{2,}+)\d{0,3}+[_/.:-]*+)++")


@dataclass(frozen=True)
class Secret:
    kind: str
    start: int
    end: int
    certain: bool  # it has the exact shape of a credential


def find_secrets(text: str) -> list[Secret]:
    """Every secret in `text`, in order and without overlaps."""
    found = [*_private_keys(text), *_shapes(text, TOKENS, certain=True)]
    found += [*_shapes(text, SUSPECTS, certain=False), *_assignments(text)]
    secrets: list[Secret] = []
    for secret in sorted(found, key=lambda s: (s.start, not s.certain, -s.end)):
        if secrets and secret.start < secrets[-1].end:
            last = secrets[-1]
            named = last if last.certain or not secret.certain else secret
            secrets[-1] = Secret(named.kind, last.start, max(last.end, secret.end), named.certain)
        else:
            secrets.append(secret)
    return secrets


def mask(text: str) -> str:
    pieces, position = [], 0
    for secret in find_secrets(text):
        pieces += [text[position : secret.start], MASK]
        position = secret.end
    return "".join([*pieces, text[position:]])


def _shapes(text: str, patterns: dict[str, re.Pattern[str]], *, certain: bool) -> Iterator[Secret]:
    for kind, pattern in patterns.items():
        for match in pattern.finditer(text):
            start, end = match.span("value" if "value" in pattern.groupindex else 0)
            value, before = text[start:end], text[max(0, start - 2) : start]
            inside_a_word = before[-1:].isalnum() and before[0] != "\\"
            if inside_a_word or (not certain and PLACEHOLDER.search(value)):
                continue
            is_sample = bool(PLACEHOLDER.search(value)) or len(set(value[-16:])) < 4
            yield Secret(kind, start, end, certain and not is_sample)


def _assignments(text: str) -> Iterator[Secret]:
    for match in ASSIGNMENT.finditer(text):
        group = "value" if match["value"] else "bare"
        if _looks_generated(match[group], quoted=group == "value"):
            yield Secret("password or key", *match.span(group), certain=False)


def _looks_generated(value: str, *, quoted: bool) -> bool:
    """Tell a credential from the names, paths and templates that ordinary code assigns."""
    if PLACEHOLDER.search(value) or "://" in value or not any(map(str.isalpha, value)):
        return False
    has_digit = any(map(str.isdigit, value))
    capitals = sum(map(str.isupper, value)) / len(value)
    if not has_digit:
        return len(value) >= 20 and 0.3 < capitals < 0.7 and value.isalpha()
    if quoted and re.fullmatch(r"[A-Za-z0-9]+", value):
        return True
    return not WORDS.fullmatch(value) and not re.search(r"[\\\[\]()]{2}|\{\w*\}", value)


def _private_keys(text: str) -> Iterator[Secret]:
    for header in PRIVATE_KEY.finditer(text):
        limit = header.end() + LONGEST_PRIVATE_KEY
        footer = text.find("-----END", header.end(), limit)
        position = header.end()
        for index, line in enumerate(KEY_MATERIAL.finditer(text, position, limit if footer < 0 else footer)):
            # Code that only mentions the header has no key material close behind it.
            if line.start() - position > (30 if index else 120) or (not index and len(line[0]) < 40):
                break
            yield Secret("private key", *line.span(), certain=True)
            position = line.end()
