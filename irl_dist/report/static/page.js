// Joins the controls to the map.

const HOVER_PIXELS = 10;
const CLICK_PIXELS = 24; // A finger is less exact than a pointer.
const CLOSE_ZOOM = -1;
const AREA_ZOOM = -3;
const DOUBLE_CLICK_MS = 300; // A click waits this long, since a double click only zooms.
const ROUTE_MARGIN_PIXELS = 36;
const DAY_MS = 86_400_000;

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

class Report {
  constructor(atlas) {
    this.atlas = atlas;
    this.roads = new Roads(atlas.roads);
    this.advisor = new Advisor(atlas.advice, atlas.signs, this.roads);
    this.directions = new Directions(atlas.signs, atlas.phrasebook, this.roads);
    this.search = new StreetSearch(this.roads, atlas.signs, this.advisor.advised);
    this.overlays = { regions: regionOverlay(atlas), gaps: gapOverlay(atlas) };
    this.map = L.map("map", { ...ZOOMS, crs: L.CRS.Simple, attributionControl: false, fadeAnimation: false, scrollWheelZoom: false });
    this.map.createPane("route").style.zIndex = 620;
    this.tiles = new RoadTiles(this.roads);
    [this.shapes, this.labels, this.routeLines, this.arrows] = [0, 1, 2, 3].map(() => L.layerGroup().addTo(this.map));
    this.tooltip = L.tooltip({ direction: "top", offset: [0, -8] });
    L.control.scale({ imperial: false }).addTo(this.map);
    this.listenToMap();
    this.listenToControls();
    const area = L.latLngBounds(atlas.area.map(([x, y]) => [y, x]));
    // Whole zooms double the scale, so a little of the area may fall outside: never its busiest part.
    this.map.setView(area.getCenter(), this.map.getBoundsZoom(area.pad(-0.21)), { animate: false });
    const [busiest] = this.roads.line(this.roads.fame.indexOf(this.roads.fame.reduce((one, other) => Math.max(one, other))));
    this.map.panInside(busiest, { padding: this.map.getSize().multiplyBy(0.3), animate: false });
    this.show(this.recall());
    this.tiles.addTo(this.map);
  }

  get slot() {
    return this.atlas.week[this.day][this.part];
  }

  /** What was chosen before a reload, as far as this page has it: a night may have written a new one. */
  recall() {
    const { week, slot, layers } = this.atlas;
    const { day, part, layer, road } = history.state ?? {};
    const busiestDay = week.findIndex((slots) => slots.includes(slot));
    const time = week[day]?.[part] >= 0 ? { day, part } : { day: busiestDay, part: week[busiestDay].indexOf(slot) };
    const start = this.roads.ids.indexOf(road);
    return { ...time, layer: layers[layer] || this.overlays[layer] ? layer : "minutes", start: this.advisor.advised[start] ? start : -1 };
  }

  remember() {
    const { day, part, layer } = this;
    history.replaceState({ day, part, layer, road: this.roads.ids[this.start] }, "");
  }

  listenToMap() {
    const { map } = this;
    let pending;
    const adviseAt = (place) => {
      const road = this.roadAt(place, CLICK_PIXELS, this.advisor.advised);
      if (road >= 0) this.ask(road);
    };
    map.on("moveend", () => fill(this.labels, streetLabels(map, this.roads)));
    map.on("zoomend", () => this.drawArrows());
    map.on("mousemove", (event) => this.hover(event));
    map.on("mouseout movestart", () => this.tooltip.close());
    map.on("click dblclick", ({ type, latlng }) => {
      clearTimeout(pending);
      if (type === "click") pending = setTimeout(adviseAt, DOUBLE_CLICK_MS, latlng);
    });
    // The wheel scrolls the page until the map is in use.
    map.on("focus mousedown", () => map.scrollWheelZoom.enable());
    map.on("blur", () => map.scrollWheelZoom.disable());
    map.on("keypress", ({ originalEvent }) => originalEvent.key === "Enter" && adviseAt(map.getCenter()));
  }

