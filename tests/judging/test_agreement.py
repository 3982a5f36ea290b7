from dataclasses import replace

import numpy as np
import pytest

from irl_dist.judging.agreement import Openings, check_agreement, contrast, order_shifts
from irl_dist.judging.baselines import random_walk
from irl_dist.roads.streets import Streets
from irl_dist.traces.runs import Passes
from tests.fleet.toy import activity_of
from tests.roads.maps import both_ways, grid, network_of

SEARCHES, DAYS = 12_000, 6
EVERY_DAY = np.ones(DAYS, bool)


@pytest.fixture(scope="module")
def streets():
    places, paths = grid(14)
    network = network_of(places, both_ways(paths))
    return Streets.of(network, np.zeros(len(network), int))


def eastness(streets):
    return (streets.network.mid_lon - streets.network.mid_lon.min()) / np.ptp(streets.network.mid_lon)


def heading(streets, sign):
    east = eastness(streets)
    step = east[streets.network.turn_to] - east[streets.network.turn_from]
    return streets.as_policy(random_walk(streets, 16) * np.exp(40 * sign * step)[:, None])


def wander(streets, chance):
    """Random walks of half a minute a road, twenty to a shift, which end by each road's chance."""
    network, random = streets.network, np.random.default_rng(1)
    reach = np.cumsum(random_walk(streets, 1)[:, 0], dtype=float)  # Road r's turns span r to r + 1.
    run, first = np.arange(SEARCHES), random.integers(len(network), size=SEARCHES)
    road, steps = first, []
    while len(run):
        goes_on = random.random(len(run)) > chance[road]
        turn = np.searchsorted(reach, road + random.uniform(0.001, 0.999, len(run)))
        steps.append((run, np.full(len(run), len(steps)), road, np.where(goes_on, turn, -1), np.full(len(run), 30)))
        run, road = run[goes_on], network.turn_to[turn[goes_on]]
    passes = Passes(*map(np.concatenate, zip(*steps, strict=True)))
    day = np.arange(SEARCHES) // 20 % DAYS
    rows = [
        {"vehicle": run // 20, "start_min": 1440 * day[run] + 600 + 3 * (run % 20), "minutes": count / 2}
        | {"passes": count, "first_road": first[run]}
        for run, count in enumerate(np.bincount(passes.run))
    ]
    return replace(activity_of(rows), day=day), passes


def check(streets, searches, advice):
    openings = Openings.of(searches[0], streets, EVERY_DAY, [searches[1]], searches[0].calendar)
    return check_agreement(openings, streets, random_walk(streets, 16), advice)


@pytest.fixture(scope="module")
def busy_east(streets):
    return wander(streets, 0.01 + 0.25 * eastness(streets) ** 2)


def test_searches_that_agree_with_good_advice_end_sooner_and_with_bad_advice_later(streets, busy_east):
    good, bad = (check(streets, busy_east, heading(streets, sign)) for sign in (1, -1))
    assert bad["minutes_saved_interval"][1] < 0 < good["minutes_saved_interval"][0]
    assert good["placebo_range"][1] < good["minutes_saved"]
    assert abs(good["placebo_minutes_saved"]) < 0.15 * good["minutes_saved"]


def test_where_turns_do_not_matter_it_reads_zero_though_short_searches_follow_every_turn(streets):
    activity, passes = searches = wander(streets, np.full(len(streets.network), 0.1))
    advice = heading(streets, 1)
    strayed = np.bincount(passes.run, (passes.turn >= 0) & (advice[passes.turn, 0] < 0.5)) > 0
    assert activity.minutes[strayed].mean() - activity.minutes[~strayed].mean() > 3
    result = check(streets, searches, advice)
    assert result["minutes_saved_interval"][0] < 0 < result["minutes_saved_interval"][1]
    assert abs(result["minutes_saved"]) < 0.3


def test_advice_that_is_the_fleets_own_turns_has_nothing_to_compare(streets, busy_east):
    assert check(streets, busy_east, random_walk(streets, 16)) is None


def test_a_contrast_is_the_least_squares_slope_with_an_intercept_per_stratum():
    random = np.random.default_rng(0)
    stratum = random.integers(5, size=200)
    marked, values = random.random(200) < stratum / 5, stratum + random.random(200)
    slope = np.linalg.lstsq(np.column_stack([marked, np.eye(5)[stratum]]), values)[0][0]
    assert np.divide(*contrast(marked, values, stratum).sum(axis=1)) == pytest.approx(slope)


def test_true_demand_orders_shifts_and_a_constant_reward_learns_nothing_from_their_length(streets, busy_east):
    east = np.repeat(eastness(streets)[:, None], 16, axis=1)
    true, reverse, constant = (
        order_shifts(busy_east[0], EVERY_DAY, [busy_east[1]], reward)["share_in_order"]
        for reward in (east, -east, -np.ones_like(east))
    )
    assert (true > 0.75, reverse < 0.25, constant) == (True, True, 0.5)
