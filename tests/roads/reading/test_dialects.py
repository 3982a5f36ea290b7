import pytest

from irl_dist.errors import InputError
from irl_dist.pipeline.roads import prepare_roads
from irl_dist.roads.network import Network
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.roads import RoadSettings
from tests.roads.maps import CROSS, banned, both_ways, ends, grid, save, with_ids

ARMS = [(0, 1), (0, 2), (0, 3), (0, 4)]
BOTH_IN_OUT_NEITHER = {(0, 1), (1, 0), (2, 0), (0, 3)}
THREE_STREETS = set(both_ways(ARMS[:3]))
STREETS = ["residential"] * 4


@pytest.fixture
def read(tmp_path):
    def network(columns, paths=ARMS, ids=("u", "v"), **flags):
        table = with_ids(CROSS, paths, **columns).rename(columns=dict(zip("uv", ids, strict=True)))
        return read_roads(save(table, tmp_path / "m.parquet"), None, RoadSettings(**flags))

    return network


def unverified(network):
    return {road for road, is_unverified in zip(ends(network), network.unverified, strict=True) if is_unverified}


@pytest.mark.parametrize(
    ("columns", "flags"),
    [
        ({"IsOneWay": ["0", "-1", "1", "reversible"]}, {}),
        ({"TRAFDIR": ["B", "TF", "FT", "N"]}, {}),
        (
            {"Sinn": [1.0, 3.0, 2.0, 4.0]},
            {"direction_column": "sinn", "direction_codes": "1=both,2=forward,3=backward,4=closed"},
        ),
        ({"oneway": ["x", "T", "F", None]}, {"direction_codes": "X=both, f=forward,t=backward,=closed"}),
    ],
)
def test_directions_are_read_under_other_names_and_codes(read, columns, flags):
    network = read(columns | {"highway": STREETS}, **flags)
    assert (set(ends(network)), unverified(network)) == (BOTH_IN_OUT_NEITHER, set())


@pytest.mark.parametrize(
    ("columns", "flags"),
    [
        ({"RD_CLASS": ["Local", "Minor Arterial", "Collector", "Creek/Tributary"]}, {}),
        ({"type": ["primary", "service", "living_street", "cycleway"]}, {}),
        ({"highway": ["primary"] * 3 + [None], "railway": [None, "tram", None, "rail"]}, {}),
        ({"highway": ["primary"] * 3 + [None], "disused:highway": [None] * 3 + ["primary"]}, {}),
        ({"art": [10, 10, 20, 70]}, {"class_column": "ART", "street_classes": "10,20"}),
    ],
)
def test_lines_that_are_no_street_are_left_out(read, columns, flags):
    network = read(columns | {"oneway": ["no"] * 4}, **flags)
    assert (set(ends(network)), unverified(network)) == (THREE_STREETS, set())


@pytest.mark.parametrize(
    ("columns", "arms"),
    [
        ({"highway": STREETS}, ARMS),
        ({"highway": STREETS, "oneway": [None] * 4}, ARMS),
        ({"highway": STREETS, "direction": ["N", "S", "E", "W"]}, ARMS),
        ({"oneway": ["no"] * 4}, ARMS),
        ({"oneway": ["no"] * 4, "street_type": ["Street", "Road", "Street", "Trail"]}, ARMS),
        ({"oneway": ["no"] * 4, "highway": ["primary", "primary", "K7", None]}, ARMS[2:]),
    ],
)
def test_a_road_with_no_known_class_or_no_direction_is_unverified(read, tmp_path, columns, arms):
    network = read(columns)
    assert (len(network), unverified(network)) == (8, set(both_ways(arms)))
    assert prepare_roads(tmp_path / "m.parquet", tmp_path / "out.parquet")["unverified_roads"] == 2 * len(arms)
    for again in (Network.from_table(network.to_table()), read_roads(tmp_path / "out.parquet")):
        assert (unverified(again), again.fingerprint) == (unverified(network), network.fingerprint)


