"""The routes.

Those that dispatch systems and phones call all the time run on the event loop, since each takes less time than
handing it to a thread would. The office's, which walk the whole fleet or map, run in threads.
"""

import time
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.types import ASGIApp

import irl_dist
from irl_dist.advice.positions import REASONS, as_ids
from irl_dist.advice.roster import STATUSES
from irl_dist.advice.tracking import Verdict
from irl_dist.service import schemas
from irl_dist.service.access import NEVER, Access
from irl_dist.service.batches import MAX_ROWS, give_routes, take_positions
from irl_dist.service.guard import ADVICE_PATH, CAB, MAX_BODY_BYTES, UNAUTHORIZED, Guard
from irl_dist.service.live import Live
from irl_dist.service.maps import street_map
from irl_dist.service.metrics import Metered, build_registry
from irl_dist.service.pages import page
from irl_dist.store.freshness import age_days, is_stale

MAX_LINK_HOURS = 100_000  # Over ten years.
FEED_AGE = "X-Feed-Age"
ABOUT = f"""Live routes for a fleet's vacant cabs. Post the positions of all cabs, advised or not, and ask for advice.

A body may have {MAX_BODY_BYTES >> 20} MiB and {MAX_ROWS:,} rows. The header `{FEED_AGE}` of an answer gives the real
seconds since the service last took any position."""

_REFUSALS: dict[int | str, Any] = {"4XX": {"model": schemas.Refused, "description": "Refused"}}
_UNKNOWN: dict[int | str, Any] = {404: {"model": schemas.Advice, "description": "No position of this cab is known"}}


def build_app(live: Live, token: str) -> ASGIApp:
    """The service as an ASGI application, for HTTP alone."""
    access, registry = Access(token), build_registry(live)
    app = FastAPI(
        title="irl-dist",
        version=irl_dist.__version__,
        description=ABOUT,
        docs_url=None,  # FastAPI's two pages of documentation load their scripts from other hosts.
        redoc_url=None,
        redirect_slashes=False,
        responses=_REFUSALS,
        exception_handlers={RequestValidationError: _refuse_query},
        generate_unique_id_function=lambda route: route.name,
    )
    _add_dispatch(app.router, live)
    _add_office(app.router, live, access)
    _add_monitoring(app.router, registry)
    described = app.openapi()
    described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    described["security"] = [{"token": []}]
    return Metered(Guard(GZipMiddleware(app, compresslevel=1), access), registry)


def _add_dispatch(router: APIRouter, live: Live) -> None:
    @router.post(
        "/v1/positions",
        response_model=schemas.Receipt,
        openapi_extra=schemas.array_of(schemas.Position.model_json_schema()),
    )
    async def positions(request: Request) -> Response:
        """Take positions of any of the fleet's cabs, in any order. A bad row is listed, and costs no other."""
        return _json(live, await take_positions(live, await request.body()))

    @router.get(ADVICE_PATH + "/{vehicle:path}", response_model=schemas.Advice, responses=_UNKNOWN)
    async def advice(request: Request, vehicle: str) -> Response:
        """Say where a cab should drive now. The other cabs' routes then avoid its route."""
        return await advice_by_query(request, vehicle, with_map=False)

    @router.get(ADVICE_PATH, response_model=schemas.Advice, responses=_UNKNOWN)
    async def advice_by_query(
        request: Request,
        vehicle: Annotated[str | None, Query(description="By default, the cab of the driver's key.")] = None,
        with_map: Annotated[
            bool, Query(alias="map", description="Add the roads that the driver's page draws.")
        ] = False,
    ) -> Response:
        """The same, for a driver's key, or for an id such as `..` that clients and proxies change in a path."""
        own = request.scope.get(CAB)
        if own is not None and vehicle not in (None, own):
            raise HTTPException(401, UNAUTHORIZED, {"WWW-Authenticate": "Bearer"})
        answer = live.dispatcher.answer(_checked(own or vehicle))
        if with_map and (at := answer.position):
            network = live.dispatcher.model.advisor.network
            answer["map"] = orjson.Fragment(await run_in_threadpool(lambda: street_map(network).around(at.lat, at.lon)))
        return _json(live, answer, 404 if answer.status == "unknown" else 200)

    @router.post(
        "/v1/routes",
        response_model=schemas.FleetRoutes,
        openapi_extra=schemas.array_of({"type": ["string", "integer"]}),
    )
    async def routes(request: Request) -> Response:
        """Advise many cabs at once, with edge ids and no directions."""
        return _json(live, give_routes(live, await request.body()))


def _add_office(router: APIRouter, live: Live, access: Access) -> None:
    @router.get("/v1/links", response_model=schemas.Link)
    async def link(
        request: Request,
        vehicle: str,
        hours: Annotated[float | None, Query(gt=0, le=MAX_LINK_HOURS, description="By default, for ever.")] = None,
    ) -> Response:
        """Make a driver's link, which opens this cab's advice and nothing else. A new token ends every link."""
        expires_s = round(time.time() + 3600 * hours) if hours else NEVER
        key = access.key_for(_checked(vehicle), expires_s)
        # Browsers send no part of an address after its #, so the key reaches no proxy's log.
        url = f"{request.base_url}driver#{key}"
        return _json(live, {"vehicle": vehicle, "url": url, "key": key, "expires": expires_s or None})

    @router.get("/v1/fleet", response_model=schemas.Fleet)
    def fleet() -> Response:
        """List every known cab, with the route that it was given. This gives no cab a route."""
        now = live.dispatcher.snapshot()
        edition = now.advisor.edition
        content = {
            "time": now.time,
            "timezone": edition.details["timezone"],
            "version": edition.version.id,
            "notice": now.notice,
            "stale": now.time is not None and is_stale(age_days(edition.details, now.time)),
            "replay": live.replay,
            "network": edition.network.fingerprint,
            "vehicle": now.vehicles,
            "status": [STATUSES[one] for one in now.statuses.tolist()],
            "lat": np.round(now.lat, 6),
            "lon": np.round(now.lon, 6),
            "heading": np.round(now.heading),
            "age_s": np.round(now.age_s),
            "route_start": now.start,
            "roads": now.roads,
        }
        return _json(live, content)

    @router.get("/v1/map", include_in_schema=False)
    def roads() -> Response:
        return Response(street_map(live.dispatcher.model.advisor.network).whole, media_type="application/json")

    @router.get("/", include_in_schema=False)
    def office_page() -> Response:
        return page("office")

    @router.get("/driver", include_in_schema=False)
    def driver_page() -> Response:
        return page("driver")


def _add_monitoring(router: APIRouter, registry: CollectorRegistry) -> None:
    @router.head("/healthz", include_in_schema=False)
    @router.get("/healthz", openapi_extra={"security": []})
    async def health() -> dict[str, str]:
        """Answers, with no token, once the service can advise."""
        return {"status": "ok"}

    @router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


async def _refuse_query(_: Request, error: RequestValidationError) -> Response:
    """In one sentence, as every other refusal is."""
    detail = " ".join(f"{one['loc'][-1]}: {one['msg']}." for one in error.errors())
    return Response(orjson.dumps({"detail": detail}), 400, media_type="application/json")


def _checked(vehicle: str | None) -> str:
    (name,) = as_ids([vehicle])
    if not name:
        raise HTTPException(400, REASONS[Verdict.BAD_VEHICLE])
    return name


def _json(live: Live, content: object, status: int = 200) -> Response:
    headers = None if (age_s := live.feed_age_s) is None else {FEED_AGE: f"{age_s:.1f}"}
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, "application/json")
