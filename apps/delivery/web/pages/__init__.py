"""The pages of tasks, pull requests, batches and check settings."""
