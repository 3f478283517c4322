"""What is known about a change beyond its diff."""
