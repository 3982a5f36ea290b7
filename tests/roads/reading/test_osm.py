import bz2
from itertools import pairwise

import osmium
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irl_dist.errors import InputError
from irl_dist.roads.reading.read import read_and_count, read_roads
from tests.roads.maps import CROSS, banned, degrees, drawn, ends, grid, write_osm

FORWARD, BACKWARD = {(1, 2)}, {(2, 1)}
BOTH, NEITHER = FORWARD | BACKWARD, set()
ARMS = {10 + arm: ([arm, 0], {}) for arm in (1, 2, 3, 4)}


@pytest.fixture
def read(tmp_path):
    return lambda *parts, area=None, **more: read_and_count(write_osm(tmp_path / "m.osm", *parts, **more), area)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("", BOTH),
        ("oneway=yes", FORWARD),
        ("oneway=-1", BACKWARD),
        ("oneway=reversible", NEITHER),
        ("oneway=alternating", BOTH),
        ("junction=roundabout", FORWARD),
        ("junction=circular", FORWARD),
        ("highway=motorway", FORWARD),
        ("highway=motorway oneway=no", BOTH),
        ("oneway:motor_vehicle=yes", FORWARD),
        ("oneway=yes oneway:bicycle=no", FORWARD),
        ("oneway=yes oneway:psv=no", BOTH),
        ("oneway=yes oneway:bus=no", FORWARD),
        ("oneway=yes taxi:backward=yes", BOTH),
        ("motor_vehicle:forward=no", BACKWARD),
        ("motor_vehicle:forward=no taxi:forward=yes", BOTH),
        ("highway=footway", NEITHER),
        ("highway=construction", NEITHER),
        ("highway=something_new", NEITHER),
        ("highway=pedestrian", NEITHER),
        ("highway=pedestrian taxi=yes", BOTH),
        ("highway=busway", NEITHER),
        ("highway=busway psv=designated", BOTH),
        ("highway=service", BOTH),
        ("highway=service area=yes", NEITHER),
        ("highway=service service=parking_aisle", NEITHER),
        ("access=private", NEITHER),
        ("access=destination", BOTH),
        ("access=no psv=yes", BOTH),
        ("access=no bus=yes", NEITHER),
        ("access=no psv=yes taxi=no", NEITHER),
        ("access=yes motorcar=no", NEITHER),
        ("vehicle=delivery;destination", BOTH),
        ("oneway:conditional=yes@(Mo-Fr,07:00-09:00)", FORWARD),
        ("oneway:conditional=-1@Sa", BACKWARD),
        ("oneway=yes oneway:conditional=-1@(16:00-19:00)", NEITHER),
        ("oneway=yes oneway:conditional=no@Su", FORWARD),
        ("oneway:conditional=yes@(07:00-09:00;11:00-12:00);-1@(16:00-19:00)", NEITHER),
        ("oneway:conditional=yes@Sa oneway:psv=no", BOTH),
        ("oneway:bicycle:conditional=yes@Sa", BOTH),
        ("motor_vehicle:conditional=no@(22:00-06:00)", NEITHER),
        ("motor_vehicle:conditional=no@(22:00-06:00) taxi=yes", BOTH),
        ("motor_vehicle:conditional=no@(weight>7.5)", BOTH),
        ("motor_vehicle:conditional=destination@(22:00-06:00)", BOTH),
        ("motor_vehicle:backward:conditional=no@Sa", FORWARD),
        ("access=no taxi:conditional=yes@(22:00-06:00)", NEITHER),
        ("disused=yes", NEITHER),
        ("smoothness=impassable", NEITHER),
        ("construction=minor abandoned:railway=rail", BOTH),
    ],
)
def test_a_way_gives_the_directions_that_a_taxi_may_drive(read, tags, expected):
    network, _ = read(CROSS, {7: ([1, 2], dict(tag.split("=") for tag in tags.split())), 8: ([3, 4], {})})
    assert set(ends(network)) - {(3, 4), (4, 3)} == expected


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"restriction": "no_left_turn"}, {(1, 0, 3)}),
        ({"restriction": "only_left_turn"}, {(1, 0, 1), (1, 0, 2), (1, 0, 4)}),
        ({"restriction": "no_left_turn", "except": "bus"}, {(1, 0, 3)}),
        ({"restriction": "no_left_turn", "except": "bicycle; taxi"}, set()),
        ({"restriction": "no_left_turn", "except": "psv"}, set()),
        ({"restriction:hgv": "no_left_turn"}, set()),
        ({"restriction": "no_left_turn", "type": "restriction:hgv"}, set()),
        ({"restriction:motorcar": "no_left_turn"}, {(1, 0, 3)}),
        ({"restriction": "no_left_turn_on_red"}, set()),
        ({"restriction:conditional": "no_left_turn @ (Mo-Fr 07:00-09:00)"}, {(1, 0, 3)}),
        ({"restriction:conditional": "no_left_turn @ (weight>7.5)"}, set()),
        ({"restriction:conditional": "no_left_turn @ (Mo-Fr)"}, {(1, 0, 3)}),
        ({"restriction:conditional": "none @ Su; no_left_turn @ (sunset-sunrise)"}, {(1, 0, 3)}),
        ({"restriction": "no_left_turn", "restriction:conditional": "none @ (20:00-06:00)"}, {(1, 0, 3)}),
    ],
)
def test_a_restriction_bans_the_turns_closed_to_taxis(read, tags, expected):
    assert banned(read(CROSS, ARMS, [(tags, 11, 0, 13)])[0]) == expected


