"""The connected parts of a graph that is given as its links."""

import numpy as np

from irl_dist.arrays import Ints


def components(source: Ints, target: Ints, nodes: int, connection: str = "weak") -> Ints:
    """The number of each node's part. Within a "strong" part, directed links lead from each node to every other."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(source), np.bool_), (source, target)), shape=(nodes, nodes))
    return connected_components(graph, connection=connection)[1]
