"""Assessments as plain data, beside the guesses that they must beat."""

from typing import Any

import numpy as np

from irl_dist.arrays import Ints
from irl_dist.irl.explain import Assessment, Verdicts, compare
from irl_dist.taxi.explain.area import Area


def describe(area: Area, moves: Ints, found: Assessment) -> dict[str, Any]:
    """`moves` are those of all the study's decisions."""
    return {
        "weights": found.explanation.weights,
        "intervals": {name: list(interval) for name, interval in found.intervals.items()},
        "decisions": _counts(found.decisions),
        "held_out": _scored(area, moves, found.held_out),
        "alone": {name: verdicts.agreement for name, verdicts in found.held_out_alone.items()},
        "indistinct": [list(names) for names in found.explanation.indistinct],
    }


def describe_comparison(area: Area, moves: Ints, best: Assessment, worst: Assessment) -> dict[str, Any]:
    differences, groups = compare(best, worst), {"best": best, "worst": worst}
    return {
        **{name: group.explanation.weights for name, group in groups.items()},
        "differences": {
            name: {"value": one.value, "interval": [one.low, one.high]} for name, one in differences.items()
        },
        "clear": [name for name, one in differences.items() if one.clear],
        "held_out": {name: _scored(area, moves, group.held_out) for name, group in groups.items()},
    }


def unexplained_layer(
    area: Area, moves: Ints, slots: list[str], verdicts: Verdicts, vehicle: str | None
) -> dict[str, Any]:
    """GeoJSON with a point at the junction of each violated decision. A slot's name is its only time."""
    network, positions = area.network, verdicts.unexplained
    made = moves[positions]
    road, onward = area.roads[area.place[made]], area.roads[area.onward[made]]
    end, ids = network.point_start[road + 1] - 1, network.attributes["edge_id"]
    columns = {
        "edge_id": ids.take(road).to_pylist(),
        "name": network.attributes["name"].take(road).to_pylist(),
        "move": np.select([area.is_stop, area.is_ordinary], ["stop", "turn"], "u-turn")[made].tolist(),
        "next_edge_id": ids.take(onward).to_pylist(),
        "slot": [slots[position] for position in positions],
        "shortfall": verdicts.shortfall[verdicts.better > 0].tolist(),
    }
    if vehicle is not None:
        columns["vehicle"] = [vehicle] * len(made)
    points = np.column_stack([network.lon[end], network.lat[end]]).tolist()
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": point},
            "properties": dict(zip(columns, row, strict=True)),
        }
        for point, *row in zip(points, *columns.values(), strict=True)
    ]
    return {"type": "FeatureCollection", "attribution": network.credit, "features": features}


def _counts(verdicts: Verdicts) -> dict[str, int]:
    return {name: getattr(verdicts, name) for name in ("strict", "tied", "violated")} | {
        "total": len(verdicts)
    }


def _scored(area: Area, moves: Ints, verdicts: Verdicts) -> dict[str, float]:
    # Drivers seldom stop or turn round, so a guess among all moves would be too easy to beat.
    made = moves[verdicts.positions]
    chance = float(np.mean(area.is_ordinary[made] / np.maximum(area.ways_on(made), 1)))
    return {"explained": verdicts.agreement, "chance": chance, **_counts(verdicts)}
