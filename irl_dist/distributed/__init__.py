"""The only importer of Ray: the connection, ingest tasks, region actors and the reducer."""

from irl_dist.compiling import find_kernel_cache

find_kernel_cache()  # A worker imports this before any kernel.
