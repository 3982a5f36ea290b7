"""How long a pilot runs."""

PILOT_DAYS = 14  # Two of each weekday.
MAX_PILOT_DAYS = 365  # No manager waits longer for an answer.
