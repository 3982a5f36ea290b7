"""A directed road network and its legal turns. A road is a row number."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from irl_dist import ragged
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import dense_numbers, from_lists, to_arrow, to_lists, to_numpy
from irl_dist.errors import InputError
from irl_dist.roads.components import components
from irl_dist.roads.geometry import Projection, distance_along, point_along

OSM_CREDIT = "© OpenStreetMap contributors"
MIN_LENGTH_M = 0.1  # Lets callers divide by the length of a road that is drawn as a point.
SAME_STREET_M = 3.0  # Opposite roads drawn closer than a lane's width are the two sides of one street.
MAX_TURNS = 50_000_000  # Real networks have three or four turns a road; more means that node ids are wrong.
UNVERIFIED = "unverified"  # The attribute behind `Network.unverified`. Absent where no road is.

_PREFIX = "network:"
_PER_ROAD = ("length_m", "tail", "head", "mid_lon", "mid_lat", "reverse", "core")
_LISTS = {"lon": "point_start", "lat": "point_start", "turn_to": "turn_start", "u_turn": "turn_start"}


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    attributes: pa.Table  # edge_id, u, v, name, highway, and any other plain columns
    credit: str
    fingerprint: str
    projection: Projection
    lon: Floats  # [points], each road drawn from u to v
    lat: Floats
    point_start: Ints  # [roads + 1]
    length_m: Floats  # [roads]
    tail: Ints  # [roads], the dense number of the node u
    head: Ints
    mid_lon: Floats  # [roads]
    mid_lat: Floats
    turn_start: Ints  # [roads + 1]
    turn_to: Ints  # [turns], ascending within a road
    u_turn: Bools  # [turns]
    reverse: Ints  # [roads], the other side of the same street, or -1
    core: Bools  # [roads], the largest strong component of the turn graph

    def __len__(self) -> int:
        return len(self.length_m)

    def __repr__(self) -> str:
        return f"Network({len(self)} roads, {len(self.turn_to)} turns, {self.fingerprint})"

    @cached_property
    def _points_m(self) -> tuple[Floats, Floats]:
        return self.project(self.lon, self.lat)

    @property
    def x(self) -> Floats:
        return self._points_m[0]

    @property
    def y(self) -> Floats:
        return self._points_m[1]

    @cached_property
    def turn_from(self) -> Ints:
        return ragged.owners(self.turn_start)

    @cached_property
    def unverified(self) -> Bools:
        """[roads]: where the file gave no class or no direction, so that a taxi may have no right to drive."""
        if UNVERIFIED not in self.attributes.column_names:
            return np.zeros(len(self), np.bool_)
        return to_numpy(self.attributes[UNVERIFIED])

    def project(self, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        """Metres east and north of the network's centre."""
        return self.projection.to_metres(lon, lat)

    def strong_core(self, allowed: Bools) -> Bools:
        """The largest set of allowed roads in which legal turns lead from each road to every other."""
        usable = allowed[self.turn_from] & allowed[self.turn_to]
        return _largest_strong_component(len(self), self.turn_from[usable], self.turn_to[usable])

    def banned_turns(self) -> Ints:
        """The pairs (from, to) of roads that meet with no legal turn between them."""
        pairs = np.column_stack(ragged.join(self.head, self.tail))
        return pairs[~_among(pairs, np.column_stack([self.turn_from, self.turn_to]))]

    @classmethod
    def from_lines(
        cls,
        attributes: pa.Table,
        lon: Floats,
        lat: Floats,
        point_start: Ints,
        banned_turns: Ints | None = None,
        credit: str = "",
    ) -> "Network":
        """One road per row of `attributes` (edge_id, u, v, …), each of two points or more.

        `banned_turns` has a row (from, to) of road numbers for each forbidden turn.
        """
        attributes = _with_labels(attributes)
        lon, lat = np.array(lon, np.float64), np.array(lat, np.float64)
        point_start = np.array(point_start, np.int64)
        tail, head = dense_numbers(attributes["u"], attributes["v"])
        _check_turn_count(tail, head)
        projection = Projection.around(lon, lat)
        x, y = projection.to_metres(lon, lat)
        along_m = distance_along(x, y, point_start)
        early, middle, late = (point_along(x, y, along_m, point_start, share) for share in (0.25, 0.5, 0.75))
        mid_lon, mid_lat = projection.to_degrees(*middle)

        turns = np.column_stack(ragged.join(head, tail))
        u_turn, reverse = _find_opposites(turns, tail, head, early, late)
        if banned_turns is not None and len(banned_turns):
            legal = ~_among(turns, np.asarray(banned_turns, np.int64).reshape(-1, 2))
            turns, u_turn = turns[legal], u_turn[legal]
        turn_from, turn_to = np.ascontiguousarray(turns.T, np.int32)
        turn_start = ragged.starts(np.bincount(turn_from, minlength=len(tail))).astype(np.int32)
        return cls(
            attributes=attributes,
            credit=credit,
            fingerprint=_fingerprint(attributes, lon, lat, point_start, turn_start, turn_to),
            projection=projection,
            lon=lon,
            lat=lat,
            point_start=point_start,
            length_m=np.maximum(along_m[point_start[1:] - 1] - along_m[point_start[:-1]], MIN_LENGTH_M),
            tail=tail,
            head=head,
            mid_lon=mid_lon,
            mid_lat=mid_lat,
            turn_start=turn_start,
            turn_to=turn_to,
            u_turn=u_turn,
            reverse=reverse,
            core=_largest_strong_component(len(tail), turn_from, turn_to),
        )

    def to_table(self) -> pa.Table:
        """Everything that `from_table` needs, one row per road."""
        columns = {name: to_arrow(getattr(self, name)) for name in _PER_ROAD}
        for name, start in _LISTS.items():
            columns[name] = to_lists(to_arrow(getattr(self, name)), getattr(self, start))
        table = self.attributes
        for name, column in columns.items():
            table = table.append_column(_PREFIX + name, column)
        facts = {"credit": self.credit, "fingerprint": self.fingerprint, "projection": self.projection}
        return table.replace_schema_metadata({_PREFIX: json.dumps(facts)})

    @classmethod
    def from_table(cls, table: pa.Table) -> "Network":
        fields: dict[str, Any] = json.loads(table.schema.metadata[_PREFIX.encode()])
        fields["projection"] = Projection(*fields["projection"])
        fields |= {name: to_numpy(table[_PREFIX + name]) for name in _PER_ROAD}
        for name, start in _LISTS.items():
            fields[name], fields[start] = from_lists(table[_PREFIX + name])
        fields["turn_start"] = fields["turn_start"].astype(np.int32)
        attributes = table.drop_columns([_PREFIX + name for name in (*_PER_ROAD, *_LISTS)])
        return cls(attributes=attributes.replace_schema_metadata(), **fields)


