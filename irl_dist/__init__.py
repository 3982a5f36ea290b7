"""Learn from a taxi fleet's GPS logs where a vacant cab should drive next."""

import sys

from lazy_loader import attach_stub

from irl_dist.compiling import find_kernel_cache

__version__ = "0.3.0"

if sys.platform == "win32":
    _ADVICE = "irl-dist runs on Linux and macOS. On Windows, install it inside WSL (`wsl --install`)."
    _is_command = sys.argv[0] == "-m" or sys.argv[0].removesuffix(".exe").endswith("irl-dist")
    raise SystemExit(_ADVICE) if _is_command else ImportError(_ADVICE)

find_kernel_cache()

# The names in __init__.pyi are imported on first use, so that `import irl_dist` loads no Ray, cvxpy or GeoPandas.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
