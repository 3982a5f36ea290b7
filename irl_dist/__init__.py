"""Learn from a taxi fleet's GPS logs where a vacant cab should drive next."""

from lazy_loader import attach_stub

from irl_dist.compiling import find_kernel_cache

__version__ = "0.3.0"

find_kernel_cache()

# The names in __init__.pyi are imported on first use, so that `import irl_dist` loads no Ray, cvxpy or GeoPandas.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
