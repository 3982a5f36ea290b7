"""Which mix of named rewards explains a cab, a rank or the fleet."""

import json
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from irl_dist.arrays import Bools, Ints
from irl_dist.errors import InputError
from irl_dist.explaining.area import Area
from irl_dist.explaining.conclusion import conclude
from irl_dist.explaining.conditions import slot_conditions, time_step_s
from irl_dist.explaining.decisions import draw_decisions, latest_days
from irl_dist.explaining.junction_rewards import junction_rewards
from irl_dist.explaining.layer import unexplained_layer
from irl_dist.explaining.model import SlotModels, build_model
from irl_dist.explaining.results import Evidence
from irl_dist.explaining.rewards import CandidateReward, Moves, column_reward, planned_rewards, reward_values
from irl_dist.files import Location, Output, head
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.counts import Counts, count_days
from irl_dist.irl.explain import Study
from irl_dist.learning.demand import forecast_demand
from irl_dist.roads.partition import alone, whole_city
from irl_dist.settings.explaining import FEWEST_DECISIONS, ExplainSettings
from irl_dist.settings.fields import require, split_settings
from irl_dist.store.edition import Edition

RewardFunctions = Mapping[str, Callable[[Moves], ArrayLike]]

MOST_PLACES = 5000  # Roads. Bounds the work whatever the network's size, and holds most of a city's vacant driving.

_LAYER_START = re.compile(rb'{"type": "FeatureCollection", "attribution": ".*?", "features": \[(\]}$|.*"shortfall": )')
_LAYER = Output(
    "a layer of unexplained decisions",
    lambda path: bool(_LAYER_START.match(head(path))),
    personal=True,  # It can name a cab, and shows where that drove.
)


