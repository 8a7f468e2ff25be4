"""Planning's pages and API."""
