"""The pull request, and the host's side of it."""
