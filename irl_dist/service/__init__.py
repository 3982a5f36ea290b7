"""The HTTP service around a dispatcher, and its two pages."""
