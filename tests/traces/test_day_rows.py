from datetime import date

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from irl_dist.traces.day_rows import rows_by_day, summed
from irl_dist.traces.days import ServiceDays

DAYS = ServiceDays("Europe/Helsinki", 3)
BEGINS_MS = DAYS.bounds_ms(date(2024, 3, 30))[0]  # The clocks change that weekend.
ROWS = st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 3 * 24 * 6), st.floats(24, 25)), min_size=2)


def table(rows, file="a.csv"):
    vehicle, tens_of_minutes, lon = zip(*rows, strict=True)
    names = {"vehicle": vehicle, "file": [file] * len(rows)}
    columns = {name: pa.array(texts).dictionary_encode() for name, texts in names.items()}
    return pa.table(columns | {"time_ms": BEGINS_MS + 600_000 * np.array(tens_of_minutes), "lon": lon})


@given(ROWS, st.randoms())
def test_a_days_sums_depend_on_its_rows_and_not_on_their_order_or_files(rows, random):
    whole = rows_by_day(table(rows), DAYS)
    assert {day: own.size for day, own in whole.items()} == {day: size for day, size, _ in DAYS.split(table(rows))}
    random.shuffle(rows)
    assert summed([rows_by_day(table(rows[:1], "b.csv"), DAYS), rows_by_day(table(rows[1:]), DAYS)]) == whole


@given(ROWS)
def test_a_changed_cell_changes_its_own_days_digest_alone(rows):
    (vehicle, time, lon), *rest = rows
    before = rows_by_day(table(rows), DAYS)
    for changed in [("d", time, lon), (vehicle, time, lon + 1e-6)]:
        after = rows_by_day(table([changed, *rest]), DAYS)
        assert [day for day in before if before[day].own != after[day].own] == [DAYS.day_of(BEGINS_MS + 600_000 * time)]
