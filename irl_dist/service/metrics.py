"""Prometheus metrics. No label holds anything that a client chose, so the number of series is bounded."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from irl_dist.service.live import Live
from irl_dist.store.freshness import age_days

BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)  # around the 10 ms in which advice is due


def build_registry(live: Live) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_FleetCollector(live))
    ProcessCollector(registry=registry)
    return registry


class Metered:
    """Counts and times the requests, by the name of their route. One that reached none is "other"."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._answers = Counter("irl_dist_requests", "Requests answered.", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "irl_dist_request_seconds", "The time to answer.", ["route"], buckets=BUCKETS_S, registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def send_counted(message: Message) -> None:
            if "status" in message:
                route = getattr(scope.get("route"), "name", "other")
                self._answers.labels(route, message["status"]).inc()
                self._seconds.labels(route).observe(time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, send_counted)


class _FleetCollector(Collector):
    def __init__(self, live: Live) -> None:
        self._live = live

    def collect(self) -> Iterator[Metric]:
        live, dispatcher = self._live, self._live.dispatcher
        counts, time_s = dispatcher.counts(), dispatcher.time
        for family, values in (
            (GaugeMetricFamily("irl_dist_cabs", "Known cabs.", labels=["status"]), counts.cabs),
            (CounterMetricFamily("irl_dist_positions", "Positions sent.", labels=["verdict"]), counts.positions),
            (GaugeMetricFamily("irl_dist_serving_info", "The version.", labels=["version"]), {dispatcher.version: 1}),
        ):
            for label, value in values.items():
                family.add_metric([label], value)
            yield family
        gauges = {
            "routes": ("Cabs that hold a route", counts.routes),
            "feed_age_seconds": ("Real time since a position was last taken", live.feed_age_s),
            "fleet_clock_timestamp_seconds": ("The time of the fleet's positions", time_s),
            "serving_age_days": (
                "From the version's last day to that",
                time_s and age_days(dispatcher.model.details, time_s),
            ),
            "refresh_failing": ("1 if the last look at the store failed", live.refresh_problem is not None),
        }
        for name, (meaning, value) in gauges.items():
            if value is not None:
                yield GaugeMetricFamily(f"irl_dist_{name}", f"{meaning}.", value)
