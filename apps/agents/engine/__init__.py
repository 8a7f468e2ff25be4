"""The loop that takes a run from step to step. It knows no role."""
