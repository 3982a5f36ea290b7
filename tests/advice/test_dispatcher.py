import json
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irl_dist import Dispatcher, load_model
from irl_dist.advice.advisor import Advisor
from irl_dist.advice.fleet_state import MARK_S, MARKS, ROUTE_ROADS, nearest_claims_s
from irl_dist.advice.positions import REASONS
from irl_dist.advice.tracking import Verdict
from irl_dist.errors import InputError
from irl_dist.ragged import spans
from irl_dist.roads.streets import Streets
from irl_dist.store.edition import Edition, LiveDemand

NOW = 1_709_712_000
MIDDLE = 101


@pytest.fixture(scope="module")
def model(old_store):
    """The old town, given the same demand on every road."""
    shape = Edition.open(old_store).forecast.chance.shape
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Edition, "live", lambda *_: LiveDemand(np.full(shape, 0.01), np.ones(shape, np.float32)))
        return load_model(old_store)


@pytest.fixture
def fleet(model):
    return Fleet(model)


class Fleet:
    """Puts cabs on roads."""

    def __init__(self, model, **options):
        self.dispatcher, self.network = Dispatcher(model, **options), model.advisor.network

    def put(self, cabs, roads, time=NOW, share=0.5, occupied=False, has_heading=True, noise_m=0.0):
        network, roads = self.network, np.broadcast_to(roads, len(cabs))
        first, last = network.point_start[roads], network.point_start[roads + 1] - 1
        east, north = network.x[last] - network.x[first], network.y[last] - network.y[first]
        x, y = np.array([network.x[first] + share * east, network.y[first] + share * north]) + noise_m
        lon, lat = network.projection.to_degrees(x, y)
        heading = np.degrees(np.arctan2(east, north)) if has_heading else None
        return self.dispatcher.update(vehicle=cabs, time=time, lat=lat, lon=lon, occupied=occupied, heading=heading)

    def routes(self, cabs):
        advice = self.dispatcher.advise(cabs)
        return [advice.roads[first:end].tolist() for first, end in pairwise(advice.start)]

    def route(self, cab="a"):
        return self.routes([cab])[0]

    def status(self, cab="a"):
        return self.dispatcher.advise([cab]).status[0]


def test_routes_start_on_the_cabs_roads_and_are_joined_with_no_u_turn(fleet):
    network, roads = fleet.network, np.flatnonzero(fleet.network.core)
    fleet.put(roads, roads)
    ids = network.attributes["edge_id"].to_numpy()
    assert fleet.dispatcher.advise(roads).routes.to_pylist() == [ids[one].tolist() for one in fleet.routes(roads)]
    for road, route in zip(roads, fleet.routes(roads), strict=True):
        assert route[0] == road
        assert (network.head[route[:-1]] == network.tail[route[1:]]).all()
        assert (network.reverse[route[:-1]] != route[1:]).all()


@pytest.mark.parametrize(("has_heading", "noise_m"), [(True, 0), (False, 0), (True, 10), (False, 10)])
def test_a_route_is_steady_while_followed_and_its_next_turn_never_changes(fleet, has_heading, noise_m):
    rng = np.random.default_rng(0)
    fleet.put(range(60), MIDDLE, noise_m=rng.normal(0, noise_m, (2, 60)), occupied=False)
    fleet.put(["a"], MIDDLE)
    route, changes = fleet.route(), 0
    for step in range(1, 21):
        fleet.put(["a"], route[1], NOW + 20 * step, has_heading=has_heading, noise_m=rng.normal(0, noise_m, (2, 1)))
        before, route = route, fleet.route()
        assert route[:2] == before[1:3]
        changes += route != before[1:]
    assert changes == 5


@pytest.mark.parametrize("has_heading", [True, False])
def test_a_cab_that_takes_another_turn_or_turns_back_gets_a_route_from_there(fleet, has_heading):
    network = fleet.network
    fleet.put(["a"], MIDDLE)
    turns = network.turn_to[network.turn_start[MIDDLE] : network.turn_start[MIDDLE + 1]]
    other = next(road for road in turns if road not in (*fleet.route(), network.reverse[MIDDLE]))
    fleet.put(["a"], other, NOW + 20, has_heading=has_heading)
    assert fleet.route()[0] == other
    fleet.put(["a"], network.reverse[other], NOW + 40, share=0.8, has_heading=has_heading)
    assert fleet.route()[0] == network.reverse[other]


def test_a_cab_avoids_the_street_that_an_unadvised_cab_has_just_swept(model):
    def first_turns(swept):
        for seed in range(40):
            fleet = Fleet(model, seed=seed, strategy="fleet")
            for step, road in enumerate(swept):
                fleet.put(["other"], road, NOW - 20 * (len(swept) - step))
            fleet.put(["a"], MIDDLE)
            yield tuple(fleet.route()[:5])

    favourite = Counter(first_turns([])).most_common(1)[0][0]
    alone, behind = (sum(len({*favourite[1:4]} & {*one}) for one in first_turns(swept)) for swept in ([], favourite))
    assert behind < alone / 2


