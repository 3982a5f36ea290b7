import json
import shutil
from pathlib import Path

import pytest

from irl_dist import nightly, train
from irl_dist.errors import InputError
from irl_dist.experiments.city import simulate_city
from irl_dist.pipeline.gate import GateError
from irl_dist.store.edition import Edition
from irl_dist.store.store import Store
from tests.fixtures import model_of
from tests.pipeline.nights import Fleet, changed, inverted


@pytest.fixture
def fleet(town, local_ray, tmp_path):
    return Fleet(town, tmp_path, town.traces)


def trained(fleet, out, **settings):
    return train(fleet.logs, fleet.town.roads, out, timezone=fleet.town.timezone, slots="0", **settings)


def test_bad_days_leave_the_model_that_their_absence_would(fleet, tmp_path):
    middle_s = 12 * 3600

    def inverted_from_midday(rows):
        first_s = min(int(row["time"]) for row in rows)
        return [inverted([row])[0] if int(row["time"]) > first_s + middle_s else row for row in rows]

    damage = {
        1: inverted,
        2: lambda rows: changed(rows, "lat", lambda lat: float(lat) + 0.05),
        4: inverted_from_midday,
        6: lambda rows: changed(rows, "occupied", lambda _: 1),
        7: lambda rows: changed(changed(rows, "lat", lambda _: rows[0]["lat"]), "lon", lambda _: rows[0]["lon"]),
    }
    for day, change in damage.items():
        fleet.rewrite(day, change)
    bad, summary = [fleet.days[day] for day in damage], trained(fleet, fleet.store)
    assert [one["day"] for one in summary["left_out"]["days"]] == bad
    assert summary["days"] == sorted(set(fleet.days) - set(bad))
    logs = summary["logs"]
    assert logs["rows"] == logs["rows_kept"] + sum(logs["dropped"].values())

    for day in bad[:2]:
        (fleet.logs / f"{day}.csv").unlink()
    trained(fleet, tmp_path / "without", exclude_days=bad[2:])
    assert model_of(fleet.store) == model_of(tmp_path / "without")


def test_faulty_cabs_are_left_out_and_named_everywhere_but_in_the_manifest(fleet, monkeypatch):
    monkeypatch.setattr("irl_dist.distributed.ingest.BATCH_ROWS", 5000)
    cabs = fleet.town.vehicles
    faults = {
        cabs[0]: ("inverted flag or meter left on", lambda row: {"occupied": 1 - int(row["occupied"])}),
        cabs[1]: ("stuck meter", lambda row: {"occupied": 0}),
        cabs[2]: ("frozen position", lambda row: dict(zip(("lon", "lat"), fleet.town.stand, strict=True))),
    }
    for day in range(3):
        fleet.rewrite(
            day,
            lambda rows: [row | faults[row["vehicle"]][1](row) if row["vehicle"] in faults else row for row in rows],
        )
    result = fleet.night(2, slots="0")
    listed = [{"vehicle": cab, "reason": reason, "days": fleet.days[:3]} for cab, (reason, _) in faults.items()]
    assert result["left_out"]["cabs"] == Store(fleet.store).records()[-1]["left_out"]["cabs"] == listed
    assert (result["days"], result["logs"]["vehicles"]) == (fleet.days[:3], len(cabs))

    edition = Edition.open(fleet.store)
    activity = edition.days.activity(edition.calendar)
    assert (activity.vehicles, set(activity.runs.vehicle.tolist())) == (cabs, set(range(3, len(cabs))))
    assert len(edition.days.batches) > 3 * 3
    (manifest,) = fleet.store.glob("data/*/manifest.json")
    assert json.loads(manifest.read_text())["details"]["left_out"]["cab_count"] == 3
    assert cabs[0] not in manifest.read_text()


def test_logs_that_are_inverted_but_for_a_scrap_are_refused(fleet):
    for day in range(8):
        fleet.rewrite(day, inverted)
    fleet.rewrite(8, lambda rows: rows[:100])
    with pytest.raises(InputError, match="wrong way round"):
        trained(fleet, fleet.store)


@pytest.fixture
def old_store(local_ray, tmp_path):
    """An earlier release's store of two days, with another matcher, and a night that gives no flags."""
    shutil.unpack_archive(Path(__file__).parents[1] / "store/format-1.zip", tmp_path / "old")
    city = simulate_city(tmp_path / "city", blocks=7, cabs=2, days=3)
    fleet = Fleet(city, tmp_path, city.traces, tmp_path / "old")
    return fleet, lambda day: nightly(fleet.logs, out=fleet.store, date=fleet.days[day], report="none")


def test_the_first_night_after_an_upgrade_checks_its_data_and_then_replaces_the_old_advice(old_store):
    fleet, night = old_store
    fleet.rewrite(1, inverted)
    with pytest.raises(GateError, match="wrong way round"):
        night(1)
    fleet.rewrite(1, inverted)
    assert [night(1)["outcome"], night(1)["outcome"]] == ["published", "unchanged"]


def test_days_of_an_earlier_matcher_stand_in_for_their_lost_logs(old_store):
    fleet, night = old_store
    old = Edition.open(fleet.store)
    searches = old.days.activity(old.calendar).searches_by_day().tolist()
    for day in fleet.days[:2]:
        (fleet.logs / f"{day}.csv").unlink()
    result = night(2)
    assert (result["days"], result["days_without_logs"]) == (fleet.days, fleet.days[:2])
    assert Edition.open(fleet.store).days.activity(old.calendar).searches_by_day()[:2].tolist() == searches
    assert night(2)["outcome"] == "unchanged"
