"""The league table and the cards of a store's earlier days, against its last days."""

import argparse

import numpy as np

from irl_dist.cli.output import print_table
from irl_dist.coaching.coach import check_instead, coach, compare
from irl_dist.coaching.league import check_league, search_standings, standings
from irl_dist.coaching.table import kinds_of_choice
from irl_dist.learning.demonstrators import excess_minutes
from irl_dist.pipeline.drivers import stored_work
from irl_dist.store.edition import Edition


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--days", type=int, default=6, help="how many of the last days are held out")
    edition = Edition.open((asked := parser.parse_args()).store)
    work = stored_work(edition, "driver")
    activity = work.activity
    late = np.arange(len(activity.days)) >= len(activity.days) - asked.days

    table, waits, rows = search_standings(work, ~late), work.is_wait & late[activity.day], []
    by_hour = np.bincount(work.hour, activity.minutes * waits) / np.maximum(np.bincount(work.hour, waits), 1)
    yardsticks = {
        "All waits, against the same hours and places": search_standings(work, late),
        "All waits, against the same hours": standings(work, waits, activity.minutes - by_hour[work.hour]),
        "Only searches with no gap": standings(work, activity.is_search & late[activity.day], excess_minutes(activity)),
    }
    for name, later in yardsticks.items():
        check = check_league(table, later)
        rows.append((name, check.drivers, f"{check.rank_correlation:.3f}"))
    print_table("The league table against the later days", ["Yardstick", "Drivers", "Rank correlation"], rows)

    rows = []
    for name, kind in kinds_of_choice(work, edition.streets, edition.days.passes()).items():
        # Without the reward, which the store learned from the later days too.
        tips, later = coach(work, kind, ~late).tips, compare(work, kind, late, ~late)
        measures, instead = later.measure(tips.habits), check_instead(later, tips.habits, tips.instead)
        seen = measures.shifts.sum(axis=1) > 0
        costs = [f"{one[seen].mean():.1f}" if seen.any() else "" for one in (tips.cost_min, measures.min_per_shift)]
        rows.append((name, seen.sum(), measures.held[seen].sum(), *costs, f"{instead.held} of {instead.claims}"))
    header = ["Kind", "Claims", "Held", "Minutes a shift, said", "Later", "Better place held"]
    print_table("Habits that would have been told", header, rows)


if __name__ == "__main__":
    main()
