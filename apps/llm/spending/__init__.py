"""Prices, budgets and what was spent."""
