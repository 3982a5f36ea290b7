"""Finite Markov decision processes and their solvers."""
