"""Just enough of each CI system to execute the script steps of the recipes that `init` wrote."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from tests import fake_github
from tests.fixtures import Outcome
from tests.repositories import Repo

PROJECT = Path(__file__).parents[2]
# Installing would need an index, so each "virtualenv" is the one that runs the tests.
PYTHON = f"""#!/bin/sh
for folder; do :; done
mkdir -p "$folder/bin" && cd "$folder/bin" && : > activate
echo '#!/bin/sh
case "$*" in *"-m pip install"*) exit;; esac; exec {shlex.quote(sys.executable)} "$@"' > python
echo '#!/bin/sh
exec {shlex.quote(sys.executable)} -P -m pytest_codereview "$@"' > pytest-codereview
echo '#!/bin/sh' > pip
chmod +x *
"""
needs_bash = pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs a POSIX bash")


class Runner:
    """Each job gets a fresh clone of the service's bare repository, and only the cache outlives it."""

    def __init__(self, service, folder):
        self.service, self.folder = service, folder
        self.cache = folder / "cache"
        self.python = folder / "bin/python3"
        self.python.parent.mkdir(parents=True)
        self.python.write_text(PYTHON)
        self.python.chmod(0o755)

    def check_out(self, commit):
        self.temporary = Path(tempfile.mkdtemp(dir=self.folder))
        self.work = Repo.create(self.temporary / "work")
        self.work.git("remote", "add", "origin", self.service.remote.root)
        self.work.git("fetch", "-q", "origin", commit)
        self.work.git("checkout", "-q", "--detach", commit)
        self.output = ""

    def shell(self, script, variables):
        withheld = ("ANTHROPIC_API_KEY", "GH_TOKEN", "GITLAB_TOKEN")
        machine = {k: v for k, v in (os.environ | self.service.environment).items() if k not in withheld}
        machine = {k: v for k, v in machine.items() if not re.match("CI_|GITLAB_", k)}
        machine["PATH"] = f"{self.python.parent}{os.pathsep}{machine['PATH']}"
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
            cwd=self.work.root,
            env=machine | {"CI": "true", "TMPDIR": str(self.temporary)} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.output += done.stdout
        return done.returncode

    def outcome(self, status):
        return Outcome(status, self.output, self.work.root / "review-report")


def evaluate(expression, context):
    """GitHub's expressions, as far as the recipes use them."""

    def look_up(match):
        value = context
        for key in match[1].split(".") if match[1] else ():
            value = value.get(key, "") if isinstance(value, dict) else ""
        return repr(value) if match[1] else match[0]

    python = re.sub(r"'[^']*'|([a-z]+(?:\.[\w-]+)+)", look_up, expression)
    for theirs, ours in {"&&": "and", "||": "or", "!cancelled()": "True", "always()": "True"}.items():
        python = python.replace(theirs, ours)
    return eval(python.strip())


def expand(values, context):
    fill = lambda match: str(evaluate(match[1], context))  # noqa: E731
    return {name: re.sub(r"\$\{\{(.*?)\}\}", fill, str(value)) for name, value in values.items()}


def copy_if_there(source, destination):
    if Path(source).exists():
        shutil.copytree(source, destination, dirs_exist_ok=True)