def test_cabs_on_one_road_cover_more_junctions_than_if_each_were_advised_alone(model):
    def covered(routes):
        return len(set(model.advisor.network.head[np.concatenate(routes)]))

    together, alone = [], []
    for seed in range(10):
        fleets = [Fleet(model, seed=seed) for _ in range(5)]
        fleets[4].put(range(4), MIDDLE)
        together.append(covered(fleets[4].routes(range(4))))
        for cab in range(4):
            fleets[cab].put([cab], MIDDLE)
        alone.append(covered([fleets[cab].route(cab) for cab in range(4)]))
    assert sum(together) > 1.15 * sum(alone)


def test_the_same_seed_gives_the_same_routes_whatever_is_repeated_late_or_shuffled(model):
    def drive(seed, is_messy):
        fleet, cabs = Fleet(model, seed=seed, strategy="fleet"), np.arange(20)
        roads = cabs + 60
        for step in range(6):
            order = np.random.default_rng(step).permutation(20) if is_messy else cabs
            fleet.put(cabs[order], roads[order], NOW + 20 * step)
            if is_messy:
                assert set(fleet.put(cabs, roads, NOW + 20 * step)) == {Verdict.REPEATED}
                assert set(fleet.put(cabs, MIDDLE, NOW + 20 * step - 5)) == {Verdict.LATE}
                fleet.dispatcher.snapshot()
            yield (routes := fleet.routes(cabs))
            roads = np.array([route[1] for route in routes])

    assert list(drive(1, False)) == list(drive(1, True)) != list(drive(2, False))


def test_each_bad_row_gets_its_own_verdict_and_the_rest_are_taken(fleet):
    good = {"vehicle": "a", "time": NOW, "lat": -25.0, "lon": 144.0077, "occupied": 0, "heading": None}
    faults = {
        Verdict.BAD_VEHICLE: [{"vehicle": one} for one in ("", None, "x" * 129, "a\x1b[2J", ["a"], 1.5, True)],
        Verdict.BAD_TIME: [{"time": one} for one in (None, "noon", 0, 1000 * NOW, np.inf, 10**400)],
        Verdict.BAD_POSITION: [{"lat": 0, "lon": 0}, {"lat": 144.0, "lon": -25}, {"lat": None}, {"lon": [1]}],
        Verdict.BAD_OCCUPIED: [{"occupied": one} for one in (None, "maybe", -1)],
        Verdict.TAKEN: [{}, {"vehicle": 17, "heading": "north"}, {"vehicle": "c", "occupied": 2}],
    }
    rows = [good | fault for own in faults.values() for fault in own]
    verdicts = fleet.dispatcher.update(**{key: [row[key] for row in rows] for key in good})
    assert verdicts.tolist() == [verdict for verdict, own in faults.items() for _ in own]
    assert fleet.dispatcher.advise(["a", "17", "c", "d"]).status == ["vacant", "vacant", "occupied", "unknown"]
    assert fleet.dispatcher.counts().positions["bad_time"] == 6
    assert set(REASONS) == set(Verdict)
    with pytest.raises(InputError, match="2 vehicles, but lat has 3 values"):
        fleet.dispatcher.update(["a", "b"], NOW, [1, 2, 3], 144, False)


@given(st.integers(1, 6), st.sampled_from([-1e9, -86_400, -3600, 3600, 86_400, 2e9]), st.booleans(), st.booleans())
def test_one_wrong_clock_neither_moves_the_fleets_nor_locks_it(model, cabs, error_s, speaks_first, is_batched):
    fleet, right = Fleet(model), [f"cab{cab}" for cab in range(cabs)]
    if speaks_first:
        fleet.put(["wrong"], MIDDLE, NOW + error_s - 20)
    for time in range(NOW, NOW + 900, 60):
        if is_batched:
            assert not fleet.put([*right, "wrong"], MIDDLE, [time] * cabs + [time + error_s])[:cabs].any()
        else:
            assert not any(fleet.put([cab], MIDDLE, time)[0] for cab in right)
            for repeat in range(3):
                fleet.put(["wrong"], MIDDLE, time + error_s + repeat)
        assert all(fleet.routes(right))
        assert fleet.dispatcher.time == time or cabs == 1
    fleet.put([*right, "wrong"], MIDDLE, NOW + 900)
    assert fleet.dispatcher.answer("wrong").position.time == NOW + 900


@pytest.mark.parametrize("cabs", [1, 2, 30])
def test_the_clock_follows_a_fleet_that_comes_back_after_a_night(fleet, cabs):
    fleet.put(range(cabs), MIDDLE)
    refused = sum(fleet.put([cab], MIDDLE, NOW + 30_000)[0] > 0 for cab in range(cabs))
    assert (fleet.dispatcher.time, refused) == (NOW + 30_000, min(cabs - 1, 2))


