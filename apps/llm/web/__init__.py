"""The pages and API of models, budgets and spend."""
