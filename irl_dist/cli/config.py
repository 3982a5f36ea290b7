"""`--config`: a TOML file of flags, which several commands may share."""

import tomllib
from pathlib import Path
from typing import Any

import typer

from irl_dist.cli.options import flag
from irl_dist.errors import InputError

MAX_BYTES = 256 * 1024  # Room for every flag, with thousands of dates.
# The parser's work grows with the square of a dotted key's parts. No flag's line comes near this many dots.
MAX_DOTS_PER_LINE = 200


def read_config(context: typer.Context, path: Path | None) -> None:
    """Make a TOML file's keys the defaults of the flags with those names. A flag with two names goes by its first."""
    if path is None:
        return
    commands = context.find_root().command.commands  # type: ignore[attr-defined]
    known = {key for command in commands.values() for key in _keys(command)}
    own, context.default_map = _keys(context.command), {}
    for written, value in _read_table(path).items():
        if (key := written.replace("-", "_")) not in known:
            raise InputError(f"{path} sets {written!r}, which is no flag. Use the names that --help lists.")
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, list | dict) for item in items):
            raise InputError(f"{path} nests a table or a list in {written!r}. Give one value, or a flat list.")
        if key in own:
            context.default_map[own[key]] = value if isinstance(value, bool) else ",".join(map(str, items))


def _read_table(path: Path) -> dict[str, Any]:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            problem = f"--config {path} is over the limit of {MAX_BYTES // 1024} KiB. Give a TOML file of flags."
        elif any(line.count(b".") > MAX_DOTS_PER_LINE for line in content.splitlines()):
            problem = f"--config {path} has a line with over {MAX_DOTS_PER_LINE} dots. Give plain keys, nested in none."
        else:
            return tomllib.loads(content.decode("utf-8-sig"))
    except RecursionError:
        problem = f"--config {path} is nested too deeply. Give each flag one value, or a flat list."
    except (OSError, ValueError) as error:
        problem = f"Cannot read --config {path}: {error}. Give a UTF-8 TOML file."
    raise InputError(problem)


def _keys(command: Any) -> dict[str, str]:
    return {one.opts[0].lstrip("-").replace("-", "_"): one.name for one in command.params}


CONFIG = flag("config", Path | None, None, help="A TOML file of flags.", callback=read_config, is_eager=True)