def explain(
    store: Location,
    vehicle: str | None = None,
    rank: int | None = None,
    *,
    rewards: RewardFunctions | None = None,
    unexplained: Location | None = None,
    version: str | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Fit weights to the decisions of a cab, a rank or the fleet, whose best and worst are also compared.

    Parameters
    ----------
    store : path or str
        A folder or an s3:// prefix.
    vehicle : str, optional
        Explain this cab instead of the fleet.
    rank : int, optional
        Explain this rank; 1 is the best.
    rewards : mapping of str to callable, optional
        More rewards, by name. Each is given `Moves`, and returns a number for each move; more is better.
    unexplained : path, optional
        A GeoJSON file for the violated decisions. It is closed to other users, and replaces only an earlier one.
    version : str, optional
        By default, the current one.
    **settings
        The fields of `ExplainSettings`.

    Returns
    -------
    dict
        What `irl-dist explain --json` prints.
    """
    (options,) = split_settings(settings, ExplainSettings)
    if unexplained:
        is_geojson = Path(unexplained).suffix.lower() in (".geojson", ".json")
        require(is_geojson, "unexplained", str(unexplained), "give a name that ends in .geojson")
        _LAYER.check(unexplained)
    edition = Edition.open(store, version)
    activity = edition.activity
    subject, groups = _groups(edition, activity, vehicle, rank, options.time)
    unseen = latest_days(activity, groups[0])
    counts = count_days(edition.days.passes(), activity, edition.network, ~unseen)
    candidates = _candidates(edition, counts, options, rewards or {})
    area = _area(edition, activity, groups[0], own_roads=vehicle is not None)

    drawn = draw_decisions(area, activity, edition.days.passes(), groups, options.decisions, options.seed)
    if len(drawn[0].run) < FEWEST_DECISIONS:
        raise InputError(
            f"Too few decisions to explain {subject}: its {groups[0].sum():,} searches in {store} give "
            f"{len(drawn[0].run)}, and {FEWEST_DECISIONS} are needed. "
            "Train on more days, or explain a larger group."
        )
    runs, moves = np.concatenate([(one.run, one.move) for one in drawn], axis=1)
    group = np.repeat(np.arange(len(drawn)), [len(one.run) for one in drawn])
    study, model = _study(edition, ~unseen, counts, area, candidates, activity.slot[runs], moves, options.horizon_min)
    day = activity.day[runs]
    evidence = Evidence(study, area, moves, runs, activity.shift[runs], day, unseen[day])
    compares = len(drawn) > 1 and min(len(one.run) for one in drawn) >= FEWEST_DECISIONS
    with ThreadPoolExecutor(1) as meanwhile:
        comparison = meanwhile.submit(evidence.compare, group == 1, group == 2, options.seed) if compares else None
        found = evidence.fit(group == 0, options.seed)
    if unexplained:
        slots = [edition.calendar.names[slot] for slot in activity.slot[runs]]
        layer = unexplained_layer(area, moves, slots, found.decisions, vehicle)
        with _LAYER.replacing(unexplained) as scratch:
            scratch.write_text(json.dumps(layer, default=str), encoding="utf-8")
    held_out_days = np.unique(day[(group == 0) & unseen[day] & evidence.has_unseen_days(group == 0)])
    result = {
        "version": edition.version.id,
        "subject": subject,
        "rewards": {name: reward.direction for name, reward in candidates.items()},
        **evidence.describe(found),
        "held_out_days": [activity.days[one].isoformat() for one in held_out_days],
        "comparison": comparison.result() if comparison else None,
        "sample": {
            "shifts": len(np.unique(activity.shift[drawn[0].run])),
            "stops": int(area.is_stop[drawn[0].move].sum()),
            "covered": drawn[0].covered,
        },
        "model": model,
    }
    return {"conclusion": conclude(result), **result}


def _candidates(
    edition: Edition, counts: Counts, options: ExplainSettings, functions: RewardFunctions
) -> dict[str, CandidateReward]:
    built_in = planned_rewards(edition.network) | junction_rewards(edition.network, counts)
    wanted = options.only or list(built_in)
    require(set(wanted) <= set(built_in), "only", options.only, f"list some of {','.join(built_in)}")
    candidates = {name: built_in[name] for name in wanted}
    own = [(name, column_reward(edition.network, name, way)) for name, way in options.columns.items()]
    for name, reward in own + [(name, CandidateReward(f"more {name}", one)) for name, one in functions.items()]:
        if name in candidates:
            raise InputError(f"Two rewards are named {name!r}. Rename yours, or leave the other out with --only.")
        candidates[name] = reward
    return candidates


def _groups(
    edition: Edition, activity: Activity, vehicle: str | None, rank: int | None, time: str | None
) -> tuple[str, list[Bools]]:
    """The subject in words, and its searches. The fleet's are followed by the best and the worst rank's."""
    subject, searches = "the fleet", activity.is_search
    ranks = _ranks(edition, activity)
    if vehicle is not None:
        known, name = activity.vehicles, str(vehicle)
        remedy = f"the store has no such cab. Give one of its {len(known):,}, such as {', '.join(known[:3])}"
        require(name in known, "vehicle", name, remedy)
        subject, searches = f"cab {name}", searches & (activity.runs.vehicle == known.index(name))
    if rank is not None:
        require(rank in range(1, ranks.max() + 1), "rank", rank, f"give 1 (best) to {ranks.max()} (worst)")
        subject, searches = f"rank {rank} of {subject}", searches & (ranks == rank)
    if time:
        slot = edition.calendar.locate(time)[0]
        subject, searches = f"{subject}, {edition.calendar.names[slot]}", searches & (activity.slot == slot)
    if vehicle is None and rank is None:
        return subject, [searches, searches & (ranks == 1), searches & (ranks == ranks.max())]
    return subject, [searches]


def _ranks(edition: Edition, activity: Activity) -> Ints:
    """Each run's rank, or 0."""
    return np.append(edition.arrays("demonstrators")["rank"], 0)[edition.demonstrators(activity).of_run]


def _area(edition: Edition, activity: Activity, searches: Bools, own_roads: bool) -> Area:
    slots = np.unique(activity.slot[searches if searches.any() else activity.is_search])
    traffic = edition.findings.passes[:, slots].sum(axis=1, dtype=np.float64)
    if own_roads:  # One cab may keep to a district that the fleet seldom sees.
        own = np.concatenate([passes.road[searches[passes.run]] for passes in edition.days.passes()])
        traffic += np.bincount(own, minlength=len(traffic)) * traffic.sum() / max(len(own), 1)
    return Area.busiest(edition.network, traffic, MOST_PLACES)


def _study(
    edition: Edition,
    days: Bools,
    counts: Counts,
    area: Area,
    rewards: dict[str, CandidateReward],
    slot: Ints,
    moves: Ints,
    horizon_min: int,
) -> tuple[Study, dict[str, Any]]:
    """The decisions, given by slot and move, in the models of their slots; and those models' sizes.

    Demand is forecast anew from the `counts` of the fitted `days`: the store's holds the held-out days' pickups.
    """
    findings, demand = edition.findings, alone(forecast_demand(whole_city(edition.streets), counts))
    step_s = time_step_s(demand.minutes[area.roads].ravel(), findings.passes[area.roads].ravel())
    slots, model_number = np.unique(slot, return_inverse=True)
    models, offered = [], []
    for one in slots:
        conditions = slot_conditions(edition.activity, days, demand, counts.pickups, edition.forecast.wait_min, one)
        models.append(build_model(area, conditions, step_s, 60 * horizon_min))
        offered.append(Moves.of(area, edition.calendar.names[one], one, conditions, findings.reward[:, one]))
    dynamics = SlotModels(area, models)
    rows = model_number * len(area.place) + moves
    unplanned = [name for name, reward in rewards.items() if not reward.planned]
    study = Study(reward_values(rewards, offered), dynamics, dynamics.states, rows, discount=1.0, unplanned=unplanned)
    states = len(slots) * models[0].horizon * (len(area.roads) + 1)
    return study, {"places": len(area.roads), "step_s": step_s, "horizon_min": horizon_min, "states": states}
