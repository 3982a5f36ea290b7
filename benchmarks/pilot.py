"""Placebo pilots on a store's real days: false alarms, spread and power, beside what `pilot` forecasts."""

import argparse

import numpy as np

from irl_dist.cli.output import print_table
from irl_dist.judging.jobs import Jobs
from irl_dist.judging.pilot import measure_saving
from irl_dist.judging.pilot_design import FleetNoise
from irl_dist.store.edition import Edition


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--cabs", type=int, nargs="+", default=[10, 20, 50])
    parser.add_argument("--days", type=int, default=6, help="the last so many play the pilot; no forecast sees them")
    parser.add_argument("--pilots", type=int, default=200)
    asked = parser.parse_args()
    edition = Edition.open(asked.store)
    activity = edition.activity
    jobs, after = Jobs(activity, edition.network), np.arange(len(activity.days)) >= len(activity.days) - asked.days
    noise, rows = FleetNoise.of(activity, int((~after).sum())), []
    for cabs in asked.cabs:
        detectable, outcomes = float(noise.detectable_gain(cabs, asked.days)), []
        for seed in range(asked.pilots):
            advised = np.isin(np.arange(len(activity.vehicles)), noise.draw(cabs, seed))
            shortened = 1 - detectable * (advised[activity.runs.vehicle] & after[activity.day])
            placebo, takings, planted = (
                measure_saving(activity, counted, minutes, advised, after)
                for counted, minutes in (
                    (activity.is_search, activity.minutes),
                    (jobs.is_job, jobs.lost_min),
                    (activity.is_search, activity.minutes * shortened),
                )
            )
            alarms = [np.prod(one.bounds) > 0 for one in (placebo, takings)]
            outcomes.append((placebo.minutes / noise.mean_min, *alarms, planted.bounds[0] > 0))
        gain, alarm, takings_alarm, found = np.transpose(outcomes)
        figures = (
            noise.error(cabs, asked.days),
            gain.std(),
            alarm.mean(),
            takings_alarm.mean(),
            detectable,
            found.mean(),
        )
        rows.append((cabs, *(f"{figure:.1%}" for figure in figures)))
    header = ["Cabs", "Forecast spread", "Spread", "False alarms", "In takings", "Detectable", "Found if planted"]
    print_table(f"{asked.pilots} pilots of {asked.days} days", header, rows)


if __name__ == "__main__":
    main()
