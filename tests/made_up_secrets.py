"""Secrets with real shapes, assembled at run time so that no file holds one."""

import base64
import random
import string
import textwrap


def noise(length, seed=0, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def github_token(seed=0):
    return "ghp" + "_" + noise(36, seed)


def private_key(seed=0, headers=()):
    body = textwrap.wrap(base64.b64encode(random.Random(seed).randbytes(199)).decode(), 64)
    label = "RSA PRIVATE" + " KEY-----"
    return [f"-----BEGIN {label}", *headers, *body, f"-----END {label}"]
