"""The directions in which roads begin and end."""

from typing import Any

import numpy as np

from irl_dist.arrays import Ints
from irl_dist.roads.geometry import distance_along, point_along
from irl_dist.roads.network import Network

BEARING_OVER_M = 15.0  # A road's direction is taken over this much of its end, past the kinks of a drawn junction.
U_TURN_DEG = 160  # A larger change of direction is a U-turn to a driver, whichever roads the map draws for it.


def end_bearings(network: Network) -> tuple[Ints, Ints]:
    """[roads] twice: whole degrees clockwise from north, where each road begins and where it ends."""
    x, y, start = network.x, network.y, network.point_start
    along_m, share = distance_along(x, y, start), np.minimum(BEARING_OVER_M / network.length_m, 1)
    shares: list[Any] = [0.0, share, 1 - share, 1.0]
    first, early, late, last = (point_along(x, y, along_m, start, one) for one in shares)
    enters_deg, leaves_deg = np.round(np.degrees([np.arctan2(*(early - first)), np.arctan2(*(last - late))])) % 360
    return enters_deg.astype(np.int32), leaves_deg.astype(np.int32)


def turn_deg(leaves_deg: Any, enters_deg: Any) -> Any:
    """The change from one bearing to another: from -180, which is to the left, up to 180."""
    return (enters_deg - leaves_deg + 180) % 360 - 180