def test_a_merged_road_is_unverified_if_its_shortest_part_is(read):
    network = read({"oneway": ["yes"] * 2, "highway": ["primary", None]}, [(1, 3, 2), (2, 0)])
    assert unverified(network) == {(1, 0)}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"direction_column": "sens"}, "no column 'sens'.*'sense'"),
        ({"direction_column": "sense"}, "holds '2'.*--direction-codes"),
        ({"direction_column": "sense", "direction_codes": "2=forward"}, "holds '1'"),
        ({"direction_codes": "1=up"}, "VALUE=forward"),
        ({"direction_codes": "1=both,2=forward"}, "--direction-column"),
        ({"class_column": "art", "street_classes": "gate,gatte"}, "No row has the art 'gatte'"),
        ({"street_classes": "gate"}, "--class-column"),
    ],
)
def test_flags_that_do_not_fit_the_file_are_refused(read, flags, message):
    with pytest.raises(InputError, match=message):
        read({"sense": [1, 2, 1, 2], "art": ["gate"] * 4}, **flags)


@pytest.mark.parametrize(
    "columns",
    [
        {"gid": range(4), "one_way": [2, -1, 1, 3]},
        {"cost": [5, -5, 5, -1], "reverse_cost": [5, 5, -5, -1]},
        {"cost": [0.1, 1e6, 0.1, 1e6], "reverse_co": [0.1, 0.1, 1e6, 1e6]},
        {
            "cost": [5] * 4,
            "reverse_cost": [5] * 4,
            "one_way": [0, -1, 1, 3],
            "oneway": ["UNKNOWN", "REVERSED", "YES", "REVERSIBLE"],
        },
    ],
)
def test_pgroutings_costs_and_codes_give_the_directions(read, columns):
    assert set(ends(read(columns, ids=("source", "target")))) == BOTH_IN_OUT_NEITHER


@pytest.mark.parametrize(
    ("columns", "roads", "in_doubt"),
    [
        ({"tag_id": [106, 110, 123, 119]}, 6, 0),
        ({"tag_id": [106, 112, 114, 117], "priority": [1.15, 2.5, 2.5, 3]}, 8, 0),
        ({"tag_id": [106, 112, 114, 117]}, 8, 4),  # Service roads in one configuration, and paths in the other.
    ],
)
def test_pgroutings_tag_ids_give_the_classes(read, columns, roads, in_doubt):
    network = read(columns | {"one_way": [2] * 4}, ids=("source", "target"))
    assert (len(network), network.unverified.sum()) == (roads, in_doubt)


@pytest.mark.parametrize(("ids", "second"), [([0, 1, 2, 3], -1), (["a", "b", "c", "d"], "a:back")])
def test_a_table_with_ids_and_a_row_per_street_gets_a_road_per_direction(read, tmp_path, ids, second):
    closed = [[], [ids[0]], [], []]
    network = read(
        {"edge_id": ids, "oneway": ["no", "-1", "yes", "reversible"], "highway": STREETS, "banned_turns": closed}
    )
    roads = dict(zip(ends(network), network.attributes["edge_id"].to_pylist(), strict=True))
    assert roads == {(0, 1): ids[0], (1, 0): second, (2, 0): ids[1], (0, 3): ids[2]}
    assert banned(network) == {(2, 0, 1)}
    prepare_roads(tmp_path / "m.parquet", tmp_path / "out.parquet")
    assert read_roads(tmp_path / "out.parquet").fingerprint == network.fingerprint


def test_a_table_with_a_row_per_direction_keeps_its_streets_as_they_are(read):
    paths = [*both_ways(ARMS[:2]), (0, 3), (0, 4)]
    classes = ["primary", None, "primary", None, "pedestrian", "steps"]
    network = read({"edge_id": range(6), "oneway": [False] * 6, "highway": classes}, paths)
    assert (ends(network), unverified(network)) == (paths[:5], {(0, 3)})
    assert read({"edge_id": range(6)}, paths).unverified.all()


def test_streets_with_ids_and_no_directions_are_not_trusted_to_be_one_way(tmp_path):
    places, streets = grid(12)
    columns = {"edge_id": range(len(streets)), "highway": ["primary"] * len(streets)}
    with pytest.raises(InputError, match="Only 0 of its 264 roads"):
        read_roads(save(with_ids(places, streets, **columns), tmp_path / "m.parquet"))
    mixed = [(u, v) if (u // 12 if v == u + 1 else u) % 2 else (v, u) for u, v in streets]
    assert read_roads(save(with_ids(places, mixed, **columns), tmp_path / "m.parquet")).unverified.all()
