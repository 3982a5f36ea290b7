"""The details of a version that can name a cab. They are kept out of its manifest, which any dispatch system reads."""

import copy
from typing import Any

# Paths into the details. A log file is often named for its cab's plate.
PERSONAL = (("revised_ranks",), ("logs", "assumptions"), ("logs", "skipped_files"), ("logs", "damaged_files"))


def split(details: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The details with each personal list or mapping emptied, and what those held, by "outer/inner" key."""
    public, names = copy.deepcopy(details), {}
    for *outer, key in PERSONAL:
        if value := (holder := _holder(public, outer)).get(key):
            names["/".join([*outer, key])], holder[key] = value, type(value)()
    return public, names


def put_back(details: dict[str, Any], names: dict[str, Any]) -> None:
    """Undo `split`, in place."""
    for path, value in names.items():
        *outer, key = path.split("/")
        _holder(details, outer)[key] = value


def _holder(details: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    for key in keys:
        details = details.get(key, {})
    return details
