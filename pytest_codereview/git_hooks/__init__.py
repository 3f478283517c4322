"""What the pre-push and pre-commit hooks review."""
