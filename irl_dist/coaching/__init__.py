"""Who searches for longer than the fleet, and which of their habits cost the most."""
