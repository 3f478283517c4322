"""One result, written in each format."""
