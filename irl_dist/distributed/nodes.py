"""What a cluster's nodes offer, and whether they can run this release's work."""

import ray
from ray.exceptions import RaySystemError

import irl_dist
from irl_dist.errors import InputError, IrlDistError


def require_connection() -> None:
    """Ray answers a call without a connection by starting a cluster, which would listen on every interface."""
    if not ray.is_initialized():
        raise IrlDistError("The connection to Ray has ended, so the run cannot go on.")


def cluster_cpus() -> int:
    """At least one, since an autoscaling cluster may have none until it is asked."""
    require_connection()
    return max(1, int(ray.cluster_resources().get("CPU", 0)))


def check_release(node: str, release: str | None) -> None:
    """Refuse a node whose release, or lack of one, is not the driver's. Ray itself sees to Python's and its own."""
    if release != irl_dist.__version__:
        [host] = [one["NodeManagerHostname"] for one in ray.nodes() if one["NodeID"] == node]
        has = f"has irl-dist {release}" if release else "lacks irl-dist"
        raise InputError(
            f"The Ray node {host} ({node[:8]}) {has}, and this run needs {irl_dist.__version__}. "
            "Install that release on every node, in the Python environment that started Ray."
        )


def check_loaded(error: Exception) -> None:
    """Ray reports a call that a node cannot import as its own failure, which no second try would mend."""
    if isinstance(error, RaySystemError) and isinstance(error.client_exc, ImportError):
        raise InputError(
            f"A Ray node cannot load its work: {error.client_exc}. "
            f"Install irl-dist {irl_dist.__version__} with its dependencies on every node."
        ) from error
