"""A task's state machine, and a project's settings for its tasks."""
