"""Exit statuses. Those below 10 mean what they do in pytest."""

REQUEST_CHANGES = 1
INTERRUPTED = 2
USAGE_ERROR = 4
NEEDS_HUMAN = 10
INCOMPLETE = 11
