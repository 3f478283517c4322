"""Findings, adjudication and the verdict, as pure functions."""
