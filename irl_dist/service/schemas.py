"""The bodies, as OpenAPI describes them. Requests are not checked by these, which would refuse a batch for one row."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from irl_dist.advice.positions import MAX_ID_CHARACTERS
from irl_dist.advice.roster import STATUSES
from irl_dist.service.batches import MAX_ROWS, REASON_NAMES

_STATUS: dict[str, Any] = {"enum": list(STATUSES)}


class Refused(BaseModel):
    detail: str = Field(description="What is wrong, and the remedy.")


class Position(BaseModel):
    vehicle: str | int = Field(description=f'Up to {MAX_ID_CHARACTERS} printable characters. 17 and "17" are one cab.')
    time: float | str = Field(description="Unix seconds, or ISO 8601, which is local unless it has an offset.")
    lat: float
    lon: float
    occupied: bool | int = Field(description="True, or above 0, for a cab that is not for hire.")
    heading: float | None = Field(None, description="Degrees clockwise from north.")


class Rejection(BaseModel):
    index: int = Field(description="The row's place in the batch, from 0.")
    vehicle: str | None
    reason: str = Field(json_schema_extra={"enum": list(REASON_NAMES)})
    detail: str


class Receipt(BaseModel):
    accepted: int
    rejected: list[Rejection]


class LastPosition(BaseModel):
    lat: float
    lon: float
    heading: float | None
    time: float
    age_s: float = Field(description="By the fleet's clock. Add the header X-Feed-Age for its real age.")


class Line(BaseModel):
    type: Literal["LineString"]
    coordinates: list[tuple[float, float]] = Field(description="Longitude, then latitude.")


class Road(BaseModel):
    edge_id: int | str
    name: str | None
    length_m: float
    minutes: float
    pickup_chance: float
    geometry: Line


class Maneuver(BaseModel):
    """In OSRM's words."""

    type: str
    modifier: str


class Step(BaseModel):
    instruction: str
    maneuver: Maneuver
    name: str
    distance_m: float = Field(description="From this manoeuvre to the next.")
    ahead_m: float = Field(description="From the cab to this manoeuvre.")


class Advice(BaseModel, extra="allow"):
    """A cab that is vacant or off the map has a route, and every other key of `irl-dist advise --json`."""

    vehicle: str
    status: str = Field(json_schema_extra=_STATUS)
    position: LastPosition | None
    route: list[Road] = Field(description="It starts with the road that the cab is on.")
    steps: list[Step]
    expected_minutes: float | None = Field(None, description="To a pickup.")
    pickup_chance: float | None = Field(None, description="Along the route.")
    stale: bool | None = Field(None, description="Whether the version's logs are too old to rely on.")
    version: str
    notice: str | None = Field(description="Why the routes are not coordinated, if the version is the cause.")


class CabRoute(BaseModel):
    vehicle: str | None
    status: str = Field(json_schema_extra=_STATUS)
    edge_ids: list[int | str]


class FleetRoutes(BaseModel):
    version: str
    notice: str | None
    cabs: list[CabRoute] = Field(description="In the order asked.")


class Link(BaseModel):
    vehicle: str
    url: str = Field(description="The driver's page, at the address by which this request came.")
    key: str = Field(description="The part after #. As a bearer token it opens this cab's advice.")
    expires: int | None = Field(description="In Unix seconds.")


class Fleet(BaseModel):
    """Each list but the last two has one entry for each known cab."""

    time: float | None = Field(description="The fleet's clock, in Unix seconds.")
    timezone: str
    version: str
    notice: str | None
    stale: bool = Field(description="Whether the version's logs are too old to rely on.")
    replay: Literal["playing", "ended"] | None
    network: str = Field(description="Changes when the numbers of the roads do.")
    vehicle: list[str]
    status: list[str]
    lat: list[float]
    lon: list[float]
    heading: list[float | None]
    age_s: list[float]
    route_start: list[int] = Field(description="Where each cab's route begins in `roads`, and where the last ends.")
    roads: list[int] = Field(description="Numbers of roads, in the order of the version's network.")


def array_of(items: dict[str, Any]) -> dict[str, Any]:
    """The OpenAPI of a request whose body is a batch."""
    schema = {"type": "array", "items": items, "maxItems": MAX_ROWS}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
