"""--review-prove on real regressions: python -m benchmarks.proofs CASES CLONES

Replies are scripted, so this measures the machinery and not a model. Run it with a Python that has
the projects' test dependencies.
"""

import statistics
import sys
import time

from benchmarks.regressions import chosen_cases, staged_regression
from tests import scripted_code

USELESS = {
    "always fails": ("import {module}\ndef test_it():\n    assert not {module}\n", "AssertionError"),
    "always passes": ("import {module}\ndef test_it():\n    assert {module}\n", "AssertionError"),
    "cannot import": ("from {module} import absent\ndef test_it():\n    assert absent\n", "ImportError"),
}


def measure(regression):
    """The proof that each kind of test gave, from one review with a finding for each."""
    module = regression.case.paths[0].removeprefix("src/").removesuffix(".py").replace("/", ".")
    useless = {
        kind: scripted_code.proof(test.format(module=module), exception)
        for kind, (test, exception) in USELESS.items()
    }
    kinds = regression.script({"upstream test": regression.upstream_proof()} | useless)
    started = time.perf_counter()
    result = regression.review("--review-prove")
    proofs = {kinds[f.title]: f.proof for f in result.findings if f.is_open and f.proof and f.proof.test}
    # A test that was never run must not count as one that proved nothing.
    assert len(proofs) == len(kinds), (regression.case.id, result.findings, result.reason)
    return proofs, time.perf_counter() - started


def main():
    results = []
    for case in chosen_cases(__doc__):
        with staged_regression(case) as regression:
            proofs, seconds = measure(regression)
        results.append((proofs, seconds))
        surprises = [f"{kind}: {p.reason}" for kind, p in proofs.items() if p.proved == (kind in USELESS)]
        print(case.id, *surprises or ["as expected"], file=sys.stderr)
    for kind in ("upstream test", *USELESS):
        print(f"{kind:<16}{sum(proofs[kind].proved for proofs, _ in results):>3} of {len(results)} proved")
    print(f"median time of a review with four proofs: {statistics.median(s for _, s in results):.1f} s")


if __name__ == "__main__":
    main()
