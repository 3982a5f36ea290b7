import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irl_dist.traces.clean import clean
from irl_dist.traces.tally import Tally
from tests.traces.sample_logs import START_S, as_rows, fleet

RATES_S = [1, 15, 60, 120]


def table(rows):
    vehicle, time_s, lon, lat, state = zip(*rows, strict=True)
    columns = {"vehicle": pa.array(vehicle).dictionary_encode(), "time_ms": np.array(time_s) * 1000}
    return pa.table(columns | {"lon": lon, "lat": lat, "state": np.array(state, np.int8)})


def cleaned(rows, counted_ms=None):
    fixes, tally = clean(table(rows), counted_ms)
    return as_rows(fixes), tally


def moved(rows, positions, degrees=0.2):
    return [(*row[:3], row[3] + degrees * (at in positions), row[4]) for at, row in enumerate(rows)]


def track(states, step_s, m_per_s=4):
    return [
        ("a", START_S + at * step_s, 10.0, at * step_s * m_per_s / 111e3, int(one)) for at, one in enumerate(states)
    ]


def test_duplicates_clashes_and_a_cab_with_one_fix_are_counted_apart():
    truth = fleet()
    rows, tally = cleaned([*truth[:3], *moved(truth[9:10], [0], 1e-4), *truth[::-1], *fleet(["x"], 1)])
    assert rows == truth
    assert tally.dropped == {"duplicate": 3, "another fix at the same time": 1, "lone fix": 1}


@pytest.mark.parametrize("step_s", RATES_S)
@pytest.mark.parametrize("spikes", [[9], [9, 12], [9, 10]])
def test_spikes_go_and_their_neighbours_stay(step_s, spikes):
    truth = fleet(["a"], step_s=step_s)
    rows, tally = cleaned(moved(truth, spikes))
    assert rows == [row for at, row in enumerate(truth) if at not in spikes]
    assert tally.dropped == {"spike": len(spikes)}


@pytest.mark.parametrize("step_s", RATES_S)
def test_fast_driving_a_u_turn_and_a_lasting_jump_are_no_spikes(step_s):
    rows = [(*row[:3], min(at, 20 - at) * step_s * 36 / 111e3, 0) for at, row in enumerate(track("0" * 30, step_s))]
    rows = moved(rows, range(20, 30))
    assert cleaned(rows)[0] == rows


def test_two_cabs_under_one_id_leave_no_zigzag():
    rows, tally = cleaned(moved(fleet(["a"], 90), range(30, 60, 3)))
    assert [(row[1] - START_S) // 60 for row in rows] == [*range(30), *range(58, 90)]
    assert tally.dropped == {"spike": 10, "among many spikes": 18}


@pytest.mark.parametrize(
    ("logged", "step_s", "m_per_s", "right"),
    [
        ("11011", 1, 4, "11111"),
        ("11011", 60, 25, "11111"),
        ("00100", 60, 4, "00000"),
        ("11011", 60, 4, "11011"),  # a quick next fare
        ("00100", 120, 4, "00100"),  # a short fare
        ("001100", 60, 4, "001100"),
        ("00200", 1, 4, "00200"),
    ],
)
def test_a_state_of_one_fix_is_mended_only_if_it_cannot_be_real(logged, step_s, m_per_s, right):
    rows, tally = cleaned(track(logged, step_s, m_per_s))
    assert rows == track(right, step_s, m_per_s)
    assert tally.mended.total() == (logged != right)


def test_no_rows_give_no_fixes():
    fixes, tally = clean(table(fleet()).filter(np.zeros(180, bool)))
    assert (len(fixes), fixes.vehicles, fixes.vehicle_start.tolist(), tally) == (0, [], [0], Tally())


def messy(seed):
    random = np.random.default_rng(seed)
    time_s = START_S + random.choice([0, 3, 30, 60, 700], 600, p=[0.1, 0.2, 0.3, 0.38, 0.02]).cumsum()
    lat = 30 + random.normal(0, 2e-4, 600) + 0.1 * (random.random(600) < 0.1)
    columns = (random.choice(["a", "b"], 600), time_s, np.full(600, 9.0), lat, random.integers(0, 2, 600))
    return list(zip(*(column.tolist() for column in columns), strict=True))


@given(st.integers(0, 10**6))
def test_the_order_and_chunks_of_rows_do_not_matter(seed):
    rows = messy(seed)
    fixes, tally = clean(table(rows))
    shuffled = [rows[at] for at in np.random.default_rng(seed).permutation(len(rows))]
    again, same = clean(pa.concat_tables([table(shuffled[:99]), table(shuffled[99:])]))
    assert (again.fingerprint(), same) == (fixes.fingerprint(), tally)
    assert clean(table(messy(seed + 1)))[0].fingerprint() != fixes.fingerprint()


@given(st.integers(0, 10**6))
def test_overlapping_days_add_up_to_the_whole(seed):
    rows, overlap_s = messy(seed), 900
    cut_s = rows[300][1]
    early, first = cleaned([row for row in rows if row[1] < cut_s + overlap_s], (0, cut_s * 1000))
    late, second = cleaned([row for row in rows if row[1] >= cut_s - overlap_s], (cut_s * 1000, 10**15))
    joined = [row for row in early if row[1] < cut_s] + [row for row in late if row[1] >= cut_s]
    assert (sorted(joined), first + second) == cleaned(rows)
