"""What `evaluate` prints."""

from typing import Any

from irl_dist.cli.output import print_table
from irl_dist.cli.pilot_result import print_pilot
from irl_dist.cli.scores import minutes, percent, print_forecasts, print_markets, print_scores

Result = dict[str, Any]


def print_evaluation(result: Result, by_slot: bool) -> None:
    days, strategies, calibration = result["days"], result["strategies"], result["calibration"]
    span = days[0] if len(days) == 1 else f"{len(days)} days, {days[0]} to {days[-1]}"
    print(f"Version {result['version']} on {span}: {strategies['observed']['searches']:,} unseen searches\n")
    print_markets(result["markets"])
    print_scores("A check of sign: one simulated cab with no rivals", strategies)
    if by_slot:
        _print_slots(strategies, result["strategy"])
    print(
        f"Calibration: the fleet's turns take {calibration['simulated_minutes']:.2f} minutes simulated and "
        f"{calibration['observed_minutes']:.2f} observed ({calibration['error']:+.1%}).\n"
    )
    print_forecasts(result["forecasts"])
    _print_agreement(result["agreement"], result["strategy"])
    _print_ordering(**result["ordering"])
    if result["pilot"]:
        print_pilot(result["pilot"])
    for note in result["notes"]:
        print(note)


def _print_slots(strategies: Result, name: str) -> None:
    observed, fleet = (strategies[one]["slots"] for one in ("observed", "fleet"))
    rows = [
        (
            slot,
            *(minutes(one["minutes"]) for one in (observed[slot], fleet[slot], own)),
            percent(own["gain"], own["gain_interval"]),
        )
        for slot, own in strategies[name]["slots"].items()
    ]
    print_table("Minutes by slot", ["Slot", "observed", "fleet", name, "Shorter"], rows)


def _print_agreement(agreement: Result | None, name: str) -> None:
    if not agreement:
        print(f"Real searches: none that agreed with {name} can be compared with one that did not.")
        return
    saved = minutes(agreement["minutes_saved"], agreement["minutes_saved_interval"])
    placebo = minutes(agreement["placebo_minutes_saved"], agreement["placebo_range"])
    print(
        f"Real searches whose first turns agreed with {name} saved {saved} minutes against others "
        f"from the same area and hour. Placebo advice reads {placebo}."
    )


def _print_ordering(reward: Result, constant: Result) -> None:
    if not reward["demonstrators"]:
        print("Real shifts: too few are long enough to test the reward's ordering.")
        return
    print(
        f"Real shifts: the reward puts a good one above a poor one in {percent(reward['share_in_order'])} of "
        f"pairs, among {reward['demonstrators']:,} shifts. "
        f"A constant reward gets {percent(constant['share_in_order'])}."
    )