class GitHubRunner(Runner):
    posts = False  # the slowest step, so it runs only where a test looks at it

    def pull_request(self, pull, *, source=fake_github.REPOSITORY, author="contributor", key="dummy"):
        head = {"sha": pull.head, "repo": {"full_name": source}}
        about = {"number": pull.number, "title": pull.title, "user": {"login": author}}
        event = {"pull_request": about | {"head": head, "base": {"ref": pull.target, "sha": pull.base}}}
        return self.run("pull_request", event, f"refs/pull/{pull.number}/merge", "f" * 40, key)

    def queue(self, pull, base, commit):
        ref = f"refs/heads/gh-readonly-queue/main/pr-{pull.number}-{base}"
        return self.run("merge_group", {"merge_group": {"head_ref": ref, "base_sha": base}}, ref, commit)

    def push(self, before, commit):
        return self.run("push", {"before": before}, "refs/heads/main", commit)

    def context(self, name, event, **github):
        return {
            "github": {"event_name": name, "event": event, "repository": fake_github.REPOSITORY}
            | {"token": fake_github.TOKEN, **github}
        }

    def run(self, name, event, ref, commit, key="dummy"):
        event |= {"repository": {"default_branch": "main"}}
        context = self.context(name, event, ref=ref, sha=commit) | {"secrets": {"ANTHROPIC_API_KEY": key}}
        head = event.get("pull_request", {}).get("head", {}).get("sha", commit)
        workflow = yaml.safe_load(self.service.remote.git("show", f"{head}:.github/workflows/codereview.yml"))
        assert name in workflow[True]  # YAML 1.1 reads `on` so
        checkout, *_, review = workflow["jobs"]["codereview"]["steps"]
        self.check_out(expand(checkout["with"], context)["ref"])
        self.work.git("fetch", "-q", "origin")
        (self.temporary / "event.json").write_text(json.dumps(event))
        variables = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(PROJECT),
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(self.temporary / "event.json"),
            "GITHUB_OUTPUT": str(self.temporary / "output"),
            "GITHUB_REF": ref,
            "GITHUB_SHA": commit,
            "GITHUB_REPOSITORY": fake_github.REPOSITORY,
            "GITHUB_SERVER_URL": f"http://{fake_github.HOST}",
            "RUNNER_TEMP": str(self.temporary),
        }
        return self._action(expand(review["with"], context), context, variables)

    def _action(self, given, context, variables):
        action = yaml.safe_load((PROJECT / "action.yml").read_bytes())
        defaults = expand({name: about["default"] for name, about in action["inputs"].items()}, context)
        assert given.keys() <= defaults.keys()
        given |= {} if self.posts else {"post": "false"}
        context |= {"inputs": defaults | given, "runner": {"temp": str(self.temporary)}, "steps": {}}
        status, output = 0, Path(variables["GITHUB_OUTPUT"])
        for step in action["runs"]["steps"]:
            record = context["steps"][step.get("id")] = {"outcome": "skipped"}
            if not (evaluate(step["if"], context) if "if" in step else status == 0):
                continue
            settings, uses = expand(step.get("with", {}), context), step.get("uses", "")
            output.write_text(f"python-path={self.python}\n" * ("setup-python" in uses))
            if "cache/restore" in uses:
                copy_if_there(self.cache, settings["path"])
            elif "cache/save" in uses:
                copy_if_there(settings["path"], self.cache)
            elif "run" in step:
                status = self.shell(step["run"], variables | expand(step.get("env", {}), context)) or status
            record.update(outcome="ran", outputs=dict(re.findall(r"(.+?)=(.*)", output.read_text())))
        return self.outcome(status)


class GitLabRunner(Runner):
    def run(self, commit, variables):
        self.check_out(commit)
        (include,) = yaml.safe_load((self.work.root / ".gitlab-ci.yml").read_bytes())["include"]
        job = yaml.safe_load((self.work.root / include["local"]).read_bytes())["codereview"]
        store = self.work.root / job["cache"]["paths"][0]
        copy_if_there(self.cache, store)
        project = {"CI_PROJECT_ID": "42", "CI_PROJECT_URL": self.service.address, "CI_DEFAULT_BRANCH": "main"}
        variables = job["variables"] | project | {"CI_COMMIT_SHA": commit} | variables
        status = self.shell("\n".join(job["before_script"] + job["script"]), variables)
        copy_if_there(store, self.cache)
        for report in job["artifacts"]["reports"].values():
            assert status == 4 or (self.work.root / report).is_file(), self.output
        return self.outcome(status)

    def merge_request(self, pull, **changes):
        variables = self.service.environment | {"ANTHROPIC_API_KEY": "dummy", "CI_PROJECT_ID": "42"}
        return self.run(pull.head, variables | {"CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "42"} | changes)


class JenkinsRunner(Runner):
    def run(self, commit, **variables):
        self.check_out(commit)
        text = (self.work.root / "Jenkinsfile").read_text()
        variables |= dict(re.findall(r"^ +([A-Z_]+) = '(.*?)'", text, re.MULTILINE)) | {
            "JENKINS_URL": "http://127.0.0.1:9/",
            "WORKSPACE_TMP": str(self.temporary),
            "GIT_URL": f"{fake_github.URL}.git",
        }
        secrets = {"GH_TOKEN": fake_github.TOKEN, "ANTHROPIC_API_KEY": "dummy"}
        status = 0
        for binding, script in re.findall(r"(withCredentials.*\n)? *sh '''((?s:.*?))'''", text):
            bound = {name: value for name, value in secrets.items() if name in binding}
            status = status or self.shell(script, variables | bound)
        return self.outcome(status)
