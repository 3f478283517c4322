"""`pytest-codereview fix`: patches for a review's findings, checked one batch at a time."""
