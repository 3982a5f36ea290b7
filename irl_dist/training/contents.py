"""Writes what was learned as a version's files and its manifest's details."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from irl_dist.fleet.activity import Activity
from irl_dist.fleet.queues import describe_queues, with_queue_waits
from irl_dist.fleet.stands import stand_waits
from irl_dist.learning.costs import RoadCosts
from irl_dist.store.days import manifest_files
from irl_dist.store.edition import Findings, Forecast
from irl_dist.store.store import Store, StoredFile
from irl_dist.store.tables import Arrays, write_arrays
from irl_dist.training.intake import Intake
from irl_dist.training.rank import describe_revisions
from irl_dist.training.stages import Learned


def write_contents(
    store: Store,
    folder: str,
    intake: Intake,
    activity: Activity,
    learned: Learned,
    road_costs: RoadCosts,
) -> tuple[dict[str, StoredFile], dict[str, Any]]:
    streets, calendar, choices = learned.material.streets, learned.material.calendar, learned.choices
    network, counts, ranked = streets.network, learned.counts, learned.ranked
    queues = describe_queues(activity, network, learned.waits)
    wait_min = with_queue_waits(stand_waits(activity, len(network)), network, queues)
    forecast = Forecast(streets.core, *learned.demand, wait_min[:, calendar.coarse])
    best_visits, worst_visits = np.ascontiguousarray(learned.visits.T)
    cell = streets.cells[streets.region]
    findings = Findings(cell, streets.avoided, best_visits, worst_visits, learned.reward, counts.passes, counts.pickups)
    tables: dict[str, Arrays] = {
        "forecast": forecast._asdict(),
        "findings": findings._asdict(),
        "navigation": road_costs._asdict(),
        "demonstrators": {"rank": ranked.ranking.ranks, "score": ranked.demonstrators.score},
    }
    for name, strategy in learned.planned.strategies.items():
        tables[f"{name}-roads"] = {"value": strategy.value, "expected_min": strategy.expected_min}
        tables[f"{name}-turns"] = {"probability": strategy.probability}
    tables |= {f"{name}-demand": demand._asdict() for name, demand in learned.planned.live.items()}
    with ThreadPoolExecutor(4) as writers:
        written = writers.map(lambda name: write_arrays(store, folder, name, tables[name]), tables)
        files = {"network": store.write_table(folder, "network", network.to_table())}
        files |= dict(zip(tables, written, strict=True))

    days = [str(day) for day in activity.days]
    regions = zip(streets.cells.tolist(), np.bincount(streets.region).tolist(), learned.fits, strict=True)
    details = {
        "first_day": days[0],
        "last_day": days[-1],
        "days": days,
        "fingerprints": {"input": intake.fingerprint, "network": network.fingerprint},
        "logs": intake.as_dict(),
        "activity": activity.as_dict(),
        "roads": {"count": len(network), "core": int(streets.core.sum()), "credit": network.credit},
        "stands": int((~np.isnan(forecast.wait_min)).any(axis=1).sum()),
        "ranks": np.bincount(ranked.ranking.ranks)[1:].tolist(),
        "revised_ranks": describe_revisions(activity, ranked),
        "regions": [
            {"cell": f"{cell:x}", "roads": roads, "margin": fit.margin, "status": fit.status}
            for cell, roads, fit in regions
        ],
        "strategies": list(learned.planned.strategies),
        "recipes": learned.planned.facts,
        "trial": choices.trial,
        "notes": choices.notes,
        "queues": queues,
        "mean_search_minutes": learned.waits.mean_min,
        "nu": choices.nu,
        "finer_slots": calendar.described(),
    }
    return files | manifest_files(intake.days.batches), details
