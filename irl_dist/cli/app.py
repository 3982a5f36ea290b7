"""The `irl-dist` command."""

import atexit
import functools
import gc
import importlib
import inspect
import logging
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from irl_dist.cli import commands
from irl_dist.cli.config import CONFIG
from irl_dist.cli.options import Command, with_flags
from irl_dist.distributed.signals import exit_on_sigterm
from irl_dist.errors import IrlDistError
from irl_dist.terminal import filtered_streams

# Each module of commands/ is a command. The help lists them in the order in which a newcomer meets them.
HELP_ORDER = (
    "demo inspect train advise serve route export report drivers pilot evaluate explain "
    "nightly status versions rollback forget roads match reproduce"
)


def _with_config(command: Command) -> Command:
    @functools.wraps(command)
    def run(*, config: object, **flags: Any) -> None:
        command(**flags)

    run.__signature__ = inspect.signature(command)  # type: ignore[attr-defined]
    return with_flags(run, [CONFIG])


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"irl-dist {version('irl-dist')}")
        raise typer.Exit


def _irl_dist(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the installed release.")
    ] = False,
) -> None:
    """Learn from a taxi fleet's GPS logs where a vacant cab should drive next."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_irl_dist,
        context_settings={"max_content_width": 120},
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    place = {name: number for number, name in enumerate(HELP_ORDER.split())}
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in sorted(names, key=lambda name: place.get(name, len(place))):
        command = importlib.import_module(f"irl_dist.cli.commands.{name}").command
        app.command(name, short_help=command.__doc__)(_with_config(command))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    # Else the idle threads of NumPy's and SciPy's OpenBLAS spin for a tenth of a second each, once loaded.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    atexit.register(gc.freeze)  # The last collections would spend a tenth of a second on Numba's objects.
    with filtered_streams():
        log = logging.getLogger("irl_dist")
        log.handlers = [logging.StreamHandler(sys.stderr)]
        log.setLevel(logging.INFO)
        try:
            with exit_on_sigterm():
                build_app()(args=arguments, prog_name="irl-dist")
        except IrlDistError as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(error.exit_code)
