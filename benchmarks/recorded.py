"""A program for `--review-command` that lets a model with no API answer the product's real requests.

    --review-command "python /path/to/benchmarks/recorded.py /path/to/FOLDER"

It prints the recorded reply to the prompt on stdin. With none, it saves the request and fails:

    FOLDER/PREFIX/shared.txt        what the requests about one change have in common
    FOLDER/PREFIX/tree.txt          where that change's files are, with `eval --keep-trees`
    FOLDER/PREFIX/HASH.task.txt     the rest of one request
    FOLDER/PREFIX/HASH.reply.json   its answer, for you to write

It runs once for each attempt at each request, so it imports nothing of the product.
"""

import hashlib
import os
import sys
from pathlib import Path

TASK_OPENER = b"\n<task kind="  # the product never lets the text of a change hold this
TREE_VARIABLE = "PYTEST_CODEREVIEW_EVAL_TREE"


def name_of(content):
    return hashlib.sha256(content).hexdigest()[:16]


def save(file, content):
    """Whole or not at all: requests that share a prefix arrive together."""
    if not file.exists():
        partial = file.with_name(f".{os.getpid()}")
        partial.write_bytes(content)
        partial.replace(file)


def main():
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_absolute():
        sys.exit("Give one argument, the folder's absolute path: a review command starts in an empty folder.")
    shared, opener, rest = sys.stdin.buffer.read().partition(TASK_OPENER)
    if not opener:
        sys.exit("Standard input holds no task. Run this through --review-command.")
    task = (opener + rest).lstrip()
    tree = os.environ.get(TREE_VARIABLE, "")
    # Two changes can look alike in a prompt and still have different files to read.
    folder = Path(sys.argv[1], name_of(shared + os.fsencode(Path(tree).name)))
    reply = folder / f"{name_of(task)}.reply.json"
    if reply.exists():
        sys.stdout.buffer.write(reply.read_bytes())
        return
    folder.mkdir(parents=True, exist_ok=True)
    save(folder / "shared.txt", shared)
    if tree:
        save(folder / "tree.txt", os.fsencode(tree) + b"\n")
    save(folder / f"{name_of(task)}.task.txt", task)
    sys.exit("no reply is recorded yet; the request is saved")


if __name__ == "__main__":
    main()
