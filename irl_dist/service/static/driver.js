// A driver's page: the next instruction, over a map of the route. The key to the cab's advice follows the # of its link.

const NOW_M = 25; // A position is no more exact than this.
const REMIND_M = 120; // About ten seconds before a turn, it is spoken again.
const EXPIRED_S = 300; // By then a cab has driven past the end of its route, which is no longer shown.
const TURN_DEG = { straight: 0, "slight right": 40, right: 90, "sharp right": 135 };
const NO_ROUTE = {
  occupied: ["Hired", "Directions return when you are free."],
  silent: ["No position from this cab", "Check that its tracker is on. Directions return by themselves."],
  unknown: ["Waiting for this cab's position", "Directions begin as soon as it reports."],
  off_map: ["Far from the map", "Directions return when you are near the city."],
};

function distance(metres) {
  return metres < 995 ? `${Math.round(metres / 10) * 10} m` : `${(metres / 1000).toFixed(1)} km`;
}

/** The SVG path of a manoeuvre's arrow. */
function arrow(modifier) {
  if (modifier === "uturn") return "M 24 40 V -16 A 22 22 0 0 0 -20 -16 V 22 M -38 6 L -20 24 L -2 6";
  const turn = (TURN_DEG[modifier.replace("left", "right")] * (modifier.includes("left") ? -Math.PI : Math.PI)) / 180;
  const from = ([x, y], angle, length) => [x + length * Math.sin(angle), y - length * Math.cos(angle)];
  const corner = [-26 * Math.sin(turn), -12 + 20 * Math.cos(turn)];
  const tip = from(corner, turn, 48 + 10 * Math.abs(Math.sin(turn)));
  return `M ${corner[0]} 42 L ${corner} L ${tip} M ${from(tip, turn + 2.4, 26)} L ${tip} L ${from(tip, turn - 2.4, 26)}`;
}

class DriverPage {
  constructor() {
    const still = { dragging: false, touchZoom: false, doubleClickZoom: false, scrollWheelZoom: false, keyboard: false };
    this.streets = new StreetMap({ ...still, zoomControl: false, zoomAnimation: false, minZoom: -2, maxZoom: 0 });
    this.marks = L.layerGroup().addTo(this.streets.view);
    this.streets.view.createPane("route").style.zIndex = 620; // over the streets' names
    this.streets.view.on("resize", () => this.frame());
    this.voice = new Voice(byId("voice"));
    this.answeredAt = -Infinity;
    keepLooking(() => this.look(), (error) => this.fail(error), () => !document.hidden || this.voice.isOn);
    addEventListener("hashchange", () => location.reload());
    for (const event of ["visibilitychange", "click"]) document.addEventListener(event, () => this.stayAwake());
    this.stayAwake();
  }

  stayAwake() {
    navigator.wakeLock?.request().catch(() => {}); // A phone that is saving its battery refuses.
  }

  async look() {
    const key = location.hash.slice(1);
    const advice = await ask("v1/advice", key);
    this.answeredAt = Date.now();
    const hasRoute = this.show(advice);
    if (!advice.position) return;
    if (!this.hasMapAround(advice.position)) {
      // The directions stand even where the connection is too poor for a map, which the next look asks for again.
      const { map } = await ask("v1/advice?map=true", key).catch(() => ({}));
      if (!map) return;
      await this.streets.load(map);
    }
    this.draw(hasRoute ? advice : { position: advice.position, route: [] });
  }

  hasMapAround({ lat, lon }) {
    if (!this.streets.square) return false;
    const [[y, x], [west, south, east, north]] = [this.streets.place(lat, lon), this.streets.square];
    return x >= west && x <= east && y >= south && y <= north;
  }

  fail(error) {
    if (error instanceof Refused) {
      warn();
      this.tell("This link does not work", "Ask the office for a new one.");
      this.voice.say("refused", "This link does not work.");
      return;
    }
    warn("No connection to the service. Trying again…", true);
    this.voice.say("gone", "No connection.");
    if (Date.now() - this.answeredAt > 1000 * STALE_S) this.tell("No directions for now", "They return by themselves.");
  }

