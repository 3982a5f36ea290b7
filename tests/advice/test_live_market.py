import numpy as np
import pytest

from irl_dist import Dispatcher, load_model
from irl_dist.fleet.counts import count_days
from irl_dist.judging.live_market import LiveConditions, drive_live
from irl_dist.judging.markets import Markets
from irl_dist.learning.demand import observed_demand
from irl_dist.store.edition import Edition


@pytest.fixture(scope="module")
def markets(old_store):
    edition = Edition.open(old_store)
    activity, first_day = edition.days.activity(edition.calendar), np.array([True, False])
    counts = count_days(edition.days.passes(), activity, edition.network, first_day)
    minutes = observed_demand(edition.streets, counts).minutes
    return Markets.of(activity, edition.streets, first_day, minutes, counts.passes, edition.policy("fleet"))


class Deaf:
    def update(self, *positions):
        pass


def test_with_no_follower_the_live_market_is_the_plain_one(markets, old_network):
    market, nobody = markets.by_name["even"], markets.followers(0, 1)
    live = drive_live(markets, market, old_network, Deaf(), nobody, 1, LiveConditions())
    assert live.pickups.sum() > 100
    assert np.array(live) == pytest.approx(np.array(market.drive(markets.unadvised, markets.duties, nobody, 1)))


@pytest.mark.parametrize(("obedience", "least", "most"), [(1, 0.99, 1), (0.5, 0.6, 0.95)])
def test_followers_are_seen_on_their_routes_as_often_as_they_obey(
    markets, old_network, old_store, obedience, least, most
):
    class Watched(Dispatcher):
        def advise(self, vehicles):
            advice = super().advise(vehicles)
            for vehicle, route in zip(vehicles, advice.routes.to_pylist(), strict=True):
                time, before = given.get(vehicle, (0, []))
                if time == self.time - 20 and route[0] != before[0]:
                    on_route.append(route[0] in before)
                given[vehicle] = self.time, route
            return advice

    given, on_route, duties = {}, [], markets.duties
    soon = markets.duties._replace(ends_min=np.minimum(duties.ends_min, duties.begins_min.min() + 400))
    markets, everyone = Markets(**vars(markets) | {"duties": soon}), markets.followers(1, 1)
    dispatcher, conditions = Watched(load_model(old_store)), LiveConditions(obedience=obedience)
    drive_live(markets, markets.by_name["even"], old_network, dispatcher, everyone, 1, conditions)
    assert len(on_route) > 200
    assert least <= np.mean(on_route) <= most
