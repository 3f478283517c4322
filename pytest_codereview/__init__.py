"""Code review as a pytest run."""
