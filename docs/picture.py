"""Draws docs/demo.svg from a real run in the repository that `make demo` builds."""

import io
import os
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

ARGUMENTS = ["--review", "--review-offline", "-q", "-rN", "-k", "broken or integrity"]
WIDTH = 110

run = subprocess.run(
    [sys.executable, "-m", "pytest", *ARGUMENTS, "--color=yes", "-p", "no:randomly"],
    cwd=sys.argv[1],
    env=os.environ | {"COLUMNS": str(WIDTH)},
    capture_output=True,
    text=True,
)
console = Console(record=True, width=WIDTH, file=io.StringIO())
console.print(Text(f"$ pytest {subprocess.list2cmdline(ARGUMENTS)}", style="bold"))
console.print(Text.from_ansi(run.stdout.rstrip()))
picture = console.export_svg(title="pytest --review")
# Without its web fonts, the picture loads nothing from elsewhere.
start, end = picture.index("@font-face"), picture.index("}", picture.rindex("@font-face")) + 1
Path(__file__).with_name("demo.svg").write_text(picture[:start] + picture[end:], encoding="utf-8")
