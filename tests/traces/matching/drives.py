"""Small maps and drives over them. Places are metres east and north."""

from itertools import pairwise

import numpy as np

from irl_dist.traces.fixes import Fixes
from irl_dist.traces.matching import build_matcher, match_fixes
from tests.roads.maps import both_ways, degrees, grid, network_of


def town(size=6, block_m=100, banned=None):
    """A grid of two-way streets, and its nodes' places. Node `size * row + column` is at (column, row)."""
    places, streets = grid(size, block_m)
    return network_of(places, both_ways(streets), banned), places


def along(points, step_m):
    """Evenly spaced places along a line, with both of its ends."""
    points = np.array(points, float)
    driven_m = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
    wanted_m = np.linspace(0, driven_m[-1], round(driven_m[-1] / step_m) + 1)
    return np.column_stack([np.interp(wanted_m, driven_m, axis) for axis in points.T])


def fixes_of(*tracks, every_s=1.0, time_s=None, **columns):
    """One vehicle for each array of places."""
    lon, lat = degrees(*np.concatenate(tracks).astype(float).T)
    if time_s is None:
        time_s = np.concatenate([every_s * np.arange(len(track)) for track in tracks])
    start, names = np.cumsum([0, *map(len, tracks)]), [f"cab {index}" for index in range(len(tracks))]
    return Fixes(names, start, np.array(time_s, float), lon, lat, np.zeros(len(lon), np.int8), **columns)


def matched_on(network, *tracks, **options):
    return match_fixes(build_matcher(network), fixes_of(*tracks, **options))


def pieces(network, matched):
    """The nodes passed in each connected piece."""
    u, v = (network.attributes[end].to_numpy() for end in "uv")
    parts = np.split(matched.road, np.flatnonzero(matched.turn < 0) + 1)[:-1]
    return [[int(u[part[0]]), *v[part].tolist()] for part in parts]


def roads_of(network, nodes):
    ends = list(zip(*(network.attributes[end].to_pylist() for end in "uv"), strict=True))
    return [ends.index(pair) for pair in pairwise(nodes)]


def rough_town(rng, size=6):
    """A grid with displaced nodes, missing and one-way streets, odd roads and banned turns."""
    places, streets = grid(size, 120)
    places = {node: tuple(place + rng.normal(0, 15, 2)) for node, place in places.items()}
    paths = [path for path in both_ways(streets) if rng.random() < 0.8]
    paths += [(0, 0), (1, 2, 1 + size, 1), paths[0], (2, 2 + size, 3)]  # a point, a loop, a copy, a parallel
    turns = [(i, j) for i, one in enumerate(paths) for j, two in enumerate(paths) if one[-1] == two[0]]
    banned = [turn for turn in turns if rng.random() < 0.15]
    return network_of(places, paths, banned), set(turns) - set(banned)
