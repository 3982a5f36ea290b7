"""Live advice for a whole fleet: positions go in, and routes that keep the cabs apart come out."""

import logging
import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from irl_dist.advice.advisor import Advisor, Question, Whereabouts, is_planned, route_seed
from irl_dist.advice.coordination import Prospects, renew_routes
from irl_dist.advice.fleet_state import ROUTE_ROADS, FleetState, routes_left
from irl_dist.advice.model import Model
from irl_dist.advice.positions import as_ids, check_positions
from irl_dist.advice.queues import GO_BACK, AtQueue
from irl_dist.advice.record import Record
from irl_dist.advice.roster import STATUSES, UNKNOWN, VACANT, Roster
from irl_dist.advice.routes import Guide
from irl_dist.advice.tracking import JOINED_S, Chart, Verdict, track
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import to_arrow, to_lists
from irl_dist.errors import InputError
from irl_dist.settings.serving import MAX_CABS

log = logging.getLogger(__name__)

RETRAIN = "This version lacks the demand that coordination needs, so these are the fleet's own turns. Retrain it."


@dataclass(frozen=True, eq=False)
class LiveAdvice:
    """One entry for each cab that was asked about. Only a vacant cab on the map has a route."""

    start: Ints  # [cabs + 1]: where each route begins in `roads`
    roads: Ints  # rows of the version's network
    version: str
    notice: str | None  # why the routes are not coordinated, if the version is the cause
    _statuses: Ints = field(repr=False)
    _edge_ids: pa.Array = field(repr=False)

    @cached_property
    def routes(self) -> pa.Array:
        """Lists of edge ids. Each starts with the road that the cab is on."""
        return to_lists(self._edge_ids.take(to_arrow(self.roads)), self.start)

    @property
    def status(self) -> list[str]:
        """Each is one of `STATUSES`."""
        return [STATUSES[one] for one in self._statuses.tolist()]


class Snapshot(NamedTuple):
    """The whole fleet at one moment. Arrays have one entry for each cab, but for `start` and `roads`."""

    time: float | None  # the fleet's clock
    advisor: Advisor  # of the version that `roads` belong to
    notice: str | None
    vehicles: list[str]
    statuses: Ints  # positions in STATUSES
    lat: Floats
    lon: Floats
    heading: Floats  # as reported, or else its road's; NaN if it has neither
    age_s: Floats
    start: Ints  # [cabs + 1]: where each route begins in `roads`
    roads: Ints
    offset_m: Floats  # along the first road


class _Plan:
    """All that a dispatcher takes from one version."""

    def __init__(self, advisor: Advisor, strategy: str | None) -> None:
        edition, road_map = advisor.edition, advisor.map
        self.advisor, self.strategy, self.notice = advisor, strategy or edition.strategies[0], None
        self.guide = guide = advisor.guide(self.strategy)
        if is_planned(self.strategy) and advisor.demand(self.strategy) is None:
            self.strategy, self.notice = "fleet", RETRAIN
            log.warning("Version %s: %s", edition.version.id, RETRAIN)
        self.prospects = Prospects.of(edition, self.strategy, advisor.demand(self.strategy))
        self.built = advisor.directions, advisor.queues.towards  # now, so that no request waits for them
        shapes = road_map.grid.segments, road_map.segment_start
        self.chart = Chart(guide.turn_start, guide.turn_to, guide.roads, *shapes, road_map.core, advisor.easier_side)


