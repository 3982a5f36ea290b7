"""What a manager reads in Chromium, in each state that a store can be in."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from irl_dist.cli.app import main
from irl_dist.pipeline.metrics import write_metrics
from irl_dist.report.page import write_report
from irl_dist.store.store import Store
from tests.report.browser import opened
from tests.report.scores import markets_with

NEXT_MORNING = datetime(2024, 3, 14, 8, tzinfo=UTC)


@pytest.fixture
def shown(browser, tmp_path):
    def show(store):
        write_report(store, tmp_path / "report.html")
        return opened(browser, tmp_path / "report.html", now=NEXT_MORNING)

    return show


def trial_with(edition, gains):
    """The lone cab's gain is large, as it is for advice that harms a fleet."""
    return {"trial": edition.details["trial"] | {"gain": 0.77, "markets": markets_with(edition, gains)}}


def end_night(store, outcome, after=timedelta(seconds=1), **more):
    finished = (datetime.fromisoformat(Store(store).current().created) + after).isoformat()
    record = {"outcome": outcome, "date": "2024-03-14", "finished": finished, "message": "Cannot read cab-of-ann.csv"}
    Store(store).write_record(record | more)


def test_a_first_version_leads_with_its_gain_in_competition_and_asks_for_a_pilot(browser, city_page, edition):
    rows = edition.details["trial"]["markets"]["strategies"][edition.strategies[0]]
    gains = {row["share"]: row["followers"]["gain"] for row in rows}
    with opened(browser, city_page, now=NEXT_MORNING) as page:
        headline = page.inner_text("h1")
        assert re.match(
            f"Worth a pilot.* {gains[0.1]:.0%} shorter if a tenth.* {gains[1]:.0%} shorter if all", headline
        )
        for row, line in zip(rows, page.locator("#planned tr:not(.part)").all_inner_texts(), strict=True):
            assert f"{row['cabs']} cabs" in line
            for group in (row["followers"], row["fleet"]):
                assert f"{group['usual_minutes']:.1f} → {group['minutes']:.1f} min" in line
                assert f"{group['usual_takings_per_hour']:.1f} → {group['takings_per_hour']:.1f}" in line
        assert re.search("Not measured yet.*--later-logs", page.inner_text("#live"), re.S)
        assert "irl-dist pilot" in page.inner_text("#next")
        assert "13 March 2024, is sound" in page.inner_text("#data .verdict")
        assert "first version" in page.inner_text("#changes")
        assert page.locator(".alert, .warning").locator("visible=true").count() == 0


def test_a_page_that_no_night_has_replaced_says_how_old_it_is(browser, city_page):
    with opened(browser, city_page, now=NEXT_MORNING + timedelta(days=9)) as page:
        assert page.is_visible("#stale")
        assert "10 days ago" in page.inner_text("#stale")


def test_a_second_version_shows_what_changed_and_what_was_left_out(shown, republish, edition):
    slower = {"value": edition.strategy().value, "expected_min": edition.strategy().expected_min + 2}
    days = [{"day": f"2024-03-0{day}", "reason": "half of it is gone"} for day in (1, 2)]
    left_out = {"left_out": {"days": days, "cab_count": 3, "cab_days": {"stuck meter": 4}}}
    details = trial_with(edition, {0.1: 0.17, 0.5: -0.2, 1.0: -0.6}) | left_out
    store = republish(details, arrays={f"{edition.strategies[0]}-roads": slower})
    end_night(store, "refused", after=timedelta(hours=-1))
    with shown(store) as page:
        assert "no more than 20 cabs" in page.inner_text("h1")
        assert f"Against the previous version, {edition.version.id}" in page.inner_text("#changes")
        assert re.search(r"if all follow\s+\d+% shorter\s+60% longer", page.inner_text("#changes"))
        assert re.search(r"1 to 2 March 2024: half.*\s3\s+stuck meter\s+4", page.inner_text("#left-out"), re.S)
        page.click("label:has([value=change])")
        assert page.evaluate("report.then(({ tiles }) => tiles.paint.describe(1000))") == "2.0 minutes more than before"
        assert page.locator("#bad-night").count() == 0


def test_a_loss_is_the_headline_whatever_a_lone_cab_gains(shown, republish, edition):
    with shown(republish(trial_with(edition, {0.1: -0.05, 1.0: -1.13}))) as page:
        assert page.inner_text("h1").startswith("Do not use this advice")
        assert "5% longer" in page.inner_text("#decision")
        assert page.locator("#planned .loss").count() == 2
        assert "Do not hand these sheets" in page.inner_text("#areas")
        assert "irl-dist rollback" in page.inner_text("#next")
        assert not re.search("77%|irl-dist pilot", page.inner_text("body"))


def test_a_refused_night_shows_with_its_checks_and_names_no_cab(shown, republish):
    problem = "the volume of fixes of 2024-03-14 is 900, where 46,000 is usual"
    check = {"name": "volume", "value": 900, "usual": 46_000, "low": 30_000, "high": None, "problem": problem}
    newest_day = {"day": "2024-03-14", "verdict": "abnormal", "checks": [check]}
    left_out = {"days": [], "cab_count": 1, "cab_days": {}, "cabs": [{"vehicle": "cab-of-ann"}]}
    end_night(store := republish(), "refused", gate={"checks": [check]}, newest_day=newest_day, left_out=left_out)
    with shown(store) as page:
        assert re.search(f"14 March 2024, was refused.*{problem}", page.inner_text("#bad-night"))
        assert page.locator("#bad-night").bounding_box()["y"] < page.locator("h1").bounding_box()["y"]
        assert "14 March 2024, is not sound" in page.inner_text("#data .verdict")
        assert re.search(r"900\s+46,000\s+30,000 or more", page.inner_text(".checks .failed"))
        assert "cab-of-ann" not in page.content()


def test_a_failed_night_shows_without_its_message(shown, republish):
    end_night(store := republish(), "failed", date=None)
    with shown(store) as page:
        assert page.inner_text("#bad-night").startswith("The last nightly run failed.")
        assert "cab-of-ann" not in page.content()


def test_a_version_of_an_earlier_release_asks_to_be_trained_again(shown, republish, edition):
    trial = {key: value for key, value in edition.details["trial"].items() if key not in ("markets", "forecasts")}
    newer = ("finer_slots", "queues", "mean_search_minutes", "newest_day", "left_out", "days_without_logs")
    with shown(republish({"trial": trial}, without=newer, keep=1)) as page:
        assert page.inner_text("h1").startswith("Train again")
        assert "planned for a few cabs" in page.inner_text("#decision")
        assert "%" not in page.inner_text("header") + page.inner_text("#outlook")


def test_versions_status_and_metrics_give_the_gain_in_competition(republish, edition, tmp_path, capsys):
    details = trial_with(edition, {0.1: 0.17, 1.0: 0.07})
    details["trial"]["markets"]["gain"] = 0.07
    store = republish(details)
    for command in ("versions", "status"):
        with pytest.raises(SystemExit):
            main([command, store])
    printed = capsys.readouterr().out
    assert "17% / 7%" in printed
    assert "7.0% shorter when 100% of the fleet follows" in printed
    assert not re.search(r"77(\.0)?%", printed)
    write_metrics(store, tmp_path / "a.prom")
    assert re.search(r"model_market_gain_ratio\S+ 0.07\n", (tmp_path / "a.prom").read_text())
