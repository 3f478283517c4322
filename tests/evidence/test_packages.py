import json

import pytest

from pytest_codereview.evidence.cutting import cut_passages
from pytest_codereview.evidence.packages import package_reports
from tests.evidence.packs import check_invariants, pack_of, rendered
from tests.repositories import Repo


def pretty(data):
    return json.dumps(data, indent=2) + "\n"


TOML_LOCK = '[[package]]\nname = "calm"\nversion = "3.0"\n\n[[package]]\nname = "left"\nversion = "V"\n'
NPM_ENTRY = {"version": "V", "resolved": "https://registry.npmjs.org/left/-/left-V.tgz"}
# V stands for the version.
FORMATS = {
    "requirements.txt": ("calm\nLeft==V \\\n  --hash=sha256:aV  # why\n", "left ==1.0 -> ==2.0"),
    "pyproject.toml": ('[project]\ndependencies = ["left[x] >=V"]\n', "left [x]>=1.0 -> [x]>=2.0"),
    "poetry/pyproject.toml": ('[tool.poetry.group.dev.dependencies]\nleft = "V"\n', None),
    "setup.cfg": ("[options]\ninstall_requires =\n  left==V\n", "left ==1.0 -> ==2.0"),
    "Pipfile": ('[packages]\nleft = {version = "V"}\n', None),
    "Pipfile.lock": (pretty({"default": {"calm": {}, "left": {"version": "V"}}}), None),
    "uv.lock": (TOML_LOCK + 'source = { registry = "https://pypi.org/simple" }\n', None),
    "poetry.lock": (TOML_LOCK, None),
    "package.json": (pretty({"devDependencies": {"left": "V"}}), None),
    "package-lock.json": (
        pretty({"packages": {"": {}, "node_modules/a/node_modules/left": NPM_ENTRY}}),
        None,
    ),
    "old/package-lock.json": (pretty({"dependencies": {"a": {"dependencies": {"left": NPM_ENTRY}}}}), None),
    "yarn.lock": ('# v1\n\n"left@^1", left@~1:\n  version "V"\n  dependencies:\n    calm "1"\n', None),
    "berry/yarn.lock": ('"left@npm:^1":\n  version: V\n  resolution: "left@npm:V"\n', None),
    "pnpm-lock.yaml": ("packages:\n  calm@3.0: {}\n  left@V:\n    resolution: {integrity: aV}\n", None),
    "go.mod": ("module m\nrequire (\n\tleft V // indirect\n)\nrequire calm v3\n", None),
    "go.sum": ("calm v3 h1:a\nleft V h1:bV\nleft V/go.mod h1:cV\n", None),
    "Cargo.toml": ('[target.x.dependencies]\nleft = { version = "V", features = ["a"] }\n', None),
    "Cargo.lock": (TOML_LOCK, None),
    "pom.xml": (
        '<project xmlns="urn:pom"><properties><n>V</n></properties><dependency><groupId>g</groupId>'
        "<artifactId>left</artifactId><version>${n}</version></dependency></project>",
        "g:left 1.0 -> 2.0",
    ),
    "build.gradle.kts": ('implementation("g:left:V")\n', "g:left 1.0 -> 2.0"),
    "gradle.lockfile": ("g:calm:3=compile\ng:left:V=compile\n", "g:left 1.0 -> 2.0"),
    "a.csproj": ('<Project><PackageReference Include="left" version="V" /></Project>', None),
    "packages.lock.json": (pretty({"dependencies": {"net8": {"left": {"resolved": "V"}}}}), None),
}


@pytest.fixture(scope="module", params=["clean", "saved on Windows"])
def upgrade(request, tmp_path_factory):
    def files(version):
        texts = {path: text.replace("V", version) for path, (text, _) in FORMATS.items()}
        if request.param == "clean":
            return texts
        return {path: text.replace("\n", "\r\n").encode("utf-8-sig") for path, text in texts.items()}

    repo = Repo.create(tmp_path_factory.mktemp("upgrade"))
    yield repo.branch(files("1.0"), files("2.0")).change(head="HEAD")
    repo.close()


def test_every_format_reports_the_upgrade(upgrade):
    found = {
        report.file.path: [each.summary for each in report.changes] for report in package_reports(upgrade)
    }
    assert found == {path: [summary or "left 1.0 -> 2.0"] for path, (_, summary) in FORMATS.items()}


def test_a_lockfile_shows_the_real_lines_of_changed_packages_only(upgrade):
    passages = cut_passages(upgrade)
    check_invariants(upgrade, passages)
    locks = [passage for passage in passages if passage.file.excluded_by]
    assert len(locks) == 12
    for passage in locks:
        text = "\n".join(row.text for row in passage.rows)
        assert "left" in text and "calm" not in text, passage.file.path
        assert "2.0" in passage.changed_text and "left 1.0 -> 2.0" in passage.note, passage.file.path


def test_new_sources_and_checksums_are_reported(repo):
    def lock(**packages):
        return pretty({"packages": {f"node_modules/{name}": entry for name, entry in packages.items()}})

    moved = {"version": "1", "resolved": "https://mirror.example/moved/-/moved-1.tgz"}
    repo.branch(
        {"package-lock.json": lock(moved={"version": "1"}, same={"version": "1", "integrity": "a"}, old={})},
        {
            "package-lock.json": lock(
                moved=moved, same={"version": "1", "integrity": "b"}, new={"version": "2"}
            )
        }
        | {"requirements.txt": "--extra-index-url https://x.example\nleft @ git+https://x.example/l.git\n"},
    )
    text = rendered(pack_of(repo))
    assert (
        "moved 1 -> 1 from https://mirror.example; added new 2; removed old; "
        "same 1 has a new checksum at the same version"
    ) in text
    assert "added --extra-index-url from" in text
    assert "added left from git+https://x.example/l.git" in text


def test_a_never_send_lockfile_is_not_read(repo):
    pack = pack_of(repo.branch({}, {"uv.lock": TOML_LOCK}), never_send=["uv.lock"])
    assert not pack.passages
    assert "left" not in rendered(pack)
