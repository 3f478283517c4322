import ast
import json
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_codereview.change.masking import MASK, find_secrets, mask
from tests.made_up_secrets import github_token, noise, private_key

TOKENS = [
    github_token(),
    "github_pat" + "_" + noise(82),
    "sk-ant" + "-api03-" + noise(90),
    "sk-proj" + "-" + noise(64),
    "AKIA" + noise(16, alphabet=string.ascii_uppercase + "234567"),
    "AIza" + noise(35),
    "xoxb" + "-1234509876-" + noise(24),
    "glpat" + "-" + noise(20),
    "npm" + "_" + noise(36),
]
PLACES = [
    'API_KEY = "{}"',
    "client = Client(token='{}')",
    'password: str = "{}"',
    'config["SECRET_KEY"] = "{}"',
    'os.environ.get("API_TOKEN", "{}")',
    "DB_PASSWORD={}",
    "export STRIPE_API_KEY={}",
    "  password: {}",
    '{{"clientSecret": "{}", "id": 1}}',
    '"{{\\"token\\": \\"{}\\"}}"',
    "<password>{}</password>",
    "postgres://app:{}@db.internal/app",
    "GET /items?access_token={} HTTP/1.1",
    "Server=db;Password={};Pooling=true",
    "Authorization: Bearer {}",
    "login failed token={}, retrying",
    "deploy --password {} --yes",
    "Change the admin password to {}",
]


@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
def test_known_formats_are_certain_wherever_they_stand(token):
    for text in ("{}", "use({!r})", '"first\\n{}"', "next=%2F%3D{} x"):
        assert [secret.certain for secret in find_secrets(text.format(token))] == [True]
        assert token not in mask(text.format(token))


@pytest.mark.parametrize("place", PLACES)
def test_generated_values_are_masked_and_nothing_else_is(place):
    for value in (noise(32, 1), noise(32, 2, "0123456789abcdef"), noise(24, 3) + "=="):
        assert mask(place.format(value)) == place.format(MASK)


@pytest.mark.parametrize(
    ("place", "length"),
    [
        ("use('shp" + "at_{}')", 32),
        ("use('hv" + "s.{}')", 90),
        ("use('1234567890:" + "AA{}')", 33),
        ("https://discord.com/api/" + "webhooks/123456789012345678/{}", 68),
        ("https://store.invalid/a?sv=2020&" + "sig={}", 43),
        ('"auth": "{}"', 40),
        ("key-data: LS0tLS1CRUdJTiB" + "SU0EgUFJJ{}", 200),
        ("https://{}@git.invalid/a", 40),
        ("curl -s -u admin:{} https://host.invalid", 14),
        ("mysql --password={}", 14),
    ],
)
def test_less_common_shapes_are_masked_and_never_block(place, length):
    value = noise(length, 1)
    assert value not in mask(place.format(value))
    assert [secret.certain for secret in find_secrets(place.format(value))] == [False]


@pytest.mark.parametrize("value", ["Summer" + "2031", "s3cr3t" + "Passw0rd", "Tr0ub4" + "dor&3"])
def test_passwords_that_people_choose_are_masked(value):
    for place in ('password = "{}"', "DB_PASSWORD={}", "password: {}"):
        assert mask(place.format(value)) == place.format(MASK)


@pytest.mark.parametrize(
    "line",
    [
        'password = request.form["password"]',
        "login(password=new_password2, token=sha256Token)",
        "token = self.oauth2.access_token",
        "def sign(private_key: ed25519.Ed25519PrivateKey, data): ...",
        'PASSWORD = "${DB_PASSWORD}"',
        'TOKEN = "your-token-here-123"',
        'token_url = "https://host/oauth2/token"',
        'secret = "app.auth.v2"',
        "password: Base64Str",
        "fail('Missing API key', status_code=401, model=name)",
        'allow("/v1/refresh-token", "/console/v1/system/**")',
        "token = getUserByIdOrNull",
        "secret: toJSONString",
        "task-runner-" + "a" * 40,
        "postgres://user:{password}@host/db",
        "Bearer authentication-is-required-here",
        'if line.startswith("-----BEGIN RSA PRIVATE' + ' KEY-----"):\n    return parse_key(line)',
    ],
)
def test_ordinary_lines_stay(line):
    assert mask(line) == line


def test_the_standard_library_stays():
    folder = Path(ast.__file__).parent
    for name in ("tokenize", "ssl", "netrc", "getpass", "smtplib", "ftplib", "secrets"):
        text = (folder / f"{name}.py").read_text(encoding="utf-8")
        assert mask(text) == text, name


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "# {}",
        "+{}",
        "  12 | {}",
        '    "{}\\n" +',
        "2031-01-02T03:04:05.678Z INFO worker-7 [loader]: {}",
    ],
)
@pytest.mark.parametrize(
    "headers", [(), ("Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC," + "A1" * 16, "")]
)
def test_every_line_of_a_private_key_is_masked(form, headers):
    lines = private_key(headers=headers)
    masked = [*lines[: 1 + len(headers)], *[MASK] * (len(lines) - 2 - len(headers)), lines[-1]]
    assert mask("\n".join(map(form.format, lines))) == "\n".join(map(form.format, masked))


def test_a_key_inside_json_stays_json():
    lines = private_key()
    masked = json.loads(mask(json.dumps({"key": "\n".join(lines)})))
    assert masked["key"].split("\n") == [lines[0], *[MASK] * (len(lines) - 2), lines[-1]]


@given(st.lists(st.sampled_from([*TOKENS, *private_key(), "\n", " ", '"', "token=", "://a:", "@", "x1"])))
def test_masking_keeps_the_lines(pieces):
    text = "".join(pieces)
    assert mask(text).count("\n") == text.count("\n")
