"""Live advice for a whole fleet: positions go in, and routes that keep the cabs apart come out."""

import logging
import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from irl_dist import ragged
from irl_dist.advice.advisor import Advisor, Question, Whereabouts, is_planned, route_seed
from irl_dist.advice.clock import SILENT_S, FleetClock
from irl_dist.advice.coordination import Prospects, renew_routes
from irl_dist.advice.fleet_state import ROUTE_ROADS, FleetState, drop_routes
from irl_dist.advice.model import Model
from irl_dist.advice.positions import as_ids, check_positions
from irl_dist.advice.queues import GO_BACK, AtQueue
from irl_dist.advice.record import Record
from irl_dist.advice.routes import Guide, Routes
from irl_dist.advice.tracking import Chart, Verdict, track
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.columns import to_arrow, to_lists
from irl_dist.errors import InputError
from irl_dist.settings.serving import MAX_CABS

log = logging.getLogger(__name__)

FORGET_S = 3600.0  # A silent cab stays on the office's map for this long.
QUEUE_SILENT_S = 3 * 3600.0  # A cab in a queue often stops reporting, and few queues take longer than this.
JOINED_S = 600.0  # A cab that is still at a queue after this long has joined it: driving away takes less.
SWEEP_S = 60.0  # How often silent cabs are looked for. A wrong jump of the clock is undone sooner.

