"""Advice for a stream of positions, as JSON lines."""

import gc
import json
import logging
import math
import re
import time as clock
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from typing import Any

import numpy as np
import orjson

from irl_dist.advice.advisor import Advisor, Question, route_seed
from irl_dist.advice.model import Model
from irl_dist.advice.moments import clock_s
from irl_dist.arrays import Ints
from irl_dist.errors import InputError, StoreError

log = logging.getLogger(__name__)

REFRESH_S = 30.0  # A look at the store is one small read, but over S3 it takes as long as a thousand answers.
MAX_LINE_BYTES = 65_536  # A position takes about a hundred. This much is also read, and answered, at a time.
MAX_WRITTEN_ROADS = 300_000  # in their slots: a large city's busy ones, in about 100 MB
_LINE_END = re.compile(rb"\n|\r(?=[^\n])")
_C1_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")  # JSON allows these bare, but a terminal may obey them.


def advise_stream(model: Model, source: BufferedIOBase, name: str, **defaults: Any) -> Iterator[bytes]:
    """Answer each line that is not blank with a line of JSON. A bad line gets an `error`, and the stream goes on.

    Parameters
    ----------
    model : Model
        It is refreshed as the stream runs.
    source : binary file
        A line holds lat and lon, and may hold heading, time, strategy, seed, vehicle and id. The last two are echoed.
    name : str
        What messages call the source.
    **defaults
        Values for the lines that lack them.

    Yields
    ------
    bytes
        The answers to all the lines that have arrived, so a file is answered in bulk and a pipe at once.

    Raises
    ------
    InputError
        If the source is not UTF-8 text.
    """
    refreshed, lines_before, written = clock.monotonic(), 0, _WrittenRoads(model.advisor)
    for lines in _arrivals(source, name):
        if clock.monotonic() - refreshed > REFRESH_S:
            refreshed = clock.monotonic()
            try:
                model.refresh()
            except StoreError as error:
                log.warning("Still advising from version %s. %s", model.version, error)
        numbered = {number: line for number, line in enumerate(lines, lines_before + 1) if line.strip()}
        lines_before += len(lines)
        if written.advisor is not model.advisor:
            written = _WrittenRoads(model.advisor)
        with _no_collections():
            text = b"".join(map(_as_line, _answer(written, numbered, defaults)))
        yield _C1_CONTROL.sub(lambda found: b"\\u00%x" % found[1][0], text) if b"\xc2" in text else text


def _arrivals(source: BufferedIOBase, name: str) -> Iterator[list[bytes]]:
    """The lines that have arrived. One that passes the limit is given at once, and the rest of it is dropped."""
    rest, is_dropping, arrived = b"", False, source.read1(MAX_LINE_BYTES)
    if b"\0" in arrived[:4]:
        raise InputError(f"{name} is UTF-16, or not text. Save it as UTF-8, with one JSON object on each line.")
    while arrived:
        if not is_dropping or b"\n" in arrived or b"\r" in arrived or rest.endswith(b"\r"):
            *lines, rest = _LINE_END.split(rest + arrived)
            lines, is_dropping = lines[is_dropping:], is_dropping and not lines
            if not is_dropping and len(rest) > MAX_LINE_BYTES:
                lines, rest, is_dropping = [*lines, rest], rest[-1:], True
            yield lines
        arrived = source.read1(MAX_LINE_BYTES)
    yield [] if is_dropping else [rest]


class _WrittenRoads:
    """Roads are nine tenths of an answer, and most routes share them. So each is written as JSON once."""

    def __init__(self, advisor: Advisor) -> None:
        self.advisor = advisor
        self._known: dict[int, orjson.Fragment] = {}

    def describe(self, roads: Ints, slots: Ints) -> list[orjson.Fragment]:
        if len(self._known) > MAX_WRITTEN_ROADS:
            self._known.clear()
        keys = (slots.astype(np.int64) << 32 | roads).tolist()
        new = np.fromiter(set(keys).difference(self._known), np.int64)
        described = self.advisor.describe(new & 0xFFFFFFFF, new >> 32)
        # orjson's own buffers are several times as large as their text.
        texts = (bytes(memoryview(orjson.dumps(road))) for road in described)
        self._known.update(zip(new.tolist(), map(orjson.Fragment, texts), strict=True))
        return list(map(self._known.__getitem__, keys))


@contextmanager
def _no_collections() -> Iterator[None]:
    """A batch makes thousands of objects and frees them all. Looking for cycles among them would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _as_line(answer: dict[str, Any]) -> bytes:
    return orjson.dumps(answer, option=orjson.OPT_APPEND_NEWLINE)


def _answer(written: _WrittenRoads, lines: dict[int, bytes], defaults: dict[str, Any]) -> list[dict[str, Any]]:
    advisor = written.advisor
    answers: dict[int, dict[str, Any]] = {number: {} for number in lines}
    by_strategy: dict[str | None, dict[int, Question]] = defaultdict(dict)
    for number, line in lines.items():
        try:
            asked = defaults | _parse(line)
            for key in ("id", "vehicle"):
                if isinstance(asked.get(key), str | int):  # orjson takes no huge number or half of a character.
                    answers[number][key] = orjson.Fragment(json.dumps(asked[key]))
            advisor.edition.strategy(asked.get("strategy"))
            question = _as_question(advisor, asked)
            by_strategy[asked.get("strategy") or None][number] = question
        except InputError as error:
            answers[number].update(line=number, error=str(error))
    for strategy, questions in by_strategy.items():
        advised = advisor.advise(list(questions.values()), strategy, describe=written.describe)
        for number, answer in zip(questions, advised, strict=True):
            answers[number].update({"line": number, "error": str(answer)} if isinstance(answer, InputError) else answer)
    return list(answers.values())


def _parse(line: bytes) -> dict[str, Any]:
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"The line is longer than the limit of {MAX_LINE_BYTES:,} bytes. Give one position on each.")
    try:
        asked = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The line is not JSON: {error}.") from None
    if not isinstance(asked, dict):
        raise InputError('The line gives no position. Write it as {"lat": 37.76, "lon": -122.41}.')
    return asked


def _as_question(advisor: Advisor, asked: dict[str, Any]) -> Question:
    try:
        lat, lon = float(asked["lat"]), float(asked["lon"])
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError('The line gives no position. Write it as {"lat": 37.76, "lon": -122.41}.') from None
    try:
        heading = math.nan if asked.get("heading") is None else float(asked["heading"])
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"The heading {asked['heading']!r:.40} is not a number. Give degrees from north.") from None
    local_s = clock_s(advisor.calendar, asked.get("time") or clock.time())
    return Question(lat, lon, heading, local_s, route_seed(asked.get("seed"), asked.get("vehicle"), local_s))
