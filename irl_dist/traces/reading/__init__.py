"""The steps from a log file to rows: list, open, lay out, parse and convert."""
