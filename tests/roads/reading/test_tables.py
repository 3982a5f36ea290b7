import numpy as np
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from irl_dist.errors import InputError
from irl_dist.roads.network import OSM_CREDIT
from irl_dist.roads.reading.read import read_and_count, read_roads
from tests.roads.maps import CROSS, both_ways, degrees, drawn, ends, frame, grid, line, save, with_ids

WEST, EAST, NORTH, SOUTH = (CROSS[arm] for arm in (1, 2, 3, 4))
FORWARD, BACKWARD = {(WEST, EAST)}, {(EAST, WEST)}
ARMS = {pair for arm in (WEST, EAST, NORTH, SOUTH) for pair in both_ways([((0, 0), arm)])}
FORMATS = (".parquet", ".gpkg", ".geojson", ".shp")


@pytest.fixture
def read(tmp_path):
    return lambda table, suffix=".parquet", area=None: read_roads(save(table, tmp_path / f"m{suffix}"), area)


def crossroads(**columns):
    return frame([line(WEST, (0, 0), EAST), line(NORTH, (0, 0), SOUTH)], **columns)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_with_ids_is_taken_as_it_is_and_large_ids_stay_exact(read, suffix):
    big = 2**62 + 1
    places = {big + node: place for node, place in CROSS.items()} | {big + 5: (0, 0)}
    # A chain, a parallel road, a self-loop and a road of no length.
    paths = [tuple(big + node for node in path) for path in [(1, 0), (0, 2), (0, 3, 2), (2, 3, 4, 2), (0, 5)]]
    table = with_ids(places, paths, edge_id=[big + row for row in range(5)], highway=["service"] * 5, toll=range(5))
    network = read(table, suffix, area=(*degrees(50, -5), *degrees(60, 5)))
    assert network.attributes["edge_id"].to_pylist() == [big + row for row in range(5)]
    assert network.attributes["toll"].to_pylist() == list(range(5))
    assert ends(network) == [(path[0], path[-1]) for path in paths]
    assert drawn(network) == [tuple(places[node] for node in path) for path in paths]


def test_ids_that_are_text_stay_text(read):
    places = {"007": WEST, "7": EAST}
    network = read(with_ids(places, both_ways([("007", "7")]), edge_id=["01", "1"]).rename(columns={"u": "U"}))
    assert (network.attributes["edge_id"].to_pylist(), ends(network)) == (
        ["01", "1"],
        [("007", "7"), ("7", "007")],
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edge_id": [5, 5]}, "edge_id 5 stands in several rows"),
        ({"u": [1, None]}, "no single u"),
        ({"edge_id": [2.0**60, 1.0]}, "rounded floats"),
        ({"geometry": [line(WEST, EAST), None]}, "Road 6 has no line"),
    ],
)
def test_unusable_rows_in_a_file_with_ids_are_refused(read, change, message):
    with pytest.raises(InputError, match=message):
        read(with_ids(CROSS, [(1, 2), (2, 1)], edge_id=[5, 6]).assign(**change))


@given(st.lists(st.booleans(), min_size=28, max_size=28), st.sampled_from([0, 3]))
def test_lines_drawn_against_their_ids_are_turned_round(tmp_path_factory, is_turned, jitter_m):
    places, streets = grid(3)
    places |= {20: (-80, 0), 21: (200, 300)}
    paths = both_ways([*streets, (0, 20), (8, 21)])
    points = np.array([[places[u], places[v]] for u, v in paths]) + np.random.default_rng(0).uniform(
        -jitter_m, jitter_m, (28, 2, 2)
    )
    table = with_ids(places, paths, edge_id=range(28))
    table.geometry = [line(*pair[:: -1 if turned else 1]) for pair, turned in zip(points, is_turned, strict=True)]
    network = read_roads(save(table, tmp_path_factory.mktemp("turned") / "m.parquet"))
    assert np.array(drawn(network)) == pytest.approx(points, abs=0.51)


def test_node_ids_that_have_nothing_to_do_with_the_lines_are_refused(read):
    places, streets = grid(6, block_m=300)
    table = with_ids(places, streets, edge_id=range(len(streets)))
    table.geometry = np.random.default_rng(0).permutation(table.geometry.to_numpy())
    with pytest.raises(InputError, match="do not meet"):
        read(table)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        *(({"oneway": [value]}, FORWARD) for value in ("yes", "F", "FT", " True", True, 1, 1.0)),
        *(({"oneway": [value]}, BACKWARD) for value in ("-1", "T", "TF", -1)),
        *(({"oneway": [value]}, FORWARD | BACKWARD) for value in ("no", "B", "", None, False, 0, np.nan)),
        ({}, FORWARD | BACKWARD),
        ({"ONE_WAY": ["Y"]}, FORWARD),
        ({"junction": ["roundabout"], "oneway": [None]}, FORWARD),
        ({"fclass": ["motorway"]}, FORWARD),
        ({"highway": ["A-road"]}, FORWARD | BACKWARD),
        ({"highway": ["primary"], "other_tags": ['"lanes"=>"2","oneway"=>"-1"']}, BACKWARD),
    ],
)
def test_a_row_gives_its_legal_directions(read, columns, expected):
    assert set(drawn(read(frame([line(WEST, EAST)], **columns)))) == expected


