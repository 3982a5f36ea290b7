"""One region's part in planning for cabs that compete.

For each slot, with k(s) vacant passes a minute on road s, λ(s) passengers a minute, and a wait of τ:

    K(s) = τ (k into its tail + k into its head − k on its street)       the cabs that a passenger on s sees
    won = (1 − e^−K) / K,  added = e^−K       the share of them that a pass wins, and that it adds to the fleet's
    c(s) = 1 − exp(−τ Σ λ · won)              over the roads that meet its head, less its own street

Passengers at a stand see only the cabs on their own street. The planning chance c̃ is the same with a mix of the
shares won and added, rescaled to the mean of c. It keeps cabs from chasing passengers whom others would find anyway.
With a share a following, the share won weighs 0.15 + 0.85 (1 − a)². Supply is still that of a whole fleet which
follows: counting the others' passes as fixed made followers crowd into the gaps, and lose at their own share.
From the fleet's habits p₀, each round takes one step of mirror descent and a few sweeps of each equation:

    π(s′|s) ∝ p₀(s′|s) exp(−H⁺(s′)),  H ← (H + η V) / (1 + η T),  H⁺ the same step again
    k(s′) = drop-offs(s′) + Σ k(s) (1 − c(s)) π(s′|s),        scaled to the fleet's number of vacant cabs
    V(s) = minutes(s) + γ (1 − c̃(s)) Σ π(s′|s) V(s′)

A region holds fixed the values beyond its border, the flows into it and other regions' sums at its junctions, and
they are exchanged once a round. At the fixed point H = V / T. The plan stops after `ROUNDS`, short of it:
twice as many gain under a point on other days.
"""

from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.planning.sweeps import (
    MAX_CHANCE,
    Chances,
    Graph,
    Supply,
    find_chances,
    improve_policy,
    sweep_flows,
    sweep_values,
    weighted_sums,
    with_twins,
)
from irl_dist.roads.partition import Exchange, Region, Shares

ROUNDS = 32
STEP_PER_MIN = 0.12  # η. At a few times this, cabs swing between districts from round to round.
VALUE_SWEEPS, FLOW_SWEEPS = 4, 6  # in a round; half as many lost a third of the gain
DISCOUNT = 0.998  # γ, for each road: keeps the value of a loop with no passengers finite
SIGHT_MIN = 9.0  # τ. Passengers wait ten minutes, but cabs come in clumps, so fewer see one than chance would have it.
HABIT_POWER = 2.2  # p₀ is the fleet's turns to this power: a driver's rare turns are mostly errands and detours.
VACANT_SHARE = 0.9  # Good advice leaves about this share of the fleet's vacant cabs still vacant.
# A sparse fleet's pickups imply many passengers whom it never saw. If they are not there, more of its cabs are vacant
# and crowd each other. So beyond this many passengers for each pickup, the plan is for more vacant cabs, by this power.
USUAL_PASSENGERS, CAUTION_POWER, MAX_CAUTION = 1.8, 0.8, 1.7
WON_WEIGHT = 0.15  # in c̃ when all follow. More helps a few followers, and less helps the whole fleet.
FORECAST_SWEEPS, FORECAST_TOLERANCE = 6, 0.003  # between exchanges; and the share by which the last may move it
MAX_FORECAST_EXCHANGES = 40  # hours of driving, which only a policy that circles where nobody hails would need
TINY, LEAST_CHANCE = 1e-12, 1e-6  # keep ratios finite where no cab drives


class Problem(NamedTuple):
    """A column for each slot, or for each slot of several strategies."""

    minutes: Floats  # [roads, columns]: of a vacant pass
    passes: Floats  # the fleet's, a minute, as are the next three
    drop_offs: Floats
    hails: Floats
    boardings: Floats  # at a stand
    fleet: Floats  # [turns, columns]: the probability of each


class Plan(NamedTuple):
    probability: Floats  # [turns, columns]
    value_min: Floats  # [roads, columns]: V
    passengers_per_min: Floats  # λ, as calibrated
    worth: Floats  # c̃ / c
    residual_min: Floats  # [columns]: how far the last round moved V, as a mean over the city's passes


def plan_region(region: Region, problem: Problem, adoption: float, temperature_min: Floats | float) -> Exchange[Plan]:
    """Plan for `adoption`, the share of the fleet that follows, from above 0 to 1. Each column may have its own T."""
    rounds, roads = _Rounds(region, problem, adoption), len(region)
    yield from rounds.calibrate()
    handicap, kept = np.zeros_like(rounds.value), np.float32(1 / (1 + STEP_PER_MIN * temperature_min))
    for _ in range(ROUNDS):
        handicap += (step := np.float32(STEP_PER_MIN) * rounds.value)
        handicap *= kept
        before = rounds.value[:roads].copy()
        yield from rounds.advance((handicap + step) * kept)  # Going by the next round's H damps the swings.
    flow, value, chances = rounds.flow[:roads], rounds.value[:roads], rounds.chances
    moved, passes = yield from region.total(np.stack([flow * np.abs(value - before), flow], axis=1))
    probability = np.zeros(problem.fleet.shape, np.float32)
    probability[region.advised_turn] = rounds.policy
    passengers = (problem.hails + problem.boardings) * rounds.supply.level
    worth = (chances.planned * rounds.planned_scale + LEAST_CHANCE) / (chances.true + LEAST_CHANCE)
    return Plan(probability, value, passengers, worth, moved / (passes + TINY))


