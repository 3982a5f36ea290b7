"""What cabs did: searches, shifts, stands, depots, the calendar and counts."""
