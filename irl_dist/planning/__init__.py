"""From estimates to a policy."""
