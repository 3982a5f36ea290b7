"""Versions, manifests and stored days, in a folder or on S3."""