  listenToControls() {
    for (const picker of all("[data-picks]")) picker.onchange = () => this.show({ [picker.dataset.picks]: Number(picker.value) });
    for (const choice of all("[name=layer]")) choice.onchange = () => this.show({ layer: choice.value });
    for (const link of all("[data-road]")) link.onclick = () => (this.ask(Number(link.dataset.road)), false);
    for (const link of all("[data-x]")) link.onclick = () => this.visit(link.dataset);
    byId("turn-round").onclick = () => this.ask(this.roads.reverse[this.start]);
    byId("clear-route").onclick = () => this.advise(-1);
    const box = byId("street");
    byId("street-names").append(...this.atlas.signs.names.slice(1).map((name) => new Option(name)));
    box.oninput = () => (byId("not-found").hidden = true);
    box.onchange = () => this.find(box.value);
    byId("search").onsubmit = () => (this.find(box.value), false);
    byId("print-lists").onclick = () => {
      document.body.classList.add("lists-only");
      print();
    };
    addEventListener("afterprint", () => document.body.classList.remove("lists-only"));
    // Paper is narrower than the screen.
    matchMedia("print").onchange = () => {
      this.map.invalidateSize({ animate: false });
      this.fitRoute();
    };
    addEventListener("hashchange", () => this.remember());
  }

  show(choice) {
    Object.assign(this, choice);
    const [layer, overlay] = [this.atlas.layers[this.layer], this.overlays[this.layer]];
    const paint = (this.tiles.paint = new Paint(this.roads, layer, this.slot));
    this.tiles.redraw();
    fill(this.shapes, overlay?.shapes ?? []);
    showLegend(overlay ?? { ...layer, unit: paint.unit, ticks: paint.breaks.map((one) => spell(one, layer.decimals)) });
    for (const picker of all("[data-picks]")) picker.value = this[picker.dataset.picks];
    for (const choice of all("[name=layer]")) choice.checked = choice.value === this.layer;
    if (document.querySelector("#more-layers :checked")) byId("more-layers").open = true;
    all(".slot-lists").forEach((lists, slot) => lists.classList.toggle("chosen", slot === this.slot));
    this.advise(this.start);
  }

  /** Of a street's two directions, the one that is drawn on top. */
  roadAt({ lng: x, lat: y }, pixels, allowed) {
    const { pen } = this.tiles.paint;
    const road = this.roads.nearest(x, y, pixels / 2 ** this.map.getZoom(), allowed);
    const other = this.roads.reverse[road];
    return pen[other] > pen[road] && (!allowed || allowed[other]) ? other : road;
  }

  hover({ latlng, originalEvent }) {
    const isOverShape = originalEvent.target.matches(".leaflet-interactive");
    const road = originalEvent.buttons || isOverShape ? -1 : this.roadAt(latlng, HOVER_PIXELS);
    if (road < 0) this.tooltip.close();
    else this.tooltip.setLatLng(latlng).setContent(tip(this.roadName(road), this.tiles.paint.describe(road))).openOn(this.map);
  }

  roadName(road) {
    const { names, street, leadsTo } = this.atlas.signs;
    return names[street[road]] || (leadsTo[road] ? `the road to ${names[leadsTo[road]]}` : "an unnamed road");
  }

  visit({ x, y, layer }) {
    this.map.setView([y, x], AREA_ZOOM, { animate: false });
    if (layer) this.show({ layer });
  }

  find(text) {
    const road = this.search.find(text);
    byId("not-found").hidden = road >= 0 || !text.trim();
    if (road >= 0) this.ask(road);
  }

