"""A version as a page and as figures."""
