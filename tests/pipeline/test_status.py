import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from prometheus_client.parser import text_string_to_metric_families

from irl_dist import rollback, status, write_metrics, write_report
from irl_dist.errors import InputError
from irl_dist.store import layout
from irl_dist.store.draft import drafting
from irl_dist.store.store import Store
from tests.store.released import exit_code, publish_again, unpack


def days_ago(days):
    """The city's service day begins at 03:00."""
    return str((datetime.now(ZoneInfo("Australia/Brisbane")) - timedelta(days, hours=3)).date())


def record(store, outcome, seconds_from_now=0):
    finished = (datetime.now(UTC) + timedelta(seconds=seconds_from_now)).isoformat()
    Store(store).write_record({"outcome": outcome, "message": "Why.", "started": finished, "finished": finished})


@pytest.fixture
def store(tmp_path):
    publish_again(unpack(tmp_path / "store"), last_day=days_ago(1))
    return tmp_path / "store"


@pytest.mark.parametrize(("age", "flags", "code"), [(7, [], 0), (8, [], 3), (2, ["--max-age-days", 1], 3)])
def test_a_model_is_as_fresh_as_its_newest_logs(store, capsys, age, flags, code):
    version = publish_again(store, last_day=days_ago(age))
    assert exit_code("status", store, "--json", *flags) == code
    found = json.loads(capsys.readouterr().out)
    assert (found["version"], found["age_days"], found["fresh"]) == (version.id, age, code == 0)


@pytest.mark.parametrize(("outcome", "code"), [("published", 0), ("unchanged", 0), ("refused", 3), ("failed", 3)])
def test_the_last_runs_outcome_counts(store, capsys, outcome, code):
    record(store, outcome)
    assert exit_code("status", store) == code
    assert outcome in capsys.readouterr().out


def test_a_training_after_a_failed_night_is_the_last_run(store):
    record(store, "failed", seconds_from_now=-60)
    assert status(store)["healthy"]


def test_a_killed_run_is_told_from_one_that_is_running(store):
    with drafting(Store(store)):
        assert (status(store)["running"], status(store)["healthy"]) == (True, True)
    (store / layout.LOCK).touch()
    assert (status(store)["last_run"]["outcome"], status(store)["healthy"]) == ("killed", False)


@pytest.mark.parametrize("pattern", ["data/*/forecast.*", "current.json"])
def test_a_store_that_cannot_advise_is_not_healthy(store, pattern):
    (path := next(store.glob(pattern))).unlink()
    assert f"{path} is missing" in status(store)["problems"][0]


def test_a_missing_store_is_a_mistake_but_a_refused_first_night_is_bad_health(tmp_path):
    assert exit_code("status", tmp_path) == 2
    record(tmp_path, "refused")
    assert exit_code("status", tmp_path) == 3


def test_metrics_parse_and_replace_only_metrics(store, tmp_path):
    def written(location, *given):
        write_metrics(location, tmp_path / "a.prom", *given)
        families = text_string_to_metric_families((tmp_path / "a.prom").read_text())
        return {(one.name, one.labels.get("outcome")): one.value for family in families for one in family.samples}

    assert written(store)["irl_dist_healthy", None] == 1
    failed = written(tmp_path / "absent", {"outcome": "failed", "finished": "1970-01-02T00:00:00+00:00"})
    assert (failed["irl_dist_healthy", None], failed["irl_dist_last_run_outcome", "failed"]) == (0, 1)
    assert failed["irl_dist_last_run_timestamp_seconds", None] == 86_400
    (tmp_path / "a.prom").write_text("node_load1 3\n")
    with pytest.raises(InputError, match="left as it is"):
        written(store)


def test_a_rollback_rewrites_the_nightly_reports_and_spares_a_users_page(store, tmp_path):
    first, second = Store(store).version_ids()
    for page in (pages := [store / "report.html", tmp_path / "elsewhere.html"]):
        write_report(store, page, explain=False)
    Store(store).write_record({"outcome": "published", "report": str(pages[1]), "version": second})
    rollback(store)
    assert [(first in page.read_text(), second in page.read_text()) for page in pages] == [(True, False)] * 2
    pages[0].write_text("mine")
    rollback(store, second)
    assert pages[0].read_text() == "mine"
