"""The child process that plans and runs a review. It never imports pytest."""
