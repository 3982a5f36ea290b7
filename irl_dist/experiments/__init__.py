"""The papers' experiments and the simulated city."""
