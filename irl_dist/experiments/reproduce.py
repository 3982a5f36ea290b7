"""Runs one of the papers' experiments by name."""

from importlib import import_module
from pathlib import Path

from irl_dist.errors import InputError

EXPERIMENTS = ("proposition", "gridworld", "passenger")


def reproduce(name: str, out: str | Path) -> str:
    """Write the experiment's tables and figures into the folder `out`, and return its account."""
    if name not in EXPERIMENTS:
        raise InputError(f"There is no experiment {name!r}. Choose from {', '.join(EXPERIMENTS)}.")
    run = getattr(import_module(f"irl_dist.experiments.{name}"), f"reproduce_{name}")
    folder = Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return f"{run(folder)}\n\nTables and figures are in {out}."
    except OSError as error:
        raise InputError(f"Cannot write to --out {out}: {error}. Give a writable folder.") from error
