import numpy as np
import pytest

from benchmarks.place_and_time import grid_city, stationary_form
from irl_dist.explaining.area import Area
from irl_dist.explaining.conclusion import conclude
from irl_dist.explaining.junction_rewards import junction_rewards
from irl_dist.explaining.model import SlotModels, build_model, solve_model
from irl_dist.explaining.results import Evidence
from irl_dist.explaining.rewards import CandidateReward, Moves, planned_rewards, reward_values
from irl_dist.fleet.counts import Counts
from irl_dist.irl.explain import Study, assess

TRUTH = {
    "distance": 0.1,
    "time_stopped": 0.1,  # Little enough that some drivers stop. If none did, any larger weight would fit.
    "passengers": 0.35,
    "straight_on": 0.25,
    "learned": 0.05,
    "main_roads": 0.15,
}


def worth_by_matrix(area, model, reward):
    """Each move's worth at the first step, from explicit transitions."""
    rewards, transitions, states = stationary_form(area, model, reward)
    values = np.zeros(transitions.shape[1])
    for _ in range(model.horizon):
        worth = rewards + transitions @ values
        values = np.maximum.reduceat(worth, np.unique(states, return_index=True)[1])
    return worth[: len(reward)]


class Town:
    """Two slots with different demand, and drivers who follow any weights in them."""

    def __init__(self, names=TRUTH, **own):
        self.rng = np.random.default_rng(0)
        self.area, first = grid_city(14, self.rng)
        slots = [first, first._replace(chance=self.rng.permutation(first.chance))]
        learned = self.rng.normal(size=len(first.chance))
        moves = [Moves.of(self.area, "", 0, conditions, learned) for conditions in slots]
        network = self.area.network
        counts = Counts.zeros(len(network), len(network.turn_to), 1)
        counts.passes[:] = 1000 * self.rng.lognormal(size=counts.passes.shape)
        built_in = planned_rewards(network) | junction_rewards(network, counts)
        self.candidates = {name: built_in[name] for name in names} | own
        self.rewards = reward_values(self.candidates, moves)
        self.unplanned = [name for name, reward in self.candidates.items() if not reward.planned]
        self.dynamics = SlotModels(self.area, [build_model(self.area, one, 20, 900) for one in slots])

    def drive(self, weights, count, random_share=0.0):
        scaled = {
            name: weights.get(name, 0) * reward / np.sqrt(np.mean(reward**2) or 1)
            for name, reward in self.rewards.items()
        }
        at_once = sum(scaled.pop(name) for name in self.unplanned)
        mixed = sum(scaled.values())
        pairs = zip(self.dynamics.models, np.split(mixed, 2), strict=True)
        worth = at_once + np.concatenate([worth_by_matrix(self.area, *pair) for pair in pairs])
        states = self.dynamics.states
        first, options = np.unique(states, return_index=True)[1], np.bincount(states)
        state = self.rng.integers(len(first), size=count)
        best = np.lexsort((-worth, states))[first[state]]
        return np.where(self.rng.random(count) < random_share, first[state] + self.rng.integers(options[state]), best)

    def study(self, decisions):
        return Study(self.rewards, self.dynamics, self.dynamics.states, decisions, 1.0, unplanned=self.unplanned)

    def evidence(self, decisions, days=12):
        each = np.arange(len(decisions))
        moves, day = decisions % len(self.area.place), each // 5 % days
        return Evidence(self.study(decisions), self.area, moves, each, each // 5, day, day >= 9)

    def explained(self, decisions, days=12):
        evidence, everyone = self.evidence(decisions, days), np.ones(len(decisions), bool)
        found = evidence.describe(evidence.fit(everyone, seed=0))
        found["rewards"] = {name: reward.direction for name, reward in self.candidates.items()}
        return found, conclude(found | {"subject": "the town", "held_out_days": range(9, days)})


@pytest.mark.parametrize(("step_s", "horizon_s"), [(10, 1500), (25, 1500), (120, 2400), (10, 20)])
def test_the_backward_pass_equals_a_solve_on_explicit_transitions(step_s, horizon_s):
    rng = np.random.default_rng(1)
    area, conditions = grid_city(5, rng)
    model, reward = build_model(area, conditions, step_s, horizon_s), rng.normal(size=len(area.place))
    np.testing.assert_allclose(reward + solve_model(model, reward).onward, worth_by_matrix(area, model, reward))


def test_a_drive_takes_its_mean_time_whatever_the_step():
    area, conditions = grid_city(5, np.random.default_rng(1))
    model = build_model(area, conditions, 7, 600)
    np.testing.assert_allclose(7 * (model.steps + model.late), conditions.seconds[area.roads])


def test_the_values_of_each_reward_under_a_policy_add_up_to_those_of_their_mix():
    town = Town()
    rows, mixed = np.arange(len(town.dynamics.states)), sum(town.rewards.values())
    outlook = town.dynamics.optimise(mixed, rows)
    np.testing.assert_allclose(town.dynamics.follow(outlook.policy, town.rewards, rows).sum(axis=1), outlook.onward)


@pytest.mark.parametrize("random_share", [0.0, 0.1])
def test_the_weights_of_simulated_drivers_are_recovered(random_share):
    town = Town()
    evidence = town.evidence(town.drive(TRUTH, 2000, random_share))
    found = evidence.describe(evidence.fit(np.ones(2000, bool), seed=0))
    assert found["weights"] == pytest.approx(TRUTH, abs=0.03)
    assert found["held_out"]["explained"] > 0.97 - random_share
    assert max(found["alone"].values()) < 0.75


def test_random_drivers_are_explained_no_better_than_chance():
    town = Town()
    ordinary = np.flatnonzero(town.area.is_ordinary)
    evidence = town.evidence(town.rng.choice(ordinary, 2000))
    held_out = evidence.describe(evidence.fit(np.ones(2000, bool), seed=0))["held_out"]
    assert held_out["explained"] < held_out["chance"] + 0.05


HABITS = [*TRUTH, "usual_streets"]
STRAIGHT = {"straight_on": 0.5, "time_stopped": 0.5}
CUSTOMARY = STRAIGHT | {"usual_streets": 0.6}


def test_the_conclusion_names_the_habit_that_drivers_were_given_and_no_other():
    town = Town(HABITS)
    found, conclusion = town.explained(town.drive(CUSTOMARY, 2000, 0.3))
    assert found["habits"] == ["usual_streets"]
    assert found["gain"]["value"] == pytest.approx(found["held_out"]["explained"] - found["held_out"]["straightest"])
    assert conclusion.startswith("In the town, drivers prefer streets that vacant cabs use most: on 3 unseen days")


def test_nothing_is_found_in_drivers_who_only_go_straight():
    town = Town(HABITS)
    found, conclusion = town.explained(town.drive(STRAIGHT, 2000, 0.3))
    assert found["held_out"]["explained"] > found["held_out"]["chance"] + 0.2
    assert conclusion.startswith("Nothing was found")
    assert not found["habits"]


@pytest.mark.parametrize("last_day_of_habit", [8, 9])
def test_a_habit_that_does_not_last_through_the_unseen_days_is_not_found(last_day_of_habit):
    town = Town(HABITS)
    has_habit = np.arange(2000) // 5 % 12 <= last_day_of_habit
    found, conclusion = town.explained(np.where(has_habit, town.drive(CUSTOMARY, 2000), town.drive(STRAIGHT, 2000)))
    assert found["weights"]["usual_streets"] > 0.1
    assert conclusion.startswith("Nothing was found")


def test_a_gain_that_rests_on_the_learned_reward_is_no_finding():
    town = Town(HABITS)
    found, conclusion = town.explained(town.drive(STRAIGHT | {"learned": 0.5}, 2000))
    assert found["gain"]["value"] > found["gain"]["noise"]
    assert conclusion.startswith("Nothing was found")


def test_nothing_is_found_without_a_day_to_hold_out():
    town = Town(HABITS)
    found, conclusion = town.explained(town.drive(CUSTOMARY, 1000), days=1)
    assert found["gain"]["value"] > found["gain"]["noise"]
    assert not found["gain"]["clear"]
    assert "too few days" in conclusion


def test_a_constant_reward_explains_nothing_strictly():
    town = Town(flat=CandidateReward("", lambda moves: np.ones(len(moves.road))))
    study = town.study(town.drive(TRUTH, 300))
    assert study.judge({"flat": 1.0}).tied == 300
    assert ("flat",) in assess(study, resamples=1).explanation.indistinct


def test_groups_differ_clearly_only_if_their_weights_do():
    town, first = Town(), np.arange(3000) < 1500
    keen = TRUTH | {"passengers": 0.5, "main_roads": 0.0}

    def compared(weights):
        decisions = np.concatenate([town.drive(one, 1500, 0.1) for one in (weights, TRUTH)])
        return town.evidence(decisions).compare(first, ~first, seed=0)

    unlike, alike = compared(keen), compared(TRUTH)
    assert {"main_roads"} <= set(unlike["clear"]) <= {"main_roads", "passengers"}
    assert unlike["differences"]["passengers"]["value"] == pytest.approx(0.15, abs=0.05)
    assert unlike["leanings"]["passengers"]["value"] > 0 > unlike["leanings"]["main_roads"]["value"]
    assert not alike["clear"]
    assert not any(leaning["clear"] for leaning in alike["leanings"].values())


def test_the_area_is_the_busiest_part_of_a_large_network():
    network = grid_city(30, np.random.default_rng(0))[0].network
    from_centre = np.hypot(network.mid_lon - network.mid_lon.mean(), network.mid_lat - network.mid_lat.mean())
    area = Area.busiest(network, 1 / from_centre, 300)
    assert 250 < len(area.roads) <= 300
    assert from_centre[area.roads].max() <= np.sort(from_centre)[299]
