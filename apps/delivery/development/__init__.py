"""The dev agent, and its work as a commit."""
