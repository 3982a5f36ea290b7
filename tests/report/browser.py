"""Headless Chromium for the report's tests. `python -m tests.report.browser PAGE.html` times a page in it."""

import shutil
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Drags the map through a circle of 400 pixels, one step in each frame.
PAN = """async (zoom) => {
  const { map } = await report;
  const frame = () => new Promise(requestAnimationFrame);
  map.setZoom(zoom, { animate: false });
  await new Promise((done) => setTimeout(done, 1000));
  const send = (type, turn) => map.getContainer().dispatchEvent(new MouseEvent(type, {
    bubbles: true, buttons: 1, clientX: 100 + 400 * Math.cos(turn), clientY: 400 + 400 * Math.sin(turn) }));
  const [stamps, before] = [[], map.getCenter()];
  send("mousedown", 0);
  for (let step = 1; step <= 180; step++) {
    send("mousemove", (step * Math.PI) / 90);
    stamps.push(await frame());
    if (step === 90 && map.getCenter().equals(before)) throw new Error("The map did not move.");
  }
  send("mouseup", 0);
  return stamps;
}"""


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@contextmanager
def opened(browser, path, width=1366, height=768, now=None):
    """The page once it is ready. Leaving fails if it logged an error or asked for anything but itself."""
    page, problems, address = browser.new_page(), [], Path(path).resolve().as_uri()
    page.set_viewport_size({"width": width, "height": height})
    page.set_default_timeout(60_000)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url == address or problems.append(request.url))
    try:
        if now:
            page.clock.set_fixed_time(now)
        page.goto(address)
        page.wait_for_selector("body.ready")
        yield page
    finally:
        page.close()
    assert not problems


def main():
    with chromium() as browser:
        began = time.perf_counter()
        with opened(browser, sys.argv[1]) as page:
            print(f"Ready in {time.perf_counter() - began:.1f} s")
            page.locator("#map").scroll_into_view_if_needed()
            for zoom in (-5, -3, -1):
                frame_ms = np.diff(page.evaluate(PAN, zoom))
                median, slow, worst = np.quantile(frame_ms, [0.5, 0.95, 1])
                print(f"{2**-zoom} m a pixel: median {median:.0f} ms, 95% {slow:.0f} ms, worst {worst:.0f} ms")


if __name__ == "__main__":
    main()
