name: Code review

on:
  pull_request:
    types: [opened, synchronize, reopened, edited]  # the description and the target are reviewed too
  merge_group:
  push:
    branches: [@@branch@@]

permissions:
  contents: read
  pull-requests: write  # for the comments; a fork's run can only read

concurrency:
  group: codereview-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  codereview:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha || github.sha }}  # what people approve
          fetch-depth: 0
          persist-credentials: false  # gates run here, and must find no token
      # Install here whatever the gates need.
      @@setup@@
      - uses: @@source@@
        with:
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
