"""Providers, their models, and which model applies."""
