import re
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from irl_dist import load_model
from irl_dist.advice.advisor import Question
from irl_dist.report import atlas
from irl_dist.report.page import write_report
from irl_dist.report.week import Week
from irl_dist.store.edition import Edition
from tests.report.browser import opened

MARKUP = '</script><!--<img src=x onerror="document.title=1"> &amp; {{ 7*7 }}'
ROUTES = """async ([firsts, day, part]) => {
  const { roads, advisor, directions, atlas } = await report;
  const number = new Map(roads.ids.map((id, road) => [id, road]));
  return firsts.map((id) => {
    if (!number.has(id)) return null;
    const route = advisor.route(number.get(id), atlas.week[day][part]);
    const steps = directions.steps(route.roads).map((step) => [step.instruction, Math.round(10 * step.metres) / 10]);
    const ids = route.roads.map((road) => roads.ids[road]).join(" ");
    return { route: ids, chance: route.chance, steps, isCut: route.isCut };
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


def time_in(day, part):
    """From 0 for Monday, and for the three hours after midnight."""
    return datetime(2024, 3, 4) + timedelta(days=day, hours=3 * part + 1)


def choose(page, day, part):
    page.locator("[data-picks=day]").first.select_option(str(day))
    page.locator("[data-picks=part]").first.select_option(str(part))


def both_routes(page, store, times, cabs):
    """What `advise` gives for cabs on random roads away from queues, beside the page's answer from the same road."""
    model, random = load_model(store), np.random.default_rng(0)
    edition = model.advisor.edition
    for day, part in times:
        roads = random.choice(np.flatnonzero(edition.forecast.core), cabs)
        local_s = edition.calendar.clock_s(time_in(day, part))
        places = zip(edition.network.mid_lat[roads], edition.network.mid_lon[roads], strict=True)
        answers = model.advisor.advise([Question(*place, random.uniform(0, 360), local_s, 0) for place in places], None)
        advised = [
            {
                "route": " ".join(str(road.edge_id) for road in answer.route),
                "chance": pytest.approx(answer.pickup_chance, abs=1e-4),
                "steps": [[step.instruction, step.distance_m] for step in answer.steps],
                "isCut": False,
            }
            for answer in answers
            if not answer.queue
        ]
        firsts = [str(answer.route[0].edge_id) for answer in answers if not answer.queue]
        yield from zip(advised, page.evaluate(ROUTES, [firsts, day, part]), strict=True)


def test_the_page_routes_and_directs_as_advise_does_all_week(browser, city_page, city_store):
    with opened(browser, city_page) as page:
        for advised, drawn in both_routes(page, city_store, np.ndindex(7, 8), cabs=25):
            assert drawn == advised


