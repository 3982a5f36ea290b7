// What both pages need: asking the service again and again, saying what is wrong, and a map of the streets.

const POLL_MS = 2000;
const TIMEOUT_MS = 5000; // A service that hangs, or a dead spot of the mobile network, gives no error by itself.
const STALE_S = 90; // Some fleets report only once a minute.
const ROAD_PENS = [["minor-road", 1.1], ["minor-road", 1.7], ["major-road", 2], ["major-road", 2.7]]; // by class

const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

class Refused extends Error {}

/** The JSON at a path, with `feedAgeS`. Paths are relative, so that a proxy may put the service under a prefix. */
async function ask(path, bearer, timeoutMs = TIMEOUT_MS) {
  if (!/^[ -~]+$/.test(bearer)) throw new Refused();
  const headers = { Authorization: `Bearer ${bearer}` };
  const response = await fetch(path, { headers, signal: AbortSignal.timeout(timeoutMs) });
  if (response.status === 401) throw new Refused();
  const content = await response.json();
  if (!response.ok && content.status !== "unknown") throw new Error(content.detail);
  return { ...content, feedAgeS: Number(response.headers.get("X-Feed-Age")) };
}

/** Calls `look` for ever, one call at a time, and `fail` with each error. The result cuts the pause short. */
function keepLooking(look, fail, isWanted = () => !document.hidden) {
  let wake = () => {};
  let lookedAt = Date.now();
  const soon = () => wake();
  addEventListener("online", soon);
  document.addEventListener("visibilitychange", () => {
    // A phone that wakes still shows what was true when it fell asleep.
    if (Date.now() - lookedAt > 1000 * STALE_S) warn("Catching up…");
    soon();
  });
  (async () => {
    for (;;) {
      if (isWanted()) {
        await look().catch(fail);
        lookedAt = Date.now();
      }
      await new Promise((resume) => setTimeout((wake = resume), POLL_MS));
    }
  })();
  return soon;
}

/** Says above everything else that what the page shows is out of date; with no text, that it no longer is. */
function warn(text = "", isSevere = false) {
  setText("alert", text).classList.toggle("severe", isSevere);
  document.body.classList.toggle("outdated", Boolean(text));
}

/** An element with no text is hidden. Text that has not changed is left alone, or screen readers would repeat it. */
function setText(id, text) {
  const target = byId(id);
  if (target.textContent !== text) target.textContent = text;
  target.hidden = !text;
  return target;
}

function duration(seconds) {
  if (seconds < 100) return `${Math.round(seconds)} s`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** The part of a road that lies beyond the point nearest to a place. */
function aheadOf(place, road) {
  const point = L.point(place);
  const nearest = road.slice(1).map((to, at) => L.LineUtil.closestPointOnSegment(point, L.point(road[at]), L.point(to)));
  const gaps = nearest.map((one) => one.distanceTo(point));
  const at = gaps.indexOf(Math.min(...gaps));
  return [[nearest[at].x, nearest[at].y], ...road.slice(at + 1)];
}

/** A Leaflet map, in metres, of the roads that the service's maps.py packs. */
class StreetMap {
  constructor(options) {
    const fixed = { crs: L.CRS.Simple, attributionControl: false, fadeAnimation: false };
    this.view = L.map("map", { ...ZOOMS, ...fixed, ...options });
    this.credit = L.control.attribution({ prefix: false }).addTo(this.view).getContainer();
    this.labels = L.layerGroup().addTo(this.view);
    this.view.on("moveend", () => this.label());
    new ResizeObserver(() => this.view.invalidateSize()).observe(byId("map"));
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.roads && this.paint();
  }

  async load(packed) {
    const { roads, credit, ...rest } = await unpack(packed);
    Object.assign(this, rest, { roads: new Roads(roads) });
    this.credit.textContent = credit;
    this.paint();
  }

  paint() {
    this.tiles?.remove();
    this.tiles = new RoadTiles(this.roads);
    this.tiles.paint = { pens: ROAD_PENS.map(([name, width]) => ({ colour: colour(name), width })), pen: this.roads.fame };
    this.tiles.addTo(this.view);
    this.view.whenReady(() => this.label());
  }

  label() {
    this.labels.clearLayers();
    // From farther away than eight metres a pixel, names would only hide the cabs.
    if (this.roads && this.view.getZoom() >= -3) streetLabels(this.view, this.roads).forEach((one) => one.addTo(this.labels));
  }

  /** Metres north and east, as Leaflet takes them. */
  place(lat, lon) {
    const [east, north] = this.metresPerDegree;
    return [(lat - this.origin.lat) * north, (((lon - this.origin.lon + 540) % 360) - 180) * east];
  }
}
