import json

import pytest

from irl_dist.errors import InputError
from irl_dist.roads.reading.read import read_roads
from tests.roads.maps import CROSS, banned, drawn, ends, frame, line, save

WEST_ARM, EAST_ARM = {("w", "o"), ("o", "w")}, {("o", "e"), ("e", "o")}
BOTH, EASTWARD, NEITHER = WEST_ARM | EAST_ARM, {("w", "o"), ("o", "e")}, set()
NESTED = ("names", "connectors", "access_restrictions", "road_flags", "subclass_rules", "prohibited_transitions")


def rule(access_type, between=None, **when):
    return {"access_type": access_type, "between": between, "when": when or None}


def segment(name, points, connectors, **more):
    connectors = [{"connector_id": one, "at": at} for one, at in connectors.items()]
    row = {"id": name, "subtype": "road", "class": "primary", "subclass": None, "geometry": line(*points)}
    return row | dict.fromkeys(NESTED) | {"names": {"primary": name.title()}, "connectors": connectors} | more


@pytest.fixture
def read(tmp_path):
    def network(*more_rows, suffix=".parquet", **main):
        rows = [
            segment("main", [CROSS[1], (-40, 0), CROSS[2]], {"w": 0.0, "e": 1.0, "o": 0.5}) | main,
            segment("cross", [CROSS[3], CROSS[0], CROSS[4]], {"n": 0.0, "o": 0.5, "s": 1.0}),
            *more_rows,
        ]
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        if suffix != ".parquet":
            columns |= {name: [json.dumps(value) for value in columns[name]] for name in NESTED}
        return read_roads(save(frame(columns.pop("geometry"), **columns), tmp_path / f"m{suffix}"))

    return network


@pytest.mark.parametrize("suffix", [".parquet", ".geojson", ".gpkg"])
def test_segments_are_cut_at_their_connectors_and_nowhere_else(read, suffix):
    bridge = segment("bridge", [(-40, 50), (-40, 0), (-40, -50)], {"a": 0.0, "b": 1.0})
    network = read(bridge, suffix=suffix, access_restrictions=[rule("denied", heading="backward")])
    shapes = dict(zip(ends(network), drawn(network), strict=True))
    assert (shapes["w", "o"], shapes["o", "s"]) == (((-100, 0), (-40, 0), (0, 0)), ((0, 0), (0, -100)))
    assert (len(network), network.unverified.any()) == (8, False)
    assert set(network.attributes["name"].to_pylist()) == {"Main", "Cross", "Bridge"}
    assert "Overture" in network.credit


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([rule("denied")], NEITHER),
        ([rule("denied", mode=["hgv", "bicycle"])], BOTH),
        ([rule("denied"), rule("allowed", mode=["car"])], BOTH),
        ([rule("denied"), rule("allowed", using=["at_destination"])], BOTH),
        ([rule("denied"), rule("allowed", during="Su")], NEITHER),
        ([rule("allowed", recognized=["as_private"])], NEITHER),
        ([rule("denied", during="Su", mode=["motor_vehicle"])], NEITHER),
        ([rule("denied", heading="backward", during="Mo-Fr 07:00-09:00")], EASTWARD),
        ([rule("denied", heading="backward"), rule("allowed", mode=["motor_vehicle"])], EASTWARD),
        ([rule("denied", vehicle=[{"dimension": "weight", "comparison": "greater_than", "value": 7.5}])], BOTH),
        ([rule("denied", [0.5, 0.7])], WEST_ARM),
        ([rule("denied"), rule("allowed", [0.2, 1.0])], EAST_ARM),
    ],
)
def test_access_rules_give_the_directions_that_a_taxi_may_drive(read, rules, expected):
    assert set(ends(read(access_restrictions=rules))) & BOTH == expected


@pytest.mark.parametrize(
    ("main", "expected"),
    [
        ({"class": "footway"}, NEITHER),
        ({"subtype": "rail", "class": "unknown"}, NEITHER),
        ({"class": "service", "subclass": "driveway"}, NEITHER),
        ({"subclass_rules": [{"value": "parking_aisle", "between": [0.0, 0.5]}]}, EAST_ARM),
        ({"road_flags": [{"values": ["is_bridge", "is_under_construction"], "between": [0.5, 1.0]}]}, WEST_ARM),
    ],
)
def test_what_is_no_open_street_is_left_out(read, main, expected):
    assert set(ends(read(**main))) & BOTH == expected


def transition(*steps, final_heading="forward", **when):
    sequence = [{"connector_id": connector, "segment_id": name} for connector, name in steps]
    return {"sequence": sequence, "final_heading": final_heading, "when": when}


def test_a_prohibited_transition_bans_its_turn(read):
    rules = [transition(("o", "cross"), heading="forward"), transition(("o", "cross"), mode=["hgv"])]
    assert banned(read(prohibited_transitions=rules)) == {("w", "o", "s")}


def test_a_prohibited_transition_may_lead_through_another_segment(read):
    top = segment("top", [(-100, 100), (100, 100)], {"nw": 0.0, "n": 0.5, "ne": 1.0})
    rules = [transition(("o", "cross"), ("n", "top"), final_heading="backward", heading="forward")]
    network = read(top, prohibited_transitions=rules)
    nodes, turns = ends(network), list(zip(network.turn_from, network.turn_to, strict=True))
    walks = {(*nodes[a], *nodes[d]) for a, b in turns for c, d in turns if b == c and nodes[b] == ("o", "n")}
    assert {(walk[0], walk[3]) for walk in walks} == {(a, b) for a in "wesn" for b in ("nw", "ne", "o")} - {("w", "nw")}


def test_rules_that_depart_from_the_schema_are_refused(read):
    with pytest.raises(InputError, match="Overture"):
        read(access_restrictions=[{"kind": "denied"}])
