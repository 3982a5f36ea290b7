"""What `evaluate` prints."""

from typing import Any

from irl_dist.cli.output import print_table
from irl_dist.cli.scores import percent, print_scores

Result = dict[str, Any]


def print_evaluation(result: Result, by_slot: bool) -> None:
    days, strategies, calibration = result["days"], result["strategies"], result["calibration"]
    span = days[0] if len(days) == 1 else f"{len(days)} days, {days[0]} to {days[-1]}"
    print(f"Version {result['version']} on {span}: {strategies['observed']['searches']:,} unseen searches\n")
    print_scores("Simulated searches, for one cab with no competition", strategies)
    if by_slot:
        _print_slots(strategies, result["strategy"])
    print(
        f"Calibration: the fleet's turns take {calibration['simulated_minutes']:.2f} minutes simulated and "
        f"{calibration['observed_minutes']:.2f} observed ({calibration['error']:+.1%}).\n"
    )
    _print_competition(result)
    _print_agreement(result["agreement"], result["strategy"])
    _print_ordering(**result["ordering"])
    if result["pilot"]:
        _print_pilot(result["pilot"])
    for note in result["notes"]:
        print(note)


def _minutes(value: float | None, interval: list[float] | None = None) -> str:
    text = "n/a" if value is None else f"{value:.2f}"
    return f"{text} ({interval[0]:.2f} to {interval[1]:.2f})" if interval else text


def _print_slots(strategies: Result, name: str) -> None:
    observed, fleet = (strategies[one]["slots"] for one in ("observed", "fleet"))
    rows = [
        (
            slot,
            *(_minutes(one["minutes"]) for one in (observed[slot], fleet[slot], own)),
            percent(own["gain"], own["gain_interval"]),
        )
        for slot, own in strategies[name]["slots"].items()
    ]
    print_table("Minutes by slot", ["Slot", "observed", "fleet", name, "Shorter"], rows)


def _print_competition(result: Result) -> None:
    rows = [
        (
            f"{row['adoption']:.0%}",
            *(percent(row[f"{who}_gain"], row[f"{who}_gain_interval"]) for who in ("followers", "fleet")),
            percent(row["share_served"]),
        )
        for row in result["competition"]
    ]
    title = f"With competition: fewer vacant minutes per pickup under {result['strategy']}"
    print_table(title, ["Following", "Followers", "Whole fleet", "Served"], rows)
    replay = result["replay"]
    print(
        f"Calibration: with nobody following, the replay serves {percent(replay['share_served'])} of real "
        f"passengers, at {_minutes(replay['replayed_minutes'])} vacant minutes each against "
        f"{_minutes(replay['observed_minutes'])} observed.\n"
    )


def _print_agreement(agreement: Result | None, name: str) -> None:
    if not agreement:
        print(f"Real searches: none that agreed with {name} can be compared with one that did not.")
        return
    saved = _minutes(agreement["minutes_saved"], agreement["minutes_saved_interval"])
    placebo = _minutes(agreement["placebo_minutes_saved"], agreement["placebo_range"])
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


def _print_pilot(pilot: Result) -> None:
    rows = [
        (
            group,
            period,
            one["cabs"],
            f"{one['searches']:,}",
            _minutes(one["minutes"]),
            percent(one["turns_followed"]),
        )
        for group in ("advised", "others")
        for period, one in pilot[group].items()
    ]
    print()
    title = f"Pilot since {pilot['since']}: {pilot['days_before']} days before and {pilot['days_after']} after"
    print_table(title, ["Group", "Period", "Cabs", "Searches", "Minutes", "Turns followed"], rows)
    saved = _minutes(pilot["minutes_saved"], pilot["minutes_saved_interval"])
    print(f"Advised cabs saved {saved} minutes a search: {percent(pilot['gain'], pilot['gain_interval'])}.")
