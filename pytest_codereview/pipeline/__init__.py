"""What the CI recipes run. It is Python, and not YAML, so that it is written once and can be tested."""
