"""Everything that the page's map needs: roads, layers, regions, and enough of the model to advise."""

from typing import Any, NamedTuple

import numpy as np
from h3.api.basic_str import cell_to_boundary

from irl_dist import ragged
from irl_dist.advice import directions as spoken
from irl_dist.advice import routes as advice
from irl_dist.advice.directions import Directions, Signs
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import to_arrow
from irl_dist.fleet.activity import MAX_SEARCH_MIN
from irl_dist.report.basemap import pack_roads
from irl_dist.report.disclosure import GAP_SQUARE_M, Disclosable
from irl_dist.report.layers import RISING, Layer, busy_area
from irl_dist.report.packing import pack, pack_columns, pack_json
from irl_dist.report.week import Week
from irl_dist.roads.bearings import U_TURN_DEG
from irl_dist.roads.network import Network
from irl_dist.store.edition import Edition

# Roads times slots. Each takes about 16 bytes of the page, which is meant to go by mail.
MAX_ROAD_SLOTS = 1_000_000
BLANK = -(2**15)


class PageRoads(NamedTuple):
    """The roads that the page holds: the busiest, and those one turn beyond."""

    roads: Ints
    has_turns: Bools  # [page's roads]
    position: Ints  # [roads + 1]: among the page's roads, or -1, as it is for the road -1

    @classmethod
    def of(cls, edition: Edition, week: Week) -> "PageRoads":
        network, room = edition.network, MAX_ROAD_SLOTS // len(week.fine)
        place = np.empty(len(network), np.int64)
        place[np.argsort(-edition.findings.passes.sum(axis=1), kind="stable")] = np.arange(len(network))
        needed_from = place.copy()
        np.minimum.at(needed_from, network.turn_to, place[network.turn_from])
        busiest = np.partition(needed_from, room)[room] if len(network) > room else len(network)
        roads = np.flatnonzero(needed_from < busiest)
        position = np.full(len(network) + 1, -1, np.int32)
        position[roads] = np.arange(len(roads))
        return cls(roads, place[roads] < busiest, position)


def build_atlas(
    edition: Edition,
    week: Week,
    page: PageRoads,
    directions: Directions,
    disclosable: Disclosable,
    layers: dict[str, Layer],
) -> dict[str, Any]:
    network, passes, roads = edition.network, edition.findings.passes, page.roads
    ids = network.attributes["edge_id"].take(to_arrow(roads))
    busy = passes[roads].sum(axis=1) * disclosable.searched[roads]
    return {
        "week": week.slots.tolist(),
        "slot": week.busiest,
        "area": busy_area(edition).tolist(),
        "roads": pack_roads(network, roads, network.x, network.y, np.round(4 * np.log2(1 + busy)).astype(np.uint8))
        # As text, since JavaScript rounds whole numbers past 2^53.
        | {"ids": pack_json(list(map(str, ids.to_pylist())))},
        "signs": _signs(network, directions, page),
        "advice": _advice(edition, week, page),
        "phrasebook": _phrasebook(),
        "layers": {key: _layer(layer, roads, passes[:, week.plain]) for key, layer in layers.items()},
        "regions": [_region(network, region) for region in edition.details["regions"]],
        "regionColours": RISING,
        "gaps": disclosable.gaps,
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


def _advice(edition: Edition, week: Week, page: PageRoads) -> dict[str, Any]:
    network, forecast, roads = edition.network, edition.forecast, page.roads
    counts = np.diff(network.turn_start)[roads] * page.has_turns
    turns = ragged.spans(network.turn_start[roads], counts)
    policy = edition.strategy().probability[:, week.fine]
    return {
        "advised": pack(forecast.core[roads].astype(np.uint8)),
        "hasTurns": pack(page.has_turns.astype(np.uint8)),
        "head": pack(network.head[roads].astype(np.int32)),
        "lengthM": pack(network.length_m[roads].astype(np.float32)),
        "turnCounts": pack(counts.astype(np.int32)),
        "turnTo": pack(page.position[network.turn_to[turns]]),
        "ranks": pack_columns(turn_preferences(network, turns, policy, edition.streets.advised_turn)),
        # Unrounded, since they decide where a route ends.
        "chance": pack_columns(forecast.chance[np.ix_(roads, week.fine)]),
        "minutes": pack_columns(forecast.minutes[np.ix_(roads, week.fine)]),
        "minRoads": advice.MIN_ROADS,
        "maxRoads": advice.MAX_ROADS,
        "evenChance": advice.EVEN_CHANCE,
        "medianM": advice.MEDIAN_M,
        "uTurnDeg": U_TURN_DEG,
        "maxMinutes": MAX_SEARCH_MIN,
    }


def _signs(network: Network, directions: Directions, page: PageRoads) -> dict[str, Any]:
    """The rows from which `advise` tells a route, with only the names that they use."""
    signs = Signs(*(column[page.roads] for column in directions.signs))
    used = np.unique(np.concatenate([[0], signs.name, signs.leads_to]))
    columns = {
        "street": np.searchsorted(used, signs.name),
        "leadsTo": np.searchsorted(used, signs.leads_to),
        "kind": signs.kind,
        "entersDeg": signs.enters_deg,
        "leavesDeg": signs.leaves_deg,
        "onward": page.position[signs.onward],
        "forkDeg": signs.fork_deg,
        "lengthDm": np.round(10 * network.length_m[page.roads]),
    }
    names = pack_json([directions.names[name] for name in used])
    return {"names": names} | {key: pack(column.astype(np.int32)) for key, column in columns.items()}


def _phrasebook() -> dict[str, Any]:
    """The words and limits of `advise`'s directions, so that static/directions.js repeats none."""
    return {
        "compass": spoken.COMPASS,
        "modifiers": spoken.MODIFIERS,
        "verbs": spoken.VERBS,
        "kindChanges": {f"{before} {after}": name for (before, after), name in spoken.KIND_CHANGES.items()},
        "streetKind": spoken.STREET,
        "noFork": spoken.NO_FORK,
        "straightDeg": spoken.STRAIGHT_DEG,
        "aheadDeg": spoken.AHEAD_DEG,
        "uTurnDeg": U_TURN_DEG,
        "sameJunctionM": spoken.SAME_JUNCTION_M,
    }


def _layer(layer: Layer, roads: Ints, passes: Floats) -> dict[str, Any]:
    """Values and breaks count in units of the last decimal."""
    scale, columns = 10**layer.decimals, layer.values.shape[1]
    steps = np.clip(np.round(layer.values[roads] * scale), BLANK + 1, 2**31 - 256)
    steps = np.nan_to_num(steps, nan=BLANK)
    passes = passes if columns > 1 else passes.sum(axis=1, keepdims=True)
    return {
        **{key: getattr(layer, key) for key in ("about", "decimals", "blank", "colours", "widths")},
        "units": [layer.unit] * columns if isinstance(layer.unit, str) else layer.unit,
        "values": pack_columns(steps.astype(np.int16 if steps.max() < 2**15 else np.int32)),
        "blankValue": BLANK,
        "breaks": [np.round(layer.breaks(one, passes[:, one]) * scale).tolist() for one in range(columns)],
    }


def _region(network: Network, region: dict[str, Any]) -> dict[str, Any]:
    lat, lon = np.transpose(cell_to_boundary(region["cell"]))
    return region | {"outline": np.round(np.column_stack(network.project(lon, lat))).tolist()}
