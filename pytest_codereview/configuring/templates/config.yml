# pytest-codereview. Every key is optional.
# CI reads this file from the target branch, and a change to it needs a person's sign-off.

# Commands that must pass, as lists of arguments. With `blocking: false` a gate only reports.
# `pytest --review` runs your tests itself, so they need no gate.
gates:
  @@gates@@

policy:
  # A change to these paths is NEEDS_HUMAN until a maintainer approves it. Patterns are as in .gitignore.
  always-human:
    @@reserved@@

# Files that no lens reads, besides lockfiles and generated or vendored code:
# exclude: [docs/api/]
# Files that never leave the machine, besides .env and private keys:
# never-send: [fixtures/customers/]
