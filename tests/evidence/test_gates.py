import io
import os
import sys

import pytest

from pytest_codereview.config import Gate
from pytest_codereview.evidence import gates, tool_output
from pytest_codereview.evidence.gates import run_gate

TOKEN = "ghp" + "_" + "aB3dE6gH9j" * 4
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.fixture
def run(tmp_path):
    def run(script, variables=None, **settings):
        argv = (
            [sys.executable, "-S", "-c", f"import os, sys\n{script}"] if isinstance(script, str) else script
        )
        gate = Gate.model_validate({"id": "check", "run": argv} | settings)
        return run_gate(gate, root=tmp_path, environment=os.environ | (variables or {}), out=tmp_path / "out")

    return run


@pytest.mark.parametrize(
    ("script", "settings", "outcome", "reason"),
    [
        ("pass", {}, "pass", ""),
        ("sys.exit(3)", {}, "fail", "exit status 3"),
        ("import time; time.sleep(60)", {"timeout": 0.2}, "timeout", "Raise its `timeout`"),
        pytest.param("os.kill(os.getpid(), 9)", {}, "error", "SIGKILL", marks=posix_only),
        pytest.param("os.kill(os.getpid(), 14)", {}, "fail", "crashed", marks=posix_only),
        (["no-such-program"], {}, "error", "Install it"),
        (["ruff check ."], {}, "error", "[ruff, check, .]"),
        (["a\0b"], {}, "error", "could not start"),
        ("pass", {"cwd": "gone"}, "error", "Fix `cwd`"),
    ],
)
def test_outcomes(run, script, settings, outcome, reason):
    result = run(script, **settings).result
    assert result.outcome == outcome
    assert reason in result.reason


def test_a_report_folder_that_cannot_be_made_is_an_error(run, tmp_path):
    (tmp_path / "out").touch()
    assert "writable" in run("pass").result.reason


def test_credentials_are_withheld_or_masked(run, tmp_path):
    variables = {"NPM_TOKEN": "plain words", "DB_PASSWORD": "not passed", "AUTH_ENABLED": "true"}
    script = (
        "print(*map(os.environ.get, ['NPM_TOKEN', 'DB_PASSWORD', 'ANTHROPIC_API_KEY']),"
        " 'true', 'not' + ' passed')\n"
        f"print('{TOKEN[:9]}\\x1b[31m{TOKEN[9:]}\\x1b[0m \\0\\x1b]0;title\\x07end', file=sys.stderr)"
    )
    result = run(script, variables, **{"pass-env": ["NPM_TOKEN", "ANTHROPIC_API_KEY"]}).result
    expected = {"MASKED_SECRET None None true MASKED_SECRET", "MASKED_SECRET end"}
    assert set(result.output.splitlines()) == expected
    assert result.log == "logs/gate-check.log"
    assert set((tmp_path / "out" / result.log).read_text().splitlines()) == expected


def test_output_keeps_both_ends_and_the_log_everything(run):
    done = run("for n in range(50_000): print('line', n)")
    assert done.result.output.startswith("line 0\n") and done.result.output.endswith("\nline 49999")
    assert len(done.result.output) < 8200
    assert done.result.output.count("left out") == 1
    assert done.log_file.read_text().count("\n") == 50_000


def test_a_secret_is_masked_wherever_a_piece_ends(monkeypatch):
    monkeypatch.setattr(tool_output, "PIECE_CHARACTERS", 400)
    material = "MIIEvQ" + "aB3dE6gH9j" * 5
    key = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", material, material, "-----END PRIVATE KEY-----"])
    for padding in range(100, 410, 3):
        text = f"{'. ' * (padding // 2)}{TOKEN} {key} a b c\n{'. ' * 300}"
        pieces = tool_output.clean_pieces(io.BytesIO(text.encode()), ["a b c"])
        assert "".join(pieces) == tool_output.clean(text, ["a b c"])
    assert material not in tool_output.clean(text)


def test_sarif_on_stdout_is_shown_as_rows_and_unactivated_tools_are_found(run, tmp_path):
    (tmp_path / "a.py").write_text("import os\n")
    argv = ["ruff", "check", "--isolated", "--select=F401", "--output-format=sarif", "a.py", "gone.py"]
    done = run(argv, {"PATH": str(tmp_path)}, report="stdout")
    assert done.result.output.startswith("a.py:1 F401 `os` imported but unused\n")
    assert "gone.py" in done.result.output and b"warning: " not in done.report


def test_only_a_report_that_this_run_wrote_counts(run, tmp_path, monkeypatch):
    write = "open('r.info', 'w').write('SF:a')"
    assert "did not write r.info" in run("pass", report="r.info").report_problem
    assert run(write, report="r.info").report == b"SF:a"
    stale = run("pass", report="r.info")
    assert (stale.report, stale.result.outcome, "stale" in stale.report_problem) == (None, "pass", True)
    assert run(write, report="r.info").report == b"SF:a"
    monkeypatch.setattr(gates, "LARGEST_REPORT_BYTES", 3)
    assert "is over" in run(write, report="r.info").report_problem
