"""The live service: one process that holds a dispatcher, answers HTTP and keeps up with a store. It starts no Ray."""

import gc
import ipaddress
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any

from irl_dist.advice.dispatcher import Dispatcher
from irl_dist.advice.model import load_model
from irl_dist.errors import InputError
from irl_dist.files import Location
from irl_dist.service.app import build_app
from irl_dist.service.live import Live
from irl_dist.service.replay import Recording, Replay
from irl_dist.service.server import GRACE_S, listen, run_server, url_of
from irl_dist.settings.fields import require, split_settings
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.serving import ServeSettings

log = logging.getLogger(__name__)


def serve(
    store: Location,
    token: str,
    on_ready: Callable[[str, Live], object],
    *,
    version: str | None = None,
    strategy: str | None = None,
    seed: int = 0,
    **settings: Any,
) -> None:
    """Serve until SIGTERM or Ctrl-C. Call it in the main thread.

    Parameters
    ----------
    store : path or str
        A folder or an s3:// prefix.
    token : str
        What clients must send as their bearer token.
    on_ready : callable
        Is given the service's address and its state, once it can answer.
    version : str, optional
        Keep to this version. By default each version that becomes current is taken up.
    strategy, seed
        As for `Dispatcher`.
    **settings
        The other flags of `irl-dist serve`, with underscores. Log settings that are not given are the training's.
    """
    asked, _ = split_settings(settings, ServeSettings, LogSettings)
    # A port in use is told before the slow work. Until that is done, connections are refused and not left waiting.
    listen(asked.host, asked.port).close()
    model = load_model(store, version, strategies=[strategy])
    live = Live(Dispatcher(model, strategy=strategy, seed=seed, max_cabs=asked.max_cabs))
    given = {name: value for name, value in settings.items() if not hasattr(asked, name)}
    replay = None if asked.replay is None else _prepare_replay(live, asked.replay, asked.replay_from, given)
    live.warm_up(strategy)
    app = build_app(live, token)
    gc.freeze()  # A full collection of the libraries' objects would hold up requests for a tenth of a second.
    with listen(asked.host, asked.port) as listening, ExitStack() as threads:
        if not ipaddress.ip_address(listening.getsockname()[0]).is_loopback:
            log.warning("Other machines can connect, and HTTP is not encrypted. Let them come through a TLS proxy.")
        threads.enter_context(_meanwhile(live.follow_store, asked.refresh_s))
        if replay:
            threads.enter_context(_meanwhile(replay.play, asked.replay_speed))
        run_server(app, listening, lambda: on_ready(url_of(listening), live))


def _prepare_replay(live: Live, traces: str, start: str | None, given: dict[str, Any]) -> Replay:
    from irl_dist.traces.batches import vehicle_batches
    from irl_dist.traces.logs import plan_logs
    from irl_dist.training.later_logs import log_settings

    edition = live.dispatcher.model.advisor.edition
    log.info("Reading %s", traces)
    plan = plan_logs(traces, log_settings(edition, traces, given))
    if not (recording := Recording((fixes for fixes, _ in vehicle_batches(plan)), edition.store.forgotten())):
        raise InputError(f"No fix of --replay {traces} is left after cleaning. `irl-dist inspect` shows why.")
    start_s = recording.busy_time_s()
    if start:
        busy = f"{datetime.fromtimestamp(start_s, live.zone):%Y-%m-%dT%H:%M}"
        start_s = recording.next_time_s(live.unix_s(start))
        require(start_s < float("inf"), "replay_from", start, f"the logs end before that; try {busy}")
    replay = Replay(recording, live, start_s)
    if live.feed_age_s is None:
        raise InputError(f"The cabs of --replay {traces} are far from this store's roads. Replay its own city's logs.")
    log.info("Replaying from %s.", f"{datetime.fromtimestamp(start_s, live.zone):%A %Y-%m-%d %H:%M}")
    return replay


@contextmanager
def _meanwhile(work: Callable[[float, threading.Event], None], pace: float) -> Iterator[None]:
    """A thread that is told to stop at the block's end. One that hangs on a store does not keep the process alive."""
    stopped = threading.Event()
    thread = threading.Thread(target=work, args=(pace, stopped), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(GRACE_S)
