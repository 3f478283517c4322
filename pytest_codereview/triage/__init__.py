"""Checks other reviewers' comments against the code."""
