"""Each strategy as a soft MDP that stays near the fleet's own turns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Bools, Floats
from irl_dist.fleet.activity import MAX_SEARCH_MIN, Activity
from irl_dist.fleet.counts import Counts
from irl_dist.learning.demand import MAX_CHANCE, Demand, fleet_turns, forecast_demand
from irl_dist.learning.demonstrators import PAPER_DISCOUNT
from irl_dist.mdp.parts import solve_soft
from irl_dist.mdp.soft import SoftMdp, approach, follow_prior, reweigh
from irl_dist.planning.circling import Laps, add_laps
from irl_dist.planning.crowding import Crowd
from irl_dist.planning.simulation import Starts, World, starts_on
from irl_dist.roads.streets import Streets

DISCOUNT_PER_MIN = 0.995
GREEDY = 1e-6  # a temperature at which the best turn takes all
# Values rise from here. From above they would count down a road at a time, in every quiet loop.
START_VALUE_MIN = -30.0
# rank-irl reads the reward as the logarithm of a pickup rate: this many minutes to a pickup at a reward of 0,
NOMINAL_SEARCH_MIN = 8.0
# and this much more rate for each standard deviation.
RATE_PER_REWARD = 0.8
LAP_SEARCHES_PER_ROAD, MAX_LAP_SEARCHES = 3, 500_000
LAP_CAUTION = 1.5  # Laps that were not sampled cost something too.
LOST_PICKUP_MIN = (2.0, 20.0)  # bounds on what a missed pickup is taken to cost
EXPECTATION_ROUNDS = 8  # about an hour of driving, at which searches are capped


class Estimates(NamedTuple):
    """What some days taught."""

    demand: Demand
    fleet: Floats  # [turns, slots]
    reward: Floats  # [roads, slots]
    starts: Starts
    trust: Floats | float = 1.0  # the share of each chance on which plans count
    crowd: Crowd | None = None  # None where too few follow the advice to get in each other's way

    def of_slots(self, slots: slice) -> "Estimates":
        """No slot's plan depends on another's, so groups of slots can be planned side by side."""

        def own(array: Floats) -> Floats:
            return np.array(array[:, slots], order="C")

        return Estimates(
            Demand._make(map(own, self.demand)),
            own(self.fleet),
            own(self.reward),
            self.starts.of_slots(slots),
            own(self.trust) if isinstance(self.trust, np.ndarray) else self.trust,
            self.crowd and self.crowd._replace(cabs=own(self.crowd.cabs)),
        )


class Plan(NamedTuple):
    """A strategy's MDP, with a rough solution."""

    mdp: SoftMdp
    values: Floats
    # A lap is lost only by the cab that is on it, so its cost tilts the turn and stays out of the values.
    tilt: Floats

    @classmethod
    def joined(cls, plans: list["Plan"]) -> "Plan":
        """From the plans of each group of slots."""
        mdps, values, tilts = zip(*plans, strict=True)
        by_slot = map(np.hstack, zip(*(mdp[2:] for mdp in mdps), strict=True))
        return cls(SoftMdp(*mdps[0][:2], *by_slot), np.hstack(values), np.hstack(tilts))

    def policy(self, streets: Streets, untilted: Floats) -> Floats:
        return reweigh(streets.network.turn_start, untilted, self.tilt)


def gather_estimates(
    activity: Activity, streets: Streets, days: Bools, counts: Counts, reward: Floats, adoption: float
) -> Estimates:
    """`counts` and `reward` are those of these days."""
    starts, searches = starts_on(activity, streets, days)
    crowd = Crowd.of(activity, searches, counts, adoption)
    demand, fleet = forecast_demand(streets, counts), fleet_turns(streets, counts)
    return Estimates(demand, fleet, reward, starts, crowd.trust(streets), crowd if adoption else None)


def by_reward_alone(estimates: Estimates) -> Estimates:
    """The same estimates with the pickup chances that the learned reward implies, in place of the counted ones."""
    minutes = estimates.demand.minutes
    chance = -np.expm1(-minutes / NOMINAL_SEARCH_MIN * np.exp(RATE_PER_REWARD * estimates.reward))
    return estimates._replace(demand=Demand(minutes, np.minimum(chance, MAX_CHANCE)), trust=1.0)


