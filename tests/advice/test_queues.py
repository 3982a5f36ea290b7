import numpy as np
import pytest

from irl_dist import Dispatcher, load_model
from irl_dist.cli.commands.advise import print_advice
from irl_dist.roads.bearings import end_bearings
from irl_dist.store.edition import Edition, LiveDemand

KERB, LOT, TOWN, ARRIVALS = 0, 3, 190, 1
FRIDAY_NIGHT, SATURDAY = 1_709_906_100, 1_709_949_600  # The first is five minutes before the weekend begins.


@pytest.fixture(scope="module")
def model(old_store, old_network):
    """The old town with a queue in a corner, which pays on weekdays only."""
    places = {road: {"lat": old_network.mid_lat[road], "lon": old_network.mid_lon[road]} for road in (KERB, LOT)}
    queue = {
        "kerb": places[KERB],
        "lot": places[LOT],
        "reach_m": 700.0,
        "takings_unit": "fare",
        "stay": {"minutes": [60.0, 90.0], "takings_per_hour": [30.0, 20.0]},
        "go_back": {"minutes": [25.0, 26.0], "takings_per_hour": [24.0, 25.0], "road": TOWN},
    }
    plain = Edition.__init__

    def with_queue(edition, *arguments):
        plain(edition, *arguments)
        edition.details = edition.details | {"queues": [queue]}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Edition, "__init__", with_queue)
        patch.setattr(Edition, "live", lambda *_: LiveDemand(*np.ones((2, len(old_network), 2), np.float32)))
        return load_model(old_store)


def at(network, road):
    return network.mid_lat[road], network.mid_lon[road]


def ends_on(network, advice, road):
    return advice.route[-1].edge_id in network.attributes["edge_id"].take([road, network.reverse[road]]).to_pylist()


def test_a_cab_stays_or_goes_back_by_the_takings_and_is_led_there(model, old_network, capsys):
    stay, leave = (model.advise(*at(old_network, ARRIVALS), time) for time in (FRIDAY_NIGHT, SATURDAY))
    assert (stay.queue.advice, stay.expected_minutes, stay.stand) == ("stay", 60, None)
    assert (leave.queue.advice, leave.expected_minutes, leave.stand) == ("go back", 26, None)
    assert (ends_on(old_network, stay, LOT), ends_on(old_network, leave, TOWN)) == (True, True)
    assert (stay.steps[0].instruction[:15], leave.steps[0].instruction[:8]) == ("Join the queue:", "Go back:")
    print_advice(leave)
    assert capsys.readouterr().out.splitlines()[:3] == [
        "At this queue: go back.",
        "Staying takes about 90 min to a passenger, and brings 20.0 of fares an hour.",
        "Going back takes about 26 min to a passenger, and brings 25.0 of fares an hour.",
    ]
    batch = model.advise_batch(*np.transpose([at(old_network, ARRIVALS), at(old_network, TOWN)]), SATURDAY)
    town = model.advise(*at(old_network, TOWN), SATURDAY)
    assert batch.routes.to_pylist() == [[road.edge_id for road in one.route] for one in (leave, town)]
    assert (batch.expected_minutes[0], town.queue) == (26, None)


def test_the_fleets_own_forecast_stays_the_mix_of_both(model, old_network):
    advice = model.advise(*at(old_network, ARRIVALS), SATURDAY, strategy="fleet")
    assert (advice.queue.advice, advice.expected_minutes < 20) == ("go back", True)


def test_a_cab_in_the_queue_is_not_sent_away_nor_lost_while_it_is_silent(model, old_network):
    dispatcher, (lat, lon) = Dispatcher(model), np.transpose([at(old_network, road) for road in (LOT, TOWN)])
    dispatcher.update(["waits", "town"], FRIDAY_NIGHT, lat, lon, False)
    for time in range(FRIDAY_NIGHT, FRIDAY_NIGHT + 5000, 100):
        dispatcher.update(["town"], time, lat[1], lon[1], False)
        dispatcher.advise(["waits", "town"])
    dispatcher.update(["new"], time, lat[0], lon[0], False)
    assert dispatcher.answer("waits").steps[0].instruction == "Join the queue here"
    assert ends_on(old_network, dispatcher.answer("new"), TOWN)
    dispatcher.update(["waits"], time, lat[0], lon[0], False)
    assert dispatcher.answer("waits").queue.advice == "stay"


def test_a_cab_that_goes_back_keeps_its_route_beyond_the_queues_reach(model, old_network, monkeypatch):
    monkeypatch.setattr("irl_dist.advice.dispatcher.ROUTE_ROADS", 3)  # The town is too small for a longer way.
    dispatcher, headings = Dispatcher(model), end_bearings(old_network)[0]
    dispatcher.update(["a"], SATURDAY, *at(old_network, KERB), False, headings[KERB])
    route = dispatcher.advise(["a"]).roads.tolist()
    for step, road in enumerate(route[1:-2], 1):
        dispatcher.update(["a"], SATURDAY + 20 * step, *at(old_network, road), False, headings[road])
        assert dispatcher.advise(["a"]).roads.tolist() == route[step:]
    assert model.advise(*at(old_network, road), SATURDAY).queue is None
