import sys
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from irl_dist.cli.directions import print_steps
from irl_dist.cli.options import AsJson, Store, Strategy, Time, Version
from irl_dist.cli.output import print_json
from irl_dist.errors import InputError


def command(
    store: Store,
    lat: Annotated[float | None, typer.Option(help="The cab's latitude.")] = None,
    lon: Annotated[float | None, typer.Option(help="The cab's longitude.")] = None,
    heading: Annotated[float | None, typer.Option(help="Its heading, in degrees clockwise from north.")] = None,
    time: Time = None,
    vehicle: Annotated[str | None, typer.Option(help="Sample a route for this cab, so that cabs spread out.")] = None,
    seed: Annotated[int | None, typer.Option(help="Sample a route with this seed.")] = None,
    positions: Annotated[
        str | None, typer.Option(help="Advise each JSON line of this file, or of standard input for -.")
    ] = None,
    strategy: Strategy = None,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Say where a vacant cab should drive: at --time, or else now."""
    from irl_dist.advice.model import load_model

    if positions is None and (lat is None or lon is None):
        raise InputError("Give the cab's position with --lat and --lon, or a stream of them with --positions.")
    if positions is not None:
        from irl_dist.advice.stream import advise_stream

        # Any line may name any strategy, long after a night has deleted the version's files.
        model = load_model(store, version)
        model.advisor.edition.strategy(strategy)
        try:
            source: Any = sys.stdin.buffer if positions == "-" else open(positions, "rb")  # noqa: PTH123, SIM115
        except OSError as error:
            raise InputError(f"Cannot read --positions {positions}: {error.strerror}. Check the path.") from error
        with source:
            name = f"--positions {positions}"
            for answers in advise_stream(model, source, name, time=time, strategy=strategy, seed=seed):
                sys.stdout.buffer.write(answers)
                sys.stdout.buffer.flush()
        return
    assert lat is not None and lon is not None  # noqa: PT018
    model = load_model(store, version, strategies=[strategy])
    advice = model.advise(lat, lon, time or datetime.now(UTC), heading, strategy=strategy, seed=seed, vehicle=vehicle)
    (print_json if as_json else print_advice)(advice)


def print_advice(advice: Any) -> None:
    if queue := advice.queue:
        unit = " km" if queue.takings_unit == "km" else ""
        print(f"At this queue: {queue.advice}.")
        for words, option in {"Staying": queue.stay, "Going back": queue.go_back}.items():
            if option:
                takings = f"{option.takings_per_hour:,.1f}{unit} of fares an hour"
                print(f"{words} takes about {option.minutes:.0f} min to a passenger, and brings {takings}.")
        print()
    print_steps(advice.steps)
    chance = "" if queue else f"Chance of a pickup on this route: {advice.pickup_chance:.0%}. "
    print(f"{chance}Expected search: {advice.expected_minutes:.1f} min.")
    if stand := advice.stand:
        print(
            f"Wait at the stand {stand.place}: about {stand.wait_minutes:.1f} min, "
            f"against {stand.cruising_minutes:.1f} min of cruising on."
        )
    print(f"Slot {advice.fine_slot}, strategy {advice.strategy}, version {advice.version}.")
    stale = f" The model is stale: that was {advice.age_days:,} days earlier. Train it on newer logs."
    print(f"Trained up to {advice.last_day}.{stale if advice.stale else ''}")
