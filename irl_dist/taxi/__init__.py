"""Shifts and ranks, demand, strategies, advice, and the scoring of policies."""
