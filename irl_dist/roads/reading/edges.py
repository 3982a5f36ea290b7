"""A table with edge_id, u and v as a network: a road for each row and direction, under the file's own ids."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from irl_dist import ragged
from irl_dist.arrays import Bools, Ints
from irl_dist.columns import dense_numbers, to_arrow, to_numpy, to_strings, whole
from irl_dist.errors import InputError
from irl_dist.roads.network import UNVERIFIED, Network
from irl_dist.roads.reading import labels, limits, rows
from irl_dist.roads.reading.dialects import MIN_LINES_WITH_A_TWO_WAY, in_osm_words
from irl_dist.roads.reading.geofile import Shapes, find_column
from irl_dist.roads.reading.junctions import points_of
from irl_dist.roads.reading.lines import NO_STREETS
from irl_dist.roads.reading.rows import BANNED_COLUMN, CORE_COLUMN
from irl_dist.settings.roads import RoadSettings

BACK_SUFFIX = ":back"


def network_of_edges(table: pa.Table, shapes: Shapes, settings: RoadSettings, done: Counter[str]) -> Network:
    (edge_id,), (u, v) = rows.id_columns(table, "edge_id"), rows.id_columns(table, "u", "v")
    if (is_repeat := dense_numbers(edge_id)[0] != np.arange(len(edge_id))).any():
        raise InputError(
            f"The edge_id {edge_id[is_repeat.argmax()].as_py()!r} stands in several rows. "
            "Give each direction of each road an id of its own, or remove the column."
        )
    shapes = rows.single_lines(shapes)
    if (is_missing := shapely.is_missing(shapes)).any():
        raise InputError(f"Road {edge_id[is_missing.argmax()].as_py()!r} has no line. Draw it or remove its row.")
    shapes = rows.from_u_to_v(shapes, u, v, done)
    tail, head = dense_numbers(u, v)
    table, forward, backward, unverified = _legal_rows(table, tail, head, settings, done)
    if not (forward | backward).any():
        raise InputError(NO_STREETS)
    done["lines_taken_as_they_are"] = int((forward & ~backward).sum())
    done["lines_given_a_second_direction"] = int((forward & backward).sum())

    columns = {"edge_id": edge_id, "u": u, "v": v}
    for key in ("name", "highway"):
        if (column := labels.column_of(table, key)) is not None:
            columns[key] = labels.label_columns(table)[key] if pa.types.is_nested(column.type) else column
    # Once rows are turned or doubled, their direction columns are no longer true.
    stale = labels.direction_columns(table) if backward.any() else []
    attributes = rows.with_plain_columns(columns, table, *stale)
    banned = _banned_turns(table, edge_id)
    row = np.append(np.flatnonzero(forward), np.flatnonzero(backward))
    if backward.any() or not forward.all():
        attributes = _both_directions(attributes, forward, backward)
        shapes = np.append(shapes[forward], shapely.reverse(shapes[backward]))
        banned = _between_directions(banned, row)
    if unverified[row].any():
        attributes = attributes.append_column(UNVERIFIED, to_arrow(unverified[row]))
    lon, lat, point_start = points_of(shapes)
    limits.check_span(lon, lat)
    return Network.from_lines(attributes, lon, lat, point_start, banned, labels.credit_of(table))


def _legal_rows(
    table: pa.Table, tail: Ints, head: Ints, settings: RoadSettings, done: Counter[str]
) -> tuple[pa.Table, Bools, Bools, Bools]:
    """The table in OpenStreetMap's words; which rows give a road as drawn, and one against it; which are unverified."""
    everywhere = np.ones(len(table), np.bool_)
    if find_column(table, CORE_COLUMN):  # `irl-dist roads` wrote it, and has judged every row.
        return table, everywhere, ~everywhere, _marked_unverified(table)
    drawn, opposite = (tail.astype(np.int64) << 32) + head, (head.astype(np.int64) << 32) + tail
    is_doubled = rows.among(opposite, drawn) & (tail != head)
    has_row_per_direction = is_doubled.mean() >= rows.MIN_DOUBLED_SHARE and not settings.direction_column
    spoken = in_osm_words(table, settings, has_row_per_direction)
    is_directed = has_row_per_direction or labels.column_of(spoken, "oneway") is None
    forward, backward, unverified = labels.row_directions(spoken, is_directed, done, are_chosen=True)
    if backward.any():
        backward &= ~(is_doubled & rows.among(opposite, drawn[forward]))
    if is_directed and not is_doubled.any() and len(table) >= MIN_LINES_WITH_A_TWO_WAY:
        unverified = everywhere  # Its rows are more likely streets, drawn in no particular direction.
    return spoken, forward, backward, unverified | _marked_unverified(table)


def _marked_unverified(table: pa.Table) -> Bools:
    if (name := find_column(table, UNVERIFIED)) is None:
        return np.zeros(len(table), np.bool_)
    marks = table[name].cast(pa.bool_())
    return to_numpy(pc.or_kleene(marks, marks.is_null()))


def _both_directions(attributes: pa.Table, forward: Bools, backward: Bools) -> pa.Table:
    """The rows open as drawn, then those open the other way. A row's second road gets a new id."""
    ids = whole(attributes["edge_id"])
    if not (forward & backward).any():
        second = ids
    elif pa.types.is_string(ids.type) or pa.types.is_large_string(ids.type):
        suffix, nothing = to_strings([BACK_SUFFIX, ""]).cast(ids.type)
        second = pc.binary_join_element_wise(ids, suffix, nothing)
    else:
        ids = ids.cast(pa.int64())
        second = to_arrow(-1 - to_numpy(ids))
    ahead = attributes.set_column(0, "edge_id", ids).filter(to_arrow(forward))
    back = attributes.set_column(0, "edge_id", pc.if_else(to_arrow(forward), second, ids))
    back = back.set_column(1, "u", attributes["v"]).set_column(2, "v", attributes["u"]).filter(to_arrow(backward))
    both = pa.concat_tables([ahead, back])
    if len(both["edge_id"].unique()) < len(both):
        raise InputError("The ids made for its two-way rows clash with its own. Give each direction a row.")
    return both


def _between_directions(banned: Ints, row: Ints) -> Ints:
    """Banned pairs of rows, as every pair of the roads made from them."""
    pair, source = ragged.join(banned[:, 0], row)
    of_source, target = ragged.join(banned[pair, 1], row)
    return np.column_stack([source[of_source], target])


def _banned_turns(table: pa.Table, edge_id: pa.Array) -> Ints:
    """The pairs of rows named by a column that lists, for each road, the edge_ids closed to it."""
    if (name := find_column(table, BANNED_COLUMN, BANNED_COLUMN[:10])) is None:
        return np.empty((0, 2), np.int64)
    lists = whole(table[name])
    if not pa.types.is_nested(lists.type):
        distinct, row = labels.distinct_lists(table[name])
        # NumPy writes a list with spaces, and people with commas or semicolons.
        ids = [[one for item in items for one in re.findall(r"[^\s,;\[\]']+", item)] for items in distinct]
        known = set(edge_id.cast(pa.string()).to_pylist())
        ids = [items if known.issuperset(items) else parts for items, parts in zip(distinct, ids, strict=True)]
        lists = pa.array(ids, pa.list_(pa.string())).take(row)
    targets = lists.flatten().cast(pa.string())
    number = dense_numbers(pa.concat_arrays([edge_id.cast(pa.string()), targets]))[0, len(edge_id) :]
    pairs = np.column_stack([to_numpy(pc.list_parent_indices(lists)), number])
    return pairs[number < len(edge_id)]
