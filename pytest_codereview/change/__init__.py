"""The change under review, frozen once and read with git plumbing."""
