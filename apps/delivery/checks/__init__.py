"""What Brabo establishes about a commit by running things."""
