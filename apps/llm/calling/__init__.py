"""Making a call: within budget, metered, and around outages."""
