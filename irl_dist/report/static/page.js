// Joins the controls to the map.

const HOVER_PIXELS = 10;
const CLICK_PIXELS = 24; // A finger is less exact than a pointer.
const CLOSE_ZOOM = -1;

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

class Report {
  constructor(atlas) {
    this.atlas = atlas;
    this.roads = new Roads(atlas.roads);
    this.advisor = new Advisor(atlas.advice);
    this.overlays = { regions: regionOverlay(atlas), gaps: gapOverlay(atlas) };
    [this.slot, this.layer, this.start] = [atlas.slot, "minutes", -1];
    this.map = L.map("map", { ...ZOOMS, crs: L.CRS.Simple, attributionControl: false, fadeAnimation: false, scrollWheelZoom: false });
    this.map.createPane("route").style.zIndex = 620;
    this.tiles = new RoadTiles(this.roads);
    [this.shapes, this.labels, this.routeLines] = [0, 1, 2].map(() => L.layerGroup().addTo(this.map));
    this.tooltip = L.tooltip({ direction: "top", offset: [0, -8] });
    L.control.scale({ imperial: false }).addTo(this.map);
    this.listen();
    const area = L.latLngBounds(atlas.area.map(([x, y]) => [y, x]));
    // Whole zooms double the scale, so a little of the area may fall outside.
    this.map.setView(area.getCenter(), this.map.getBoundsZoom(area.pad(-0.21)));
    this.show();
    this.tiles.addTo(this.map);
  }

  listen() {
    const { map } = this;
    map.on("moveend", () => fill(this.labels, streetLabels(map, this.roads)));
    map.on("mousemove", (event) => this.hover(event));
    map.on("mouseout movestart", () => this.tooltip.close());
    map.on("click", ({ latlng }) => this.advise(this.roadAt(latlng, CLICK_PIXELS, this.advisor.advised)));
    // The wheel scrolls the page until the map is in use.
    map.on("focus mousedown", () => map.scrollWheelZoom.enable());
    map.on("blur", () => map.scrollWheelZoom.disable());
    map.on("keypress", ({ originalEvent }) => originalEvent.key === "Enter" && map.fire("click", { latlng: map.getCenter() }));
    for (const picker of all(".slot-picker")) picker.onchange = () => this.show({ slot: Number(picker.value) });
    for (const choice of all("[name=layer]")) choice.onchange = () => this.show({ layer: choice.value });
    for (const link of all("[data-x]")) link.onclick = () => this.visit(link.dataset);
    byId("turn-round").onclick = () => this.advise(this.roads.reverse[this.start]);
    byId("clear-route").onclick = () => this.advise(-1);
    byId("print-lists").onclick = () => {
      document.body.classList.add("lists-only");
      print();
    };
    addEventListener("afterprint", () => document.body.classList.remove("lists-only"));
  }

  show(choice) {
    Object.assign(this, choice);
    const [layer, overlay] = [this.atlas.layers[this.layer], this.overlays[this.layer]];
    this.tiles.paint = new Paint(this.roads, layer, this.slot);
    this.tiles.redraw();
    fill(this.shapes, overlay?.shapes ?? []);
    showLegend(overlay ?? { ...layer, ticks: this.tiles.paint.breaks.map((one) => spell(one, layer.decimals)) });
    for (const picker of all(".slot-picker")) picker.value = this.slot;
    for (const choice of all("[name=layer]")) choice.checked = choice.value === this.layer;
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
    else this.tooltip.setLatLng(latlng).setContent(tip(this.roads.name(road), this.tiles.paint.describe(road))).openOn(this.map);
  }

  visit({ x, y, layer }) {
    const place = L.latLng(y, x);
    this.map.setView(place, layer ? CLOSE_ZOOM - 2 : CLOSE_ZOOM, { animate: false });
    if (layer) this.show({ layer });
    else this.advise(this.roadAt(place, CLICK_PIXELS, this.advisor.advised));
  }

  advise(start) {
    const { roads, advisor, slot } = this;
    this.start = start;
    this.route = start < 0 ? null : advisor.route(start, slot);
    byId("route").hidden = !this.route;
    byId("route-hint").hidden = Boolean(this.route);
    fill(this.routeLines, this.route ? routeShapes(roads, this.route) : []);
    if (!this.route) return;
    const { minutes, chance, isCut } = this.route;
    const expected = this.atlas.layers.minutes.values[slot * roads.count + start];
    const streets = this.route.roads.map((road) => roads.name(road)).filter((name, at, names) => name !== names[at - 1]);
    byId("route-title").textContent = `From ${roads.name(start)}`;
    byId("route-facts").textContent =
      `Expect a fare in ${spell(expected, 1)} minutes. The route drawn takes ${minutes.toFixed(1)} minutes, ` +
      `with a ${Math.round(100 * chance)}% chance of a fare on the way.` +
      (isCut ? " It goes on over quiet roads that this page leaves out." : "");
    byId("route-streets").replaceChildren(...streets.map((name) => element("li", name)));
    byId("turn-round").hidden = !advisor.advised[roads.reverse[start]];
  }
}

function fill(group, members) {
  group.clearLayers();
  for (const member of members) group.addLayer(member);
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

const report = unpack(JSON.parse(byId("atlas").textContent)).then((atlas) => {
  byId("map").replaceChildren();
  const opened = new Report(atlas);
  document.body.classList.add("ready");
  return opened;
});
