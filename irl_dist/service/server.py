"""The socket and the server."""

import errno
import logging
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack

import uvicorn
from starlette.types import ASGIApp

from irl_dist.errors import InputError

KEEP_ALIVE_S = 75  # Longer than proxies keep an idle connection, or one might send a request as it closes.
GRACE_S = 5  # for the requests under way when the service is told to stop
BACKLOG = 4096  # After a restart, every phone of the fleet connects within two seconds.


def listen(host: str, port: int) -> socket.socket:
    """A listening socket, or an `InputError` that says why there is none."""
    try:
        # Of a name with both kinds of address, such as localhost, that of IPv4.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM), key=lambda found: found[0])
        return socket.create_server(address, family=family, backlog=BACKLOG)
    except (OSError, UnicodeError) as error:
        problem = {
            errno.EADDRINUSE: f"Port {port} of {host} is in use. Stop what listens there, or give another --port.",
            errno.EACCES: f"This account may not listen on port {port}. Give a --port above 1023.",
        }.get(getattr(error, "errno", 0), f"--host {host!r} is no address of this machine. Give one such as 127.0.0.1.")
        raise InputError(problem) from error


def url_of(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run_server(app: ASGIApp, listening: socket.socket, on_ready: Callable[[], object]) -> None:
    """Serve until SIGTERM or Ctrl-C, finish the requests under way, and return."""
    config = uvicorn.Config(
        app,
        http="h11",  # The faster httptools keeps headers of any size, even from a client with no token.
        ws="none",
        lifespan="off",
        log_config=None,
        log_level=logging.ERROR,  # Its warnings are of malformed requests, with which anyone could fill the log.
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_S,
        timeout_graceful_shutdown=GRACE_S,
        backlog=BACKLOG,
    )
    server = uvicorn.Server(config)

    def stop(*_: object) -> None:
        server.should_exit = True

    with ExitStack() as restore:
        # Once it has stopped, Uvicorn raises the signal again, which by default would end the process as a failure.
        for number in (signal.SIGINT, signal.SIGTERM):
            restore.callback(signal.signal, number, signal.signal(number, stop))
        on_ready()
        server.run([listening])
