"""The unexplained decisions as a map layer."""

from typing import Any

import numpy as np

from irl_dist.arrays import Ints
from irl_dist.columns import to_arrow
from irl_dist.explaining.area import Area
from irl_dist.irl.explain import Verdicts


def unexplained_layer(
    area: Area, moves: Ints, slots: list[str], verdicts: Verdicts, vehicle: str | None
) -> dict[str, Any]:
    """GeoJSON with a point at the junction of each violated decision. A slot's name is its only time."""
    network, positions = area.network, verdicts.unexplained
    made = moves[positions]
    road, onward = area.roads[area.place[made]], area.roads[area.onward[made]]
    end, ids = network.point_start[road + 1] - 1, network.attributes["edge_id"]
    columns = {
        "edge_id": ids.take(to_arrow(road)).to_pylist(),
        "name": network.attributes["name"].take(to_arrow(road)).to_pylist(),
        "move": np.select([area.is_stop, area.is_ordinary], ["stop", "turn"], "u-turn")[made].tolist(),
        "next_edge_id": ids.take(to_arrow(onward)).to_pylist(),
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
