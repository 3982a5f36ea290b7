import numpy as np
import pytest

from irl_dist.judging.pilot_design import FleetNoise

CABS, DAYS, SEARCHES, MEAN_MIN = 400, 12, 20, 10.0


def noise_of(daily_min):
    searches = np.where(np.isnan(daily_min), 0.0, SEARCHES)
    return FleetNoise(searches, np.nan_to_num(daily_min) * SEARCHES, MEAN_MIN, search_variance=1.0)


@pytest.mark.parametrize("drift_min", [0, 1])
def test_the_forecast_error_is_the_spread_of_placebo_pilots_on_later_days(drift_min):
    """Cabs differ in skill, which cancels. Every six days they may change drivers, which does not."""
    random = np.random.default_rng(0)
    drift = np.repeat(random.normal(0, drift_min, (CABS, 3)), 6, axis=1)
    daily_min = random.normal(0, 3, (CABS, 1)) + drift + random.normal(0, 2, drift.shape)
    noise, change = noise_of(daily_min[:, :DAYS]), daily_min[:, DAYS:].mean(axis=1) - daily_min[:, :DAYS].mean(axis=1)
    draws = [noise.draw(20, seed) for seed in range(500)]
    gains = [(change[cabs].mean() - np.delete(change, cabs).mean()) / MEAN_MIN for cabs in draws]
    assert noise.error(20, 6) == pytest.approx(np.std(gains), rel=0.2)


def test_regular_cabs_have_equal_chances_and_each_draw_is_more_even_than_chance():
    skill_min = np.random.default_rng(0).normal(0, 3, 42)
    daily_min = np.repeat(skill_min[:, None], DAYS, axis=1)
    daily_min[0, 4:] = daily_min[1, :-1] = np.nan  # One cab was sold, and one has only just come.
    draws = np.array([noise_of(daily_min).draw(9, seed) for seed in range(2000)])
    assert (np.diff(draws) > 0).all()
    assert np.bincount(draws.ravel()) / 2000 == pytest.approx([0, 0] + [9 / 40] * 40, abs=0.035)
    assert skill_min[draws].mean(axis=1).std() < 0.7 * skill_min.std() / np.sqrt(9)