def test_a_banned_u_turn_leaves_the_way_straight_on_open(read):
    ways = {11: ([1, 0, 2], {}), 13: ([3, 0], {})}
    assert banned(read(CROSS, ways, [({"restriction": "no_u_turn"}, 11, 0, 11)])[0]) == {(1, 0, 1), (2, 0, 2)}


def test_a_way_that_runs_through_the_node_is_restricted_on_the_side_that_the_sign_names(read):
    ways = {11: ([1, 0, 2], {}), 13: ([3, 0], {})}
    assert banned(read(CROSS, ways, [({"restriction": "no_left_turn"}, 11, 0, 13)])[0]) == {(1, 0, 3)}
    assert banned(read(CROSS, ways, [({"restriction": "only_right_turn"}, 13, 0, 11)])[0]) == {(3, 0, 2), (3, 0, 3)}


def test_other_turns_stay_banned_where_the_only_one_allowed_is_closed(read):
    ways = ARMS | {13: ([3, 0], {"access:conditional": "no @ (Su)"})}
    network, _ = read(CROSS, ways, [({"restriction": "only_left_turn"}, 11, 0, 13)])
    assert banned(network) == {(1, 0, 1), (1, 0, 2), (1, 0, 4)}


def test_a_restriction_whose_ways_do_not_meet_is_counted_and_bans_nothing(read):
    network, done = read(CROSS, ARMS, [({"restriction": "only_left_turn"}, 11, 1, 13)])
    assert (banned(network), done["restrictions_off_the_network"]) == (set(), 1)


@pytest.mark.parametrize(
    ("closed_arms", "expected"),
    [([3], {(0, 5, 6)}), ([2], {(1, 0, 5)})],  # Only those from 1 reach the link; the link leads only to 6.
)
def test_a_restriction_via_a_way_bans_one_turn_where_that_is_enough(read, closed_arms, expected):
    places = CROSS | {5: (30, 0), 6: (30, -100)}
    ways = {11: ([1, 0], {}), 15: ([0, 5], {}), 16: ([5, 6], {})}
    ways |= {13: ([0, 3], {"oneway": "yes"} if 3 in closed_arms else {})}
    ways |= {12: ([2, 5], {"oneway": "yes"} if 2 in closed_arms else {})}
    assert banned(read(places, ways, [({"restriction": "no_u_turn"}, 11, [15], 16)])[0]) == expected


