"""Flags that commands share."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from irl_dist.settings.fields import as_flag

Command = Callable[..., None]

Store = Annotated[str, typer.Argument(help="The model store: a folder or an s3:// prefix.")]
Traces = Annotated[str, typer.Option(help="The logs: a file, a folder, a glob or an s3:// prefix.")]
OutStore = Annotated[str, typer.Option(help="The model store: a folder or an s3:// prefix.")]
Version = Annotated[str | None, typer.Option(help="A version of the store. Default: the current one.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Time = Annotated[str | None, typer.Option(help="A local time, such as 2008-06-04T21:00. It selects the slot.")]
Strategy = Annotated[str | None, typer.Option(help="combined (the default), rank-irl, demand or fleet.")]


def with_flags(command: Command, flags: list[inspect.Parameter]) -> Command:
    """Show Typer these flags in place of the command's `**settings`."""
    signature = inspect.signature(command)
    own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
    command.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
    command.__annotations__ = {one.name: one.annotation for one in own + flags}
    return command


def flag(name: str, kind: Any, default: object, **option: Any) -> inspect.Parameter:
    annotation = Annotated[kind, typer.Option(**option)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_settings(*groups: type) -> Callable[[Command], Command]:
    """Give a command one flag per field of these groups. Their values arrive in its `**settings`."""
    flags = [_setting_flag(field) for group in groups for field in dataclasses.fields(group)]
    return lambda command: with_flags(command, flags)


def given_flags(context: typer.Context, settings: dict[str, Any]) -> dict[str, Any]:
    """Those that the command line or --config set, even to their defaults."""
    sources = {name: context.get_parameter_source(name) for name in settings}
    return {name: settings[name] for name, source in sources.items() if source and source.name != "DEFAULT"}


def _setting_flag(field: dataclasses.Field[Any]) -> inspect.Parameter:
    kind = str | None if "item" in field.metadata else field.type
    return flag(field.name, kind, as_flag(field.default), help=field.metadata["help"], show_default=kind is not bool)
