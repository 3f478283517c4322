# Runs the review's own check again when an approval is given or withdrawn, so that it sees the sign-off.
# A review started by this event would be a second check, and would leave the first one red.
name: Code review sign-off

on:
  pull_request_review:
    types: [submitted, dismissed]

permissions:
  actions: write

jobs:
  run-again:
    # A fork's token cannot start a run: there, a maintainer presses "Re-run jobs".
    if: >-
      github.event.review.state != 'commented'
      && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 35
    concurrency: codereview-sign-off-${{ github.event.pull_request.number }}
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
          STALE: ${{ github.event.review.state == 'approved' && 'failure' || 'success' }}
        run: |
          runs="repos/$GH_REPO/actions/workflows/codereview.yml/runs?event=pull_request&head_sha=$HEAD_SHA"
          while true; do
            latest=$(gh api "$runs" --jq '.workflow_runs[:1][] | "\(.id) \(.status) \(.conclusion)"')
            read -r id status conclusion <<< "$latest"
            if [ -z "$id" ] || [ "$status" = completed ]; then break; fi
            sleep 15
          done
          if [ "$conclusion" = "$STALE" ]; then
            gh api --method POST "repos/$GH_REPO/actions/runs/$id/rerun"
          fi
