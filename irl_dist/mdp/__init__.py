"""Finite Markov decision processes and their solvers."""

from lazy_loader import attach_stub

# The names in __init__.pyi are imported on first use, so that a worker loads only the solvers that it calls.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
