"""The planning roles, and the job that calls each in its turn."""