def expected_minutes(
    region: Region, policy: Floats, minutes: Floats, chance: Floats, passes: Floats
) -> Exchange[Floats]:
    """[roads, columns]: the minutes from entering each road to a pickup, for a cab that follows the policy.

    It starts from the mean search of the fleet's `passes`, and stops when its mean over them has settled.
    """
    taken, roads = policy.max(axis=1) > 0, len(region)
    own = [_single(one) for one in (policy[taken], minutes, (1 - chance) * region.leads_to_core[:, None])]
    graph, passes = Graph.of(region, taken), _single(passes)
    vacant, pickups = yield from region.total(np.stack([passes * minutes, passes * chance], axis=1))
    value = np.full((roads + region.beyond, minutes.shape[1]), vacant / (pickups + TINY), np.float32)
    for _ in range(MAX_FORECAST_EXCHANGES):
        before = value[:roads].copy()
        sweep_values(graph, *own, value, FORECAST_SWEEPS)
        moved = [weighted_sums(passes, one) for one in (np.abs(value[:roads] - before), before)]
        sums = yield Shares(exposed=value[region.exposed], city=np.array([moved]))
        value[roads:] = sums.exposed
        if np.all(sums.city[0, 0] <= FORECAST_TOLERANCE * sums.city[0, 1]):
            break
    return value[:roads]


class _Rounds:
    """Values, flows and what enters have rows for the roads beyond the border too."""

    def __init__(self, region: Region, problem: Problem, adoption: float) -> None:
        self._region, self._graph = region, Graph.of(region, region.advised_turn)
        reachable, beyond = region.leads_to_core[:, None], [(0, region.beyond), (0, 0)]
        self._minutes, usual, drop_offs, hails, boardings = (_single(one * reachable) for one in problem[:5])
        self._prior = _single(problem.fleet[region.advised_turn] ** np.float32(HABIT_POWER))
        self.policy = np.empty_like(self._prior)
        self.flow, self._drop_offs = np.pad(usual, beyond), np.pad(drop_offs, beyond)
        self.value, self._inflow = np.zeros_like(self.flow), np.zeros_like(usual[region.exposed])
        self._drop_off_scale, self.planned_scale, level = np.ones((3, hails.shape[1]), np.float32)
        won_weight = np.float32(WON_WEIGHT + (1 - adoption) ** 2 * (1 - WON_WEIGHT))
        self._passengers = hails + boardings
        at_stand = with_twins(self._graph.twin, boardings)
        self.supply = Supply(usual, hails, at_stand, level, np.float32(SIGHT_MIN), won_weight)
        sums = np.zeros((2, 3, len(region.road_ends), hails.shape[1]), np.float32)
        self.chances = Chances(np.zeros_like(hails), np.zeros_like(hails), *sums)

    def calibrate(self) -> Exchange[None]:
        """Scale the passengers so that the fleet's passes find as many as it did, and start from its mean search."""
        fares = yield from self._region.total(self._drop_offs)
        improve_policy(self._graph, self._prior, self.value, self.policy)
        for settled in (False, False, True, False):  # A junction's sums reach the chances two exchanges later.
            find_chances(self._graph, self.supply, self.chances)
            sweep_flows(self._graph, self.policy, self._drop_offs, self.chances.true, self.flow, 0)
            self._vacant, pickups = yield from self._exchange()
            if settled:
                self.supply.level[:] = fares / (pickups + TINY)
        self.value[:] = self._vacant / (fares + TINY)
        passengers = self.supply.level * (yield from self._region.total(self._passengers))
        unseen = np.clip((passengers / (USUAL_PASSENGERS * fares + TINY)) ** CAUTION_POWER, 1, MAX_CAUTION)
        self._vacant = (VACANT_SHARE * unseen * self._vacant).astype(np.float32)

    def advance(self, handicap: Floats) -> Exchange[None]:
        graph, chances, passes = self._graph, self.chances, self.flow[: len(self._region)]
        improve_policy(graph, self._prior, handicap, self.policy)
        entering = self._drop_offs * self._drop_off_scale
        entering[self._region.exposed] += self._inflow
        sweep_flows(graph, self.policy, entering, chances.true, self.flow, FLOW_SWEEPS)
        find_chances(graph, self.supply._replace(passes=passes), chances)
        going_on = chances.planned * (-DISCOUNT * self.planned_scale)
        going_on += DISCOUNT
        np.maximum(going_on, 1 - MAX_CHANCE, out=going_on)
        sweep_values(graph, self.policy, self._minutes, going_on, self.value, VALUE_SWEEPS)
        vacant, _ = yield from self._exchange()
        scale = (self._vacant + TINY) / (vacant + TINY)
        for flows in (self.flow, self._inflow, self._drop_off_scale):
            flows *= scale

    def _exchange(self) -> Exchange[tuple[Floats, Floats]]:
        """Gives the city's vacant cabs and its pickups a minute."""
        region, chances, roads = self._region, self.chances, len(self._region)
        at_border = chances.own_sums[:, region.border_junctions].swapaxes(0, 1)
        city = [weighted_sums(self.flow, one) for one in (self._minutes, chances.true, chances.planned)]
        sums = yield Shares(self.value[region.exposed], self.flow[roads:], at_border, np.array([city]))
        self.value[roads:], self._inflow = sums.exposed, sums.beyond
        chances.other_sums[:, region.border_junctions] = (sums.junctions - at_border).swapaxes(0, 1)
        vacant, pickups, planned = sums.city[0]
        self.planned_scale = (pickups + TINY) / (planned + TINY)
        return vacant, pickups


def _single(array: Floats) -> Floats:
    return np.ascontiguousarray(array, np.float32)
