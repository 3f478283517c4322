# `lenses` and `except` name model lenses only: computed lenses run in every profile.
default:
  summary: Every lens that applies, except those for structure, unfinished work and plans.
  except: [code-quality, laziness, boundaries, approach, design-doc]

quick:
  summary: Bugs and vulnerabilities only, on a small budget.
  lenses: [security, correctness]
  budget: 150k

thorough:
  summary: A deep review of the code's behaviour, cost and structure.
  lenses: [security, performance, code-quality, correctness, boundaries]
  depth: deep
  budget: 800k

rig:
  summary: Whether the work is finished, tested and true to the written rules and specification.
  lenses: [standards, spec, correctness, test-adequacy, laziness, boundaries]

fleet:
  summary: Risk specialists, each seated by the files that the change touches.
  lenses: [security, auth-crypto, dependency-supply-chain, migration, test-adequacy, architecture-drift]

commit:
  summary: The staged change in one request, with the technology checklists.
  except: [code-quality, laziness, boundaries, approach, design-doc]
  head: staged
  depth: light

pre-push:
  summary: The default lenses and the pre-push checklist, over the whole branch.
  except: [code-quality, laziness, boundaries, approach, design-doc]
  checklists: [pre-push]
  delta: false

plan:
  summary: A plan or specification, before there is code.
  lenses: [approach, design-doc]
