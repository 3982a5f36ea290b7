"""Road files, in any format, as a network."""