  /** Returns whether there is a route to follow. */
  show(advice) {
    const ageS = advice.position ? advice.position.age_s + advice.feedAgeS : 0;
    const isStale = ageS > STALE_S;
    warn(isStale ? `Out of date: the cab's last position is ${duration(ageS)} old.` : "");
    setText("cab", /^cab/i.test(advice.vehicle) ? advice.vehicle : `Cab ${advice.vehicle}`);
    const status = ageS > EXPIRED_S ? "silent" : advice.status;
    const hasRoute = advice.steps.length && status !== "silent";
    // A passenger need not hear of the search for the next one.
    if (status === "occupied") this.voice.say(status, "");
    else if (isStale) this.voice.say("stale", "Directions are out of date.");
    else if (!hasRoute) this.voice.say(status, NO_ROUTE[status][0]);
    if (hasRoute) this.direct(advice, isStale);
    else this.tell(...NO_ROUTE[status]);
    return hasRoute;
  }

  /** The next manoeuvre. The end of a route is none, since the route is renewed before it. */
  direct({ steps, off_map, stand, stale, expected_minutes }, isSilenced) {
    const [now, ...later] = steps.filter((step) => step.maneuver.type !== "arrive");
    const [next, following] = off_map || !later.length ? [now, later[0]] : later;
    const then = following && `Then ${following.instruction[0].toLowerCase()}${following.instruction.slice(1)}`;
    this.tell(next.instruction, then || "");
    setText("now", next === now ? "" : now.instruction);
    byId("lead").hidden = Boolean(off_map);
    byId("arrow").setAttribute("d", arrow(next.maneuver.modifier));
    setText("distance", next === now ? "Ahead" : next.ahead_m < NOW_M ? "Now" : distance(next.ahead_m));
    const wait = stand ? `Wait at the stand ${stand.place}: about ${Math.max(Math.round(stand.wait_minutes), 1)} min.` : "";
    setText("stand", wait);
    const fare = `About ${Math.max(Math.round(expected_minutes), 1)} min to a fare`;
    setText("outlook", stale ? `${fare}, by old logs` : fare);
    if (isSilenced) return;
    const isNear = next === now || next.ahead_m <= REMIND_M;
    const words = isNear ? next.instruction : `In ${distance(next.ahead_m)}, ${next.instruction}`;
    this.voice.say([next.instruction, isNear, stand?.place].join(), `${words}. ${wait}`.trim());
  }

  /** Words in place of a route. */
  tell(headline, detail) {
    setText("instruction", headline).classList.toggle("long", headline.length > 48);
    setText("detail", detail);
    for (const id of ["now", "lead", "stand", "outlook"]) byId(id).hidden = true;
  }

  draw({ position, route, off_map }) {
    const { streets, marks } = this;
    const cab = streets.place(position.lat, position.lon);
    const roads = route.map((road) => road.geometry.coordinates.map(([lon, lat]) => streets.place(lat, lon)));
    const joins = off_map ? streets.place(off_map.lat, off_map.lon) : cab;
    const line = roads.length ? [...aheadOf(joins, roads[0]), ...roads.slice(1).flat()] : [];
    marks.clearLayers();
    const stroke = (points, name, style) => L.polyline(points, { color: colour(name), pane: "route", ...style }).addTo(marks);
    stroke(line, "paper", { weight: 12 });
    stroke(line, "route", { weight: 7 });
    if (off_map) stroke([cab, joins], "route", { weight: 5, dashArray: "2 10" });
    const heading = position.heading ?? (line.length > 1 && !off_map ? bearing(line[0], line[1]) : null);
    const shape = heading === null ? '<circle r="10"/>' : `<path transform="rotate(${heading})" d="M 0 -16 L 12 13 L 0 6 L -12 13 Z"/>`;
    const icon = L.divIcon({ html: `<svg viewBox="-20 -20 40 40">${shape}</svg>`, className: "cab-mark", iconSize: [44, 44] });
    L.marker(cab, { icon, interactive: false, keyboard: false, pane: "tooltipPane" }).addTo(marks);
    this.drawn = [cab, ...line];
    this.frame();
  }

  /** As much of the route as fits, and always the cab. */
  frame() {
    const { drawn, streets: { view } } = this;
    if (!drawn) return;
    view.invalidateSize();
    view.fitBounds(drawn, { padding: [24, 24], maxZoom: -1, animate: false });
    view.panInside(drawn[0], { padding: [40, 40], animate: false });
  }
}

function bearing([fromY, fromX], [toY, toX]) {
  return (Math.atan2(toX - fromX, toY - fromY) * 180) / Math.PI;
}

const driver = new DriverPage();
