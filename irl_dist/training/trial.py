"""The evidence that every training brings: a model fitted without its last days, tuned and scored on them."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from irl_dist.arrays import Floats, Ints
from irl_dist.distributed.pool import Pool
from irl_dist.fleet.calendar import Policy
from irl_dist.fleet.counts import Counts
from irl_dist.fleet.waits import Waits
from irl_dist.judging.forecasts import check_forecasts
from irl_dist.judging.gains import PILOT_CABS, USUAL_SHARES, describe_markets
from irl_dist.judging.intervals import ordering
from irl_dist.judging.lone_cab import Judge
from irl_dist.judging.market import QUARTER_MIN
from irl_dist.judging.markets import Markets
from irl_dist.learning.demand import observed_demand
from irl_dist.learning.demonstrators import rank_thirds
from irl_dist.planning.recipes import Gain, Recipes, default_recipes, safer_recipes
from irl_dist.settings.training import TrainSettings
from irl_dist.training.periods import FITTING, SCORING, TUNING
from irl_dist.training.plan import collect_expected, collect_policy, plan_strategies
from irl_dist.training.rank import Ranked
from irl_dist.training.regions import Material, Regions
from irl_dist.training.replays import Replays, Rows

NUS = (1.0, 0.9)  # Below that, the ranks of the busiest regions overlap.
MIN_SIGNAL_Z = 2.0  # standard errors by which the reward must order unseen stints better than chance
MIN_NU_LEAD_Z = 0.5  # A lower ν costs time every night, so it must order them this much better.
QUARTER_S, OUTLASTING_S = 60 * QUARTER_MIN, 3600  # A duty ends within about this of its last real search.
LONE_SEARCHES = 60_000  # a noise of about 0.2 points
NO_SIGNAL = (
    "The ranks carry no signal: their reward orders unseen shifts no better than chance. "
    "It gets no weight, and rank-irl keeps to the fleet's habits."
)


class Tuned(NamedTuple):
    recipes: Recipes
    nu: float
    trial: dict[str, Any] | None
    notes: list[str]


def run_trial(pool: Pool, regions: Regions, settings: TrainSettings, ranked: Ranked, waits: Waits) -> Tuned:
    """The tuning days choose ν and whether the reward counts. The scoring days can only make a strategy safer.

    `ranked` is of the fitting days.
    """
    material, adoption = regions.material, settings.planned_adoption
    regions.estimate(regions.periods == FITTING)
    fleet = Policy(collect_policy(regions, "fleet"), material.calendar)
    counts = regions.counts(regions.periods == SCORING)
    with ThreadPoolExecutor(1) as meanwhile:  # The driver would otherwise only wait for the regions.
        opened = meanwhile.submit(_open_scoring_days, material, counts, fleet)
        expected_min = collect_expected(regions, [], waits.where(material.period[waits.day] == FITTING))["fleet"]
        unseen = waits.where(material.period[waits.day] != FITTING)
        forecasts = meanwhile.submit(check_forecasts, unseen, material.streets.network, material.calendar, expected_min)
        nu, orders = _choose_nu(regions, settings, ranked)
        has_signal = (orders[nu][TUNING]["z"] or 0) >= MIN_SIGNAL_Z
        recipes = first = due = default_recipes(settings, has_signal)
        policies: dict[str, Policy] = {}
        replays = None
        while due:
            planned = plan_strategies(regions, settings, due, nu, _scored_slots(material))
            policies |= {name: Policy(collect_policy(regions, name), material.calendar) for name in planned}
            replays = replays or Replays(pool, opened.result()[0])
            gains = _gains(replays.rows(recipes, policies, dict.fromkeys(policies, (adoption,))))
            due = {} if settings.preset else safer_recipes(recipes, gains, settings)
            recipes = recipes | due
        assert replays
        (markets, judge), default = opened.result(), next(iter(policies))
        alone = meanwhile.submit(judge.score, material.streets, policies | {"fleet": fleet}, LONE_SEARCHES)
        shares = dict.fromkeys(policies, sorted({*USUAL_SHARES, adoption}))
        shares[default] = sorted({*shares[default], min(PILOT_CABS / markets.cabs, 1)})
        rows = replays.rows(recipes, policies, shares)
    table, notes = alone.result(), [] if has_signal or settings.preset else [NO_SIGNAL]
    if held_back := [name for name, one in recipes.items() if one.temperature_min > first[name].temperature_min]:
        notes.append(f"These lost in the trial, and now keep closer to the fleet's habits: {', '.join(held_back)}.")
    trial = {
        "gain": table[default]["gain"],
        "gain_interval": table[default]["gain_interval"],
        **{
            f"{name}_days": [str(material.activity.days[day]) for day in np.flatnonzero(material.period == held)]
            for name, held in (("fitting", FITTING), ("tuning", TUNING), ("scoring", SCORING))
        },
        "ranks_carry_signal": has_signal,
        "ordering": orders[nu][SCORING],
        "nu": nu,
        "ordering_by_nu": {str(one): order[TUNING]["share_in_order"] for one, order in orders.items()},
        "strategies": table,
        "forecasts": forecasts.result(),
        "markets": describe_markets(markets, replays.usual, rows, default, adoption),
    }
    return Tuned(recipes, nu, trial, notes)


def _open_scoring_days(material: Material, counts: Counts, fleet: Policy) -> tuple[Markets, Judge]:
    activity, streets, days = material.activity, material.streets, material.period == SCORING
    demand = observed_demand(streets, counts)
    return Markets.of(activity, streets, days, demand.minutes, counts.passes, fleet), Judge.of(
        activity, streets, days, demand
    )


def _choose_nu(
    regions: Regions, settings: TrainSettings, ranked: Ranked
) -> tuple[float, dict[float, dict[int, dict[str, Any]]]]:
    """The ν whose reward best orders the tuning days' stints, and how each orders those of each period."""
    demonstrators = ranked.demonstrators
    period = regions.material.period[demonstrators.last_day]
    ranks = {held: rank_thirds(demonstrators, period == held) for held in (TUNING, SCORING)}
    orders = {}
    for nu in NUS if settings.nu is None and not settings.preset else [ranked.ranking.nu]:
        scores: Floats = regions.fit_reward(ranked, nu, ranks[TUNING] + ranks[SCORING] > 0)[1]
        orders[nu] = {held: ordering(scores, own) for held, own in ranks.items()}
    return max(orders, key=lambda nu: (orders[nu][TUNING]["z"] or 0) - MIN_NU_LEAD_Z * (nu < 1)), orders


def _scored_slots(material: Material) -> Ints:
    """The fine slots that the markets can reach: those of the scoring days, and of the rides that outlast them."""
    activity = material.activity
    begins_s = np.unique(activity.local_s[material.period[activity.day] == SCORING] // QUARTER_S) * QUARTER_S
    return np.unique(material.calendar.slots((begins_s[:, None] + np.arange(0, OUTLASTING_S, QUARTER_S)).ravel()))


def _gains(rows: Rows) -> dict[str, Gain]:
    followers = {name: row["followers"] for name, (row,) in rows.items()}
    return {name: Gain(one["gain"] or 0, min(one["gain_range"] or [0])) for name, one in followers.items()}
