import numpy as np
import pytest

from irl_dist.traces.cab_faults import FROZEN, INVERTED, STUCK, find_faults, of_cabs
from irl_dist.traces.fixes import METRES_PER_DEGREE, Fixes

HOUR = 3600


def day_of_a_cab(step_s):
    """Twelve hours, half of them occupied: fares of 20 minutes, searches of 10, and three hours in the depot."""
    time_s = np.arange(0, 12 * HOUR, step_s, dtype=float)
    working = time_s < 9 * HOUR
    state = working & (time_s % 1800 >= 600)
    metres = np.cumsum(np.where(state, 9, 6) * working * step_s) + np.random.default_rng(0).normal(0, 7, len(time_s))
    return time_s, metres / METRES_PER_DEGREE, state.astype(np.int8)


def fleet(*cabs):
    time_s, lon, state = map(np.concatenate, zip(*cabs, strict=True))
    start = np.cumsum([0, *(len(cab[0]) for cab in cabs)])
    return Fixes([f"cab {number}" for number in range(len(cabs))], start, time_s, lon, 0 * lon, state, fare=lon + 1)


def reasons(*cabs, trusts_flag=False):
    fixes = fleet(*cabs)
    return find_faults(fixes, np.ones(len(fixes), bool), trusts_flag).reason.tolist()


@pytest.mark.parametrize("step_s", [2, 60, 200])
def test_each_fault_is_told_from_a_sound_and_a_parked_cab_at_any_rate_of_fixes(step_s):
    time_s, lon, state = day_of_a_cab(step_s)
    drift = np.random.default_rng(1).normal(0, 7 / METRES_PER_DEGREE, len(lon))
    cabs = [
        ("", lon, state),
        ("", drift, 0 * state),
        (INVERTED, lon, 1 - state),
        (STUCK, lon, 0 * state),
        (STUCK, lon, state | (time_s > 4 * HOUR)),
        (FROZEN, 0 * lon, 0 * state),
        (FROZEN, drift, 0 * state + 1),
        (FROZEN, np.where(time_s < 4 * HOUR, lon, lon[np.searchsorted(time_s, 4 * HOUR)]), state),
    ]
    assert reasons(*((time_s, *cab[1:]) for cab in cabs)) == [cab[0] for cab in cabs]


def test_a_trusted_flag_is_never_inverted_and_a_long_wait_with_a_passenger_is_no_fault():
    time_s, lon, state = day_of_a_cab(60)
    assert reasons((time_s, lon, 1 - state), trusts_flag=True) == [""]
    assert reasons((time_s, lon, state | ((time_s > 9 * HOUR) & (time_s < 10.2 * HOUR)))) == [""]


def test_only_a_days_own_fixes_count_and_frozen_cabs_are_no_evidence_on_its_flag():
    time_s, lon, state = day_of_a_cab(60)
    fixes = fleet((time_s, lon, state), (time_s, 0 * lon, 0 * state + 1), (time_s + 12 * HOUR, 0 * lon, state))
    faults = find_faults(fixes, fixes.time_s < 12 * HOUR, False)
    assert faults.reason.tolist() == ["", FROZEN, ""]
    assert (faults.counts["cabs"], faults.counts["frozen_fixes"]) == (2, 720)
    assert faults.counts["standing_occupied_s"] == 0
    assert faults.counts["standing_vacant_s"] == pytest.approx(3 * HOUR, abs=120)
    rest = fleet((time_s, lon, state), (time_s + 12 * HOUR, 0 * lon, state))
    rest.vehicles[1] = "cab 2"
    assert of_cabs(fixes, faults.reason == "").fingerprint() == rest.fingerprint()
