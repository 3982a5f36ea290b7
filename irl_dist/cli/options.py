"""Flags that commands share."""

import dataclasses
import inspect
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from irl_dist.errors import InputError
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


def _setting_flag(field: dataclasses.Field[Any]) -> inspect.Parameter:
    kind = str | None if "item" in field.metadata else field.type
    return flag(field.name, kind, as_flag(field.default), help=field.metadata["help"], show_default=kind is not bool)


def read_config(context: typer.Context, path: Path | None) -> None:
    """Make a TOML file's keys the defaults of the flags with those names."""
    if path is None:
        return
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read --config {path}: {error}. Give a UTF-8 TOML file.") from error
    commands = context.find_root().command.commands  # type: ignore[attr-defined]
    known = {key for command in commands.values() for key in _keys(command)}
    own = _keys(context.command)
    values = {written.replace("-", "_"): _as_typed(value) for written, value in table.items()}
    for written in table:
        if written.replace("-", "_") not in known:
            raise InputError(f"{path} sets {written!r}, which is no flag. Use the names that --help lists.")
    # Beside other flags of `train`, `roads` is the user's road file, which `export --roads` would overwrite.
    if context.command.name == "export" and values.keys() & (_keys(commands["train"]).keys() - own.keys()):
        del own["roads"]
    # One file may serve several commands.
    context.default_map = {own[key]: value for key, value in values.items() if key in own}


def _keys(command: Any) -> dict[str, str]:
    return {name.lstrip("-").replace("-", "_"): one.name for one in command.params for name in one.opts}


def _as_typed(value: object) -> object:
    """A TOML value as it would be typed after its flag."""
    if isinstance(value, list):
        return ",".join(map(str, value))
    return value if isinstance(value, bool) else str(value)


CONFIG = flag("config", Path | None, None, help="A TOML file of flags.", callback=read_config, is_eager=True)