class Dispatcher:
    """Gives each vacant cab a route that avoids what the fleet's other cabs have covered or will.

    A route stays as it is while its cab follows it. It is renewed when the cab leaves it, and from the next road on
    when the cab has driven four roads of it. The same seed and the same calls give the same answers. Any thread may
    call any method.

    Parameters
    ----------
    model : Model
        From `load_model`. When it takes up a new version, so does the dispatcher.
    strategy : str, optional
        By default, the version's first.
    seed : int
    max_cabs : int
        The most cabs that it follows at once. A silent cab gives up its place to a new one.
    """

    def __init__(self, model: Model, *, strategy: str | None = None, seed: int = 0, max_cabs: int = MAX_CABS) -> None:
        if not 1 <= max_cabs <= 100 * MAX_CABS:
            raise InputError(f"A dispatcher cannot follow {max_cabs} cabs. Give 1 to {100 * MAX_CABS:,}.")
        self.model, self._strategy, self._seed = model, strategy, seed
        self._lock, self._roster = threading.RLock(), Roster(FleetState.empty(model.advisor.network, max_cabs), seed)
        self._plan = self._prepared = _Plan(model.advisor, strategy)
        self._verdicts = np.zeros(len(Verdict), np.int64)

    @property
    def time(self) -> float | None:
        """The fleet's clock in Unix seconds, or None before the first position."""
        return None if np.isnan(self._roster.clock.time_s) else self._roster.clock.time_s

    @property
    def version(self) -> str:
        """The id of the version that answers."""
        with self._lock:
            return self._current().advisor.edition.version.id

    def refresh(self) -> bool:
        """Take up the store's current version, and say whether it was another. Other calls go on while it loads."""
        if is_new := self.model.refresh(self._prepare):
            with self._lock:
                self._current()
        return is_new

    def update(
        self,
        vehicle: ArrayLike,
        time: ArrayLike,
        lat: ArrayLike,
        lon: ArrayLike,
        occupied: ArrayLike,
        heading: ArrayLike | None = None,
    ) -> Ints:
        """Take positions of any of the fleet's cabs, advised or not, in any order.

        Parameters
        ----------
        vehicle : array_like of str or int, shape (rows,)
        time : array_like, shape (rows,) or one value
            Unix seconds. These times are the dispatcher's only clock.
        lat, lon : array_like, shape (rows,) or one value
        occupied : array_like, shape (rows,) or one value
            True, or a number above 0, for a cab that is not for hire.
        heading : array_like, shape (rows,) or one value, optional
            Degrees clockwise from north; None or NaN where unknown.

        Returns
        -------
        ndarray of uint8, shape (rows,)
            A `Verdict` on each row, which is 0 if it was taken. `REASONS` puts each in words.
        """
        ids = as_ids(vehicle)
        with self._lock:
            road_map = self._current().advisor.map
            columns = {"time": time, "lat": lat, "lon": lon, "occupied": occupied, "heading": heading}
            fixes, verdicts = check_positions(road_map, ids, **columns)
            if len(rows := (verdicts == 0).nonzero()[0]):
                rows = rows[fixes["time_s"][rows].argsort(kind="stable")]
                verdicts[rows] = self._take(list(map(ids.__getitem__, rows.tolist())), fixes.take(rows))
            self._verdicts += np.bincount(verdicts, minlength=len(Verdict))
        return verdicts

    def advise(self, vehicles: ArrayLike) -> LiveAdvice:
        """Give these cabs their routes, from their last positions. The other cabs' routes then avoid them.

        Parameters
        ----------
        vehicles : array_like of str or int, shape (cabs,)

        Returns
        -------
        LiveAdvice
            Its `routes` is an Arrow array of lists of edge ids.
        """
        ids = as_ids(vehicles)
        with self._lock:
            plan, numbers = self._current(), self._roster.look_up(ids)
            statuses, _ = self._roster.statuses(numbers)
            routes = self._routes(numbers, statuses == VACANT, renews=True)
        return LiveAdvice(*routes, plan.advisor.edition.version.id, plan.notice, statuses, plan.advisor.map.ids)

    def answer(self, vehicle: str | int) -> Record:
        """Advise one cab in full.

        Returns
        -------
        Record
            Always `vehicle`, `status` (one of `STATUSES`), `route`, `steps`, `position`, `version` and `notice`.
            For a cab that is vacant or off the map, also all else that `advise --json` gives.
        """
        with self._lock:
            advice, (name,) = self.advise([vehicle]), as_ids([vehicle])
            plan, (status,), numbers = self._plan, advice.status, self._roster.look_up([name])
            answer = Record(vehicle=name, status=status, position=None, notice=plan.notice)
            answer.update(route=[], steps=[], version=advice.version)
            if status == "unknown":
                return answer
            cabs, age_s = self._roster.state.cabs.take(numbers), self._roster.statuses(numbers)[1].item()
            at_queue = self._at_queue(cabs)
        advisor, (lat, lon, time_s) = plan.advisor, cabs[["lat", "lon", "time_s"]].item()
        heading, local_s = _headings(cabs, plan.guide).item(), advisor.calendar.local_s(cabs["time_s"]).astype(np.int64)
        answer["position"] = Record(
            lat=lat, lon=lon, heading=None if np.isnan(heading) else heading, time=time_s, age_s=age_s
        )
        if status == "vacant":
            routes = advisor.with_chances(advice.start, advice.roads, advisor.slots_at(cabs["time_s"]))
            answer |= (
                advisor.answers(plan.strategy, routes, Whereabouts(local_s, cabs["offset_m"], {}, at_queue))[0] or {}
            )
        elif status == "off_map":
            question = Question(lat, lon, np.nan, local_s[0], route_seed(self._seed, name, int(local_s[0])))
            (found,) = advisor.advise([question], plan.strategy, np.array([(at_queue.action != GO_BACK).any()]))
            answer |= {} if isinstance(found, InputError) else found
        return answer

    def snapshot(self) -> Snapshot:
        """List every known cab with what is left of the route that it was given. This gives no cab a route."""
        with self._lock:
            plan, roster, ids = self._current(), self._roster, list(self._roster.numbers)
            numbers = roster.look_up(ids)
            (statuses, age_s), cabs = roster.statuses(numbers), roster.state.cabs.take(numbers)
            position = cabs["lat"], cabs["lon"], _headings(cabs, plan.guide), age_s
            routes = self._routes(numbers, statuses == VACANT, renews=False)
            return Snapshot(self.time, plan.advisor, plan.notice, ids, statuses, *position, *routes, cabs["offset_m"])

    def counts(self) -> Record:
        """Give figures for monitoring.

        Returns
        -------
        Record
            `cabs` by status now, `routes` that are held now, and `positions` by verdict since the start.
        """
        with self._lock:
            cabs = self._roster.used
            by_status = np.bincount(self._roster.statuses(np.arange(len(cabs)))[0], minlength=UNKNOWN).tolist()[
                :UNKNOWN
            ]
            return Record(
                cabs=dict(zip(STATUSES, by_status, strict=False)),
                routes=int(np.count_nonzero(cabs["stops"])),
                positions={verdict.name.lower(): int(self._verdicts[verdict]) for verdict in Verdict},
            )

    def _take(self, ids: list[str], fixes: NDArray[np.void]) -> Ints:
        """The verdicts on sound rows, which are in order of time."""
        roster, advisor = self._roster, self._plan.advisor
        numbers, verdicts = roster.hear(ids, fixes["time_s"])
        fixes["cab"], vacant_x = numbers, np.where(fixes["occupied"], np.nan, fixes["x"])
        fixes["road"], _, fixes["distance_m"] = advisor.map.snap(vacant_x, fixes["y"], fixes["heading"])
        fixes["queue"] = advisor.queues.find(vacant_x, fixes["y"])
        track(self._plan.chart, roster.state, fixes, roster.clock.time_s, verdicts)
        return verdicts

    def _routes(self, numbers: Ints, wanted: Bools, renews: bool) -> tuple[Ints, Ints]:
        """Where each cab's route starts, and the roads that are left of the routes."""
        plan, state = self._plan, self._roster.state
        is_led = wanted & (state.cabs["queue"][numbers] >= 0) & is_planned(plan.strategy)
        if renews:
            cruising = numbers[wanted & ~is_led]
            slots = plan.advisor.slots_at(state.cabs["time_s"][cruising])
            renew_routes(plan.guide, plan.prospects, state, cruising, slots)
        start, roads = routes_left(state, numbers, wanted, is_led)
        if len(led := is_led.nonzero()[0]):
            at_queue = self._at_queue(state.cabs.take(numbers[led]))._replace(cabs=led)
            start, roads = plan.advisor.queues.lead(start, roads, at_queue)
            if renews:
                has_far_to_go = start[led + 1] - start[led] > ROUTE_ROADS
                state.cabs["is_leaving"][numbers[led]] = (at_queue.action == GO_BACK) & has_far_to_go
        return start, roads

    def _at_queue(self, cabs: NDArray[np.void]) -> AtQueue:
        """The choice is that of the time when the cab arrived, so it does not change while the cab acts on it."""
        advisor, x, y = self._plan.advisor, cabs["x"], cabs["y"]
        slots = advisor.slots_at(np.where(cabs["queue"] < 0, cabs["time_s"], cabs["queued_s"]))
        has_joined = (self._roster.clock.time_s - cabs["queued_s"] >= JOINED_S) & (advisor.queues.find(x, y) >= 0)
        return advisor.queues.decide(cabs["queue"], x, y, slots, has_joined)

    def _prepare(self, advisor: Advisor) -> None:
        self._prepared = _Plan(advisor, self._strategy)

    def _current(self) -> _Plan:
        """The plan of the model's version. A new version may close any road, so every route is withdrawn."""
        advisor, old = self.model.advisor, self._plan
        if advisor is old.advisor:
            return old
        if self._prepared.advisor is not advisor:
            self._prepare(advisor)
        self._plan, before = self._prepared, self._roster.state
        self._roster.state = state = FleetState.empty(advisor.network, len(before.cabs))
        state.cabs[:], state.fleet[:] = before.cabs, before.fleet
        cabs = self._roster.used
        heading = _headings(cabs, old.guide)  # A cab keeps its direction, which it may have shown only by moving.
        x, y = cabs["x"], cabs["y"] = advisor.map.project(cabs["lat"], cabs["lon"])
        x = np.where(cabs["occupied"], np.nan, x)
        cabs["road"], cabs["offset_m"], _ = advisor.map.snap(x, y, heading)
        queue = advisor.queues.find(x, y)
        cabs["queued_s"], cabs["queue"] = np.where(cabs["queue"] < 0, cabs["time_s"], cabs["queued_s"]), queue
        cabs["stops"] = cabs["step"] = 0
        if advisor.network.fingerprint == old.advisor.network.fingerprint:
            state.junctions[:] = before.junctions
            state.junctions["claimed"] = 0
        return self._plan


def _headings(cabs: NDArray[np.void], guide: Guide) -> Floats:
    of_road = np.where(cabs["road"] < 0, np.nan, guide.roads["leaves_deg"][cabs["road"]])
    return np.where(np.isnan(cabs["heading"]), of_road, cabs["heading"] % 360)
