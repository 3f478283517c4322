import json

import pytest

from pytest_codereview.computed import secrets
from tests.computed.scenes import findings_of, places
from tests.made_up_secrets import github_token, noise, private_key

TOKEN, KEY = github_token(), "\n".join(private_key()) + "\n"


def test_a_token_blocks_wherever_it_is_added(repo):
    paths = ["app.py", "docs/use.md", "tests/test_app.py", "uv.lock", "vendor/lib.js"]
    findings = findings_of(secrets, repo, {}, dict.fromkeys(paths, f"first\nuse('{TOKEN}')\n"))
    assert places(findings) == [f"critical {path}:2" for path in paths]
    assert {finding.excerpt for finding in findings} == {"use('MASKED_SECRET')"}
    assert TOKEN not in repr(findings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_never_send_file_is_scanned_but_not_quoted(repo, encoding):
    findings = findings_of(secrets, repo, {}, {".env": f"A=1\r\nINTERNAL_NAME={TOKEN}\r\n".encode(encoding)})
    assert places(findings) == ["critical .env:2"]
    assert "INTERNAL_NAME" not in repr(findings)


def test_a_key_is_one_finding_and_a_fixture_does_not_block(repo):
    findings = findings_of(secrets, repo, {}, {"deploy/key.txt": KEY, "tests/certs/server.pem": KEY})
    assert places(findings) == ["critical deploy/key.txt:2", "minor tests/certs/server.pem:2"]


def test_new_key_material_between_old_markers_blocks(repo):
    findings = findings_of(secrets, repo, {"id.pem": KEY}, {"id.pem": "\n".join(private_key(1))})
    assert places(findings) == ["critical id.pem:2"]


def test_old_and_moved_secrets_do_not_block(repo):
    before = {"a.py": f"A = '{TOKEN}'\n", "b.py": f"B = '{github_token(1)}'\nrest = 1\n"}
    after = {
        "a.py": f'A: str = "{TOKEN}"\n',
        "b.py": "rest = 1\n",
        "c.py": f"import os\nC = '{github_token(1)}'\n",
    }
    assert places(findings_of(secrets, repo, before, after)) == ["minor c.py:2"]


def test_samples_and_mere_suspects_do_not_block(repo):
    after = {
        "README.md": "AKIA" + "IOSFODNN7EXAMPLE and ghp" + "_" + "x" * 36,
        "tests/test_a.py": "ghp" + "_abcdefghijklmnopqrstuvwxyz0123456789\n" + f"password = '{noise(20)}'",
        "settings.py": f"password = '{noise(20)}'",
    }
    assert places(findings_of(secrets, repo, {}, after)) == ["minor settings.py:1", "minor tests/test_a.py:1"]


def test_a_notebook_is_scanned_with_its_outputs(repo):
    cell = {"cell_type": "code", "source": [f"use('{TOKEN}')"], "outputs": [{"text": [github_token(1)]}]}
    findings = findings_of(secrets, repo, {}, {"a.ipynb": json.dumps({"cells": [cell]}, indent=1)})
    assert places(findings) == ["critical a.ipynb", "critical a.ipynb:2"]


def test_a_token_across_two_windows_of_a_long_line_is_found_once(repo):
    text = "first\n" + "." * (secrets.WINDOW - 20) + TOKEN + "." * 1000
    [finding] = findings_of(secrets, repo, {}, {"data.csv": text})
    assert (finding.line, finding.excerpt) == (2, "")


def test_findings_are_bounded_and_suspects_cannot_crowd_out_a_token(repo):
    notes, suspects = [], "".join(f"password = '{noise(20, seed)}'\n" for seed in range(100))
    tokens = "\n".join(map(github_token, range(100)))
    findings = findings_of(secrets, repo, {}, {"a.py": suspects, "b.py": tokens}, notes=notes)
    assert [finding.severity for finding in findings] == ["critical"] * 25 + ["minor"] * 25
    assert "more secrets" in notes[0]
