"""The `irl-dist` command."""

import functools
import importlib
import inspect
import logging
import pkgutil
import sys
from collections.abc import Sequence
from typing import Any

import typer

from irl_dist.cli import commands
from irl_dist.cli.options import CONFIG, Command, with_flags
from irl_dist.distributed.signals import exit_on_sigterm
from irl_dist.errors import IrlDistError


def _with_config(command: Command) -> Command:
    @functools.wraps(command)
    def run(*, config: object, **flags: Any) -> None:
        command(**flags)

    run.__signature__ = inspect.signature(command)  # type: ignore[attr-defined]
    return with_flags(run, [CONFIG])


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Learn from a taxi fleet's GPS logs where a vacant cab should drive next.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        app.command(module.name)(_with_config(command))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    log = logging.getLogger("irl_dist")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    try:
        with exit_on_sigterm():
            build_app()(args=arguments, prog_name="irl-dist")
    except IrlDistError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
