"""Runs one of the papers' experiments by name."""

import shutil
import tempfile
from importlib import import_module
from pathlib import Path

from irl_dist.errors import InputError
from irl_dist.files import Output, head


def _table(header: str) -> Output:
    return Output("an experiment's table", lambda path: head(path).startswith(header.encode()))


# Matplotlib leaves no mark of who called it, so a figure is known by that library's and by the tables beside it.
_FIGURE = Output("an experiment's figure", lambda path: b"Software\0Matplotlib" in head(path) and _has_tables(path))

EXPERIMENTS = {
    "proposition": {"proposition.csv": _table("reward,expert is optimal,"), "proposition.png": _FIGURE},
    "gridworld": {
        "gridworld.csv": _table("trajectories,method,performance,"),
        "gridworld-trials.csv": _table("method,trajectories,seed,"),
        "gridworld-rewards.png": _FIGURE,
        "gridworld-performance.png": _FIGURE,
    },
    "passenger": {
        "passenger-steps.csv": _table("method,step,"),
        "passenger-automatic.csv": _table("step,"),
        "passenger-single-rewards.csv": _table("method,heeds,"),
        "passenger-network.png": _FIGURE,
        "passenger-policies.png": _FIGURE,
    },
}


def reproduce(name: str, out: str | Path) -> str:
    """Run one of the papers' experiments.

    Parameters
    ----------
    name : str
        "proposition", "gridworld" or "passenger".
    out : path
        The folder for its tables and figures. They replace only those of an earlier run.

    Returns
    -------
    str
        An account of the results.
    """
    if name not in EXPERIMENTS:
        raise InputError(f"There is no experiment {name!r}. Choose from {', '.join(EXPERIMENTS)}.")
    run = getattr(import_module(f"irl_dist.experiments.{name}"), f"reproduce_{name}")
    for file, kind in EXPERIMENTS[name].items():
        kind.check(Path(out, file))
    with tempfile.TemporaryDirectory() as folder:
        account = run(Path(folder))
        for made in sorted(Path(folder).iterdir()):
            with EXPERIMENTS[name][made.name].replacing(Path(out, made.name)) as scratch:
                shutil.copyfile(made, scratch)
    return f"{account}\n\nTables and figures are in {out}."


def _has_tables(figure: Path) -> bool:
    files = next(files for files in EXPERIMENTS.values() if figure.name in files)
    return any(kind.is_at(figure.with_name(file)) for file, kind in files.items() if kind is not _FIGURE)
