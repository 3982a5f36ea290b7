"""The MDP of place and time, solved in one backward pass.

A state is a place at a time step. A move takes some steps, and with its pickup chance it leads to that step's
drop-off state. From there the cab reappears one mean trip later, wherever searches begin. Within a slot every
step has the same moves, so only values are stored for each state, and no transitions.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.compiling import kernel
from irl_dist.cores import usable_cores
from irl_dist.explaining.area import Area
from irl_dist.fleet.activity import MIN_WAIT_S
from irl_dist.irl.explain.dynamics import Dynamics, Lookahead
from irl_dist.mdp.checks import frozen, unsigned

STOP_S = MIN_WAIT_S  # The shortest stop that is no traffic light. A longer wait is several stops.
THREADS = usable_cores()  # Each solves one slot at a time.


class Conditions(NamedTuple):
    """What a vacant cab meets in one slot. Arrays have an entry for each road of the network."""

    seconds: Floats  # to drive the road,
    chance: Floats  # and the chance of a pickup in doing so
    stop_chance: Floats  # of a pickup during one stop there
    drop_offs: Floats  # in proportion to how many trips end there
    trip_s: float


class PlaceAndTime(NamedTuple):
    """A move leads into a leg: the drive along a place's road or, numbered after those, a stop there."""

    horizon: int  # in steps, as are all times
    stop_steps: int
    trip_steps: int
    move_start: Ints  # [places + 1]
    leg: Ints  # [moves]
    steps: Ints  # [places]: a drive takes this many steps,
    late: Floats  # or with this chance one more, so that its mean time is right
    chance: Floats  # [legs]
    drop_off: Floats  # [places], summing to 1


class BackwardPass(NamedTuple):
    values: Floats  # [horizon + 1, places]
    policy: Ints  # [horizon, places]: the move to make
    onward: Floats  # [moves]: the value of what follows each, if it is made at the first step


def build_model(area: Area, conditions: Conditions, step_s: float, horizon_s: float) -> PlaceAndTime:
    late, steps = np.modf(np.maximum(conditions.seconds[area.roads] / step_s, 1))
    drop_offs = conditions.drop_offs[area.roads]
    horizon, stop_steps, trip_steps = (max(1, round(s / step_s)) for s in (horizon_s, STOP_S, conditions.trip_s))
    chance = np.concatenate([conditions.chance[area.roads], conditions.stop_chance[area.roads]])
    return PlaceAndTime(
        horizon,
        stop_steps,
        trip_steps,
        unsigned(area.move_start),
        unsigned(area.onward + len(area.roads) * area.is_stop),
        unsigned(steps),
        *(frozen(numbers, np.float64) for numbers in (late, chance, drop_offs / drop_offs.sum())),
    )


def solve_model(model: PlaceAndTime, reward: Floats, policy: Ints | None = None) -> BackwardPass:
    """The best plan for a reward on each move or, given a policy, that policy's values."""
    places = len(model.steps)
    values, after_leg = np.empty((model.horizon + 1, places)), np.empty(2 * places)
    values[-1] = 0
    moves = np.empty((model.horizon, places), np.uint32) if policy is None else policy
    _backward_pass(model, frozen(reward, np.float64), values, moves, after_leg, policy is None)
    return BackwardPass(values, moves, after_leg[model.leg])


@kernel(fastmath={"contract", "nnan", "nsz", "reassoc"})
def _backward_pass(
    model: PlaceAndTime, reward: Floats, values: Floats, policy: Ints, after_leg: Floats, choose: bool
) -> None:
    end, places = model.horizon, len(model.steps)
    hired = np.zeros(end + 1)  # The values of the drop-off states.
    tardy = np.zeros(places)  # What each drive is worth if it takes one step more.
    after_stop, stop_chance = after_leg[places:], model.chance[places:]
    for now in range(end - 1, -1, -1):
        for place in range(places):
            arrival = np.uint32(min(now + model.steps[place], end))
            vacant = values[arrival, place]
            prompt = vacant + model.chance[place] * (hired[arrival] - vacant)
            after_leg[place] = prompt + model.late[place] * (tardy[place] - prompt)
            tardy[place] = prompt
        stopped = min(now + model.stop_steps, end)
        waiting, boarded, present, moves = values[stopped], hired[stopped], values[now], policy[now]
        for place in range(places):
            after_stop[place] = waiting[place] + stop_chance[place] * (boarded - waiting[place])
        for place in range(places):
            chosen = model.move_start[place] if choose else moves[place]
            best = reward[chosen] + after_leg[model.leg[chosen]]
            if choose:
                for move in range(chosen + np.uint32(1), model.move_start[place + 1]):
                    worth = reward[move] + after_leg[model.leg[move]]
                    chosen = move if worth > best else chosen
                    best = max(best, worth)
                moves[place] = chosen
            present[place] = best
        if now >= model.trip_steps:
            dropped = 0.0
            for place in range(places):
                dropped += model.drop_off[place] * present[place]
            hired[now - model.trip_steps] = dropped


class SlotModels(Dynamics):
    """One model for each of some slots. A row is a move made at the first step; rows go model by model."""

    def __init__(self, area: Area, models: Sequence[PlaceAndTime]) -> None:
        self.models = models
        self.entries = sum(len(model.leg) * model.horizon for model in models)
        self.states = np.add.outer(len(area.roads) * np.arange(len(models)), area.place).ravel()

    def optimise(self, reward: Floats, rows: Ints) -> Lookahead:
        def solve(model: PlaceAndTime, own: Floats) -> tuple[Ints, Floats]:
            return solve_model(model, own)[1:]  # The values are large, and not needed.

        with ThreadPoolExecutor(THREADS) as pool:
            policies, onward = zip(*pool.map(solve, self.models, self._by_model(reward)), strict=True)
        return Lookahead(np.concatenate(onward)[rows], policies, 0.0)

    def follow(self, policy: Sequence[Ints], rewards: Mapping[str, Floats], rows: Ints) -> Floats:
        def evaluate(model: PlaceAndTime, moves: Ints, *own: Floats) -> Floats:
            return np.array([solve_model(model, reward, moves).onward for reward in own])

        with ThreadPoolExecutor(THREADS) as pool:
            onward = pool.map(evaluate, self.models, policy, *map(self._by_model, rewards.values()))
            return np.concatenate(list(onward), axis=1)[:, rows].T

    def _by_model(self, reward: Floats) -> Floats:
        return reward.reshape(len(self.models), -1)
