"""Testing and landing approved merges."""
