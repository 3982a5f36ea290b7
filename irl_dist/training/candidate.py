"""The steps of a training, up to a version that is written but not yet published."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from irl_dist.arrays import Bools
from irl_dist.distributed.connection import Connect
from irl_dist.progress import Steps
from irl_dist.roads.network import Network
from irl_dist.roads.reading.read import read_roads
from irl_dist.roads.regions import road_cells, split_cells
from irl_dist.roads.streets import Streets
from irl_dist.settings.training import TrainSettings
from irl_dist.store.draft import Draft
from irl_dist.store.store import Store, StoredFile
from irl_dist.traces.logs import LogPlan, plan_logs
from irl_dist.training.ingest import Ingest
from irl_dist.training.intake import Intake
from irl_dist.training.job import Job
from irl_dist.training.screening import Screen
from irl_dist.training.stored_days import StoredDays

PAPER_REGION_ROADS = 130  # about the size of the regions in the 2011 paper
# The area to which roads are clipped grows to whole steps, so that it seldom changes from night to night.
AREA_STEP_DEGREES = 0.05


class Inputs(NamedTuple):
    plan: LogPlan
    streets: Streets | None  # None if the roads are to be traced from the fixes


@dataclass(frozen=True)
class Candidate:
    files: dict[str, StoredFile]
    details: dict[str, Any]  # the same for the same inputs and settings, wherever and whenever it ran
    run: dict[str, Any]  # what differs from run to run
    intake: Intake


def read_inputs(job: Job, network: Network | None = None, avoid: Callable[[Network], Bools] | None = None) -> Inputs:
    """All that needs no Ray. `network` serves if the job names no road file, and `avoid` in place of its --avoid."""
    plan = plan_logs(job.traces, job.logs)
    network = read_roads(job.roads, _rounded_area(plan), job.road_columns) if job.roads else network
    return Inputs(plan, streets_of(network, job.training, avoid(network) if avoid else None) if network else None)


def build_candidate(
    job: Job,
    inputs: Inputs,
    connect: Connect,
    store: Store,
    draft: Draft,
    steps: Steps,
    review: Callable[[str, Intake, Streets], None] = lambda *_: None,
) -> Candidate:
    """`review` is given the training key and the matched days, and may raise to save the work of learning."""
    with ThreadPoolExecutor(1) as meanwhile, ExitStack() as stack:  # The driver would otherwise only wait for actors.
        pool = cache(lambda: stack.enter_context(connect()))  # A run with nothing to do starts no Ray.
        ingest = Ingest(job, inputs.plan, pool, meanwhile, steps, store.read_ledger(), store.forgotten())
        logged = ingest.read(inputs.streets.network if inputs.streets else None)
        if not (streets := inputs.streets):
            with steps("Tracing roads"):
                streets = streets_of(ingest.trace_network(logged), job.training)
        stored = StoredDays.of(store, streets.network, job.service_days)
        intake = ingest.match(logged, streets.network, stored, draft.folder)
        del ingest  # and its matcher
        key = job.training_key(streets, [batch.key for batch in intake.days.batches])
        review(key, intake, streets)

        # These take long to import, and only a run that learns needs them.
        from irl_dist.advice.routes import compile_routes
        from irl_dist.learning.road_costs import learn_road_costs
        from irl_dist.training.contents import write_contents
        from irl_dist.training.stages import learn

        nodes = {"ingest": pool().take_nodes()}
        activity = intake.days.activity(job.calendar)
        road_costs = meanwhile.submit(learn_road_costs, activity, intake.days.passes("trips"), streets.network)
        meanwhile.submit(compile_routes, streets.network)
        learned = learn(pool(), intake.days, activity, streets, job.training, steps)
    with steps("Writing"):
        files, details = write_contents(store, draft.folder, intake, activity, learned, road_costs.result())
    details["fingerprints"]["training"] = key
    run = {
        "seconds": steps.seconds,
        "reused_days": intake.reused_days,
        "cpus": pool().cpus,
        "nodes": nodes | {"regions": pool().take_nodes()},
    }
    return Candidate(files, details | describe_days(job, intake, with_names=False), run, intake)


def describe_days(job: Job, intake: Intake, with_names: bool) -> dict[str, Any]:
    """The verdict on the newest day, and what was left out or taken from the store."""
    newest = job.window[1] if job.window else max(intake.figures)
    screen = Screen(intake.figures, job.calendar, job.logs.trust_flag)
    return {
        "newest_day": screen.verdict(newest, newest in job.days.exclude_days),
        "left_out": intake.left_out(with_names),
        "days_without_logs": [str(day) for day in intake.days_without_logs],
    }


def streets_of(network: Network, settings: TrainSettings, avoided: Bools | None = None) -> Streets:
    """`avoided` stands in for the settings' --avoid."""
    resolution = settings.resolution
    cells = split_cells(network, resolution, PAPER_REGION_ROADS) if settings.preset else road_cells(network, resolution)
    if settings.avoid and avoided is None:
        from irl_dist.roads.reading.avoid import avoided_roads

        avoided = avoided_roads(network, settings.avoid)
    return Streets.of(network, cells, avoided)


def _rounded_area(plan: LogPlan) -> tuple[float, float, float, float]:
    step = AREA_STEP_DEGREES
    west, south = (step * math.floor(edge / step) for edge in plan.area[:2])
    east, north = (step * math.ceil(edge / step) for edge in plan.area[2:])
    return max(west, -180), max(south, -90), min(east, 180), min(north, 90)
