"""The city in regions, and how regions work together with no sight of each other's roads.

A step that runs in a region is a generator. Whenever it needs figures from beyond its border, it yields its own
share of them, and is sent back their sums over all regions. Every region must yield at the same points. The sums
are taken in the order of the regions, so they do not depend on who holds which.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.roads.streets import Streets, normalised

Result = TypeVar("Result")


class Shares(NamedTuple):
    """A region's terms of some sums, or the sums themselves. Any shape may follow the first axis."""

    exposed: Floats | None = None  # a row for each of `exposed`; what comes back is for each road beyond the border
    beyond: Floats | None = None  # the other way round
    junctions: Floats | None = None  # a row for each of `border_junctions`
    city: Floats | None = None  # one row


class Keys(NamedTuple):
    """The city's numbers for the rows of a region's shares."""

    exposed: Ints
    beyond: Ints
    junctions: Ints
    city: Ints

    @property
    def of_sums(self) -> "Keys":
        """Those for the rows that come back."""
        return self._replace(exposed=self.beyond, beyond=self.exposed)


Exchange = Generator[Shares, Any, Result]


@dataclass(frozen=True, eq=False)
class Region:
    """Some roads and their turns, numbered from 0. Other regions' roads that those turns enter are numbered on."""

    roads: Ints  # the city's numbers
    turns: Ints
    keys: Keys
    turn_start: Ints  # [roads + 1]
    turn_to: Ints  # [turns]
    exposed: Ints  # the roads that turns from other regions enter
    tail: Ints  # [roads]: a junction
    head: Ints
    road_ends: Floats  # [junctions]: how many meet there, in the whole city
    border_junctions: Ints
    twin: Ints  # [roads]: the other side of the street, or -1
    length_m: Floats
    leads_to_core: Bools
    open_turn: Bools
    advised_turn: Bools
    u_turn: Bools

    def __len__(self) -> int:
        return len(self.roads)

    @property
    def beyond(self) -> int:
        """How many roads of other regions its turns enter."""
        return len(self.keys.beyond)

    def as_policy(self, weights: Floats) -> Floats:
        """[turns, slots]: the open turns' weights, scaled to sum to 1 for each road."""
        return normalised(self.turn_start, weights * self.open_turn[:, None])

    def total(self, by_road: Floats) -> Exchange[Floats]:
        """The sum over the whole city."""
        return (yield Shares(city=by_road.sum(axis=0, dtype=np.float64, keepdims=True))).city[0]

    def arriving(self, by_road: Floats) -> Exchange[Floats]:
        """[junctions, columns]: the sum over the roads that lead into each."""
        into = csr_array((np.ones(len(self), np.float32), (self.head, np.arange(len(self)))), self._meets.shape[::-1])
        return (yield from self._completed(into @ by_road))

    def spread(self, by_road: Floats, hops: int) -> Exchange[Floats]:
        """[roads, columns]: each road's mean over the roads that share its junctions, taken `hops` times over."""
        for _ in range(hops):
            sums = yield from self._completed(self._meets.T @ by_road)
            by_road = self._meets @ (sums / (2 * self.road_ends[:, None]))
        return by_road

    def _completed(self, by_junction: Floats) -> Exchange[Floats]:
        by_junction[self.border_junctions] = (yield Shares(junctions=by_junction[self.border_junctions])).junctions
        return by_junction

    @cached_property
    def _meets(self) -> csr_array:
        ends = np.column_stack([self.tail, self.head]).ravel()
        return csr_array((np.ones(len(ends), np.float32), ends, np.arange(0, len(ends) + 1, 2)))


