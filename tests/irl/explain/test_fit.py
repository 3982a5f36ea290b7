import numpy as np
import pytest

from irl_dist import explain_decisions
from irl_dist.errors import InputError
from irl_dist.irl.explain import Limits

TRUTH = {"time": 0.7, "cost": 0.25, "risk": 0.05}

# From state 0, walk or take a taxi to state 1, which ends the journey.
TRIP = {"time": [-10, -1], "cost": [0, -3]}, [[0, 1], [0, 1]], [0, 0]


@pytest.mark.parametrize("binaries", ["state", "action"])
@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_known_weights_are_recovered(world, noise, binaries):
    decisions = world.observe(world.mix(TRUTH), noise=noise)
    found = explain_decisions(*world.given(decisions), binaries=binaries)
    assert found.weights == pytest.approx(TRUTH, abs=0.03)
    assert found.decisions.violated <= noise * len(decisions)
    assert found.indistinct == []


def test_verdicts_agree_with_value_iteration_and_nothing_is_printed(world, capfd):
    decisions = world.observe(world.mix(TRUTH), noise=0.5)
    found = explain_decisions(*world.given(decisions))
    worth = world.worth(world.mix(found.weights))
    shortfall = worth.max(axis=1)[decisions // 3] - worth.ravel()[decisions]
    assert found.decisions.shortfall == pytest.approx(shortfall, abs=1e-6)
    assert found.violating_states == sorted(set(decisions[shortfall > 0] // 3))
    assert found.lower_bound <= found.violations == found.decisions.violated
    risk = world.worth(world.rewards["risk"]).argmax(axis=1)
    assert found.alone["risk"].strict == np.sum(risk[decisions // 3] == decisions % 3)
    assert capfd.readouterr() == ("", "")


def test_units_and_the_order_of_rows_do_not_matter(world):
    decisions, order = world.observe(world.mix(TRUTH)), world.rng.permutation(len(world.states))
    rewards = {name: reward[order] * (60 if name == "time" else 1) for name, reward in world.rewards.items()}
    found = explain_decisions(
        rewards, world.transitions[order], world.states[order], np.argsort(order)[decisions], world.discount
    )
    assert found.weights == pytest.approx(TRUTH, abs=0.03)
    assert found.raw_weights["time"] / found.raw_weights["cost"] == pytest.approx(0.7 / 60 / 0.25, rel=0.15)


@pytest.mark.parametrize("method", ["milp", "thesis", "ng-russell"])
@pytest.mark.parametrize("constant", [0.0, -0.1])
def test_a_constant_reward_explains_nothing_strictly(world, constant, method):
    rewards = {"flat": np.full(len(world.states), constant)}
    found = explain_decisions(*world.given(world.observe(world.mix(TRUTH)), rewards), method=method)
    assert (found.decisions.strict, found.decisions.tied) == (0, 600)
    assert found.decisions.agreement == pytest.approx(found.decisions.chance)
    assert found.indistinct == [("flat",)]


def test_a_constant_reward_attracts_weight_only_in_the_published_form(world):
    rewards = world.rewards | {"flat": np.ones(len(world.states))}
    given = world.given(world.observe(world.mix(TRUTH), noise=0.3), rewards)
    assert explain_decisions(*given).weights == pytest.approx(TRUTH | {"flat": 0}, abs=0.03)
    assert explain_decisions(*given, method="thesis").weights["flat"] > 0.99


def test_rewards_that_stand_in_for_each_other_are_flagged(world):
    rewards = world.rewards | {"fuel": 3 * world.rewards["cost"] - 1}
    found = explain_decisions(*world.given(world.observe(world.mix(TRUTH)), rewards))
    assert found.indistinct == [("cost", "fuel")]


def test_the_linear_programme_is_near_the_truth_but_explains_fewer_noisy_decisions(world):
    given = world.given(world.observe(world.mix(TRUTH), noise=0.3))
    baseline = explain_decisions(*given, method="ng-russell")
    assert baseline.weights == pytest.approx(TRUTH, abs=0.2)
    assert baseline.decisions.violated > explain_decisions(*given).decisions.violated


@pytest.mark.parametrize(("decisions", "heeded"), [([0, 0, 0, 1], "cost"), ([0, 1, 1, 1], "time")])
def test_conflicting_decisions_count_by_their_number(decisions, heeded):
    found = explain_decisions(*TRIP, decisions, discount=1)
    assert found.weights[heeded] == pytest.approx(1)
    assert (found.decisions.strict, found.decisions.violated, found.gap) == (3, 1, 0)


def test_the_published_form_cannot_tell_two_ways_to_one_place_apart():
    assert explain_decisions(*TRIP, [0, 1], discount=1, method="thesis").violations == 0


def test_a_decision_without_an_alternative_is_not_counted():
    found = explain_decisions({"time": [-1, -2, -1]}, np.eye(3)[[1, 1, 2]], [0, 0, 1], [2, 0, 2], discount=1)
    assert found.decisions.positions.tolist() == [1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": {"time": [-1, np.nan]}}, "reward 'time' hold NaN in row 1"),
        ({"rewards": {"time": [-1]}}, r"reward 'time' has shape \(1,\)"),
        ({"rewards": {}}, "no named rewards"),
        ({"decisions": []}, "no decisions"),
        ({"decisions": [2]}, "decisions hold 2"),
        ({"states": [0, 1]}, "more than one row"),
        ({"method": "lp"}, "no method 'lp'"),
        ({"limits": Limits(rounds=0)}, "at least 1"),
    ],
)
def test_bad_input_is_named(change, message):
    given = dict(zip(("rewards", "transitions", "states"), TRIP, strict=True), decisions=[0], discount=0.9)
    with pytest.raises(InputError, match=message):
        explain_decisions(**given | change)