@st.composite
def block_rules(draw):
    """Restrictions along walks through the inner nodes of a grid, which may overlap."""
    rules = []
    for _ in range(draw(st.integers(1, 4))):
        walk = [draw(st.sampled_from([5, 6, 9, 10]))]
        for _ in range(draw(st.integers(2, 3))):
            walk.append(
                draw(st.sampled_from([n for n in (5, 6, 9, 10) if abs(n - walk[-1]) in (1, 4) and n not in walk]))
            )
        rules.append((draw(st.sampled_from(["no_u_turn", "only_u_turn"])), tuple(walk)))
    return rules


@settings(max_examples=25)
@given(block_rules())
def test_restrictions_via_ways_close_exactly_the_walks_that_they_name(tmp_path_factory, rules):
    places, streets = grid(4)
    way = {frozenset(street): number for number, street in enumerate(streets, 1)}
    relations = []
    for kind, walk in rules:
        first, *via, last = (way[frozenset(step)] for step in pairwise(walk))
        relations.append(({"restriction": kind}, first, via or walk[1], last))
    ways = {number: (list(street), {}) for number, street in enumerate(streets, 1)}
    network = read_roads(write_osm(tmp_path_factory.mktemp("via") / "m.osm", places, ways, relations))

    def is_legal(walk):
        rests = [walk[start:] for start in range(len(walk))]
        return not any(
            rest[: len(rule)] == rule
            if kind == "no_u_turn"
            else rest[:2] == rule[:2] and rest[: len(rule)] != rule[: len(rest)]
            for kind, rule in rules
            for rest in rests
        )

    # Walks start from outside, and keep to the inner nodes until their last step.
    inner, nodes = {5, 6, 9, 10}, ends(network)
    driven = {((u, v), road) for road, (u, v) in enumerate(nodes) if v in inner and u not in inner}
    legal = {walk for walk, _ in driven}
    for _ in range(5):
        driven = {
            ((*walk, nodes[onward][1]), onward)
            for walk, road in driven
            if walk[-1] in inner
            for onward in network.turn_to[network.turn_from == road]
        }
        steps = [(walk, walk[-1] + step) for walk in legal if walk[-1] in inner for step in (-4, -1, 1, 4)]
        legal = {(*walk, node) for walk, node in steps if is_legal((*walk, node))}
        assert sorted(walk for walk, _ in driven) == sorted(legal)


@pytest.mark.parametrize(
    ("tags", "is_closed"),
    [
        ({"barrier": "bollard"}, True),
        ({"barrier": "bollard", "psv": "yes"}, False),
        ({"barrier": "gate"}, False),
        ({"barrier": "gate", "access": "private"}, True),
        ({"barrier": "toll_booth"}, False),
        ({"barrier": "gate", "locked": "yes"}, True),
        ({"barrier": "lift_gate", "locked:conditional": "yes @ (22:00-06:00)"}, True),
        ({"barrier": "gate", "access:conditional": "no @ (Sa-Su)"}, True),
        ({"barrier": "gate", "opening_hours": "06:00-22:00"}, True),
        ({"barrier": "gate", "locked": "no", "opening_hours": "24/7"}, False),
    ],
)
def test_a_taxi_turns_back_at_a_barrier(read, tags, is_closed):
    network, _ = read(CROSS, {7: ([1, 0, 2], {})}, node_tags={0: tags})
    assert banned(network) == ({(1, 0, 2), (2, 0, 1)} if is_closed else set())


def test_a_chain_becomes_one_road_with_its_shape_names_ids_and_restrictions(read):
    big = 2**53 + 1
    places = CROSS | {5: (-100, 50), big: (-300, 50)}
    ways = ARMS | {11: ([1, 0], {"name": "景田路"}), 15: ([1, 5], {"name": "景田路"})}
    ways |= {big: ([big, 5], {"name": "Rua <A>", "highway": "primary"})}
    network, _ = read(places, ways, [({"restriction": "no_left_turn"}, 11, 0, 13)])
    road = ends(network).index((big, 0))
    assert len(network) == 8
    assert drawn(network)[road] == ((-300, 50), (-100, 50), (-100, 0), (0, 0))
    row = network.attributes.to_pylist()[road]
    assert (row["name"], row["highway"], row["source_ids"]) == ("Rua <A>; 景田路", "primary", f"{big};15;11")
    assert banned(network) == {(big, 0, 3)}


