import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests import fake_api, shop

EXAMPLE = Path(__file__).parent.parent / "examples/extension"


def test_the_example_package_adds_a_lens_evidence_a_backend_and_a_report(repo, command, tmp_path):
    source, site = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "site"
    install = ["install", "-q", "--no-index", "--no-build-isolation", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    shop.flawed_change(repo, {"CODEOWNERS": "*.py @payments"}, {"debug.py": "breakpoint()"})
    environment = os.environ | {"PYTHONPATH": str(site)}

    with fake_api.FakeApi() as api:
        outcome = command("run", "--review-backend=gateway", env=environment | {"GATEWAY_URL": api.url})

    assert [(f["lens"], f["file"], f["line"]) for f in outcome.findings] == [("debugger", "debug.py", 1)]
    assert "*.py @payments" in api.requests[0].text
    assert (outcome.folder / "verdict.txt").read_text() == "REQUEST_CHANGES\n"

    (site / "codereview_example/__init__.py").write_text("import missing_module")
    broken = command("run", env=environment)
    assert broken.status == 4 and "uninstall" in broken.output, broken
