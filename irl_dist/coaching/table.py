"""The league table's rows, with each driver's habits."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from irl_dist.arrays import Floats
from irl_dist.coaching.choices import Kind, where_to_search, where_to_stand, where_to_start, whether_to_queue
from irl_dist.coaching.coach import coach, split_days
from irl_dist.coaching.habits import MIN_COST_MIN
from irl_dist.coaching.league import check_league, search_standings, standings
from irl_dist.coaching.words import describe_tips
from irl_dist.coaching.work import SHIFT_MIN, Work
from irl_dist.fleet.queues import find_queues
from irl_dist.fleet.waits import Waits
from irl_dist.roads.streets import Streets
from irl_dist.traces.runs import Passes

CARD_HABITS = 3  # Nobody changes more at once.
SAME_PLACE_M = 1200.0  # Spots in neighbouring areas lie within about this of each other.
# A habit that lies so near a costlier one of these kinds is part of it. Each stand is a place of its own.
_PART_OF = {"search": {"search", "stand"}, "start": {"start"}}


def kinds_of_choice(work: Work, streets: Streets, passes: Iterable[Passes]) -> dict[str, Kind]:
    waits = Waits.of(work.activity, streets)
    queues = list(find_queues(work.activity, work.network, waits))
    return {
        "search": where_to_search(work, passes),
        "stand": where_to_stand(work, waits.run, queues),
        "queue": whether_to_queue(work, waits.run, queues),
        "start": where_to_start(work),
    }


def league_table(work: Work, kinds: dict[str, Kind], reward: Floats) -> dict[str, Any]:
    """The keys "drivers" and "checks" of what `drivers` returns. `reward` is the learned one, by road."""
    days = np.ones(len(work.activity.days), bool)
    halves = split_days(days)
    takings = (standings(work, work.is_job & half[work.activity.day], work.lost_min) for half in halves)
    checks = {
        "ranking": check_league(*(search_standings(work, half) for half in halves))._asdict(),
        "takings": check_league(*takings)._asdict(),
    }
    habits: dict[int, list[tuple[Floats, dict[str, Any]]]] = defaultdict(list)
    for name, kind in kinds.items():
        coached = coach(work, kind, days, reward if name == "search" else None)
        checks[name] = coached.check._asdict()
        if kind.reach_m:
            checks[f"{name}_instead"] = coached.instead_check._asdict()
        for driver, road, tip in describe_tips(work, kind, coached.tips, reward):
            if tip["cost_min_per_shift"] >= MIN_COST_MIN:
                habits[driver].append((work.middle_m[road], tip))
    rows = [row | {"habits": _costliest(habits[driver])} for driver, row in _rows(work).items()]
    return {"drivers": rows, "checks": checks}


def _costliest(habits: list[tuple[Floats, dict[str, Any]]]) -> list[dict[str, Any]]:
    """From each habit's x and y, and its description."""
    chosen: list[tuple[Floats, dict[str, Any]]] = []
    for place_m, tip in sorted(habits, key=lambda habit: -habit[1]["cost_min_per_shift"]):
        nearby = {said["kind"] for said_m, said in chosen if np.linalg.norm(said_m - place_m) < SAME_PLACE_M}
        if not nearby & _PART_OF.get(tip["kind"], set()):
            chosen.append((place_m, tip))
    return [tip for _, tip in chosen[:CARD_HABITS]]


def _rows(work: Work) -> dict[int, dict[str, Any]]:
    """By driver, the best first."""
    activity = work.activity
    table = search_standings(work, np.ones(len(activity.days), bool))
    cruising = standings(work, activity.is_search, work.extra_min(activity.is_search))
    loss = standings(work, work.is_job, work.lost_min)
    jobs_per_shift = SHIFT_MIN * (loss.runs + 1) / (SHIFT_MIN * work.shifts.sum(axis=1) + _mean_job_min(work))
    days = (work.by_day(work.is_wait) > 0).sum(axis=1)
    driven = csr_array((work.is_wait * 1.0, (work.driver, activity.runs.vehicle)))
    cab = driven.argmax(axis=1)

    rows: dict[int, dict[str, Any]] = {}
    for driver in np.lexsort((table.measured, table.mean)).tolist():
        if not table.runs[driver]:
            continue
        extra_min = table.mean[driver] + table.reach[driver] * np.array([0, -1, 1])
        takings = (loss.reach[driver] * np.array([0, -1, 1]) - loss.mean[driver]) * jobs_per_shift[driver] / SHIFT_MIN
        row: dict[str, Any] = {
            "rank": len(rows) + 1,
            "vehicle": activity.vehicles[cab[driver]],
            "driver": work.names[driver] if driver < work.named_drivers else None,
        }
        figures = {
            "extra_search_min": extra_min.tolist(),
            "extra_min_per_shift": (extra_min * jobs_per_shift[driver]).tolist(),
            "extra_takings": takings.tolist(),
        }
        for name, (mean, *ends) in figures.items():
            row |= {name: mean, f"{name}_interval": ends}
        rows[driver] = row | {
            "measured_extra_search_min": float(table.measured[driver]),
            "extra_cruising_min": float(cruising.mean[driver]),
            "searches": int(table.runs[driver]),
            "days": int(days[driver]),
        }
    return rows


def _mean_job_min(work: Work) -> float:
    """It stands for one more job of every driver, so that one with none has the fleet's pace."""
    return float(work.job_min[work.is_job].mean())
