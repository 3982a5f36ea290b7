"""The league table: each driver's mean against the fleet's, shrunk towards it where it rests on little.

A driver's true mean is taken to be drawn from N(0, T²), and their measured one to differ from it with a variance v.
The estimate is the measured mean times b = T² / (T² + v), and its variance is b·v. Good and bad days come whole, so v
is found from how the driver's days differ.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import spearmanr

from irl_dist.arrays import Bools, Floats
from irl_dist.coaching.work import Work

PRIOR_DAYS = 4.0  # A driver's own spread from day to day counts as much as the fleet's once it rests on this many.
MIN_CHECKED_SEARCHES = 20  # in each period; with fewer, a driver's later figure is no yardstick
MIN_CHECKED_DRIVERS = 5
FALSE_ALARMS = 0.05  # how often a claim that is not so may pass its check


class Standings(NamedTuple):
    """Each is [drivers]."""

    mean: Floats  # shrunk
    reach: Floats  # from the mean to either end of its 95% interval
    measured: Floats  # not shrunk; 0 with no runs
    runs: Floats


class LeagueCheck(NamedTuple):
    """How the table of the earlier days foretold the later ones."""

    drivers: int
    rank_correlation: float | None
    holds: bool


def standings(work: Work, counted: Bools, values: Floats) -> Standings:
    """The drivers' means of `values`, which are by run and have a mean of about 0 over the counted runs."""
    counts, sums = work.by_day(counted), work.by_day(counted, values)
    runs = counts.sum(axis=1)
    measured = sums.sum(axis=1) / np.maximum(runs, 1)
    scatter = ((sums - counts * measured[:, None]) ** 2 / np.maximum(counts, 1)).sum(axis=1)
    freedom = np.maximum((counts > 0).sum(axis=1) - 1, 0)
    usual = max(scatter.sum() / max(freedom.sum(), 1), values[counted].var() if counted.any() else 0)
    if not usual:
        return Standings(0 * measured, 0 * measured, measured, runs)
    variance = (scatter + PRIOR_DAYS * usual) / (freedom + PRIOR_DAYS) / np.maximum(runs, 1)
    between = _variance_between(measured[runs > 0], usual / runs[runs > 0])
    trust = between / (between + variance)
    return Standings(trust * measured, ndtri(0.975) * np.sqrt(trust * variance), measured, runs)


def search_standings(work: Work, days: Bools) -> Standings:
    """By extra minutes from drop-off to pickup, on these days alone."""
    counted = work.is_wait & days[work.activity.day]
    return standings(work, counted, work.extra_min(counted))


def best_third(table: Standings) -> Bools:
    """[drivers]: those with whom the others' habits are compared."""
    return (table.runs > 0) & (table.mean <= np.quantile(table.mean[table.runs > 0], 1 / 3))


def check_league(earlier: Standings, later: Standings) -> LeagueCheck:
    both = np.minimum(earlier.runs, later.runs) >= MIN_CHECKED_SEARCHES
    drivers = int(both.sum())
    if drivers < MIN_CHECKED_DRIVERS or not (np.ptp(earlier.mean[both]) and np.ptp(later.measured[both])):
        return LeagueCheck(drivers, None, False)
    correlation, chance = spearmanr(earlier.mean[both], later.measured[both], alternative="greater")
    return LeagueCheck(drivers, float(correlation), bool(chance < FALSE_ALARMS))


def _variance_between(measured: Floats, variance: Floats) -> float:
    """T², by weighted moments. It is at least its own error, or a few alike drivers would seem to be known exactly."""
    weight = 1 / variance
    return float(max(np.sum(weight * measured**2) - len(measured), np.sqrt(2 * len(measured))) / weight.sum())
