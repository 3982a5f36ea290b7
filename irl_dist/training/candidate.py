"""The steps of a training, up to a version that is written but not yet published."""

import hashlib
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from importlib import metadata
from typing import TYPE_CHECKING, Any, NamedTuple

from irl_dist.advice.routes import compile_routes
from irl_dist.distributed.connection import Connect
from irl_dist.errors import InputError, StoreError
from irl_dist.fleet.activity import Activity
from irl_dist.fleet.calendar import Calendar
from irl_dist.learning.road_costs import learn_road_costs
from irl_dist.progress import Steps
from irl_dist.roads.network import Network
from irl_dist.roads.reading.read import opened, read_roads
from irl_dist.roads.regions import road_cells, split_cells
from irl_dist.roads.streets import Streets
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.training import TrainSettings
from irl_dist.store.days import MATCHING_REVISION, Batch, Days, file_cells, listed_batches
from irl_dist.store.draft import Draft
from irl_dist.store.store import Store, StoredFile
from irl_dist.traces.days import ServiceDays
from irl_dist.traces.logs import LogPlan, plan_logs
from irl_dist.traces.matching import build_matcher

if TYPE_CHECKING:
    from irl_dist.training.ingest import Intake, Roads

PAPER_REGION_ROADS = 130
# The area to which roads are clipped grows to whole steps, so that it seldom changes from night to night.
AREA_STEP_DEGREES = 0.05


@dataclass(frozen=True)
class Job:
    traces: str
    roads: str | None
    logs: LogSettings
    training: TrainSettings
    window: tuple[date, date] | None = None  # the first and last service day; None for all

    @property
    def timezone(self) -> str:
        if self.logs.timezone is None:
            raise InputError("Training needs --timezone, the city's zone, such as America/Los_Angeles.")
        return self.logs.timezone

    @property
    def service_days(self) -> ServiceDays:
        return ServiceDays(self.timezone, self.training.day_start_hour)

    def on(self, first: date, last: date) -> "Job":
        return replace(self, window=(first, last))


class Inputs(NamedTuple):
    plan: LogPlan
    streets: Streets | None  # None if the roads are to be traced from the fixes


@dataclass(frozen=True)
class Candidate:
    files: dict[str, StoredFile]
    details: dict[str, Any]  # the same for the same inputs and settings, wherever and whenever it ran
    run: dict[str, Any]  # what differs from run to run
    days: Days
    activity: Activity


def read_inputs(job: Job, network: Network | None = None) -> Inputs:
    """All that needs no Ray. `network` serves if the job names no road file."""
    plan = plan_logs(job.traces, job.logs)
    network = read_roads(job.roads, _rounded_area(plan)) if job.roads else network
    return Inputs(plan, streets_of(network, job.training) if network else None)


def build_candidate(
    job: Job,
    connect: Connect,
    store: Store,
    draft: Draft,
    steps: Steps,
    inputs: Inputs | None = None,
    review: Callable[[str, "Intake", Streets], None] = lambda *_: None,
) -> Candidate:
    """`review` is given the training key and the matched days, and may raise to save the work of learning."""
    service_days, (plan, streets) = job.service_days, inputs or read_inputs(job)
    with ThreadPoolExecutor(1) as meanwhile:  # The driver would otherwise only wait for the actors.
        roads = streets and meanwhile.submit(prepare_matching, streets.network)
        with connect() as pool:
            # These import Ray, which is slow, so they wait until the cluster is starting.
            from irl_dist.distributed.ingest import trace_network
            from irl_dist.training.contents import write_contents
            from irl_dist.training.ingest import match_days, read_logs
            from irl_dist.training.stages import learn

            shuffled = read_logs(pool, plan, service_days, job.window, steps)
            if not (roads and streets):
                with steps("Tracing roads"):
                    streets = streets_of(trace_network(shuffled), job.training)
                roads = meanwhile.submit(prepare_matching, streets.network)
            intake = match_days(shuffled, roads.result(), store, draft.folder, _stored_batches(store), steps)
            nodes = {"ingest": pool.take_nodes()}
            del roads
            key = training_key(job, streets, intake.fingerprint)
            review(key, intake, streets)
            activity = intake.days.activity(Calendar.of(job.timezone, job.training))
            road_costs = meanwhile.submit(learn_road_costs, activity, intake.days.passes("trips"), streets.network)
            meanwhile.submit(compile_routes, streets.network)
            learned = learn(pool, intake.days, activity, streets, job.training, steps)
    with steps("Writing"):
        files, details = write_contents(store, draft.folder, intake, activity, streets, learned, road_costs.result())
    details["fingerprints"]["training"] = key
    details |= {
        "timezone": job.timezone,
        "settings": {"logs": job.logs.as_flags(), "training": job.training.as_flags()},
    }
    run = {
        "seconds": steps.seconds,
        "reused_days": intake.reused_days,
        "cpus": pool.cpus,
        "nodes": nodes | {"regions": pool.take_nodes()},
    }
    return Candidate(files, details, run, intake.days, activity)


def training_key(job: Job, streets: Streets, fixes_fingerprint: str) -> str:
    """Equal for trainings that give the same model. A file counts by its content, and not by its name."""
    scores = None
    if job.training.scores:
        with opened(job.training.scores, "--scores") as file:
            scores = file.read_bytes()
    return digest(
        fixes_fingerprint,
        streets.network.fingerprint,
        streets.avoided.tobytes(),
        scores,
        replace(job.training, scores=None, avoid=None),
        job.timezone,
        metadata.version("irl-dist"),
        MATCHING_REVISION,
    )


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def prepare_matching(network: Network) -> "Roads":
    return network, build_matcher(network), file_cells(network)


def streets_of(network: Network, settings: TrainSettings) -> Streets:
    resolution, avoided = settings.resolution, None
    cells = split_cells(network, resolution, PAPER_REGION_ROADS) if settings.preset else road_cells(network, resolution)
    if settings.avoid:
        from irl_dist.roads.reading.avoid import avoided_roads

        avoided = avoided_roads(network, settings.avoid)
    return Streets.of(network, cells, avoided)


def _rounded_area(plan: LogPlan) -> tuple[float, float, float, float]:
    step = AREA_STEP_DEGREES
    west, south = (step * math.floor(edge / step) for edge in plan.area[:2])
    east, north = (step * math.ceil(edge / step) for edge in plan.area[2:])
    return max(west, -180), max(south, -90), min(east, 180), min(north, 90)


def _stored_batches(store: Store) -> list[Batch]:
    """The days of every kept version. A damaged manifest only means that its days are matched again."""
    batches = []
    for version in store.version_ids() if store.exists() else []:
        try:
            batches += listed_batches(store.version(version).files)
        except StoreError:
            continue
    return batches
