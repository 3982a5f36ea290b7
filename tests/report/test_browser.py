from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from irl_dist import load_model
from irl_dist.report import atlas
from irl_dist.report.page import write_report
from irl_dist.store.edition import Edition
from tests.report.browser import opened

MARKUP = '</script><!--<img src=x onerror="document.title=1"> &amp; {{ 7*7 }}'
ROUTES = """async ([firsts, slot]) => {
  const { roads, advisor } = await report;
  const number = new Map(roads.ids.map((id, road) => [id, road]));
  return firsts.map((id) => {
    if (!number.has(id)) return null;
    const route = advisor.route(number.get(id), slot);
    return [route.roads.map((road) => roads.ids[road]).join(" "), route.chance, route.isCut];
  });
}"""
# Puts the middle of a road's first segment at the middle of the map.
LOOK_AT = """async (road) => {
  const { map, roads } = await report;
  const [from, to] = roads.line(road);
  map.setView([(from[0] + to[0]) / 2, (from[1] + to[1]) / 2], 0, { animate: false });
}"""
DRAWN = "report.then(({ route, roads }) => route.roads.map((road) => roads.ids[road]))"
TILES = "[...document.querySelectorAll('#map canvas')].map((tile) => tile.toDataURL()).join()"


def time_in(edition, slot):
    hours = (datetime(2024, 3, 4) + timedelta(hours=hour) for hour in range(7 * 24))
    return next(hour for hour in hours if edition.calendar.locate(hour)[0] == slot)


def both_routes(page, store, slots, cabs=600):
    """What `advise` gives for cabs on random roads, beside the page's route from the same first road."""
    edition, model, random = Edition.open(store), load_model(store), np.random.default_rng(0)
    for slot in slots:
        roads = random.choice(np.flatnonzero(edition.forecast.core), cabs)
        lat, lon = edition.network.mid_lat[roads], edition.network.mid_lon[roads]
        advice = model.advise_batch(lat, lon, time_in(edition, slot), random.uniform(0, 360, cabs))
        routes = [list(map(str, route)) for route in advice.routes.to_pylist()]
        drawn = page.evaluate(ROUTES, [[route[0] for route in routes], slot])
        yield from zip(map(" ".join, routes), advice.pickup_chance, drawn, strict=True)


def test_the_page_routes_as_advise_does_in_every_slot(browser, city_page, city_store):
    with opened(browser, city_page) as page:
        for route, chance, drawn in both_routes(page, city_store, range(16)):
            assert drawn == [route, chance, False]


def test_the_page_routes_as_advise_does_where_turns_tie_or_are_never_taken(browser, republish, city_store, tmp_path):
    edition = Edition.open(city_store)
    weights = np.random.default_rng(0).choice([0, 0.02, 1, 1], edition.strategy().probability.shape)
    # With so few pickups routes run long, and meet themselves.
    forecast = edition.forecast._replace(chance=edition.forecast.chance / 20)._asdict()
    store = republish(arrays={f"{edition.strategies[0]}-turns": {"probability": weights}, "forecast": forecast})
    write_report(store, tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as page:
        for route, chance, drawn in both_routes(page, store, [0, 15], cabs=300):
            assert drawn == [route, chance, False]


def test_changing_slot_and_layer_redraws_the_map_and_its_legend(browser, city_page):
    with opened(browser, city_page) as page:
        page.locator(".slot-picker").first.select_option("6")
        evening = page.evaluate(TILES)
        page.locator(".slot-picker").first.select_option("9")
        assert page.evaluate(TILES) != evening
        assert page.locator(".slot-lists:visible h3").text_content() == "Weekend 03:00–06:00"
        pictures, layers = set(), page.locator(".layers label").all()
        for layer in layers:
            layer.click()
            assert page.inner_text("#legend-unit")
            pictures.add(page.evaluate(TILES) + page.inner_html(".leaflet-overlay-pane"))
        assert len(pictures) == len(layers) == 9


def test_hovering_names_the_street_and_a_click_draws_the_advice(browser, city_page, city_store):
    edition, routes = Edition.open(city_store), []
    network = edition.network
    road = int(np.flatnonzero(network.reverse >= 0)[1000])
    with opened(browser, city_page) as page:
        page.locator(".slot-picker").first.select_option("3")
        page.evaluate(LOOK_AT, road)
        page.hover("#map")
        assert page.inner_text(".leaflet-tooltip b") == network.attributes["name"][road].as_py()
        for control in ("#map", "#turn-round"):
            page.click(control)
            routes.append(page.evaluate(DRAWN))
        assert page.locator(".route-line").count() == 1
        page.click("#clear-route")
        assert page.locator(".route-line").count() == 0
    ends = slice(network.point_start[road], network.point_start[road] + 2)
    heading = np.degrees(np.arctan2(np.diff(network.x[ends]), np.diff(network.y[ends])))[0]
    place = network.lat[ends].mean(), network.lon[ends].mean(), time_in(edition, 3)
    advised = [load_model(city_store).advise(*place, way % 360).route for way in (heading, heading + 180)]
    assert sorted(routes) == sorted([str(one.edge_id) for one in route] for route in advised)


def test_names_and_ids_stay_text(browser, republish, city_store, tmp_path):
    network = Edition.open(city_store).network
    table = network.attributes
    for column in ("name", "edge_id"):
        marked = pa.array([f"{MARKUP}{text}" for text in table[column].to_pylist()])
        table = table.set_column(table.column_names.index(column), column, marked)
    store = republish({"notes": [MARKUP]}, replace(network, attributes=table))
    write_report(store, tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as page:
        page.locator(".slot-lists:visible a").first.click()
        page.evaluate(LOOK_AT, 1234)
        page.hover("#map")
        for place in (".leaflet-tooltip b", ".street-label", "#route li", "#route h3", ".seek a", ".warning"):
            assert MARKUP in page.locator(place).first.text_content()
        assert page.evaluate(DRAWN)[0].startswith(MARKUP)
        assert page.locator("img").count() == 0


def test_a_large_network_keeps_its_busiest_roads_and_says_where_a_route_is_cut(
    browser, city_store, tmp_path, monkeypatch
):
    monkeypatch.setattr(atlas, "MAX_ROAD_SLOTS", 16 * 1500)
    written = write_report(city_store, tmp_path / "report.html")
    edition = Edition.open(city_store)
    busiest = edition.network.attributes["edge_id"].take(np.argsort(-edition.findings.passes.sum(axis=1))[:400])
    assert 1400 < written["roads"] <= 1500
    with opened(browser, tmp_path / "report.html") as page:
        assert "draws only the busiest" in page.inner_text("#where")
        assert set(page.evaluate("report.then(({ roads }) => roads.ids)")) >= set(map(str, busiest.to_pylist()))
        pairs = [(route, drawn) for route, _, drawn in both_routes(page, city_store, [6]) if drawn]
    assert {is_cut for _, (_, _, is_cut) in pairs} == {True, False}
    for route, (drawn, _, is_cut) in pairs:
        assert route.startswith(f"{drawn} ") if is_cut else route == drawn


@pytest.mark.parametrize("width", [360, 820, 1366])
def test_the_page_fits_the_screen(browser, city_page, width):
    with opened(browser, city_page, width) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_drivers_print_holds_every_slot_and_nothing_else(browser, city_page):
    with opened(browser, city_page) as page:
        page.evaluate("() => { window.print = () => {}; }")
        page.click("#print-lists")
        page.emulate_media(media="print")
        assert page.locator(".slot-lists:visible").count() == 16
        assert page.locator("section:visible").count() == 1
