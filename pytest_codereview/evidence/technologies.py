"""The languages, frameworks and tools that a repository uses."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress
from pathlib import PurePosixPath

from pytest_codereview.change.kinds import LANGUAGE_BY_SUFFIX, PROGRAM_SUFFIXES, kind_of
from pytest_codereview.change.model import Change
from pytest_codereview.evidence.manifests import UNREADABLE, reader_for

MOST_LANGUAGES, MOST_MANIFESTS, MOST_FRAMEWORKS = 6, 10, 12
# Those whose conventions, or whose version, decide whether code is right.
FRAMEWORKS = re.compile(
    r"python|go|typescript|django|djangorestframework|flask|fastapi|starlette|sqlalchemy|alembic|pydantic"
    r"|celery|numpy|pandas|torch|pytest|react|next|vue|svelte|express|hono|prisma|jest|vitest|tokio|axum"
    r"|actix-web|serde|sqlx|@(angular|nestjs)/core|github\.com/gin-gonic/gin|gorm\.io/gorm"
    r"|google\.golang\.org/grpc|.*:(spring-boot-starter-parent|spring-boot-starter-web|hibernate-core)"
    r"|.*:junit(-jupiter)?|Microsoft\.EntityFrameworkCore|xunit|NUnit"
)
TOOLS = {
    "Docker": "Dockerfile",
    "GitHub Actions": ".github/workflows/",
    "GitLab CI": ".gitlab-ci.yml",
    "Jenkins": "Jenkinsfile",
    "Helm": "Chart.yaml",
}


def technologies(change: Change) -> list[str]:
    paths = change.head.entries
    counts = Counter(LANGUAGE_BY_SUFFIX.get(path[path.rfind(".") :]) for path in paths)
    languages = [name for name, _ in counts.most_common() if name and name in PROGRAM_SUFFIXES]
    listing = "/" + "\n/".join(paths)
    tools = [tool for tool, marker in TOOLS.items() if f"/{marker}" in listing]
    frameworks = _frameworks(change)
    named = [f"{name} {version}".strip() for name, version in sorted(frameworks.items())[:MOST_FRAMEWORKS]]
    return [*(name for name in languages[:MOST_LANGUAGES] if name not in frameworks), *named, *tools]


def _frameworks(change: Change) -> dict[str, str]:
    """From the manifests above the changed files. The nearest one gives the version."""
    above = {str(folder) for file in change.reviewable for folder in PurePosixPath(file.path).parents}
    nearby = (path for path in change.head.entries if (path.rpartition("/")[0] or ".") in above)
    manifests = sorted((path for path in nearby if kind_of(path) == "manifest"), key=lambda p: p.count("/"))
    found: dict[str, str] = {}
    for path in manifests[:MOST_MANIFESTS]:
        if (reader := reader_for(path)) and (lines := change.shown(path)):
            with suppress(*UNREADABLE):  # a changed manifest that is broken is reported with the packages
                packages = reader("\n".join(lines))
                found |= {
                    each.name: each.version[:30] for each in packages if FRAMEWORKS.fullmatch(each.name)
                }
    return found
