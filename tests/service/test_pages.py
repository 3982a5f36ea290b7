"""Both pages in Chromium at a phone's size, against a real server that is killed and started again."""

from contextlib import ExitStack, contextmanager

import pytest

from tests.service.running import EVENING_S, ODD_IDS, TOKEN, position, serving
from tests.store.released import HERE

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

PHONE = {"viewport": {"width": 360, "height": 680}, "is_mobile": True, "has_touch": True}
MARKUP = ODD_IDS[2]
HEAR = "window.spoken = []; speechSynthesis.speak = ({ text }) => spoken.push(text);"
# How many pixels of the canvases hold anything.
INK = """(canvases) => canvases.reduce((sum, one) =>
  sum + new Uint32Array(one.getContext("2d").getImageData(0, 0, one.width, one.height).data.buffer).filter(Boolean).length, 0)"""  # noqa: E501
FITS = "document.documentElement.scrollWidth <= 360 && document.documentElement.scrollHeight <= 680"


@pytest.fixture(scope="module")
def restart(store):
    """Starts the server, always on the port that it first had."""
    with ExitStack() as stack:
        started = []

        def start():
            if not started or started[-1].process.poll() is not None:
                started.append(stack.enter_context(serving(store, port=started[0].port if started else 0)))
            return started[-1]

        yield start


@contextmanager
def on_a_phone(browser, service, address):
    """Leaving fails if the page raised an error, broke its policy, or put a secret or another host in a request."""
    page, problems = browser.new_page(**PHONE), []
    secret = address.partition("#")[2].removeprefix("token=") or TOKEN
    page.on("pageerror", problems.append)
    page.on("dialog", problems.append)
    page.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
    page.on("request", lambda one: (secret in one.url or not one.url.startswith(service.url)) and problems.append(one))
    page.add_init_script(HEAR)
    try:
        page.goto(address)
        yield page
    finally:
        page.close()
    assert not problems


def look_now(page):
    """Cuts short the pause between a page's looks."""
    page.evaluate("dispatchEvent(new Event('online'))")


def test_a_driver_sees_and_hears_the_next_instruction_until_hired(browser, restart):
    service = restart()
    with on_a_phone(browser, service, service.link(MARKUP)["url"]) as page:
        headline = page.locator("#instruction")
        expect(headline).to_have_text("Waiting for this cab's position")
        service.post(position(MARKUP))
        steps = [step["instruction"] for step in service.advice(MARKUP).json["steps"][:-1]]
        look_now(page)
        expect(headline).to_have_text(steps[:2][-1])
        assert headline.evaluate("(one) => parseFloat(getComputedStyle(one).fontSize)") >= 26
        expect(page.locator("#cab")).to_have_text(f"Cab {MARKUP}")
        expect(page.locator(".cab-mark")).to_be_in_viewport(ratio=1)
        assert page.locator("canvas.leaflet-tile").evaluate_all(INK) > 1000
        assert page.locator(".leaflet-route-pane path").last.evaluate("(line) => line.getTotalLength()") > 50
        assert (page.evaluate(FITS), page.evaluate("spoken")) == (True, [])

        page.tap("#voice")
        with page.expect_response("**/v1/advice"):
            look_now(page)
        service.post(position(MARKUP, occupied=True))
        look_now(page)
        expect(headline).to_have_text("Hired")
        (said,) = page.evaluate("spoken")
        assert steps[:2][-1] in said

        service.post(position(MARKUP, lat=HERE[0] - 0.02))
        look_now(page)
        expect(headline).to_contain_text("Drive 2.2 km north to rejoin the map")
        assert "2.2 kilometres" in page.evaluate("spoken.at(-1)")
        assert page.evaluate(FITS)

        page.goto(page.url[:-1])
        expect(headline).to_have_text("This link does not work")


def test_the_office_asks_for_the_token_then_shows_finds_and_links_cabs(browser, restart):
    service = restart()
    service.post(*(position(one, lon=HERE[1] + at / 1000, occupied=at > 3) for at, one in enumerate(ODD_IDS)))
    streets = {road["name"] for road in service.advice(MARKUP).json["route"]}
    with on_a_phone(browser, service, service.url) as page:
        page.fill("#token", "wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#refusal")).to_be_visible()
        page.fill("#token", TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator("#filters b")).to_have_text(["4", "3", "0", "0"])
        assert sorted(page.locator("#list .dot").all_text_contents()) == sorted(ODD_IDS)
        assert page.evaluate(FITS)

        cabs = page.locator("canvas.cabs")
        everything = cabs.evaluate_all(INK)
        page.tap("[data-status=vacant]")
        assert 0 < cabs.evaluate_all(INK) < everything / 2

        page.fill("#search", "<IMG")
        page.tap("#list button")
        expect(page.locator("#name")).to_have_text(MARKUP)
        assert set(page.text_content("#streets").split(" → ")) == streets
        expect(page.locator("#open")).to_have_attribute("href", service.link(MARKUP)["url"])

        page.tap("#close")
        page.tap("[data-status=vacant]")
        page.tap("#map")  # The map is centred on that cab.
        expect(page.locator("#name")).to_have_text(MARKUP)


def test_both_pages_say_when_their_data_is_stale_or_the_service_is_gone_and_recover(browser, restart):
    def age_the_feed(route):
        answer = route.fetch()
        route.fulfill(response=answer, headers=answer.headers | {"x-feed-age": "200"})

    def both_warn(words):
        for page in (driver, office):
            expect(page.locator("#alert")).to_contain_text(words)

    service = restart()
    service.post(position("7"), position("8"))
    with (
        on_a_phone(browser, service, service.link("7")["url"]) as driver,
        on_a_phone(browser, service, f"{service.url}/#token={TOKEN}") as office,
    ):
        expect(driver.locator("#distance")).to_be_visible()
        expect(office.locator("#list")).to_contain_text("8")
        assert TOKEN not in office.url

        service.post(position("8", time=EVENING_S + 115))
        look_now(driver)
        expect(driver.locator("#alert")).to_contain_text("the cab's last position is 2 min old")
        expect(office.locator("#alert")).to_be_hidden()

        for page in (driver, office):
            page.route("**/v1/*", age_the_feed)
            look_now(page)
        both_warn("Out of date")
        expect(driver.locator("#instruction")).to_have_text("No position from this cab")
        for page in (driver, office):
            page.unroute_all(behavior="wait")

        service.process.kill()
        service.process.wait()
        both_warn("No connection to the service")

        restart().post(position("7"))
        expect(driver.locator("#distance")).to_be_visible()
        expect(office.locator("#list .dot")).to_have_text(["7"])
        for page in (driver, office):
            expect(page.locator("#alert")).to_be_hidden()
