"""The loaded model, and the routes that it gives."""
