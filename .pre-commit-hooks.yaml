# `verbose` shows a NEEDS_HUMAN or PARTIAL verdict, which pre-commit would hide behind "Passed".
- id: codereview-commit
  name: review the staged change
  description: Stops a commit on REQUEST_CHANGES or INCOMPLETE.
  entry: pytest-codereview hook --commit
  language: python
  stages: [pre-commit]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: codereview-push
  name: review the pushed commits
  description: Stops a push on REQUEST_CHANGES or INCOMPLETE.
  entry: pytest-codereview hook
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"
