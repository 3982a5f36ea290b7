"""Routes with a passenger, judged on trips that the store has not seen.

python -m benchmarks.routes STORE LATER_LOGS
"""

import argparse
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from irl_dist.advice.ways import U_TURN_MIN, Place, Way, cheapest_way
from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.cli.output import print_table
from irl_dist.fleet.activity import Activity, NamedRuns
from irl_dist.learning.costs import RoadCosts
from irl_dist.learning.road_costs import rank_trips
from irl_dist.learning.travel_times import TravelTimes
from irl_dist.roads.network import Network
from irl_dist.settings.logs import LogSettings
from irl_dist.store.edition import Edition
from irl_dist.traces.batches import vehicle_batches
from irl_dist.traces.days import ServiceDays
from irl_dist.traces.logs import plan_logs
from irl_dist.traces.matching import build_matcher, match_fixes
from irl_dist.traces.runs import Passes, cut_runs

Router = tuple[Callable[[int], Floats], float]  # each road's cost in a slot, and a U-turn's
MEAN_SPEED = "mean speed"


class Trips:
    """Some days' trips, with their ranks and their own road times."""

    def __init__(self, network: Network, activity: Activity, passes: list[Passes]) -> None:
        self.network, self.activity = network, activity
        self.rank = rank_trips(activity, network, activity.is_trip).rank
        times = TravelTimes(network, activity, activity.is_trip)
        for batch in passes:
            times.add(batch)
        self.slot_min = times.minutes()[1]
        every = Passes(*map(np.concatenate, zip(*passes, strict=True)))
        inner = (every.step > 0) & (every.turn >= 0)
        visits = (np.ones(inner.sum()), (every.run[inner], every.road[inner]))
        self.visits = csr_array(visits, shape=(len(self.rank), len(network)))  # without the two end roads

    def draw(self, among: Bools, count: int) -> Ints:
        runs, core = self.activity.runs, self.network.core
        usable = among & core[runs.first_road] & core[runs.last_road] & (runs.passes > 2)
        return np.random.default_rng(0).permutation(np.flatnonzero(usable))[:count]

    def way(self, trip: int, router: Router) -> Way:
        runs = self.activity.runs
        ends = [Place(runs.first_road[trip], 0.5)], [Place(runs.last_road[trip], 0.5)]
        return cheapest_way(self.network, router[0](self.activity.slot[trip]), *ends, router[1])

    def judge(self, trips: Ints, router: Router | None) -> Floats:
        """[3, trips]: overlap, minutes and kilometres of a router's ways, or with None of the trips' own."""
        network, rows = self.network, []
        for trip in trips:
            slot, own = self.activity.slot[trip], slice(*self.visits.indptr[trip : trip + 2])
            taken = way = np.repeat(self.visits.indices[own], self.visits.data[own].astype(int))
            if router:
                way = self.way(trip, router).roads[1:-1]
            shared_m, either_m = (network.length_m[of(way, taken)].sum() for of in (np.intersect1d, np.union1d))
            rows.append((shared_m / either_m, self.slot_min[way, slot].sum(), network.length_m[way].sum() / 1000))
        return np.array(rows).T


def match_later(edition: Edition, logs: str) -> Trips:
    """The trips that begin after the store's last day."""
    network, matcher, last_day = edition.network, build_matcher(edition.network), edition.dates[-1]
    begins_ms = ServiceDays(edition.calendar.timezone, edition.settings.day_start_hour).bounds_ms(last_day)[1]
    batches, passes, first_run = [], [], 0
    for fixes, _ in vehicle_batches(plan_logs(logs, LogSettings(**edition.details["settings"]["logs"]))):
        runs, own = cut_runs(network, fixes, match_fixes(matcher, fixes), begins_ms / 1000, np.inf)
        batches.append(NamedRuns(last_day, runs, fixes.vehicles, fixes.drivers or []))
        passes.append(own._replace(run=own.run + first_run))
        first_run += len(runs.state)
    return Trips(network, Activity.of(batches, edition.calendar), passes)


def compare(later: Trips, costs: RoadCosts, count: int) -> None:
    routers: dict[str, Router | None] = {
        "shortest": (lambda _: later.network.length_m, 0.0),
        MEAN_SPEED: (costs.minutes, U_TURN_MIN),
        "Rank IRL alone": (costs._replace(fast_trips=0 * costs.fast_trips).cost, U_TURN_MIN),
        "familiarity alone": (costs._replace(factor=np.ones_like(costs.factor)).cost, U_TURN_MIN),
        "route (both)": (costs.cost, U_TURN_MIN),
        "as driven": None,
    }
    trips = later.draw(later.rank == 1, count)
    judged = {label: later.judge(trips, router) for label, router in routers.items()}
    rows = [
        (
            label,
            f"{found[0].mean():.1%}",
            _difference(100 * (found[0] - judged[MEAN_SPEED][0])),
            f"{found[1].mean():.2f}",
            _difference(found[1] - judged[MEAN_SPEED][1]),
            f"{found[2].mean():.2f}",
        )
        for label, found in judged.items()
    ]
    title = f"{len(trips):,} unseen fast trips; differences from {MEAN_SPEED}, with 95% intervals"
    print_table(title, ("route", "overlap", "difference", "minutes", "difference", "km"), rows)


def check_minutes(later: Trips, costs: RoadCosts, count: int) -> None:
    ratios = []
    for trip in later.draw(later.rank > 0, count):
        roads, driven = later.way(trip, (costs.cost, U_TURN_MIN))
        expected_min = driven @ costs.minutes(later.activity.slot[trip])[roads]
        ratios.append(later.activity.runs.seconds[trip] / 60 / expected_min)
    low, median, high = np.quantile(ratios, [0.1, 0.5, 0.9])
    print(
        f"{len(ratios):,} unseen trips of any rank took a median of {median:.2f} times the route's "
        f"expected minutes; four in five took {low:.2f} to {high:.2f} times."
    )


def cover(later: Trips, costs: RoadCosts) -> None:
    core_m = later.network.length_m * later.network.core
    visits = later.visits[np.flatnonzero(later.rank)]
    driven_m = visits.sum(axis=0) * core_m
    rows = [
        (
            name,
            f"{core_m[seen].sum() / core_m.sum():.1%}",
            f"{driven_m[seen].sum() / driven_m.sum():.1%}",
            f"{np.mean(visits @ ~seen == 0):.1%}",
        )
        for name, seen in (("fast rank alone", costs.fast_trips > 0), ("all ranks", costs.ranked_trips > 0))
    ]
    header = ("trips of the fit", "of the core's length", "of unseen driving", "unseen trips wholly")
    print_table("Roads covered", header, rows)


def _difference(paired: Floats) -> str:
    return f"{paired.mean():+.2f} ± {1.96 * paired.std(ddof=1) / np.sqrt(len(paired)):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("later_logs")
    parser.add_argument("--trips", type=int, default=1500, help="how many trips are routed")
    arguments = parser.parse_args()
    edition = Edition.open(arguments.store)
    costs, later = edition.road_costs, match_later(edition, arguments.later_logs)
    compare(later, costs, arguments.trips)
    check_minutes(later, costs, arguments.trips)
    cover(later, costs)


if __name__ == "__main__":
    main()
