"""Measures lenses on labelled changes."""
