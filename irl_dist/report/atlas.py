"""Everything that the page's map needs: roads, layers, regions, and enough of the model to advise."""

from typing import Any

import numpy as np
from h3.api.basic_str import cell_to_boundary

from irl_dist import ragged
from irl_dist.advice import routes as advice
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import to_arrow
from irl_dist.fleet.activity import MAX_SEARCH_MIN
from irl_dist.report.crowd import GAP_SQUARE_M, Crowd
from irl_dist.report.layers import RISING, Layer, busiest_slot, busy_area
from irl_dist.report.packing import pack, pack_json
from irl_dist.roads.bearings import U_TURN_DEG, end_bearings
from irl_dist.roads.network import Network
from irl_dist.store.edition import Edition

# Roads times slots. Each takes about 18 bytes of the page, which is meant to go by mail.
MAX_ROAD_SLOTS = 800_000
POINT_STEP_M = 0.5
BLANK = -(2**15)


def choose_roads(edition: Edition) -> tuple[Ints, Bools]:
    """The page's roads: the busiest and those one turn beyond. Also which of them have their turns."""
    network, room = edition.network, MAX_ROAD_SLOTS // len(edition.calendar)
    place = np.empty(len(network), np.int64)
    place[np.argsort(-edition.findings.passes.sum(axis=1), kind="stable")] = np.arange(len(network))
    needed_from = place.copy()
    np.minimum.at(needed_from, network.turn_to, place[network.turn_from])
    busiest = np.partition(needed_from, room)[room] if len(network) > room else len(network)
    roads = np.flatnonzero(needed_from < busiest)
    return roads, place[roads] < busiest


def build_atlas(edition: Edition, crowd: Crowd, layers: dict[str, Layer]) -> dict[str, Any]:
    network, passes = edition.network, edition.findings.passes
    roads, has_turns = choose_roads(edition)
    position = np.full(len(network) + 1, -1, np.int32)
    position[roads] = np.arange(len(roads))
    counts = np.diff(network.point_start)[roads]
    points = ragged.spans(network.point_start[roads], counts)
    x, y = (np.round(axis[points] / POINT_STEP_M).astype(np.int32) for axis in (network.x, network.y))
    labels = network.attributes.select(["edge_id", "name"]).take(to_arrow(roads))
    busy = passes[roads].sum(axis=1) * crowd.searched[roads]
    return {
        "slots": edition.calendar.names,
        "slot": busiest_slot(edition),
        "area": busy_area(edition).tolist(),
        "roads": {
            "count": len(roads),
            # As text, since JavaScript rounds whole numbers past 2^53.
            "ids": pack_json(list(map(str, labels["edge_id"].to_pylist()))),
            "names": pack_json(labels["name"].to_pylist()),
            "pointCounts": pack(counts.astype(np.int32)),
            "stepM": POINT_STEP_M,
            "xSteps": pack(np.diff(x, prepend=np.int32(0))),
            "ySteps": pack(np.diff(y, prepend=np.int32(0))),
            "reverse": pack(position[network.reverse[roads]]),
            "fame": pack(np.round(4 * np.log2(1 + busy)).astype(np.uint8)),
        },
        "advice": _advice(edition, roads, has_turns, position),
        "layers": {key: _layer(layer, roads, passes) for key, layer in layers.items()},
        "regions": [_region(network, region) for region in edition.details["regions"]],
        "regionColours": RISING,
        "gaps": crowd.gaps,
        "gapSquareM": GAP_SQUARE_M,
    }


def turn_preferences(network: Network, turns: Ints, policy: Floats, advised: Bools) -> Ints:
    """[2 * turns, slots]: each turn's rank among its road's, and after all those, its rank if it leads back.

    Advice only compares weights, so ranks give the same routes in far fewer bytes. The highest rank wins,
    and 0 is never taken.
    """
    weight = (policy[turns].astype(np.float64) + advice.LEAST_PROBABILITY) * advised[turns, None]
    road, turn = np.tile(network.turn_from[turns], 2), np.tile(turns, 2)
    by_road = np.lexsort((-turn, road))  # Of equal weights, the earlier turn wins.
    weights = np.concatenate([weight, advice.SAME_JUNCTION * weight])[by_road]
    _, first, sizes = np.unique(road[by_road], return_index=True, return_counts=True)
    ranks = np.zeros(weights.shape, np.min_scalar_type(sizes.max(initial=0)))
    for size in np.unique(sizes):
        rows = first[sizes == size, None] + np.arange(size)
        own = weights[rows]
        ranks[by_road[rows]] = (own.argsort(axis=1, kind="stable").argsort(axis=1) + 1) * (own > 0)
    return ranks


def _advice(edition: Edition, roads: Ints, has_turns: Bools, position: Ints) -> dict[str, Any]:
    network, forecast = edition.network, edition.forecast
    counts = np.diff(network.turn_start)[roads] * has_turns
    turns = ragged.spans(network.turn_start[roads], counts)
    enters_deg, leaves_deg = end_bearings(network)
    return {
        "advised": pack(forecast.core[roads].astype(np.uint8)),
        "hasTurns": pack(has_turns.astype(np.uint8)),
        "head": pack(network.head[roads].astype(np.int32)),
        "reverse": pack(position[network.reverse[roads]]),
        "lengthM": pack(network.length_m[roads].astype(np.float32)),
        "entersDeg": pack(enters_deg[roads].astype(np.int16)),
        "leavesDeg": pack(leaves_deg[roads].astype(np.int16)),
        "turnCounts": pack(counts.astype(np.int32)),
        "turnTo": pack(position[network.turn_to[turns]]),
        "ranks": pack(turn_preferences(network, turns, edition.strategy().probability, edition.streets.advised_turn)),
        # Unrounded, since they decide where a route ends.
        "chance": pack(forecast.chance[roads]),
        "minutes": pack(forecast.minutes[roads]),
        "minRoads": advice.MIN_ROADS,
        "maxRoads": advice.MAX_ROADS,
        "evenChance": advice.EVEN_CHANCE,
        "medianM": advice.MEDIAN_M,
        "uTurnDeg": U_TURN_DEG,
        "maxMinutes": MAX_SEARCH_MIN,
    }


def _layer(layer: Layer, roads: Ints, passes: Floats) -> dict[str, Any]:
    """Values and breaks count in units of the last decimal."""
    scale, columns = 10**layer.decimals, layer.values.shape[1]
    steps = np.clip(np.round(layer.values[roads] * scale), BLANK + 1, 2**31 - 256)
    steps = np.nan_to_num(steps, nan=BLANK)
    passes = passes if columns > 1 else passes.sum(axis=1, keepdims=True)
    return {
        **{key: getattr(layer, key) for key in ("unit", "about", "decimals", "blank", "colours", "widths")},
        "values": pack(steps.astype(np.int16 if steps.max() < 2**15 else np.int32)),
        "blankValue": BLANK,
        "breaks": [np.round(layer.breaks(one, passes[:, one]) * scale).tolist() for one in range(columns)],
    }


def _region(network: Network, region: dict[str, Any]) -> dict[str, Any]:
    lat, lon = np.transpose(cell_to_boundary(region["cell"]))
    return region | {"outline": np.round(np.column_stack(network.project(lon, lat))).tolist()}