def test_a_node_stays_where_a_street_turns_one_way_or_may_not_be_passed(read):
    assert set(ends(read(CROSS, {7: ([1, 0], {}), 8: ([0, 2], {"oneway": "yes"})})[0])) == {
        (1, 0),
        (0, 1),
        (0, 2),
    }
    network, _ = read(CROSS, {7: ([1, 0], {}), 8: ([0, 2], {})}, [({"restriction": "no_straight_on"}, 7, 0, 8)])
    assert banned(network) == {(1, 0, 2)}


def test_a_ring_with_no_junction_becomes_a_loop_each_way(read):
    network, _ = read(CROSS, {7: ([1, 3, 2], {}), 8: ([2, 4], {}), 9: ([1, 4], {})})
    assert network.reverse.tolist() == [1, 0]
    assert network.length_m == pytest.approx([400 * 2**0.5] * 2, abs=0.1)
    assert network.core.all()


@given(st.lists(st.sampled_from(["yes", "-1", "no", None]), min_size=24, max_size=24).filter(any))
def test_merging_keeps_every_stretch_once_and_leaves_no_node_without_a_choice(tmp_path_factory, oneway):
    places, streets = grid(4)
    ways = {
        number: (street, {"oneway": tag})
        for number, (street, tag) in enumerate(zip(streets, oneway, strict=True))
        if tag
    }
    network = read_roads(write_osm(tmp_path_factory.mktemp("osm") / "m.osm", places, ways))
    stretches = [(u, v) for (u, v), tags in ways.values() if tags["oneway"] != "-1"]
    stretches += [(v, u) for (u, v), tags in ways.values() if tags["oneway"] != "yes"]
    assert sorted(pair for road in drawn(network) for pair in pairwise(road)) == sorted(
        (places[u], places[v]) for u, v in stretches
    )
    in_rings = {u for u, v in ends(network) if u == v}
    for node in places.keys() - in_rings:
        before, after = {u for u, v in stretches if v == node}, {v for u, v in stretches if u == node}
        is_passed = len(before | after) == 2 and (before == after or len(before) == len(after) == 1)
        assert any(node in road for road in ends(network)) == (bool(before | after) and not is_passed)


def test_a_way_is_split_where_the_extract_lacks_its_nodes(read):
    network, done = read(CROSS, {7: ([98, 1, 0, 99, 3, 2, 97, 4], {"oneway": "yes"})})
    assert (set(ends(network)), done["lines_with_missing_nodes"]) == ({(1, 0), (3, 2)}, 1)


def test_files_from_overpass_and_from_an_editor_are_read(read):
    assert read(CROSS, ARMS, nodes_last=True)[0].fingerprint == read(CROSS, ARMS)[0].fingerprint
    network, _ = read({-1: (0, 0), 2: (100, 0)}, {-7: ([-1, -1, 2], {"oneway": "yes"})})
    assert (ends(network), drawn(network)) == ([(-1, 2)], [((0, 0), (100, 0))])


@pytest.mark.parametrize("mark", ['action="delete"', 'visible="false"'])
def test_what_the_file_marks_as_deleted_is_left_out(tmp_path, mark):
    path = write_osm(tmp_path / "m.osm", CROSS, ARMS, [({"restriction": "no_left_turn"}, 11, 0, 13)])
    text = path.read_text().replace('<way id="12"', f'<way id="12" {mark}').replace("<relation", f"<relation {mark}")
    (tmp_path / "m.osm.bz2").write_bytes(bz2.compress(text.encode()))
    network = read_roads(tmp_path / "m.osm.bz2")
    assert ({u for u, _ in ends(network)}, banned(network)) == ({0, 1, 3, 4}, set())


def test_a_history_gives_no_way_that_has_gone_or_changed(tmp_path):
    path = write_osm(tmp_path / "m.osm", CROSS, ARMS)
    text = path.read_text()
    path.write_text(text.replace("</osm>", '<way id="12" version="2" visible="false"/></osm>'))
    assert len(read_roads(path)) == 6
    newer = '<way id="12" version="2"><nd ref="2"/><nd ref="0"/><tag k="highway" v="steps"/></way>'
    path.write_text(text.replace("</osm>", f"{newer}</osm>"))
    with pytest.raises(InputError, match="several versions of way 12"):
        read_roads(path)


