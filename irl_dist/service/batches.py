"""Requests about many cabs: a JSON array goes in, and each row is answered by itself."""

import asyncio
import json
from contextlib import suppress
from typing import Any

import numpy as np
from fastapi import HTTPException

from irl_dist.advice.positions import REASONS, as_ids
from irl_dist.advice.tracking import Verdict
from irl_dist.service.live import Live

MAX_ROWS = 20_000  # Other requests wait while a batch is taken, and this many take under a tenth of a second.
LONG_ROWS = 1000  # Reading more takes so long that waiting requests get a turn before the rows are taken.
TURN_S = 0.001  # the shortest sleep of the event loop
COLUMNS = ("vehicle", "time", "lat", "lon", "occupied", "heading")
POSITIONS = '[{"vehicle": "17", "time": 1212638400, "lat": 37.76, "lon": -122.41, "occupied": false}]'
NO_OBJECT = "bad_row", "Give each position as an object with vehicle, time, lat, lon and occupied."
_WHY = {verdict.value: (verdict.name.lower(), words) for verdict, words in REASONS.items()}
REASON_NAMES = [NO_OBJECT[0], *(name for verdict, (name, _) in _WHY.items() if verdict != Verdict.TAKEN)]


async def take_positions(live: Live, body: bytes) -> dict[str, Any]:
    """Pass a batch to the dispatcher, and say which rows it did not take, and why."""
    rows = _read_array(body, POSITIONS)
    objects = [row if type(row) is dict else {} for row in rows]
    columns: dict[str, Any] = {name: [row.get(name) for row in objects] for name in COLUMNS}
    if str in set(map(type, columns["time"])):
        columns["time"] = [_unix_s(cell, live) for cell in columns["time"]]
    if len(rows) > LONG_ROWS:
        await asyncio.sleep(TURN_S)
    verdicts = live.update(**columns)
    refused = np.flatnonzero(verdicts).tolist()
    rejected = []
    for index, vehicle in zip(refused, as_ids([columns["vehicle"][index] for index in refused]), strict=True):
        reason, detail = _WHY[verdicts[index]] if type(rows[index]) is dict else NO_OBJECT
        rejected.append({"index": index, "vehicle": vehicle or None, "reason": reason, "detail": detail})
    return {"accepted": len(rows) - len(rejected), "rejected": rejected}


def give_routes(live: Live, body: bytes) -> dict[str, Any]:
    """Advise the cabs that a body lists, with edge ids alone."""
    vehicles = as_ids(_read_array(body, '["17", "18"]'))
    advice = live.dispatcher.advise(vehicles)
    cabs = zip(vehicles, advice.status, advice.routes.to_pylist(), strict=True)
    return {
        "version": advice.version,
        "notice": advice.notice,
        "cabs": [{"vehicle": vehicle or None, "status": status, "edge_ids": route} for vehicle, status, route in cabs],
    }


def _read_array(body: bytes, example: str) -> list[Any]:
    try:
        # Not orjson, which would refuse a whole batch for one NaN, as Python's clients write a missing number.
        rows = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not JSON: {error}. Send an array such as {example}.") from None
    if not isinstance(rows, list):
        raise HTTPException(400, f"The body is no JSON array. Send one such as {example}.")
    if len(rows) > MAX_ROWS:
        raise HTTPException(413, f"The batch has {len(rows):,} rows, over the limit of {MAX_ROWS:,}. Split it.")
    return rows


def _unix_s(cell: Any, live: Live) -> Any:
    """Of ISO 8601 with a time of day. Anything else is left as it is."""
    if isinstance(cell, str) and ":" in cell:
        with suppress(ValueError, OverflowError):
            return live.unix_s(cell)
    return cell