def plan_paper(streets: Streets, reward: Floats) -> tuple[Plan, Floats]:
    """The paper's greedy plan, which ignores the fleet's turns, and its policy."""
    any_turn = streets.as_policy(np.ones((len(streets.open_turn), reward.shape[1]), np.float32))
    mdp = _mdp(streets, any_turn, reward, np.full_like(reward, PAPER_DISCOUNT), GREEDY)
    solution = solve_soft(mdp, np.zeros(reward.shape), np.zeros(len(reward), np.int64), 1e-4)
    return Plan(mdp, solution.values, np.ones_like(any_turn)), solution.policy


def plan_searches(
    streets: Streets, estimates: Estimates, temperatures: tuple[float, ...], reward_weights: tuple[float, ...]
) -> Iterator[tuple[Plan, Floats]]:
    """A plan and its policy for each round. Each avoids the laps and the crowds of those before it."""
    network, (minutes, chance) = streets.network, estimates.demand
    reward = reward_weights[0] * estimates.reward - minutes
    patience = np.float32(DISCOUNT_PER_MIN) ** minutes
    mdp = _mdp(streets, estimates.fleet, reward, (1 - chance * estimates.trust) * patience, temperatures[0])
    values, policy = approach(mdp, np.full(reward.shape, START_VALUE_MIN), policies=4)
    yield Plan(mdp, values, np.ones_like(policy)), policy
    # Earlier rounds' laps still count, or the policy would swing between two of them.
    laps = Laps.zeros(len(network), *estimates.fleet.shape)
    left = chance
    for seed, (temperature, weight) in enumerate(zip(temperatures[1:], reward_weights[1:], strict=True)):
        reward = weight * estimates.reward - minutes
        add_laps(laps, World.of(network, minutes, left, policy), estimates.starts, _lap_searches(streets), seed)
        left = chance if estimates.crowd is None else estimates.crowd.chance_left(estimates.demand, laps.passes.T)
        mdp = _mdp(
            streets,
            estimates.fleet,
            reward,
            (1 - left * estimates.trust * laps.fresh()) * patience,
            temperature,
        )
        turn, slot, lost_chance = laps.lost_chance()
        lost_min = np.clip(-values[network.turn_to[turn], slot], *LOST_PICKUP_MIN) * lost_chance
        tilt = np.ones_like(policy)
        tilt[turn, slot] = np.exp(np.maximum(lost_min * (-LAP_CAUTION / temperature), -20))
        values, untilted = approach(mdp, values, policies=2)
        plan = Plan(mdp, values, tilt)
        policy = plan.policy(streets, untilted)
        yield plan, policy


def expected_minutes(streets: Streets, estimates: Estimates, policy: Floats) -> Floats:
    """[roads, slots]: the minutes from entering each road to a pickup, for a cab that follows the policy."""
    network, (minutes, chance) = streets.network, estimates.demand
    laps = Laps.zeros(len(network), *policy.shape)
    add_laps(laps, World.of(network, minutes, chance, policy), estimates.starts, _lap_searches(streets), seed=0)
    if estimates.crowd:
        chance = estimates.crowd.chance_left(estimates.demand, laps.passes.T)
    values = follow_prior(_mdp(streets, policy, -minutes, 1 - chance * laps.fresh(), 1.0), EXPECTATION_ROUNDS)
    return np.where(streets.leads_to_core[:, None], np.minimum(-values, MAX_SEARCH_MIN), MAX_SEARCH_MIN).astype(
        np.float32
    )


def _lap_searches(streets: Streets) -> int:
    return min(LAP_SEARCHES_PER_ROAD * len(streets.network), MAX_LAP_SEARCHES)


def _mdp(streets: Streets, prior: Floats, reward: Floats, discount: Floats, temperature: float) -> SoftMdp:
    # No open turn leads to a trap, so its value does not matter, and would be the slowest to converge.
    discount = discount * streets.leads_to_core[:, None]
    network = streets.network
    return SoftMdp(network.turn_start, network.turn_to, prior, reward, discount, np.full(prior.shape[1], temperature))
