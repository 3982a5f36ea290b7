from datetime import date

import numpy as np
import pyarrow.parquet as pq
import pytest

from irl_dist.fleet.activity import NamedRuns
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.logs import LogSettings
from irl_dist.store.days import Days, InMemory, batch_facts, file_cells, read_runs, write_batch
from irl_dist.traces.clean import clean
from irl_dist.traces.logs import plan_logs, read_chunk
from irl_dist.traces.matching import build_matcher, match_fixes
from irl_dist.traces.runs import Flaw, cut_runs
from irl_dist.training.carrying import NetworkChange, carry_batch

FILES = InMemory()


@pytest.fixture(scope="module")
def network(town):
    return read_roads(town.roads)


@pytest.fixture(scope="module")
def batch(town, network):
    """A day as it was stored before cabs were checked, in which the first cab's flag is inverted."""
    ((rows, _),) = read_chunk(plan_logs(town.traces / f"{town.days[1]}.csv", LogSettings()).chunks[0])
    fixes, _ = clean(rows)
    fixes.state[: fixes.vehicle_start[1]] ^= 1
    runs, passes = cut_runs(network, fixes, match_fixes(build_matcher(network), fixes), 0, np.inf)
    named = NamedRuns(date(2024, 3, 5), runs, fixes.vehicles, [])
    return write_batch(FILES, "", "key", named, passes, file_cells(network), {"match": {}})


def ways(batch, network):
    """The edge ids of each whole run, by its cab and start. Checks that each turn leads to the next road."""
    runs, found, ids = read_runs(FILES, batch).runs, {}, network.attributes["edge_id"].to_numpy()
    for kind in ("searches", "trips"):
        (passes,) = Days(FILES, [batch]).passes(kind)
        order = np.lexsort((passes.step, passes.run))
        road, turn = passes.road[order], passes.turn[order]
        assert (network.turn_to[turn] == np.roll(road, -1))[turn >= 0].all()
        for run, edge in zip(passes.run[order], ids[road], strict=True):
            found.setdefault((runs.vehicle[run], runs.start_s[run]), []).append(edge)
    return found


def changed(town, network, folder, rows):
    pq.write_table(pq.read_table(town.roads).take(rows), folder / "roads.parquet")
    return NetworkChange.between(network, read_roads(folder / "roads.parquet"))


def test_an_unchecked_day_loses_its_faulty_cab_once(town, network, batch):
    carried = carry_batch(FILES, batch, network, None, False, "")
    assert batch_facts(FILES, carried)["left_out"] == {town.vehicles[0]: "inverted flag or meter left on"}
    assert ways(carried, network) == {run: way for run, way in ways(batch, network).items() if run[0] > 0}
    assert carry_batch(FILES, carried, network, None, False, "") is carried


def test_on_a_changed_network_only_runs_over_lost_roads_are_lost(town, network, batch, tmp_path):
    change = changed(town, network, tmp_path, np.random.default_rng(0).permutation(np.arange(3, len(network))))
    carried, before = carry_batch(FILES, batch, change.new, change, True, ""), ways(batch, network)
    after = ways(carried, change.new)
    assert after == {run: way for run, way in before.items() if min(way) >= 3} != before
    off_the_map = [(read_runs(FILES, one).runs.flaw == Flaw.OFF_THE_MAP).sum() for one in (batch, carried)]
    assert np.diff(off_the_map) == len(before) - len(after)


def test_a_day_that_would_lose_much_is_not_carried_over(town, network, batch, tmp_path):
    change = changed(town, network, tmp_path, np.flatnonzero(network.mid_lon < np.median(network.mid_lon)))
    assert carry_batch(FILES, batch, change.new, change, True, "") is None