@pytest.mark.parametrize("ref", ['ref="{}"', ""])
def test_ways_that_carry_their_own_places_need_no_nodes(read, tmp_path, ref):
    expected = sorted(drawn(read(CROSS, ARMS)[0]))
    text = write_osm(tmp_path / "m.osm", {}, ARMS).read_text()
    for node, place in CROSS.items():
        text = text.replace(f'ref="{node}"', ref.format(node) + ' lon="{:.7f}" lat="{:.7f}"'.format(*degrees(*place)))
    (tmp_path / "m.osm").write_text(text)
    assert sorted(drawn(read_roads(tmp_path / "m.osm"))) == expected


def test_compressed_and_binary_files_give_the_same_network(tmp_path):
    plain = write_osm(tmp_path / "m.osm", CROSS, ARMS, [({"restriction": "no_left_turn"}, 11, 0, 13)])
    (tmp_path / "m.osm.bz2").write_bytes(bz2.compress(plain.read_bytes()))
    with osmium.SimpleWriter(tmp_path / "m.osm.pbf") as writer:
        osmium.apply(plain, writer)
    (tmp_path / "M.OSM").write_bytes(plain.read_bytes())
    names = ("m.osm", "m.osm.bz2", "m.osm.pbf", "M.OSM")
    assert len({read_roads(tmp_path / name).fingerprint for name in names}) == 1


def test_only_roads_that_touch_the_area_are_kept(read):
    network, _ = read(CROSS, ARMS, area=(*degrees(20, -10), *degrees(60, 10)))
    assert set(ends(network)) == {(0, 2), (2, 0)}
    for elsewhere in ((38, -10, 39, -9), (*degrees(500, 500), *degrees(900, 900))):
        with pytest.raises(InputError, match="swapped"):
            read(CROSS, ARMS, area=elsewhere)


def test_a_road_keeps_its_id_whatever_the_area_and_twins_get_their_own(read):
    whole, clipped = read(CROSS, ARMS)[0], read(CROSS, ARMS, area=(*degrees(20, -10), *degrees(60, 10)))[0]
    ids = dict(zip(ends(whole), whole.attributes["edge_id"].to_pylist(), strict=True))
    assert clipped.attributes["edge_id"].to_pylist() == [ids[road] for road in ends(clipped)]
    twins, _ = read(CROSS, ARMS | {99: ARMS[11]})
    assert len(twins.attributes["edge_id"].unique()) == len(twins) == 10


def test_a_file_with_no_streets_no_nodes_or_no_end_is_refused(read, tmp_path):
    with pytest.raises(InputError, match="no street"):
        read(CROSS, {7: ([1, 2], {"highway": "steps"})})
    with pytest.raises(InputError, match="no nodes"):
        read({}, ARMS)
    (tmp_path / "m.osm").write_text((tmp_path / "m.osm").read_text()[:-30])
    with pytest.raises(InputError, match=r"m\.osm.*not whole"):
        read_roads(tmp_path / "m.osm")


def test_no_route_in_helsinki_breaks_a_restriction_of_the_file(real_data):
    path = real_data / "roads/Helsinki.osm.pbf"
    network = read_roads(path)
    rows = network.attributes.to_pylist()
    turns = {
        (
            int(rows[one]["source_ids"].split(";")[-1]),
            rows[one]["v"],
            int(rows[other]["source_ids"].split(";")[0]),
        )
        for one, other in zip(network.turn_from, network.turn_to, strict=True)
    }
    checked = 0
    for relation in osmium.FileProcessor(path, osmium.osm.RELATION):
        if "restriction" in relation.tags and relation.tags.get("except") != "taxi":
            member = {one.role: one.ref for one in relation.members}
            onward = {to for *entry, to in turns if entry == [member["from"], member["via"]]}
            is_only = relation.tags["restriction"].startswith("only_")
            assert onward <= {member["to"]} if is_only else member["to"] not in onward
            checked += bool(onward)
    assert checked >= 30
