"""One round of gates."""
