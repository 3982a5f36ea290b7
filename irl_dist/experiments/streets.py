"""The simulated city's street grid and its hidden demand. Positions are metres from the south-west corner."""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats, Ints

BLOCK_M = 220.0
CORNER_JITTER_M = 22.0  # Enough to make one way round a block the shorter.
AVENUE_EVERY = 7  # Streets; avenues are two-way and fast.
STREET_M_PER_S, AVENUE_M_PER_S = 6.0, 9.5

BLOCKS_PER_DISTRICT = 190  # Four hot districts in the default city.
HOT_STREET_SHARE = 0.14
HOT_STREET_GAIN = 4.0  # Times the demand of the next street.
BACKGROUND = 0.035  # Demand far from any district, as a share of that at a district's centre.
MEAN_HAIL_CHANCE = 0.052  # Per pass; gives searches of about nine minutes, as in real fleets.
PERIODS = 8  # Of three hours each, from local midnight.
VOLUME = np.array([0.85, 0.65, 1.15, 1.0, 0.95, 1.1, 1.25, 1.05])
DISTRICT_SWING = 0.5  # How far a district's demand rises and falls in a day.
LOOKAHEAD_ROADS = 12  # How far ahead a driver who knows the city thinks.


class StreetGrid(NamedTuple):
    """Straight directed roads between the corners of a grid."""

    corner_xy: Floats  # [corners, 2]
    tail: Ints  # [roads]
    head: Ints  # [roads]
    street: Ints  # [roads]: the rows of the grid, then its columns, then the airport's highway and loop
    avenue: Bools  # [roads]
    middle_xy: Floats  # [roads, 2]
    seconds: Floats  # [roads]
    onward: Ints  # [roads, 4]: the roads that follow, but for the U-turn; -1 where there is none


class HiddenDemand(NamedTuple):
    """Where passengers are, by period and road."""

    hail_chance: Floats  # [periods, roads]
    lure: Floats  # [periods, roads]: the log of the hails to expect on a road and just beyond it


def lay_streets(blocks: int, rng: np.random.Generator) -> StreetGrid:
    """A square grid on which every road can be reached from every other."""
    side = blocks + 1
    row, column = np.divmod(np.arange(side * side), side)
    corner_xy = np.column_stack([column, row]) * BLOCK_M + rng.normal(0, CORNER_JITTER_M, (side * side, 2))

    east, north = np.flatnonzero(column < blocks), np.flatnonzero(row < blocks)
    tail = np.concatenate([east, north, east + 1, north + side])
    head = np.concatenate([east + 1, north + side, east, north])
    street = np.tile(np.concatenate([row[east], side + column[north]]), 2)
    bearing = np.repeat(np.arange(4), len(east))

    line = street % side
    place = np.where(line < blocks, line % AVENUE_EVERY, 0)
    closed = np.where(bearing < 2, place == 2, place == 5)  # Two one-way streets between avenues.
    tail, head, street, bearing, place = (part[~closed] for part in (tail, head, street, bearing, place))

    leaving = np.full((side * side, 4), -1)
    leaving[tail, bearing] = np.arange(len(tail))
    onward = leaving[head]
    onward[np.arange(len(tail)), (bearing + 2) % 4] = -1

    avenue = place == 0
    length_m = np.linalg.norm(corner_xy[head] - corner_xy[tail], axis=1)
    seconds = length_m / np.where(avenue, AVENUE_M_PER_S, STREET_M_PER_S)
    middle_xy = (corner_xy[tail] + corner_xy[head]) / 2
    return StreetGrid(corner_xy, tail, head, street, avenue, middle_xy, seconds, onward)


def spread_demand(streets: StreetGrid, blocks: int, rng: np.random.Generator) -> HiddenDemand:
    """Hot districts, each with its own busiest time of day, crossed by hot streets."""
    side = blocks + 1
    districts = max(2, blocks * blocks // BLOCKS_PER_DISTRICT)
    centre = rng.uniform(2, blocks - 2, (2, districts, 1))
    radius = min(1.0, blocks / 28) * rng.uniform(2.0, 3.0, (districts, 1))
    by_row, by_column = np.exp(-0.5 * ((np.arange(side) - centre) / radius) ** 2)
    phase = rng.random(districts)
    hot = rng.permutation(2 * side) < HOT_STREET_SHARE * 2 * side
    street_gain = np.where(hot, HOT_STREET_GAIN, 1.0)[streets.street]

    hail_chance = np.empty((PERIODS, len(streets.tail)), np.float32)
    for period in range(PERIODS):
        strength = 1 + DISTRICT_SWING * np.cos(2 * np.pi * (period / PERIODS - phase))
        heat = BACKGROUND + ((by_row.T * strength) @ by_column).ravel()
        hails = (heat[streets.tail] + heat[streets.head]) * street_gain
        hail_chance[period] = -np.expm1(-hails / hails.mean() * MEAN_HAIL_CHANCE * VOLUME[period])
    return HiddenDemand(hail_chance, np.log([_hails_ahead(streets, chance) for chance in hail_chance]))


def _hails_ahead(streets: StreetGrid, hail_chance: Floats) -> Floats:
    """The hails that an aimless cab meets from each road on."""
    ways_out = np.bincount(streets.tail)
    ahead = hail_chance
    for _ in range(LOOKAHEAD_ROADS):
        ahead = hail_chance + (np.bincount(streets.tail, ahead) / ways_out)[streets.head]
    return ahead
