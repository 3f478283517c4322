"""GitHub and GitLab: reading pull requests, and publishing to them."""
