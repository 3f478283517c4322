"""Time and memory for a gate that prints a great deal.

Usage: python -m benchmarks.gate_output [MEGABYTES]
"""

import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from pytest_codereview.config import Gate
from pytest_codereview.evidence.gates import run_gate

PRINTER = """
import sys
line = sys.argv[1].encode().decode("unicode_escape").encode()
for _ in range(int(sys.argv[2])):
    sys.stdout.buffer.write(line * (10**6 // len(line)))
"""
CASES = {
    "lines": r"src/shop/orders.py:120:5: E501 Line too long (131 > 110)\n",
    "no line break": "abcdefghij",
}


def main(megabytes="1000"):
    for name, line in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            gate = Gate(id="flood", run=[sys.executable, "-c", PRINTER, line, megabytes])
            started = time.process_time()
            run = run_gate(gate, root=Path(folder), environment=os.environ, out=Path(folder))
            seconds, logged = time.process_time() - started, run.log_file.stat().st_size
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"{name}: {logged / 1e6:.0f} MB logged in {seconds:.1f} s of CPU, peak memory {peak} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
