"""Each strategy as a soft MDP that stays near the fleet's own turns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats
from irl_dist.mdp.parts import solve_soft
from irl_dist.mdp.soft import SoftMdp, approach, follow_prior
from irl_dist.settings.training import TrainSettings
from irl_dist.taxi.activity import Activity
from irl_dist.taxi.circling import Laps, add_laps
from irl_dist.taxi.counts import Counts
from irl_dist.taxi.demand import Demand, fleet_turns, forecast_demand
from irl_dist.taxi.demonstrators import PAPER_DISCOUNT
from irl_dist.taxi.judging import starts_on
from irl_dist.taxi.simulation import MAX_SEARCH_MIN, Starts, World
from irl_dist.taxi.streets import Streets

DISCOUNT_PER_MIN = 0.995
RANK_IRL_DISCOUNT = 0.9  # per road
GREEDY = 1e-6  # a temperature at which the best turn takes all
# Minutes. Each round cools the policy a little, and learns where the cooler one laps.
COOLING = (0.4, 0.2, 0.14, 0.1, 0.1, 0.1)
LAP_SEARCHES_PER_ROAD = 4
LAP_MEMORY = 0.7  # Earlier rounds still count, or the policy would swing between two laps.
LAP_PRIOR_PASSES = 3.0
LOST_PICKUP_MIN = (2.0, 20.0)  # bounds on what a missed pickup is taken to cost
EXPECTATION_ROUNDS = 25  # about an hour of driving, at which searches are capped


class Knowledge(NamedTuple):
    """What some days taught."""

    demand: Demand
    fleet: Floats  # [turns, slots]
    reward: Floats  # [roads, slots]
    starts: Starts


class Plan(NamedTuple):
    """A strategy's MDP, with a rough solution."""

    mdp: SoftMdp
    values: Floats
    policy: Floats


def gather_knowledge(
    activity: Activity, streets: Streets, days: Bools, counts: Counts, reward: Floats, settings: TrainSettings
) -> Knowledge:
    """`counts` and `reward` are those of these days."""
    starts, _ = starts_on(activity, streets, days)
    return Knowledge(forecast_demand(streets, counts), fleet_turns(streets, counts), reward, starts)


def plan_rank_irl(streets: Streets, fleet: Floats, reward: Floats, temperature: float) -> Plan:
    """The learned reward alone: it sees no pickup counts."""
    mdp = _mdp(streets, fleet, reward, np.full_like(reward, RANK_IRL_DISCOUNT), temperature)
    return Plan(mdp, *approach(mdp, np.zeros(reward.shape), policies=3))


def plan_paper(streets: Streets, reward: Floats) -> Plan:
    """The paper's greedy policy, which ignores the fleet's turns."""
    any_turn = streets.as_policy(np.ones((len(streets.open_turn), reward.shape[1]), np.float32))
    mdp = _mdp(streets, any_turn, reward, np.full_like(reward, PAPER_DISCOUNT), GREEDY)
    return Plan(mdp, *solve_soft(mdp, np.zeros(reward.shape), streets.region, 1e-4)[:2])


def plan_searches(
    streets: Streets, knowledge: Knowledge, reward_weight: float, temperatures: tuple[float, ...]
) -> Iterator[Plan]:
    """Plans that shorten searches, one per temperature, each avoiding the laps of those before it."""
    network, (minutes, chance) = streets.network, knowledge.demand
    reward = reward_weight * knowledge.reward - minutes
    patience = np.float32(DISCOUNT_PER_MIN) ** minutes
    laps = Laps.zeros(len(network), *knowledge.fleet.shape)
    mdp = _mdp(streets, knowledge.fleet, reward, (1 - chance) * patience, temperatures[0])
    usual_min = np.median(minutes[knowledge.starts] / chance[knowledge.starts])
    plan = Plan(mdp, *approach(mdp, np.full(reward.shape, -min(usual_min, MAX_SEARCH_MIN)), policies=5))
    yield plan
    for seed, temperature in enumerate(temperatures[1:]):
        for total in laps:
            total *= LAP_MEMORY
        world = World.of(network, minutes, chance, plan.policy)
        add_laps(laps, world, knowledge.starts, LAP_SEARCHES_PER_ROAD * len(network), seed)
        fresh = 1 - (laps.stale / (laps.passes + LAP_PRIOR_PASSES)).T
        # A lap is lost only by the cab that is on it, so its cost tilts the turn and stays out of the values.
        lap_min = (laps.blame / (laps.turns + LAP_PRIOR_PASSES)).T
        lap_min = np.clip(-plan.values, *LOST_PICKUP_MIN).astype(np.float32)[network.turn_to] * lap_min
        lap_min -= streets.per_road(plan.policy * lap_min)[network.turn_from]
        prior = knowledge.fleet * np.exp(np.clip(lap_min / -temperature, -20, 20))
        mdp = _mdp(streets, prior, reward, (1 - chance * fresh) * patience, temperature)
        plan = Plan(mdp, *approach(mdp, plan.values, policies=2))
        yield plan


def expected_minutes(streets: Streets, knowledge: Knowledge, policy: Floats) -> Floats:
    """[roads, slots]: the minutes from entering each road to a pickup, for a cab that follows the policy."""
    network, (minutes, chance) = streets.network, knowledge.demand
    laps = Laps.zeros(len(network), *policy.shape)
    add_laps(laps, World.of(network, minutes, chance, policy), knowledge.starts, 2 * len(network), seed=0)
    goes_on = 1 - chance * (1 - (laps.stale / (laps.passes + LAP_PRIOR_PASSES)).T)
    values = follow_prior(_mdp(streets, policy, -minutes, goes_on, 1.0), EXPECTATION_ROUNDS)
    return np.where(streets.leads_to_core[:, None], np.minimum(-values, MAX_SEARCH_MIN), MAX_SEARCH_MIN)


def _mdp(streets: Streets, prior: Floats, reward: Floats, discount: Floats, temperature: float) -> SoftMdp:
    # No open turn leads to a trap, so its value does not matter, and would be the slowest to converge.
    discount = discount * streets.leads_to_core[:, None]
    network = streets.network
    return SoftMdp(
        network.turn_start, network.turn_to, prior, reward, discount, np.full(prior.shape[1], temperature)
    )
