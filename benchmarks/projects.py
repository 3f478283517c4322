"""Runs an installed copy of the product on a checkout's last commit, with one scripted major finding.

python -m benchmarks.projects CHECKOUT [--refute] -- COMMAND...
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from benchmarks.replay import Reviewer, changed_by, environment_for
from tests import fake_api


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--refute", action="store_true", help="the refutation drops the finding")
    parser.add_argument("command", nargs="+", help="such as: .venv/bin/pytest --review")
    arguments = parser.parse_args()
    paths, lines = changed_by(arguments.checkout, "HEAD")
    added = (line for line in lines if line.mark == "+")
    line = max(added, key=lambda line: (line.path.endswith((".py", ".go", ".ts")), "test" not in line.path))
    reviewer = Reviewer(paths, [line])

    def answer(request):
        if request.kind == "refute" and arguments.refute:
            return fake_api.ruling("refuted", line.path, line.number, line.text)
        return reviewer(request)

    with fake_api.FakeApi(answer) as api:
        command = [*arguments.command, "--review-base=HEAD^", "--review-fresh"]
        done = subprocess.run(command, cwd=arguments.checkout, env=environment_for(api), capture_output=True)
    output = (done.stdout + done.stderr).decode(errors="replace")
    record = arguments.checkout / "review-report/review.json"
    if not record.exists():
        return output
    result = json.loads(record.read_bytes())
    print(output.strip().rpartition("\n")[2].strip("= "))
    print(f"status {done.returncode}, {result['verdict']}; scripted at {line.path}:{line.number}")
    for finding in result["findings"]:
        print(f"  {finding['disposition']} {finding['lens']} {finding['file']}:{finding['line']}")
    for gate in result["gates"]:
        print(f"  gate {gate['id']}: {gate['outcome']}")
    expected = (0, "APPROVE") if arguments.refute else (1, "REQUEST_CHANGES")
    return 0 if (done.returncode, result["verdict"]) == expected else output


if __name__ == "__main__":
    sys.exit(main())