def test_a_silent_cab_loses_its_route_and_then_its_place(model):
    fleet = Fleet(model, max_cabs=2)
    assert fleet.put(["a", "b", "c"], MIDDLE).tolist() == [0, 0, Verdict.TOO_MANY_CABS]
    assert fleet.route()
    for time in range(NOW + 60, NOW + 800, 60):
        fleet.put(["b"], MIDDLE, time)
    assert (fleet.status(), fleet.route(), fleet.dispatcher.counts().routes) == ("silent", [], 0)
    assert not fleet.put(["c"], MIDDLE, NOW + 800)
    assert [fleet.status(cab) for cab in "abc"] == ["unknown", "vacant", "vacant"]


def test_ever_new_cabs_leave_no_entry_and_no_claim_behind(fleet):
    for tick in range(200):
        cabs = np.arange(3 * tick, 3 * tick + 30)
        fleet.put(cabs, (cabs + tick // 2) % 190, NOW + 90 * tick, occupied=(cabs + tick) % 5 == 0)
        fleet.routes(cabs)
    assert 30 + 3 * 40 <= len(fleet.dispatcher.snapshot().vehicles) <= 30 + 3 * 42
    cabs, stops, junctions, claims, _ = fleet.dispatcher._roster.state
    heads = fleet.network.head[
        stops["road"][spans(ROUTE_ROADS * np.arange(len(cabs)) + cabs["step"], cabs["stops"] - cabs["step"])]
    ]
    assert claims.sum(axis=1).tolist() == np.bincount(heads, minlength=len(claims)).tolist()
    assert (np.bitwise_count(junctions["claimed"]) == np.count_nonzero(claims, axis=1)).all()


@given(st.sets(st.integers(-32, 31), max_size=5), st.floats(0, 2000))
def test_the_dial_gives_the_nearest_claim_on_either_side(apart, time_s):
    marks = [int((NOW + time_s) // MARK_S) + one for one in apart]
    claimed = np.uint64(sum(1 << mark % MARKS for mark in marks))
    away_s = [abs(MARK_S * (mark + 0.5) - NOW - time_s) for mark in marks]
    nearest_s = [
        min((s for s, one in zip(away_s, apart, strict=True) if (one < 0) == side), default=np.inf) for side in (1, 0)
    ]
    assert nearest_claims_s(claimed, NOW + time_s) == pytest.approx(nearest_s, abs=1e-3)


def test_one_cabs_answer_has_the_keys_of_advise_and_the_snapshot_lists_its_route(fleet, model):
    assert fleet.dispatcher.snapshot().vehicles == []
    fleet.put(["a", "b"], MIDDLE, share=0.25)
    fleet.dispatcher.update(["away"], NOW, [-25.05], [144.0], [False])
    answer, away, unknown = map(fleet.dispatcher.answer, ("a", "away", "nobody"))
    assert answer.keys() > model.advise(-25.0, 144.0077, NOW).keys()
    assert [road.edge_id for road in answer.route] == fleet.dispatcher.advise(["a"]).routes.to_pylist()[0]
    assert answer.steps[1].ahead_m == pytest.approx(answer.steps[0].distance_m - answer.route[0].length_m / 4, abs=1)
    assert (away.status, away.off_map.direction, unknown.status, unknown.steps) == ("off_map", "north", "unknown", [])
    assert json.loads(json.dumps([answer, away], allow_nan=False)) == [answer, away]
    snapshot, route = fleet.dispatcher.snapshot(), fleet.route()
    assert (snapshot.vehicles, np.diff(snapshot.start).tolist()) == (["a", "b", "away"], [len(route), 0, 0])
    assert snapshot.roads.tolist() == route


def test_an_old_version_gives_the_fleets_own_turns_and_says_to_retrain(old_store):
    fleet, edition = Fleet(load_model(old_store)), Edition.open(old_store)
    fleet.put(range(2000), MIDDLE)
    turns = slice(*fleet.network.turn_start[MIDDLE : MIDDLE + 2])
    own = edition.strategy("fleet").probability[turns, 0] * ~fleet.network.u_turn[turns]
    taken = Counter(route[1] for route in fleet.routes(range(2000)))
    assert [taken[road] / 2000 for road in fleet.network.turn_to[turns]] == pytest.approx(own / own.sum(), abs=0.04)
    answer = fleet.dispatcher.answer(0)
    assert (answer.strategy, "Retrain" in answer.notice) == ("fleet", True)


def test_a_new_version_keeps_the_cabs_and_leads_them_round_what_it_closes(old_store):
    fleet, edition = Fleet(load_model(old_store)), Edition.open(old_store)
    fleet.put(["a"], MIDDLE - 1, NOW - 20, share=0.2, has_heading=False)
    fleet.put(["a"], MIDDLE - 1, NOW, has_heading=False)
    before = fleet.route()
    edition.streets = Streets.of(edition.network, edition.findings.cell, np.arange(len(edition.network)) == before[2])
    edition.forecast = edition.forecast._replace(core=edition.streets.core)
    fleet.dispatcher.model.advisor = Advisor(edition)
    assert fleet.route()[0] == before[0] == MIDDLE - 1
    assert before[2] not in fleet.route()
