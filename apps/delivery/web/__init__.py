"""Delivery's pages and API."""