@pytest.mark.parametrize(
    "columns",
    [
        {"oneway": ["no", "reversible"]},
        {"fclass": ["primary", "footway"]},
        {"access": [None, "private"]},
        {"highway": [["primary"], ["service", "steps"]]},
        {"highway": ["primary", None], "other_tags": [None, '"waterway"=>"river"']},
    ],
)
def test_rows_that_a_taxi_may_not_drive_are_left_out(read, columns):
    assert set(drawn(read(crossroads(**columns)))) == set(both_ways([(WEST, (0, 0), EAST)]))


@pytest.mark.parametrize(("values", "message"), [(["1", "3"], "holds '3'"), (["T", "F"], "only T and F")])
def test_a_oneway_code_that_is_unknown_or_ambiguous_is_refused(read, values, message):
    with pytest.raises(InputError, match=message):
        read(with_ids(*grid(8), oneway=values * 56))


@pytest.mark.parametrize("dropped", [[], ["u", "v"], ["oneway"], ["u", "v", "oneway"]])
def test_streets_already_doubled_are_not_doubled_again(read, dropped):
    paths = [*both_ways([(0, 1), (0, 2)]), (0, 3), (4, 0)]
    network = read(with_ids(CROSS, paths, oneway=[False] * 4 + [True] * 2).drop(columns=dropped))
    assert sorted(drawn(network)) == sorted((CROSS[u], CROSS[v]) for u, v in paths)


def test_an_undirected_osmnx_geopackage_is_read_from_its_edges(tmp_path):
    edges = with_ids(CROSS, [(1, 0), (0, 2)], oneway=[True, False], osmid=["[5, 6]", "7"])
    edges = edges.assign(**{"from": edges.u, "to": edges.v, "u": edges.v, "v": edges.u})
    frame([shapely.Point(degrees(0, 0))]).to_file(tmp_path / "m.gpkg", layer="nodes")
    edges.to_file(tmp_path / "m.gpkg", layer="edges")
    network = read_roads(tmp_path / "m.gpkg")
    assert dict(zip(ends(network), network.attributes["source_ids"].to_pylist(), strict=True)) == {
        (1, 0): "5;6",
        (0, 2): "7",
        (2, 0): "7",
    }
    assert network.credit == OSM_CREDIT


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("crs", [4326, 3763, 3857])
def test_lines_in_any_format_and_crs_are_joined_at_shared_points(read, suffix, crs):
    network = read(crossroads(name=["Töölönkatu", "新闻路"]).to_crs(crs), suffix)
    assert set(drawn(network)) == ARMS
    assert network.core.all()
    assert (set(network.attributes["name"].to_pylist()), network.credit) == ({"Töölönkatu", "新闻路"}, "")


def test_a_bridge_is_no_junction(read):
    assert read(frame([line(WEST, EAST), line(NORTH, SOUTH)])).core.sum() == 2


def test_ends_that_nearly_touch_a_line_or_each_other_are_joined(read):
    shapes = [line(WEST, EAST), line(NORTH, (0, 0.2)), line((0, 100.2), (0, 200)), line((102, 0), (200, 0))]
    network = read(frame(shapes))
    assert (len(network), network.core.sum()) == (8, 6)


def test_parts_are_split_and_rows_without_a_line_are_counted(tmp_path):
    shapes = [
        shapely.force_3d(shapely.MultiLineString(list(crossroads().geometry))),
        None,
        shapely.Point(0, 0),
    ]
    network, done = read_and_count(save(frame(shapes), tmp_path / "m.parquet"), None)
    assert (set(drawn(network)), done["lines_without_geometry"]) == (ARMS, 2)


def test_the_parts_of_a_row_with_ids_are_one_road(read):
    table = with_ids(CROSS, [(1, 2), (2, 3)], edge_id=[0, 1])
    table.loc[0, "geometry"] = shapely.MultiLineString([line(EAST, (0, 0)), line(WEST, (0, 0))])
    assert drawn(read(table))[0] == (WEST, (0, 0), EAST)


def test_a_source_id_beside_a_gap_stays_exact(read):
    table = crossroads(osm_id=pandas.array([2**53 + 1, None], "Int64"))
    assert set(read(table, ".gpkg").attributes["source_ids"].to_pylist()) == {str(2**53 + 1), None}


def test_a_file_with_no_crs_is_read_only_if_it_is_in_degrees(read):
    assert set(drawn(read(crossroads().set_crs(None, allow_override=True)))) == ARMS
    in_metres = crossroads().to_crs(3763)
    with pytest.raises(InputError, match="names no CRS"):
        read(in_metres.set_crs(None, allow_override=True))
    with pytest.raises(InputError, match="CRS does not fit"):
        read(in_metres.set_crs(4326, allow_override=True))


def test_other_encodings_of_geometry_are_read(tmp_path):
    crossroads().to_parquet(tmp_path / "native.parquet", geometry_encoding="geoarrow")
    crossroads().to_feather(tmp_path / "m.feather")
    crossroads().to_csv(tmp_path / "m.csv")
    pq.write_table(pa.table({"geometry": crossroads().geometry.to_wkb().tolist()}), tmp_path / "bare.parquet")
    for name in ("native.parquet", "m.feather", "m.csv", "bare.parquet"):
        assert set(drawn(read_roads(tmp_path / name))) == ARMS
