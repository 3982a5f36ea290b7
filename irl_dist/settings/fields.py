"""Declaring settings, and dealing keywords out to their groups."""

import dataclasses
import os
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from irl_dist.errors import InputError

T = TypeVar("T")


def setting(default: T, description: str) -> T:
    """A dataclass field whose description is its flag's help."""
    return dataclasses.field(default=default, metadata={"help": description})


def require(holds: bool, name: str, value: object, remedy: str) -> None:
    """Refuse a setting's value, by the name of its flag."""
    if not holds:
        raise InputError(f"--{name.replace('_', '-')} is {value!r}: {remedy}.")


def split_settings(keywords: Mapping[str, Any], *groups: type) -> tuple[Any, ...]:
    """One instance of each group, filled from the keywords that it declares."""
    names = [{field.name for field in dataclasses.fields(group)} for group in groups]
    known = set().union(*names)
    for unknown in sorted(keywords.keys() - known):
        hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(unknown, known, n=1))
        raise InputError(f"There is no setting {unknown!r}.{hint}")
    return tuple(
        group(**{name: _plain(keywords[name]) for name in own & keywords.keys()})
        for group, own in zip(groups, names, strict=True)
    )


def _plain(value: Any) -> Any:
    """Python callers may give a path or a list where a flag takes text."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
