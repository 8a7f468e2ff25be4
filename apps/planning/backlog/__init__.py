"""Rules, stories, tasks and the architecture, and their release to delivery."""
