import logging
import os
import secrets
from typing import TYPE_CHECKING, Annotated, Any

import typer

from irl_dist.cli.options import Store, Strategy, given_flags, with_settings
from irl_dist.errors import InputError
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.serving import ServeSettings

if TYPE_CHECKING:
    from irl_dist.service.live import Live

log = logging.getLogger(__name__)

TOKEN_VARIABLE = "IRL_DIST_TOKEN"
SAFE_TOKEN_CHARACTERS = 16  # Fewer, even if they are random, may be within reach of guessing.
MAKE_ONE = "`openssl rand -hex 24` makes a good one"


@with_settings(ServeSettings, LogSettings)
def command(
    context: typer.Context,
    store: Store,
    version: Annotated[str | None, typer.Option(help="Keep to this version. Default: follow the current one.")] = None,
    strategy: Strategy = None,
    seed: Annotated[int, typer.Option(help="The same seed and positions give the same routes.")] = 0,
    **settings: Any,
) -> None:
    """Coordinate the vacant cabs live, over HTTP. The token comes from IRL_DIST_TOKEN, or is made and printed."""
    from irl_dist.pipeline.serve import serve

    chosen = _chosen_token()
    token = chosen or secrets.token_hex(24)

    def announce(url: str, live: "Live") -> None:
        lines = [f"Serving version {live.dispatcher.version} at {url}"]
        if chosen:
            lines.append(f"The office's map is at {url}/ and asks for the token.")
        else:
            lines += [f"Token: {token}", f"Open {url}/#token={token}"]
            lines.append(f"The token and the drivers' links end with this run. To keep them, set {TOKEN_VARIABLE}.")
        print(*lines, sep="\n", flush=True)

    serve(store, token, announce, version=version, strategy=strategy, seed=seed, **given_flags(context, settings))


def _chosen_token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()  # A secret that was saved from a file ends in a line feed.
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} has a character that a header cannot carry. Use ASCII: {MAKE_ONE}.")
    if 0 < len(token) < SAFE_TOKEN_CHARACTERS:
        log.warning("%s is short enough to be guessed. %s.", TOKEN_VARIABLE, MAKE_ONE)
    return token