  /** Advise, and bring both the map and the answer on to the screen. */
  ask(road) {
    this.advise(road);
    const box = byId("atlas-card").getBoundingClientRect();
    const answerBottom = byId("route-facts").getBoundingClientRect().bottom;
    if (box.top < 0 || Math.max(answerBottom, byId("map").getBoundingClientRect().bottom) > innerHeight) byId("atlas-card").scrollIntoView();
  }

  advise(start) {
    const { roads, advisor, slot } = this;
    this.start = start;
    const queue = start < 0 ? undefined : this.queueAt(start);
    this.route = start < 0 || queue ? null : advisor.route(start, slot);
    this.remember();
    byId("route").hidden = start < 0;
    byId("route-hint").hidden = start >= 0;
    this.line = this.route?.roads.flatMap((road) => roads.line(road)) ?? [];
    fill(this.routeLines, queue ? [queueShape(queue)] : routeShapes(this.line));
    this.bounds = start < 0 ? null : L.latLngBounds(queue ? [roads.line(start)[0], [queue.y, queue.x]] : this.line);
    this.fitRoute();
    if (start >= 0) {
      byId("route-title").textContent = queue ? `At the queue ${queue.name}` : `From ${this.roadName(start)}`;
      byId("route-facts").textContent = queue ? queue.advice[slot] : this.routeFacts();
      byId("route-steps").replaceChildren(...(queue ? [] : this.directions.steps(this.route.roads).map(stepItem)));
      byId("turn-round").hidden = Boolean(queue) || !advisor.advised[roads.reverse[start]];
    }
    this.drawArrows();
  }

  fitRoute() {
    const padding = [ROUTE_MARGIN_PIXELS, ROUTE_MARGIN_PIXELS];
    if (this.bounds) this.map.fitBounds(this.bounds, { animate: false, maxZoom: CLOSE_ZOOM, padding });
  }

  queueAt(road) {
    const line = this.roads.line(road);
    const [y, x] = line[line.length >> 1];
    return this.atlas.queues.find((queue) => Math.hypot(x - queue.x, y - queue.y) <= queue.reachM);
  }

  routeFacts() {
    const { chance, isCut } = this.route;
    const expected = spell(this.atlas.layers.minutes.values[this.slot][this.start], 1);
    return (
      `Expect a fare in ${expected} minutes, on average. The chance of one on the part drawn is ${Math.round(100 * chance)}%.` +
      (isCut ? " It goes on over quiet roads that this page leaves out." : "")
    );
  }

  drawArrows() {
    fill(this.arrows, routeArrows(this.line ?? [], 2 ** this.map.getZoom()));
  }
}

function fill(group, members) {
  group.clearLayers();
  for (const member of members) group.addLayer(member);
}

function stepItem({ instruction, metres }) {
  const item = element("li");
  item.append(element("span", instruction), " ", element("small", metres ? spokenDistance(metres) : ""));
  return item;
}

function showLegend({ about, unit, colours, ticks, blank }) {
  const swatches = colours.map((colour, at) => {
    const swatch = element("i");
    swatch.style.background = colour;
    if (at) swatch.append(element("span", ticks[at - 1]));
    return swatch;
  });
  byId("legend-about").textContent = about;
  byId("legend-unit").textContent = unit;
  byId("legend-scale").replaceChildren(...swatches);
  byId("legend-blank").textContent = blank ?? "";
}

/** By the reader's clock, since a night that never runs leaves the old page in place. */
function warnIfStale(notice) {
  const ageDays = Math.floor((Date.now() - Date.parse(notice.dataset.lastDay)) / DAY_MS);
  notice.querySelector("b").textContent = `${spell(ageDays, 0)} days ago`;
  notice.hidden = ageDays <= Number(notice.dataset.maxAgeDays);
}

warnIfStale(byId("stale"));
const report = unpack(JSON.parse(byId("atlas").textContent)).then((atlas) => {
  byId("map").replaceChildren();
  const opened = new Report(atlas);
  document.body.classList.add("ready");
  return opened;
});
