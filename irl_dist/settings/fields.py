"""Declaring settings, and dealing keywords out to their groups."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from irl_dist.errors import InputError

T = TypeVar("T")


def setting(default: T, description: str) -> T:
    """A dataclass field whose description is its flag's help."""
    return dataclasses.field(default=default, metadata={"help": description})


def list_setting(
    default: tuple[T, ...], description: str, item: Callable[[str], T], remedy: str = "part its items by commas"
) -> tuple[T, ...]:
    """A field that users write as a list or as text with commas. `item` reads one item, or raises ValueError."""
    return dataclasses.field(default=default, metadata={"help": description, "item": item, "remedy": remedy})


@dataclasses.dataclass(frozen=True)
class Settings:
    """A group of settings. Lists and paths are typed here, once, however they were given."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if "item" in field.metadata:
                text = "" if as_flag(value) is None else str(as_flag(value))
                try:
                    value = tuple(field.metadata["item"](item.strip()) for item in text.split(",")) if text else ()
                except ValueError:
                    require(False, field.name, text, field.metadata["remedy"])
            object.__setattr__(self, field.name, os.fspath(value) if isinstance(value, os.PathLike) else value)
        self.check()

    def check(self) -> None:
        """Refuse values that make no sense, with `require`."""

    def as_flags(self) -> dict[str, Any]:
        """Each setting as it is typed after its flag, which is also how manifests hold it."""
        return {field.name: as_flag(getattr(self, field.name)) for field in dataclasses.fields(self)}


def as_flag(value: object) -> object:
    """A list as text with commas, or None if it is empty. Anything else as it is."""
    return ",".join(map(str, value)) or None if isinstance(value, list | tuple) else value


def require(holds: bool, name: str, value: object, remedy: str) -> None:
    """Refuse a setting's value, by the name of its flag."""
    if not holds:
        raise InputError(f"--{name.replace('_', '-')} is {as_flag(value)!r}: {remedy}.")


def split_settings(keywords: Mapping[str, Any], *groups: type[Settings]) -> tuple[Any, ...]:
    """One instance of each group, filled from the keywords that it declares."""
    names = [{field.name for field in dataclasses.fields(group)} for group in groups]
    known = set().union(*names)
    for unknown in sorted(keywords.keys() - known):
        hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(unknown, known, n=1))
        raise InputError(f"There is no setting {unknown!r}.{hint}")
    return tuple(
        group(**{name: keywords[name] for name in own & keywords.keys()})
        for group, own in zip(groups, names, strict=True)
    )
