import signal
import threading
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from irl_dist import Dispatcher, load_model
from irl_dist.service import replay
from irl_dist.service.live import Live
from irl_dist.service.replay import Recording, Replay
from irl_dist.store.forgotten import Forgotten
from irl_dist.traces.fixes import Fixes
from tests.fixtures import wait_until
from tests.service.running import EVENING_S, serving
from tests.store.released import HERE, exit_code


def shift(vehicle, start_s, minutes, state=0, **columns):
    """A fix each minute at one place."""
    time_s, same = EVENING_S + start_s + 60.0 * np.arange(minutes), np.ones(minutes)
    place = HERE[1] * same, HERE[0] * same
    return Fixes([vehicle], np.array([0, minutes]), time_s, *place, np.full(minutes, state, np.int8), **columns)


def write_log(path, lat=HERE[0]):
    """One cab from 16:00, and eight from 18:00 to 18:30, in local times that only the store's zone can place."""
    lines = ["vehicle,time,lat,lon,occupied"]
    for cab in range(8):
        for minute in range(0 if cab else -120, 30):
            local = datetime.fromtimestamp(EVENING_S + 60 * minute + cab, ZoneInfo("Australia/Brisbane"))
            lon = HERE[1] + 0.002 * abs((minute + cab) % 6 - 3)
            lines.append(f"cab-{cab},{local:%Y-%m-%d %H:%M:%S},{lat},{lon:.5f},{(minute // 5 + cab) % 2}")
    path.write_text("\n".join(lines))
    return path


def test_a_replay_opens_on_a_busy_fleet_under_a_token_of_its_own_and_plays_to_the_end(store, tmp_path):
    with serving(store, "--replay", write_log(tmp_path / "log.csv"), "--replay-speed", 1200, token="") as service:
        fleet = service.ask("/v1/fleet").json
        assert "Replaying from Wednesday 2024-03-06 18:0" in service.output
        assert f"{service.url}/#token={service.token}" in service.output
        assert (len(service.token) >= 32, service.ask("/v1/fleet", bearer=None).status) == (True, 401)
        assert (len(fleet["vehicle"]), bool(fleet["roads"])) == (8, True)
        wait_until(lambda: service.ask("/v1/fleet").json["replay"] == "ended")
        assert service.advice("cab-7").json["position"]["time"] == EVENING_S + 29 * 60 + 7
        service.process.send_signal(signal.SIGINT)
        assert service.process.wait(30) == 0


@pytest.mark.parametrize(
    ("lat", "flags", "message"),
    [(-35.0, [], "far from this store's roads"), (HERE[0], ["--replay-from", "2024-03-07"], "try 2024-03-06T18:0")],
)
def test_logs_with_nothing_to_show_are_refused(store, tmp_path, capsys, lat, flags, message):
    assert exit_code("serve", store, "--port", 0, "--replay", write_log(tmp_path / "log.csv", lat), *flags) == 2
    assert message in capsys.readouterr().err


def test_every_fix_is_played_once_and_a_night_with_no_cabs_is_skipped(store, monkeypatch):
    shifts = [shift(f"{day}-{cab}", 86_400 * day + cab, 20, cab % 3) for day in range(2) for cab in range(4)]
    live, ticks = Live(Dispatcher(load_model(store))), []
    monkeypatch.setattr(stopped := threading.Event(), "wait", ticks.append)
    Replay(Recording(shifts, Forgotten()), live, EVENING_S).play(120 / replay.TICK_S, stopped)
    counts = live.dispatcher.counts()
    assert (counts.positions["taken"], sum(counts.positions.values()), live.replay) == (160, 160, "ended")
    assert (counts.cabs["vacant"], counts.cabs["occupied"], counts.routes) == (2, 2, 2)
    assert 19 <= len(ticks) <= 23  # twice twenty minutes, two at a time


def test_parked_cabs_make_no_busy_time():
    parked = [shift(f"parked-{cab}", 0, 60) for cab in range(10)]
    working = [shift(f"working-{cab}", 7200, 60, cab % 2) for cab in range(6)]
    assert 7200 <= Recording(parked + working, Forgotten()).busy_time_s() - EVENING_S < 7200 + 900


def test_forgotten_cabs_and_drivers_are_not_played():
    shared = shift("shared", 0, 3, drivers=["Ann", "Bo"], driver=np.array([0, 1, -1]))
    forgotten = Forgotten().adding("vehicle", "gone").adding("driver", "Bo")
    recording = Recording([shift("gone", 0, 3), shared], forgotten)
    played = [(recording.vehicles[row["cab"]], row["time"] - EVENING_S) for row in recording.between(0, np.inf)]
    assert played == [("shared", 0), ("shared", 120)]
    assert not Recording([shift("gone", 0, 3)], forgotten)
