"""What live advice gains in the three markets, when the dispatcher sees the cabs well or badly."""

import argparse
from datetime import date

from irl_dist.judging.gains import USUAL_SHARES
from irl_dist.judging.live_market import LiveConditions
from irl_dist.store.edition import Edition
from irl_dist.training.live_scoring import live_rows
from irl_dist.training.scoring import Unseen

CASES = {
    "exact": LiveConditions(),
    "noisy": LiveConditions(noise_m=15),
    "poor": LiveConditions(tick_s=60, noise_m=15, has_heading=False),
    "half-heeded": LiveConditions(obedience=0.5),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", help="the model to score")
    parser.add_argument("later_store", help="a store on the same roads, whose later matched days are driven")
    parser.add_argument("--dates", nargs="+", type=date.fromisoformat, help="drive only these days")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--shares", nargs="+", type=float, default=USUAL_SHARES)
    given = parser.parse_args()
    edition, later = Edition.open(given.store), Edition.open(given.later_store)
    unseen = Unseen.of(edition, later.days, [day for day in later.dates if day > edition.dates[-1]])
    dates = [day for day, is_chosen in zip(unseen.activity.days, unseen.chosen, strict=True) if is_chosen]
    days = [dates.index(day) for day in given.dates or dates]
    for case in given.cases:
        for row in live_rows(unseen, edition.strategies[0], given.shares, days, CASES[case]):
            own = row["followers"]
            markets = ", ".join(f"{name} {gain:.1%}" for name, gain in own["gain_by_market"].items())
            print(
                f"{case}, {row['share']:.0%} follow: searches {own['gain']:.1%} shorter ({markets}), "
                f"takings {own['takings_gain']:+.1%}, the whole fleet's searches {row['fleet']['gain']:.1%} shorter",
                flush=True,
            )


if __name__ == "__main__":
    main()