def _largest_strong_component(count: int, source: Ints, target: Ints) -> Bools:
    """Which of `count` vertices lie in the largest strong component that holds a cycle, if any does."""
    label = components(source, target, count, "strong")
    cyclic = np.zeros(count, np.bool_)
    cyclic[source[label[source] == label[target]]] = True
    return cyclic & (label == np.bincount(label, weights=cyclic).argmax())


def _with_labels(attributes: pa.Table) -> pa.Table:
    columns = dict(zip(attributes.column_names, attributes.columns, strict=True))
    for name in ("name", "highway"):
        columns[name] = columns.get(name, pa.nulls(len(attributes))).cast(pa.string())
    first = {name: columns[name] for name in ("edge_id", "u", "v", "name", "highway")}
    return pa.Table.from_arrays(list((first | columns).values()), list(first | columns)).combine_chunks()


def _check_turn_count(tail: Ints, head: Ints) -> None:
    turns = int(np.bincount(tail, minlength=head.max() + 1)[head].sum())
    if turns > MAX_TURNS:
        raise InputError(
            f"The {len(tail):,} roads meet in {turns:,} turns, over the limit of {MAX_TURNS:,}. "
            "Check that u and v give each junction an id of its own."
        )


def _find_opposites(turns: Ints, tail: Ints, head: Ints, early: Floats, late: Floats) -> tuple[Bools, Ints]:
    """Which turns lead back along the same street, and the nearest such road of each road."""
    source, target = turns.T
    back = np.flatnonzero((head[target] == tail[source]) & (source != target))
    # Quarter points tell a street's other side from a parallel street, and from a loop's own copy.
    apart_m = np.maximum(
        np.hypot(*(early[:, source[back]] - late[:, target[back]])),
        np.hypot(*(late[:, source[back]] - early[:, target[back]])),
    )
    nearest_first = np.argsort(apart_m, kind="stable")
    back = back[nearest_first[apart_m[nearest_first] <= SAME_STREET_M]]
    u_turn = np.zeros(len(turns), np.bool_)
    u_turn[back] = True
    reverse = np.full(len(tail), -1, np.int32)
    roads, nearest = np.unique(source[back], return_index=True)
    reverse[roads] = target[back[nearest]]
    return u_turn, reverse


def _among(pairs: Ints, others: Ints) -> Bools:
    weights = np.array([1 << 32, 1])
    return np.isin(pairs @ weights, others @ weights)


def _fingerprint(attributes: pa.Table, *arrays: Floats | Ints) -> str:
    import pyarrow.csv

    # Unlike Arrow's buffers, the text is the same however the table was sliced or stored.
    text = pa.BufferOutputStream()
    plain = [field.name for field in attributes.schema if not pa.types.is_nested(field.type)]
    # Days matched to a network stay valid whichever of its roads are verified.
    pyarrow.csv.write_csv(attributes.select([name for name in plain if name != UNVERIFIED]), text)
    digest = hashlib.sha256(text.getvalue())
    for array in arrays:
        digest.update(array.data)
    return digest.hexdigest()[:32]
