"""The real `irl-dist serve` on loopback, and a client for it."""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import quote

from tests.fixtures import ROOT, wait_until
from tests.store.released import HERE

TOKEN = "a-token-for-these-tests-only"
EVENING_S = 1_709_712_000  # the evening after the last day of the small store
ODD_IDS = ["a/b/../c", "two words", "<img src=x onerror=alert(1)>", '"O\'Neil" & co?#%41+', "沪A·12345", "..", "/"]
_ticks = count()


def position(vehicle, **changes):
    """A vacant cab on Ash Avenue, heading east, a moment after the last position that was made."""
    now_s = EVENING_S + next(_ticks) / 100
    return {
        "vehicle": vehicle,
        "time": now_s,
        "lat": HERE[0],
        "lon": HERE[1],
        "occupied": False,
        "heading": 90,
    } | changes


class Answer(NamedTuple):
    status: int
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Service:
    def __init__(self, process, output, token):
        self.process, self._output = process, output
        wait_until(lambda: "Serving" in self.output or process.poll() is not None)
        assert process.poll() is None, self.output
        self.url, port = re.search(r"(http://127\.0\.0\.1:(\d+))", self.output).groups()
        self.port = int(port)
        if not token:
            wait_until(lambda: "Open " in self.output)
        self.token = token or re.search(r"Token: (\S+)", self.output)[1]

    @property
    def output(self):
        return os.pread(self._output.fileno(), 1 << 20, 0).decode()

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=30))

    def ask(self, path, body=None, bearer="", method=None):
        """With the token, unless `bearer` is another or None."""
        headers = {} if bearer is None else {"Authorization": f"Bearer {bearer or self.token}"}
        with self.connect() as connection:
            content = json.dumps(body).encode() if isinstance(body, list | dict) else body
            connection.request(method or ("GET" if body is None else "POST"), path, content, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def post(self, *rows):
        assert self.ask("/v1/positions", list(rows)).json == {"accepted": len(rows), "rejected": []}

    def advice(self, vehicle, bearer=""):
        return self.ask(f"/v1/advice/{quote(vehicle, safe='')}", bearer=bearer)

    def link(self, vehicle):
        return self.ask(f"/v1/links?vehicle={quote(vehicle, safe='')}").json


@contextmanager
def serving(store, *flags, port=0, token=TOKEN):
    command = [sys.executable, "-m", "irl_dist", "serve", *map(str, [store, "--port", port, *flags])]
    with tempfile.TemporaryFile() as output:
        environment = os.environ | {"IRL_DIST_TOKEN": token, "PYTHONPATH": str(ROOT)}
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        try:
            yield Service(process, output, token.strip())
        finally:
            process.kill()
            process.wait()
