"""Writes to a repository's configuration: its first version, CI jobs and suppressions."""