def test_friday_night_has_its_own_routes_even_where_turns_tie_or_are_never_taken(browser, republish, edition, tmp_path):
    random, slots, name = np.random.default_rng(0), [*range(16), 7], edition.strategies[0]
    weights = random.choice([0, 0.02, 1, 1], (len(edition.network.turn_to), len(slots)))
    forecast = {key: own[:, slots] if own.ndim > 1 else own for key, own in edition.arrays("forecast").items()}
    forecast["chance"] /= 20  # With so few pickups routes run long, and meet themselves.
    roads = {key: own[:, slots] for key, own in edition.arrays(f"{name}-roads").items()}
    # Ramps, motorways and roads with no name need other words.
    table, count = edition.network.attributes, len(edition.network)
    columns = {
        "highway": pa.array(random.choice(["primary"] * 4 + ["motorway", "motorway_link"], count)),
        "name": pa.array(table["name"].to_pylist(), mask=random.random(count) < 0.3),
    }
    for column, values in columns.items():
        table = table.set_column(table.column_names.index(column), column, values)
    store = republish(
        {"finer_slots": [{"slot": 7, "days": ["fri"]}], "strategies": [name]},
        replace(edition.network, attributes=table),
        {f"{name}-turns": {"probability": weights}, f"{name}-roads": roads, "forecast": forecast},
        keep=1,
    )
    write_report(store, tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as page:
        pairs = list(both_routes(page, store, [(3, 7), (4, 7)], cabs=60))
        choose(page, 4, 7)
        assert page.locator(".slot-lists:visible h3").text_content().startswith("Friday, 21:00–24:00")
    for advised, drawn in pairs:
        assert drawn == advised
    said = " ".join(words for _, drawn in pairs for words, _ in drawn["steps"])
    assert all(words in said for words in ("Take the exit", "Take the ramp", "Merge", "towards", "to stay on"))


def test_at_a_queue_the_page_says_stay_or_go_back_as_advise_does(browser, republish, edition, tmp_path):
    road = int(np.flatnonzero(edition.forecast.core)[500])
    kerb = {"lat": float(edition.network.mid_lat[road]), "lon": float(edition.network.mid_lon[road])}
    stay = {"minutes": [64.0] * 16, "takings_per_hour": [30.0, 10.0] * 8}
    go_back = {"minutes": [41.0] * 16, "takings_per_hour": [20.0] * 16, "road": road + 1}
    queue = {"kerb": kerb, "lot": kerb, "reach_m": 400, "takings_unit": "km", "stay": stay, "go_back": go_back}
    write_report(store := republish({"queues": [queue]}), tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as page:
        page.evaluate("(road) => report.then((page) => page.ask(road))", road)
        for part, lead in ((2, "50% higher for staying"), (3, "100% higher for going back")):
            choose(page, 0, part)
            advice = load_model(store).advise(*kerb.values(), time_in(0, part)).queue.advice
            assert re.match(f"{advice.capitalize()}.* 64 minutes.* 41 minutes.*{lead}", page.inner_text("#route-facts"))
            assert lead in page.inner_text(".queue:visible")


def test_changing_slot_and_layer_redraws_the_map_and_its_legend(browser, city_page):
    with opened(browser, city_page) as page:
        choose(page, 0, 6)
        evening = page.evaluate(TILES)
        choose(page, 6, 1)
        assert page.evaluate(TILES) != evening
        assert "Sunday, 03:00–06:00" in page.locator(".slot-lists:visible h3").text_content()
        assert page.locator(".layers label:visible").count() == 3
        page.click("label:has([value=pickups])")
        assert page.inner_text("#legend-unit") == "pickups at these hours on 2 weekend days"
        page.click("#more-layers summary")
        pictures, layers = set(), page.locator(".layers label").all()
        for layer in layers:
            layer.click()
            assert page.inner_text("#legend-unit")
            pictures.add(page.evaluate(TILES) + page.inner_html(".leaflet-overlay-pane"))
        assert len(pictures) == len(layers) == 9


def test_hovering_names_the_street_and_a_click_draws_the_advice(browser, city_page, city_store):
    network, routes = Edition.open(city_store).network, []
    road = int(np.flatnonzero(network.reverse >= 0)[1000])
    with opened(browser, city_page) as page:
        choose(page, 0, 3)
        page.evaluate(LOOK_AT, road)
        page.hover("#map")
        assert page.inner_text(".leaflet-tooltip b") == network.attributes["name"][road].as_py()
        for control in ("#map", "#turn-round"):
            page.click(control)
            page.wait_for_selector(".route-line")
            routes.append(page.evaluate(DRAWN))
        assert page.locator(".route-line").count() == 1
        page.click("#clear-route")
        assert page.locator(".route-line").count() == 0
    ends = slice(network.point_start[road], network.point_start[road] + 2)
    heading = np.degrees(np.arctan2(np.diff(network.x[ends]), np.diff(network.y[ends])))[0]
    place = network.lat[ends].mean(), network.lon[ends].mean(), time_in(0, 3)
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
    monkeypatch.setattr(atlas, "MAX_ROAD_SLOTS", len(Week.of(Edition.open(city_store)).fine) * 1500)
    written = write_report(city_store, tmp_path / "report.html")
    edition = Edition.open(city_store)
    busiest = edition.network.attributes["edge_id"].take(np.argsort(-edition.findings.passes.sum(axis=1))[:400])
    assert 1400 < written["roads"] <= 1500
    with opened(browser, tmp_path / "report.html") as page:
        assert "draws only the busiest" in page.inner_text("#where")
        assert set(page.evaluate("report.then(({ roads }) => roads.ids)")) >= set(map(str, busiest.to_pylist()))
        pairs = [(advised, drawn) for advised, drawn in both_routes(page, city_store, [(0, 6)], 300) if drawn]
    assert {drawn["isCut"] for _, drawn in pairs} == {True, False}
    for advised, drawn in pairs:
        assert advised["route"].startswith(drawn["route"] + " ") if drawn["isCut"] else drawn == advised


def test_a_rows_route_gives_its_minutes_and_on_a_phone_shows_whole_with_its_answer(browser, city_page):
    with opened(browser, city_page, 360, 700) as page:
        for row in page.locator(".slot-lists:visible tr:has([data-road])").all()[::3]:
            row.locator("a").click()
            assert f"a fare in {row.locator('td').last.inner_text()} minutes" in page.inner_text("#route-facts")
            assert page.evaluate("report.then(({ map, line }) => map.getBounds().contains(L.latLngBounds(line)))")
            for part in ("#map", "#route-facts"):
                box = page.locator(part).bounding_box()
                assert 0 <= box["y"] <= 700 - box["height"]
        assert page.locator(".route-arrow").count() > 0


def test_an_arrow_points_along_its_route(browser, city_page):
    turns = """routeArrows([[0, 0], [0, 70], [-70, 70]], 1)
      .map((one) => parseFloat(one.options.icon.options.html.style.rotate))"""
    with opened(browser, city_page) as page:
        assert np.degrees(page.evaluate(turns)) == pytest.approx([90, 180], abs=0.01)


def test_a_street_or_a_corner_is_found_by_name(browser, city_page, edition):
    network = edition.network
    names = np.array(network.attributes["name"].to_pylist())
    street = names[1000]
    crossing = next(name for name in names[network.tail == network.head[1000]] if name != street)

    def find(text):
        page.fill("#street", text)
        page.press("#street", "Enter")
        return page.evaluate("report.then(({ start }) => start)")

    with opened(browser, city_page) as page:
        assert names[find(f" {street.upper()}")] == street
        assert network.head[find(f"{street} & {crossing}")] == network.head[1000]
        assert not page.is_visible("#not-found")
        find("Nowhere Lane")
        assert page.is_visible("#not-found")


def test_a_double_click_and_a_reload_keep_the_route_and_the_time(browser, city_page):
    with opened(browser, city_page) as page:
        choose(page, 5, 2)
        page.locator(".slot-lists:visible a").first.click()
        route, zoom = page.evaluate(DRAWN), page.evaluate("report.then(({ map }) => map.getZoom())")
        page.dblclick("#map", position={"x": 150, "y": 150})
        page.wait_for_timeout(600)
        assert page.evaluate("report.then(({ map }) => map.getZoom())") == zoom + 1
        page.click("nav >> text=Logs")
        page.reload()
        assert page.evaluate(DRAWN) == route
        assert [picker.input_value() for picker in page.locator("#where [data-picks]").all()] == ["5", "2"]


def test_the_page_fits_the_screen(browser, city_page):
    with opened(browser, city_page) as page:
        for width in (360, 820, 1366):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_drivers_print_holds_every_slot_with_its_dates_and_nothing_else(browser, city_page, edition):
    with opened(browser, city_page) as page:
        page.evaluate("() => { window.print = () => {}; }")
        page.click("#print-lists")
        page.emulate_media(media="print")
        titles = page.locator(".slot-lists h3:visible").all_inner_texts()
        assert len(titles) == len(Week.of(edition).fine) >= 16
        assert all("4 to 13 March 2024" in title for title in titles)
        assert page.locator("section:visible").count() == 1
        running = page.evaluate("[...document.styleSheets[0].cssRules].at(-1).cssText")
        assert re.search("@top-left.*next fare.*4 to 13 March 2024", running)
