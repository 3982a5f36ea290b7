"""The one sentence with which an explanation opens."""

from typing import Any

GUESS = "always going straight"


def conclude(found: dict[str, Any]) -> str:
    """Name the habits that a result shows, or say that it shows none.

    Parameters
    ----------
    found : dict
        With the keys `subject`, `rewards`, `held_out`, `held_out_days`, `gain` and `habits` of a result.

    Returns
    -------
    str
        One sentence. It holds the user's names for cabs and rewards as they were given.
    """
    nothing, days = f"Nothing was found for {found['subject']}", len(found["held_out_days"])
    if not days:
        return f"{nothing}: its decisions fall on too few days to test a habit on an unseen one."
    mix, guess = (f"{found['held_out'][name]:.1%}" for name in ("explained", "straightest"))
    unseen = f"on {days} unseen day{'s' * (days > 1)}"
    if not found["gain"]["clear"]:
        return (
            f"{nothing}: {unseen} the best mix of habits foresees {mix} of the drivers' decisions, "
            f"which does not clearly beat the {guess} of {GUESS}."
        )
    preferred = _listed([found["rewards"][name] for name in found["habits"]] or ["a mix of several things"])
    return (
        f"In {found['subject']}, drivers prefer {preferred}: {unseen} their habits foresee {mix} of their "
        f"decisions, against {guess} for {GUESS}."
    )


def _listed(phrases: list[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last