STATUSES = ("vacant", "occupied", "off_map", "silent", "unknown")
VACANT, OCCUPIED, OFF_MAP, SILENT, UNKNOWN = range(len(STATUSES))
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
        self._lock, self._clock, self._swept_s = threading.RLock(), FleetClock(max_cabs), np.nan
        self._plan = self._prepared = _Plan(model.advisor, strategy)
        self._state = FleetState.empty(model.advisor.network, max_cabs)
        self._numbers: dict[str, int] = {}  # each known cab's entry in the state
        self._free: list[int] = []  # entries that forgotten cabs have left
        self._noise, self._verdicts = np.zeros(2), np.zeros(len(Verdict), np.int64)

    @property
    def time(self) -> float | None:
        """The fleet's clock in Unix seconds, or None before the first position."""
        return None if np.isnan(self._clock.time_s) else self._clock.time_s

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
            if len(rows := np.flatnonzero(verdicts == 0)):
                rows = rows[np.argsort(fixes["time_s"][rows], kind="stable")]
                verdicts[rows] = self._take([ids[row] for row in rows.tolist()], fixes.take(rows))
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
            plan, numbers = self._current(), self._look_up(ids)
            statuses = np.where(numbers < 0, UNKNOWN, self._statuses(cabs := self._state.cabs.take(numbers)))
            vacant = statuses == VACANT
            cruising = vacant & ~self._is_led(cabs)
            slots = plan.advisor.slots_at(cabs["time_s"][cruising])
            renew_routes(plan.guide, plan.prospects, self._state, numbers[cruising], slots)
            version = plan.advisor.edition.version.id
            return LiveAdvice(*self._routes(numbers, vacant), version, plan.notice, statuses, plan.advisor.map.ids)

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
            plan, (status,) = self._plan, advice.status
            cabs = self._state.cabs.take([self._numbers[name]] if name in self._numbers else np.zeros(0, int))
            position = self._position(cabs) if len(cabs) else None
            at_queue = self._at_queue(cabs)
        advisor, found = plan.advisor, None
        local_s = advisor.calendar.local_s(cabs["time_s"]).astype(np.int64)
        if status == "vacant":
            lucky = 1 - np.prod(1 - advisor.forecast.chance[advice.roads, advisor.slots_at(cabs["time_s"])])
            routes = Routes(advice.start, advice.roads, np.array([lucky]))
            (found,) = advisor.answers(plan.strategy, routes, Whereabouts(local_s, cabs["offset_m"], {}, at_queue))
        elif status == "off_map":
            seed = route_seed(self._seed, name, int(local_s[0]))
            question = Question(cabs["lat"][0], cabs["lon"][0], np.nan, local_s[0], seed)
            (way,) = advisor.advise(
                [question], plan.strategy, at_queue.action != GO_BACK if len(at_queue.cabs) else None
            )
            found = None if isinstance(way, InputError) else way
        answer = found or Record(route=[], steps=[], version=advice.version)
        answer.update(vehicle=name, status=status, position=position, notice=plan.notice)
        return answer

    def snapshot(self) -> Snapshot:
        """List every known cab with what is left of the route that it was given. This gives no cab a route."""
        with self._lock:
            plan, ids = self._current(), list(self._numbers)
            statuses = self._statuses(cabs := self._state.cabs.take(numbers := self._look_up(ids)))
            position = cabs["lat"], cabs["lon"], _headings(cabs, plan.guide), self._silence_s(cabs)
            routes = self._routes(numbers, statuses == VACANT)
            return Snapshot(self.time, plan.advisor, plan.notice, ids, statuses, *position, *routes, cabs["offset_m"])

    def counts(self) -> Record:
        """Give figures for monitoring.

        Returns
        -------
        Record
            `cabs` by status now, `routes` that are held now, and `positions` by verdict since the start.
        """
        with self._lock:
            cabs = self._state.cabs.take(self._look_up(list(self._numbers)))
            by_status = np.bincount(self._statuses(cabs), minlength=UNKNOWN).tolist()
            return Record(
                cabs=dict(zip(STATUSES, by_status, strict=False)),
                routes=int(np.count_nonzero(cabs["stops"])),
                positions={verdict.name.lower(): int(self._verdicts[verdict]) for verdict in Verdict},
            )

    def _take(self, ids: list[str], fixes: NDArray[np.void]) -> Ints:
        """The verdicts on sound rows, which are in order of time."""
        clock, time_s = self._clock, fixes["time_s"]
        known_s = self._state.cabs["time_s"][: len(self._numbers) + len(self._free)]
        if clock.hear(ids, time_s, known_s, self._last_heard_s):
            self._swept_s = clock.time_s
        elif clock.time_s - self._swept_s >= SWEEP_S:
            self._sweep(FORGET_S)
        verdicts = np.zeros(len(ids), np.uint8)
        if len(strays := np.flatnonzero(np.abs(time_s - clock.time_s) > SILENT_S)):
            # Against one cab alone, nobody can tell whose clock is wrong.
            witnesses = int(clock.is_in_step(known_s).sum())
            if witnesses > 1 or len(ids) - len(strays) > 1:
                verdicts[strays] = np.where(time_s[strays] > clock.time_s, Verdict.AHEAD, Verdict.LATE)
        numbers = self._look_up(ids)
        if len(new := np.flatnonzero((numbers < 0) & (verdicts == 0))):
            if len(self._numbers) + len(new) > len(self._state.cabs):
                self._sweep(SILENT_S)
                new = np.flatnonzero(((numbers := self._look_up(ids)) < 0) & (verdicts == 0))
            numbers[new] = [self._admit(ids[row]) for row in new.tolist()]
            verdicts[new[numbers[new] < 0]] = Verdict.TOO_MANY_CABS
        fixes["cab"] = numbers
        rows = np.flatnonzero(verdicts == 0)
        verdicts[rows] = self._track(fixes if len(rows) == len(fixes) else fixes.take(rows))
        return verdicts

    def _track(self, fixes: NDArray[np.void]) -> Ints:
        vacant_x = np.where(fixes["occupied"], np.nan, fixes["x"])
        fixes["road"], _, fixes["distance_m"] = self._plan.advisor.map.snap(vacant_x, fixes["y"], fixes["heading"])
        fixes["queue"] = self._plan.advisor.queues.find(vacant_x, fixes["y"])
        return track(self._plan.chart, self._state, fixes, self._clock.time_s, self._noise)

    def _last_heard_s(self, ids: list[str]) -> Floats:
        numbers = self._look_up(ids)
        return self._state.cabs["time_s"][numbers[numbers >= 0]]

    def _look_up(self, ids: list[str]) -> Ints:
        return np.array([self._numbers.get(one, -1) for one in ids], np.int64)

    def _admit(self, name: str) -> int:
        """The entry of a cab that may be new, or -1 if there is no room."""
        if name not in self._numbers and len(self._numbers) < len(self._state.cabs):
            self._numbers[name] = number = self._free.pop() if self._free else len(self._numbers)
            cab = self._state.cabs[number]
            cab["road"], cab["queue"], cab["draws"] = -1, -1, route_seed(self._seed, name, 0)
        return self._numbers.get(name, -1)

    def _silence_s(self, cabs: NDArray[np.void]) -> Floats:
        """How old each last position is. A cab's own clock counts only where it may be right."""
        now_s, own_s, heard_s = self._clock.time_s, cabs["time_s"], cabs["heard_s"]
        was_disputed = np.abs(own_s - heard_s) > SILENT_S
        either_s = np.minimum(np.abs(now_s - own_s), np.abs(now_s - heard_s))
        return np.where(was_disputed, either_s, np.abs(now_s - np.minimum(own_s, heard_s)))

    def _statuses(self, cabs: NDArray[np.void]) -> Ints:
        heard = np.where(cabs["occupied"], OCCUPIED, np.where(cabs["road"] < 0, OFF_MAP, VACANT))
        return np.where(self._silence_s(cabs) > np.where(cabs["queue"] < 0, SILENT_S, QUEUE_SILENT_S), SILENT, heard)

    def _sweep(self, forget_s: float) -> None:
        """Withdraw the routes of silent cabs, and forget those that have been silent for so long."""
        cabs, self._swept_s = self._state.cabs[: len(self._numbers) + len(self._free)], self._clock.time_s
        silence_s = self._silence_s(cabs)
        drop_routes(self._state, np.flatnonzero((silence_s > SILENT_S) & (cabs["stops"] > 0)))
        if gone := np.flatnonzero(silence_s > np.where(cabs["queue"] < 0, forget_s, QUEUE_SILENT_S)).tolist():
            cabs["time_s"][gone] = np.nan
            self._free += gone
            stays = np.isfinite(cabs["time_s"]).tolist()
            self._numbers = {name: number for name, number in self._numbers.items() if stays[number]}

    def _is_led(self, cabs: NDArray[np.void]) -> Bools:
        """Whether each cab's route is the way to stay in a queue or to leave it."""
        return (cabs["queue"] >= 0) & is_planned(self._plan.strategy)

    def _at_queue(self, cabs: NDArray[np.void]) -> AtQueue:
        """The choice is that of the time when the cab arrived, so it does not change while the cab acts on it."""
        advisor, queued = self._plan.advisor, cabs["queue"] >= 0
        slots = np.zeros(len(cabs), np.int64)
        slots[queued] = advisor.slots_at(cabs["queued_s"][queued])
        has_joined = self._clock.time_s - cabs["queued_s"] >= JOINED_S
        return advisor.queues.decide(cabs["queue"], cabs["x"], cabs["y"], slots, has_joined)

    def _routes(self, numbers: Ints, wanted: Bools) -> tuple[Ints, Ints]:
        """Where each cab's route starts, and the roads that are left of them."""
        cabs = self._state.cabs.take(numbers)
        is_led = wanted & self._is_led(cabs)
        counts = np.where(is_led, 1, (cabs["stops"] - cabs["step"]) * wanted)
        start = ragged.starts(counts)
        roads = self._state.stops["road"][ragged.spans(numbers * ROUTE_ROADS + cabs["step"], counts)]
        if is_led.any():
            roads[start[:-1][is_led]], cabs["queue"] = cabs["road"][is_led], np.where(is_led, cabs["queue"], -1)
            unled = Routes(start, roads, np.zeros(len(cabs)))
            start, roads, _ = self._plan.advisor.queues.lead(unled, self._at_queue(cabs), 0 * numbers)
        return start, roads

    def _position(self, cabs: NDArray[np.void]) -> Record:
        lat, lon, time_s = cabs[["lat", "lon", "time_s"]].item()
        heading, age_s = _headings(cabs, self._plan.guide).item(), self._silence_s(cabs).item()
        return Record(lat=lat, lon=lon, heading=None if np.isnan(heading) else heading, time=time_s, age_s=age_s)

    def _prepare(self, advisor: Advisor) -> None:
        self._prepared = _Plan(advisor, self._strategy)

    def _current(self) -> _Plan:
        """The plan of the model's version. A new version may close any road, so every route is withdrawn."""
        advisor, old = self.model.advisor, self._plan
        if advisor is old.advisor:
            return old
        if self._prepared.advisor is not advisor:
            self._prepare(advisor)
        self._plan, before = self._prepared, self._state
        self._state = FleetState.empty(advisor.network, len(before.cabs))
        self._state.cabs[:] = before.cabs
        cabs = self._state.cabs[: len(self._numbers) + len(self._free)]
        heading = _headings(cabs, old.guide)  # A cab keeps its direction, which it may have shown only by moving.
        x, y = cabs["x"], cabs["y"] = advisor.map.project(cabs["lat"], cabs["lon"])
        x = np.where(cabs["occupied"], np.nan, x)
        cabs["road"], cabs["offset_m"], _ = advisor.map.snap(x, y, heading)
        queue = advisor.queues.find(x, y)
        cabs["queued_s"], cabs["queue"] = np.where(cabs["queue"] < 0, cabs["time_s"], cabs["queued_s"]), queue
        cabs["stops"] = cabs["step"] = 0
        if advisor.network.fingerprint == old.advisor.network.fingerprint:
            self._state.junctions["passed_s"] = before.junctions["passed_s"]
        return self._plan


def _headings(cabs: NDArray[np.void], guide: Guide) -> Floats:
    of_road = np.where(cabs["road"] < 0, np.nan, guide.roads["leaves_deg"][cabs["road"]])
    return np.where(np.isnan(cabs["heading"]), of_road, cabs["heading"] % 360)
