"""Advice for a stream of positions, as JSON lines."""

import json
import logging
import time as clock
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from irl_dist.advice.model import Model
from irl_dist.errors import InputError, StoreError

log = logging.getLogger(__name__)

REFRESH_S = 30.0


def advise_lines(model: Model, lines: Iterable[bytes | str], **defaults: Any) -> Iterator[dict[str, Any]]:
    """One answer for each line that is not blank. A bad line gets an `error`, and the stream goes on.

    A line holds lat and lon, and may hold heading, time, strategy, seed, vehicle and an id. The last two are echoed.
    """
    refreshed = clock.monotonic()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if clock.monotonic() - refreshed > REFRESH_S:
            refreshed = clock.monotonic()
            try:
                model.refresh()
            except StoreError as error:
                log.warning("Still advising from version %s. %s", model.version, error)
        echo = {}
        try:
            asked = defaults | _parse(line)
            echo = {key: asked[key] for key in ("id", "vehicle") if isinstance(asked.get(key), str | int)}
            options = {key: asked.get(key) for key in ("heading", "strategy", "seed", "vehicle")}
            yield echo | model.advise(asked["lat"], asked["lon"], asked.get("time") or datetime.now(UTC), **options)
        except (InputError, StoreError, OverflowError) as error:
            yield echo | {"line": number, "error": str(error)}


def _parse(line: bytes | str) -> dict[str, Any]:
    try:
        asked = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The line is not JSON: {error}.") from None
    if not isinstance(asked, dict) or not all(isinstance(asked.get(key), int | float | str) for key in ("lat", "lon")):
        raise InputError('The line gives no position. Write it as {"lat": 37.76, "lon": -122.41}.')
    if isinstance(asked.get("heading"), list):
        raise InputError("The line's heading is a list. Give one number.")
    return asked
