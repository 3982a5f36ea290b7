"""Inverse reinforcement learning on any finite MDP."""
