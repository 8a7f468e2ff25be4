"""Making a call: within budget, and metered."""