def cut_regions(streets: Streets, region: Ints | None = None) -> list[Region]:
    """By each road's region, which is by default that of the streets."""
    network, region = streets.network, streets.region if region is None else region
    ends = np.concatenate([network.tail, network.head])
    road_ends = np.bincount(ends).astype(np.float32)
    one_region = np.zeros(len(road_ends), region.dtype)
    one_region[ends] = np.tile(region, 2)
    on_border = np.bincount(ends, one_region[ends] != np.tile(region, 2)) > 0
    crosses = region[network.turn_to] != region[network.turn_from]
    is_exposed = np.bincount(network.turn_to[crosses], minlength=len(network)) > 0
    twin = np.where(region[network.reverse] == region, network.reverse, -1)
    local, regions = np.zeros(len(network), np.int32), []
    for roads in ragged.members(region):
        counts = network.turn_start[roads + 1] - network.turn_start[roads]
        turns = ragged.spans(network.turn_start[roads], counts)
        beyond, exposed = np.unique(network.turn_to[turns[crosses[turns]]]), np.flatnonzero(is_exposed[roads])
        local[np.concatenate([roads, beyond])] = np.arange(len(roads) + len(beyond))
        junctions, own_ends = np.unique([network.tail[roads], network.head[roads]], return_inverse=True)
        tail, head = own_ends.reshape(2, -1).astype(np.int32)
        border = np.flatnonzero(on_border[junctions])
        regions.append(
            Region(
                roads=roads,
                turns=turns,
                keys=Keys(roads[exposed], beyond, junctions[border], np.zeros(1, np.int64)),
                turn_start=ragged.starts(counts).astype(np.int32),
                turn_to=local[network.turn_to[turns]],
                exposed=exposed,
                tail=tail,
                head=head,
                road_ends=road_ends[junctions],
                border_junctions=border,
                twin=np.where(twin[roads] < 0, np.int32(-1), local[twin[roads]]),
                length_m=network.length_m[roads].astype(np.float32),
                leads_to_core=streets.leads_to_core[roads],
                open_turn=streets.open_turn[turns],
                advised_turn=streets.advised_turn[turns],
                u_turn=network.u_turn[turns],
            )
        )
    return regions


def whole_city(streets: Streets) -> Region:
    return cut_regions(streets, np.zeros(len(streets.network), np.int8))[0]


def alone(step: Exchange[Result]) -> Result:
    """Run a step of `whole_city`, whose shares are the sums."""
    try:
        shares = next(step)
        while True:
            shares = step.send(shares)
    except StopIteration as end:
        return end.value


class Hand:
    """The regions that one worker holds, each with a state that lasts from step to step."""

    def __init__(self, regions: Sequence[Region], states: Sequence[Any]) -> None:
        self._states, self._running = states, list[Exchange[Any]]()
        self._splits = [
            np.cumsum(list(map(len, keys)))[:-1] for keys in zip(*(one.keys.of_sums for one in regions), strict=True)
        ]

    def begin(self, step: Callable[..., Any], *arguments: Any) -> Shares | list[Any]:
        """Start `step(state, *arguments)` in every region. Gives their joined shares or, at the end, their results.

        A step that needs nothing of other regions may be a plain function.
        """
        self._running = [step(state, *arguments) for state in self._states]
        return self._send([None] * len(self._states)) if isinstance(self._running[0], Generator) else self._running

    def resume(self, sums: Shares) -> Shares | list[Any]:
        parts = [
            [None] * len(self._states) if rows is None else np.split(np.array(rows), splits)
            for rows, splits in zip(sums, self._splits, strict=True)
        ]
        return self._send(list(map(Shares, *parts)))

    def _send(self, sums: Sequence[Shares | None]) -> Shares | list[Any]:
        shares, results = [], []
        for running, own in zip(self._running, sums, strict=True):
            try:
                shares.append(running.send(own))
            except StopIteration as end:
                results.append(end.value)
        assert not (shares and results), "every region must yield at the same points"
        return results or Shares(
            *(None if one[0] is None else np.concatenate(one) for one in zip(*shares, strict=True))
        )


class Borders:
    """Adds up the shares of all hands."""

    def __init__(self, keys: Sequence[Keys], hands: Sequence[Sequence[int]]) -> None:
        self._kinds, dealt = [], [region for hand in hands for region in hand]
        for kind in range(len(Keys._fields)):
            distinct, key = np.unique(np.concatenate([keys[one][kind] for one in dealt]), return_inverse=True)
            region = np.repeat(dealt, [len(keys[one][kind]) for one in dealt])
            entries = np.ones(len(key), np.float32), np.lexsort((region, key)), ragged.starts(np.bincount(key))
            wanted = (np.concatenate([keys[one].of_sums[kind] for one in hand]) for hand in hands)
            adding = csr_array(entries, (len(distinct), len(key)))
            self._kinds.append((adding, [np.searchsorted(distinct, own) for own in wanted]))

    def add(self, shares: Sequence[Shares]) -> list[Shares]:
        """Each hand's sums."""
        sums: list[list[Floats | None]] = []
        for (adding, keys), parts in zip(self._kinds, zip(*shares, strict=True), strict=True):
            if parts[0] is None or not adding.nnz:
                sums.append(list(parts))
                continue
            terms = np.concatenate(parts)
            totals = (adding @ terms.reshape(len(terms), -1)).reshape(-1, *terms.shape[1:])
            sums.append([totals.take(own, axis=0) for own in keys])
        return list(map(Shares, *sums))
