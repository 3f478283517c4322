name: pytest-codereview
description: >-
  Reviews the checked-out change as a required check. Check out the pull request's head with
  `fetch-depth: 0` and `persist-credentials: false` first; `pytest-codereview init --ci github` writes that.

inputs:
  api-key:
    description: The model's key. Without one, a fork's or Dependabot's change is PARTIAL, and any other INCOMPLETE.
    default: ""
  arguments:
    description: More options for `pytest-codereview run`, quoted as in a shell.
    default: ""
  post:
    description: Whether to comment on the pull request, `true` or `false`.
    default: "true"
  github-token:
    description: Reads approvals and posts comments. The step that runs gates is not given it.
    default: ${{ github.token }}

outputs:
  verdict:
    description: APPROVE, PARTIAL, NEEDS_HUMAN, REQUEST_CHANGES or INCOMPLETE. Empty if the review could not start.
    value: ${{ steps.review.outputs.verdict }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false  # gates keep the project's own Python

    # -I throughout: the current folder holds the change, whose modules must not be imported.
    - id: install
      name: Install pytest-codereview
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/codereview-venv"
        python="$RUNNER_TEMP/codereview-venv/bin/python"
        [ -e "$python" ] || python="$RUNNER_TEMP/codereview-venv/Scripts/python.exe"
        "$python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "python=$python" >> "$GITHUB_OUTPUT"

    - name: Restore stored results
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/codereview-store
        key: codereview-${{ github.ref }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: codereview-${{ github.ref }}-

    - id: sign-off
      name: Look for a maintainer's approval
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        GH_TOKEN: ${{ inputs.github-token }}
      run: |
        commit=$("$PYTHON" -I -m pytest_codereview.pipeline.sign_off)
        echo "commit=$commit" >> "$GITHUB_OUTPUT"

    - id: review
      name: Review
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        ANTHROPIC_API_KEY: ${{ inputs.api-key || env.ANTHROPIC_API_KEY }}
        CODEREVIEW_ARGUMENTS: ${{ inputs.arguments }}
        SIGNED_OFF: ${{ steps.sign-off.outputs.commit }}
      run: |
        "$PYTHON" -I -m pytest_codereview.pipeline.job \
          --review-cache="$RUNNER_TEMP/codereview-store" --review-signed-off="$SIGNED_OFF"

    # After a failure or a cancellation too: the next push or approval then pays for nothing twice.
    - name: Save stored results
      if: always() && steps.review.outcome != 'skipped'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/codereview-store
        key: codereview-${{ github.ref }}-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Keep the reports
      if: always() && steps.review.outputs.verdict != ''
      uses: actions/upload-artifact@v4
      continue-on-error: true  # it always fails on an Enterprise Server, which must not fail the check
      with:
        name: review-report
        path: review-report
        overwrite: true

    # A fork's token cannot write. Its findings are in the annotations and the job summary.
    - name: Comment on the pull request
      if: >-
        !cancelled() && inputs.post == 'true' && steps.review.outputs.verdict != ''
        && github.event.pull_request.head.repo.full_name == github.repository
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        GH_TOKEN: ${{ inputs.github-token }}
      run: |
        "$PYTHON" -I -m pytest_codereview post
