"""Finds secrets in text, and masks them while keeping syntax and line numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

MASK = "MASKED_SECRET"
HEADER = "authorization header"

AWS_VALUE = r"[\"']?[ ]?[:=][ ]?[\"']?(?P<value>[A-Za-z0-9+/]{40})(?![\w+/=])"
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
        "AWS secret key": r"_(?:access_key(?<=secret_access_key)|ACCESS_KEY(?<=SECRET_ACCESS_KEY))"
        + AWS_VALUE,
        "DigitalOcean token": r"_v1_(?<=do[por]_v1_)(?P<value>[a-f0-9]{64})",
    }.items()
}
# These shapes are often harmless, so they are masked but never block a change.
SUSPECTS = {
    kind: re.compile(pattern)
    for kind, pattern in {
        "JSON web token": r"eyJ[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{10,2000}",
        "Stripe test key": r"k_test_(?<=[sr]k_test_)(?P<value>[A-Za-z0-9]{20,255})",
        "service token": r"(?:shp(?:at|ss|ca)_|hv[sb]\.|dapi|gsk_|xai-|sk-or-v1-|whsec_|ya29\."
        r"|AGE-SECRET-KEY-)(?=[\w-]{0,40}\d)[\w-]{32,400}",
        "Telegram token": r":(?P<value>AA(?<=\d{8}:AA)[\w-]{33})(?![\w-])",
        "Discord webhook": r"\.com/api/webhooks/\d{10,25}/(?P<value>[\w-]{50,100})",
        "signed URL": r"sig=(?<=[?&;]sig=)(?P<value>[\w%+/]{40,200})",
        "Docker login": r'"auth": ?"(?P<value>[A-Za-z0-9+/]{24,4000}={0,2})"',
        # Its header, in base64, as a kubeconfig or a Kubernetes secret holds it.
        "encoded private key": r"LS0tLS1CRUdJTiB(?:SU0EgUFJJ|FQyBQUklW|QUklWQVRF|PUEVOU1NI)[\w+/]{40,}",
        "token in a URL": r"://(?<=https://)(?P<value>[A-Za-z0-9]{36,200})@",
        "password for curl": r"curl [^\n]{0,200}?(?:-u|--user) \S{1,100}?:(?P<value>[^\s\"'`]{8,200})",
        "password in a URL": r"://[^\s:/@\"'`]{0,100}:(?P<value>[^\s/,@\"'`]{6,200})@",
        HEADER: r"B(?:earer|asic) (?P<value>[\w.~+/-]{20,2000}={0,2})",
    }.items()
}
# Names are matched by their tails, so that one pattern serves `password`, `Password` and `dbPassword`.
SECRET_NAMES = (
    *("assw(?:or)?d", "ASSW(?:OR)?D", "assphrase", "ecret", "ECRET", "oken", "OKEN"),
    *("wd(?<=[pP]wd)", "PWD", "_(?:pass|PASS|PASSPHRASE|CREDENTIALS?|auth)"),
    r"(?:ey(?<=[kK]ey)|EY(?<=KEY))(?i:(?<=api...)|(?<=api....)|(?<=access...)|(?<=access....)"
    r"|(?<=private...)|(?<=private....)|(?<=signing....)|(?<=signing...)|(?<=encryption...)"
    r"|(?<=encryption....)|(?<=master....)|(?<=license....)|(?<=auth....)|(?<=app....))",
)
ASSIGNMENT = re.compile(
    f"(?:{'|'.join(SECRET_NAMES)})"
    r"(?:[_-]?(?:[kK]ey|KEY|[bB]ase|BASE|[vV]alue|VALUE)){0,2}"
    r"(?:\\?[\"'])?\]?"
    r"(?P<sign>[ \t]{0,24}(?::[ \t]?\w{1,12}[ \t]?=|:=|=>|[:=])[ \t]{0,24}|>| is | to | |(?<=[\"']), )"
    r"(?:b?(?P<quote>\\?[\"'`])(?P<value>[^\s\"'`]{8,300}?)(?P=quote)"
    r"|(?P<bare>[\w+/!@#%^&*~-][\w+/=!@#$%^&*~.?-]{7,300}+)(?=[\s;,\"'}]|\\n|</|$))"
)
PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
# A run starts after an escaped line break, or after the `+` that a diff puts in front of it.
RUN_START = r"(?:(?<=\\n)|(?<=\n\+)|(?<![A-Za-z0-9+/\\])(?!(?<=\n)\+))"
KEY_LINE = re.compile(RUN_START + r"(?:[A-Za-z0-9+/]|\\/){32,}+={0,2}")
LAST_KEY_LINE = re.compile(RUN_START + r"[A-Za-z0-9+/]{2,31}+={0,2}(?=\\[rn]|[\"'`,;+\\ \r]*\n| ?$)")
LONGEST_PRIVATE_KEY = 16_000
LONGEST_GAP_IN_KEY = 250  # room for a log's prefix; the headers of an encrypted key get twice as much
PLACEHOLDER = re.compile(
    r"example|placeholder|change_?me|your[_-]|dummy|redacted|masked|xxxx|\*\*\*|\.\.\.|^\$|\$[{(]|\{\{"
    r"|^[<{\[].*[>}\]]$|%[s(]|^(?:new|old|test|my)?_?(?:pass(?:word|wd)?|secret|token)\d{0,2}$",
    re.IGNORECASE,
)
# A name such as `new_password2`, `sha256Token` or `app.auth.v2`: words, with few digits.
WORDS = re.compile(
    r"[_/.*&@!-]*+(?:(?:[A-Z]?[a-z]++|[A-Z]++(?![a-z])|[A-Z]+(?=[A-Z]))[_.-]?\d{0,4}+[_/.:-]*+)++"
)
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
SPEAKABLE = re.compile(r"(?i:(?=.*[aeiouy]).{3,})|A[st]|By|Db|I[dfns]|O[fnr]|To|Up|is|on|to")
DIGITS_IN_A_WORD = re.compile(r"\d[A-Za-z]")
# Ciphers put many digits in names, as in `ed25519.Ed25519PrivateKey`.
REFERENCE = re.compile(
    r"[\w.]*(?:[a-z\d]Key|_key)[A-Za-z_]*|v\d+\.\d.*|(?:[a-z_]\w{0,15}\.)+[A-Za-z_]\w{0,15}"
)
WORD_AND_NUMBER = re.compile(r"(?!(?i:.*(?:base|sha|utf)\d))[A-Za-z]{4,}\d{2,}")
PHRASE = re.compile(r"[a-z]{1,15}(?:[-_.][a-z]{1,15}){3,}")  # such as the CSS class `xapp-main-header-title`
EXPRESSION = re.compile(r"[\\\[\]()]{2}|\{\w*\}|://|\\[dswx]")


@dataclass(frozen=True)
class Secret:
    kind: str
    start: int
    end: int
    certain: bool  # it has the exact shape of a credential
    continues: bool = False  # a further line of the private key before it


def find_secrets(text: str, *, suspects: bool = True) -> list[Secret]:
    """Every secret in `text`, in order and without overlaps. Without `suspects`, only the certain ones."""
    found = [*_private_keys(text), *_tokens(text, samples=suspects)]
    if suspects:
        found += [*_suspects(text), *_assignments(text)]
    secrets: list[Secret] = []
    for secret in sorted(found, key=lambda s: (s.start, not s.certain, -s.end)):
        if secrets and secret.start < secrets[-1].end:
            last = secrets[-1]
            named = last if last.certain or not secret.certain else secret
            secrets[-1] = replace(named, start=last.start, end=max(last.end, secret.end))
        else:
            secrets.append(secret)
    return secrets


def mask(text: str) -> str:
    pieces, position = [], 0
    for secret in find_secrets(text):
        pieces += [text[position : secret.start], MASK]
        position = secret.end
    return "".join([*pieces, text[position:]])


def _shapes(text: str, patterns: dict[str, re.Pattern[str]]) -> Iterator[tuple[str, re.Match[str], int]]:
    for kind, pattern in patterns.items():
        group = pattern.groupindex.get("value", 0)
        for match in pattern.finditer(text):
            yield kind, match, group


def _starts_a_word(text: str, start: int) -> bool:
    """`\\n` and `%3D` end in a letter, yet what follows them is a new word."""
    before = text[max(0, start - 3) : start]
    return not before[-1:].isalnum() or before[-2:-1] == "\\" or before[0] == "%"


def _tokens(text: str, *, samples: bool) -> Iterator[Secret]:
    is_sample = cache(lambda value: bool(PLACEHOLDER.search(value)) or len(set(value[-16:])) < 4)
    for kind, match, group in _shapes(text, TOKENS):
        value = match[group]
        is_wanted = samples or not is_sample(value)
        if is_wanted and _starts_a_word(text, match.start(group)) and not PHRASE.fullmatch(value):
            yield Secret(kind, *match.span(group), certain=not is_sample(value))


def _suspects(text: str) -> Iterator[Secret]:
    for kind, match, group in _shapes(text, SUSPECTS):
        is_ordinary = PLACEHOLDER.search(match[group]) or (kind == HEADER and _is_a_name(match[group]))
        if not is_ordinary and _starts_a_word(text, match.start(group)):
            yield Secret(kind, *match.span(group), certain=False)


def _is_jumbled(value: str) -> bool:
    """Random letters change case every few steps, and the words of a name do not."""
    if len(value) < 12 or not (value.isalnum() and value.isascii()):
        return False
    words = WORD.findall(value)
    unspeakable = [word for word in words if not SPEAKABLE.fullmatch(word)]
    return len(unspeakable) >= max(3, len(words) / 2) and len("".join(words)) > len(value) / 2


def _is_a_name(value: str) -> bool:
    if not WORDS.fullmatch(value) or len(DIGITS_IN_A_WORD.findall(value)) > 1 or _is_jumbled(value):
        return False
    return len(value) < 16 or not 0.3 < sum(map(str.isupper, value)) / len(value) < 0.7


def _assignments(text: str) -> Iterator[Secret]:
    for match in ASSIGNMENT.finditer(text):
        group = "value" if match["value"] else "bare"
        value, sign = match[group], match["sign"]
        if PLACEHOLDER.search(value) or EXPRESSION.search(value) or not any(map(str.isalpha, value)):
            continue
        name = text[max(0, match.start() - 3) : match.start("sign")]
        # `DB_PASSWORD=hunter22` is a setting; `password=hunter22` may pass a variable.
        is_setting = sign == "=" and name.isupper()
        is_literal = is_setting or (group == "value" and sign.strip() not in ("", ","))
        is_password = bool(re.search("assw|_pass|pwd", name, re.IGNORECASE))
        # As in `fail("bad API key", status=401)` and `["/token", "/v1/users/**"]`.
        if sign == ", " and (group == "bare" or re.match("/[a-z]+/", value)):
            continue
        if group == "bare" and not is_setting and REFERENCE.fullmatch(value):
            continue
        if _looks_generated(value, is_literal=is_literal, is_password=is_password):
            yield Secret("password or key", *match.span(group), certain=False)


def _looks_generated(value: str, *, is_literal: bool, is_password: bool) -> bool:
    """Tell a credential from the names, paths and templates that ordinary code assigns."""
    if not value.isascii() or "==" in value.rstrip("="):
        return False
    if _is_jumbled(value):
        return True
    if not any(map(str.isdigit, value)):
        if is_literal and is_password and re.fullmatch(r"[A-Za-z][A-Za-z!@#$&*]+[!@#$&*][A-Za-z]*", value):
            return True
        return len(value) >= 20 and 0.3 < sum(map(str.isupper, value)) / len(value) < 0.7 and value.isalpha()
    if is_literal and (value.isalnum() or (is_password and not re.search(r"[_./]", value))):
        return True
    return not _is_a_name(value) or (is_password and bool(WORD_AND_NUMBER.fullmatch(value)))


def _private_keys(text: str) -> Iterator[Secret]:
    headers = list(PRIVATE_KEY.finditer(text))
    for index, header in enumerate(headers, 1):
        following = headers[index].start() if index < len(headers) else len(text)
        limit = min(following, header.end() + LONGEST_PRIVATE_KEY)
        if limit - header.end() < 40:
            continue
        footer = text.find("-----END", header.end(), limit)
        position, continues = header.end(), False
        for line in KEY_LINE.finditer(text, position, limit if footer < 0 else footer):
            # Code that only mentions the header has no key material close behind it.
            if line.start() - position > LONGEST_GAP_IN_KEY * (1 if continues or footer < 0 else 2):
                break
            if continues or (len(line[0]) >= 40 and not _is_a_name(line[0])):
                yield Secret("private key", *line.span(), certain=True, continues=continues)
                position, continues = line.end(), True
        is_closed = continues and 0 <= footer - position <= 2 * LONGEST_GAP_IN_KEY
        if is_closed and (last := LAST_KEY_LINE.search(text, position, footer)) and len(last[0]) % 4 == 0:
            yield Secret("private key", *last.span(), certain=True, continues=True)
