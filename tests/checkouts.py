"""Everything about a checkout that a command must leave alone."""

LEFT_OUT = {".git", "review-report", "__pycache__"}


def state_of(repo):
    paths = (path for path in repo.root.rglob("*") if LEFT_OUT.isdisjoint(path.relative_to(repo.root).parts))
    files = {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}
    own = [(repo.root / ".git" / name).read_bytes() for name in ("HEAD", "index", "config")]
    status = repo.git("--no-optional-locks", "status", "--porcelain=v2", "--branch", "--show-stash")
    return files, own, status
