import csv
import gzip
import tempfile
from pathlib import Path

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from tests.traces.sample_logs import (
    HEADER,
    ZONE,
    as_rows,
    as_text,
    fleet,
    local,
    read_batches,
    respelled,
    write,
)

TIMES = [
    lambda t: t,
    lambda t: t * 1000,
    lambda t: t * 10**9,
    lambda t: local(t, "Europe/Oslo").isoformat(),
    lambda t: f"{local(t):%Y-%m-%d %H:%M:%S}",
    lambda t: f"{local(t):%d/%m/%Y %I:%M:%S %p}",
]
NAMES = [HEADER, ("Plate", "Timestamp", "Longitude", "Latitude", "Hired"), ("id", "ts", "x", "y", "busy")]
IDS = st.text(st.sampled_from("07aZ粤é-,;/="), min_size=1, max_size=5)


def save(draw, rows, path):
    """Write rows in one of the ways in which fleets do."""
    flags = draw(st.sampled_from([(0, 1), ("false", "True"), ("vacant", "OCCUPIED")]))
    rows = respelled(rows, time=draw(st.sampled_from(TIMES)), occupied=flags.__getitem__)
    order, names = draw(st.permutations(range(5))), draw(st.sampled_from(NAMES))
    header, *rows = ([row[at] for at in order] for row in [names, *rows])
    if draw(st.integers(0, 4)) == 0:
        parquet.write_table(pa.table(list(zip(*rows, strict=True)), names=header), path)
        return
    if draw(st.booleans()):
        rows = [[str(cell).replace(".", ",") for cell in row] for row in rows]
    text = draw(st.sampled_from(["", "\ufeff", "Export of 17/05/2018,,,,\n\n"])) + as_text(
        rows,
        header,
        delimiter=draw(st.sampled_from(",;\t| ")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\n\n"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    write(path, draw(st.sampled_from([bytes, gzip.compress]))(text.encode()))


@settings(max_examples=120)
@given(st.sets(IDS, min_size=1, max_size=3), st.sampled_from([20, 60, 120]), st.integers(1, 3), st.data())
def test_any_spelling_order_and_split_of_a_log_gives_the_same_fixes(ids, step_s, files, data):
    truth = fleet(ids, 18, step_s=step_s)
    rows = truth + truth[: data.draw(st.integers(0, 4))]
    data.draw(st.randoms(use_true_random=True)).shuffle(rows)
    with tempfile.TemporaryDirectory() as name:
        ((plain, _),) = read_batches(write(Path(name, "plain.csv"), truth))
        (folder := Path(name, "spelled")).mkdir()
        for part in range(files):
            save(data.draw, rows[part::files], folder / str(part))
        ((fixes, tally),) = read_batches(folder, timezone=ZONE)
    assert as_rows(fixes) == truth
    assert fixes.fingerprint() == plain.fingerprint()
    assert (tally.rows_read, tally.dropped.total()) == (len(rows), len(rows) - len(truth))
