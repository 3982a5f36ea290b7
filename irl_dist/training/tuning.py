"""Chooses the few sensitive settings on days that the trial model has not seen."""

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.judging.lone_cab import Judge
from irl_dist.judging.replay import Replay
from irl_dist.planning.recipes import Recipe, plan_rounds
from irl_dist.planning.simulation import Outcomes
from irl_dist.planning.strategies import Estimates
from irl_dist.roads.streets import Streets
from irl_dist.settings.training import TrainSettings

FITTING, TUNING, SCORING = range(3)
MIN_TRIAL_DAYS = 5
MAX_HELD_DAYS = 6
WHOLE_DAY_SHARE = 0.25  # A day with fewer searches than this share of the median is a scrap at the log's edge.
MIN_SIGNAL_Z = 2.0  # standard errors by which the reward must order unseen shifts better than chance
TUNING_SEARCHES = 40_000  # Rounds meet the same luck, so fewer searches order them than are needed to score one.
# Two plans of one recipe differ by up to this share, from their sampled laps. A smaller lead would not recur.
PLAN_NOISE = 0.01
REPLAYS = 2  # each with other followers


def split_days(searches_by_day: Ints) -> Ints:
    """FITTING for each day but the last few, which tune and score in turn. All FITTING if there are too few."""
    period = np.full(len(searches_by_day), FITTING, np.int8)
    whole = np.flatnonzero(searches_by_day >= max(WHOLE_DAY_SHARE * np.median(searches_by_day), 1))
    if held := min(MAX_HELD_DAYS, 2 * (len(whole) // MIN_TRIAL_DAYS)):
        period[whole[-held] :] = TUNING
        period[whole[-held:][1::2]] = SCORING
    return period


class TrialPlans:
    """Plans every round of a recipe for some slots, and keeps the policies until one is chosen."""

    def __init__(self, streets: Streets, estimates: Estimates, recipe: Recipe, slots: slice) -> None:
        self._streets, self._fleet, self._slots = streets, estimates.fleet, slots
        self._policies = [policy for _, policy in plan_rounds(streets, estimates.of_slots(slots), recipe)]

    def simulate(self, judge: Judge) -> Floats:
        """[rounds, own slots]: the minutes of all searches."""
        slot = judge.starts.of_slots(self._slots).slot
        outcomes = (judge.run(self._streets, policy, self._slots, TUNING_SEARCHES) for policy in self._policies)
        return np.array([np.bincount(slot, one.minutes, self._policies[0].shape[1]) for one in outcomes])

    def replay(self, replay: Replay, adoption: float) -> Floats:
        """[rounds, REPLAYS]: the followers' minutes to a pickup. A replay needs all slots."""
        return np.array(
            [
                [
                    replay.run(self._streets, self._fleet, policy, adoption, seed).minutes_per_pickup(followers=True)
                    for seed in range(REPLAYS)
                ]
                for policy in self._policies
            ]
        )

    def score(self, judge: Judge, rounds: list[int]) -> list[Outcomes]:
        return [judge.run(self._streets, self._policies[count - 1], self._slots) for count in rounds]


def best_rounds(recipe: Recipe, minutes: Floats, settings: TrainSettings) -> int:
    """After how many rounds the recipe does best, given the minutes after each. What the user has set is kept."""
    allowed = [
        count
        for count, (temperature, weight) in enumerate(zip(recipe.temperatures, recipe.reward_weights, strict=True), 1)
        if (settings.temperature is None or temperature == recipe.temperatures[-1])
        and (settings.reward_weight is None or weight == recipe.reward_weights[-1])
    ]
    best = min(allowed, key=lambda count: minutes[count - 1])
    # For a crowd, later rounds are the bolder ones, and get no benefit of the doubt.
    is_clear = settings.adoption or minutes[best - 1] < (1 - PLAN_NOISE) * minutes[allowed[-1] - 1]
    return best if is_clear else allowed[-1]
