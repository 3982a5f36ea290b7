from datetime import date

import pytest

from irl_dist.pipeline.gate import check_date, check_trial


def markets(gain, adoption=1.0, measure="markets-1", interval=None):
    return {"measure": measure, "adoption": adoption, "gain": gain, "gain_interval": interval}


def version(gain, last_day="2024-03-20", scoring_days=3, **kind):
    """The lone cab's gain decides nothing, so here it is absurd."""
    trial = {"gain": -1.0, "gain_interval": None, "scoring_days": [""] * scoring_days, "markets": markets(gain, **kind)}
    return {"last_day": last_day, "trial": None if gain is None else trial}


def problems(candidate, current=None, outgoing=None, window_days=28):
    checks = check_trial(candidate, current, outgoing and {"markets": outgoing}, window_days)
    return [check.name for check in checks if check.problem]


def test_only_advice_that_clearly_loses_fails_on_a_first_night():
    assert problems(version(0.0)) == problems(version(-0.02)) == []
    assert problems(version(-0.06)) == ["gain_over_fleet"]
    assert problems(version(-0.06, interval=[-0.15, 0.03])) == []


def test_only_a_drop_beyond_noise_fails_and_fewer_scoring_days_are_noisier():
    assert problems(version(0.05), version(0.08)) == []
    assert problems(version(0.02), version(0.08)) == ["gain_against_current"]
    assert problems(version(0.02, scoring_days=1), version(0.08, scoring_days=1)) == []


def test_a_drop_passes_if_the_current_version_dropped_too_or_is_a_week_old():
    assert problems(version(0.02), version(0.12), markets(0.12)) == ["gain_against_current"]
    assert problems(version(0.02), version(0.12), markets(0.03)) == []
    assert problems(version(0.02), version(0.12, "2024-03-13")) == []


@pytest.mark.parametrize("other", [{"adoption": 0.1}, {"measure": "markets-2"}])
def test_figures_of_another_measure_or_adoption_are_never_compared(other):
    assert problems(version(0.02), version(0.2, **other)) == []
    assert problems(version(0.02), version(0.2), markets(0.0, **other)) == ["gain_against_current"]


def test_a_version_from_before_the_markets_is_no_standard():
    old = {"last_day": "2024-03-20", "trial": {"gain": 0.31, "gain_interval": None, "scoring_days": [""] * 3}}
    assert problems(version(0.02), old) == problems(version(None), old) == []


def test_a_candidate_without_a_trial_fails_only_where_it_could_have_had_one():
    assert problems(version(None)) == problems(version(None), version(None)) == []
    assert problems(version(None), version(0.2)) == ["trial"]
    assert problems(version(None), version(0.2), window_days=3) == []


def test_a_window_may_not_end_before_the_current_versions_last_whole_day():
    fixes = {"2024-03-04": 1000, "2024-03-05": 1000, "2024-03-06": 1000, "2024-03-07": 90, "2025-01-01": 2}
    current = {"days": list(fixes), "logs": {"by_day": {day: {"fixes": count} for day, count in fixes.items()}}}
    assert [bool(check_date(date(2024, 3, day), current)) for day in (5, 6, 7)] == [True, False, False]
