"""What every request passes first: who may ask, and how much may be sent. A new route is closed unless listed here."""

import asyncio
from contextlib import suppress

import orjson
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from irl_dist.service.access import Access

MAX_BODY_BYTES = 4 << 20  # The largest batch, at 200 bytes a row.
MAX_BODY_S = 30.0  # Positions that take longer to arrive are of no use.
# A socket that is closed with unread data is reset, and its client then loses the refusal.
LINGER_S = 2.0

OPEN_PATHS = frozenset({"/healthz", "/", "/driver"})  # The pages hold no data until they are given a token or a key.
ADVICE_PATH = "/v1/advice"
CAB = "irl_dist.cab"  # In the scope of a request that came with a driver's key: the one cab that it may ask about.

UNAUTHORIZED = "Send the header `Authorization: Bearer TOKEN`. A driver's key opens only that cab's advice."
TOO_LARGE = f"The body is over the limit of {MAX_BODY_BYTES >> 20} MiB. Send smaller batches."
TOO_SLOW = f"The body did not arrive within {MAX_BODY_S:.0f} s."

_ALWAYS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_private(message: Message) -> None:
            if "status" in message:
                message["headers"] = [*message["headers"], *_ALWAYS]
            await send(message)

        headers = dict(scope["headers"])
        if not self._admits(scope, headers.get(b"authorization", b"")):
            await _refuse(401, UNAUTHORIZED, receive, send_private)
        elif int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            await _refuse(413, TOO_LARGE, receive, send_private)
        elif scope["method"] == "POST":
            await self._pass_whole_body(scope, receive, send_private)
        else:
            await self._app(scope, receive, send_private)

    def _admits(self, scope: Scope, authorization: bytes) -> bool:
        scheme, _, offered = authorization.partition(b" ")
        offered = offered.strip() if scheme.lower() == b"bearer" else b""
        if self._access.is_token(offered):
            return True
        if scope["method"] not in ("GET", "HEAD"):
            return False
        if scope["path"] == ADVICE_PATH or scope["path"].startswith(f"{ADVICE_PATH}/"):
            scope[CAB] = self._access.cab_of(offered)
            return scope[CAB] is not None
        return scope["path"] in OPEN_PATHS

    async def _pass_whole_body(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A body in chunks states no length, so it is counted as it comes."""
        body = bytearray()
        message: Message = {"more_body": True}
        try:
            async with asyncio.timeout(MAX_BODY_S):
                while message.get("more_body") and len(body) <= MAX_BODY_BYTES:
                    body += (message := await receive()).get("body", b"")
        except TimeoutError:
            await _refuse(408, TOO_SLOW, receive, send)
            return
        waiting = [{"type": "http.request", "body": bytes(body)}]

        async def receive_whole() -> Message:
            return waiting.pop() if waiting else await receive()

        if len(body) > MAX_BODY_BYTES:
            await _refuse(413, TOO_LARGE, receive, send)
        elif message["type"] == "http.request":  # Else the client has gone.
            await self._app(scope, receive_whole, send)


async def _refuse(status: int, detail: str, receive: Receive, send: Send) -> None:
    """Answer at once, discard what the client still sends for a moment, and hang up."""
    body = orjson.dumps({"detail": detail})
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    headers += [(b"connection", b"close"), *[(b"www-authenticate", b"Bearer")] * (status == 401)]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(LINGER_S):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
