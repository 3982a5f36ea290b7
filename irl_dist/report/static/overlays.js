// What lies over the roads: regions, gaps in the map, and a route.

const ROUTE_COLOUR = "#d6246e";
const GAP_COLOURS = ["#f3d2a6", "#e79d4b", "#c2610f", "#753104"];
const GAP_BREAKS = [20, 100, 500]; // stops
const ARROW_PIXELS = 70; // between the arrows of a route
const MAX_ARROWS = 300; // A long route, seen closely, would have thousands.

function tip(title, detail) {
  const box = element("div");
  box.append(element("b", title), element("div", detail));
  return box;
}

function regionOverlay({ regions, regionColours: colours }) {
  const widest = regions.reduce((most, { margin }) => Math.max(most, margin), 0) || 1;
  const shapes = regions.map(({ outline, margin, roads, cell, status }) => {
    const fillColor = colours[Math.min(Math.floor((margin / widest) * colours.length), colours.length - 1)];
    const style = { color: "#6b7480", weight: 0.7, fillColor, fillOpacity: margin > 0 ? 0.6 : 0 };
    const detail = `${spell(roads, 0)} roads, H3 cell ${cell}, ${status}`;
    const corners = outline.map(([x, y]) => [y, x]);
    return L.polygon(corners, style).bindTooltip(() => tip(`${Math.round((100 * margin) / widest)} out of 100`, detail), { sticky: true });
  });
  return {
    shapes,
    about: "Each region learns its own reward. In darker ones, the best shifts drive more differently from the worst.",
    unit: "out of 100, which is the clearest region",
    colours: colours.map((colour) => `${colour}99`),
    ticks: colours.slice(1).map((_, at) => Math.round((100 * (at + 1)) / colours.length)),
    blank: "no colour: no difference",
  };
}

function gapOverlay({ gaps, gapSquareM }) {
  const half = gapSquareM / 2;
  const shapes = gaps.map(({ x, y, stops, cabs }) => {
    const corners = [-half, half].map((offset) => [y + offset, x + offset]);
    const fillColor = GAP_COLOURS[GAP_BREAKS.filter((least) => stops >= least).length];
    const detail = `by ${spell(cabs, 0)} cabs`;
    return L.rectangle(corners, { color: GAP_COLOURS[2], weight: 0.7, fillColor, fillOpacity: 0.6 }).bindTooltip(
      () => tip(`${spell(stops, 0)} stops off the map`, detail),
      { sticky: true },
    );
  });
  const about = "Where several cabs stopped away from any road: a missing road, a car park, or poor GPS.";
  return {
    shapes,
    about: gaps.length ? about : "There is no place where several cabs stopped away from the roads.",
    unit: `stops in a ${gapSquareM} m square`,
    colours: GAP_COLOURS.map((colour) => `${colour}99`),
    ticks: GAP_BREAKS,
  };
}

function routeShapes(line) {
  if (!line.length) return [];
  const common = { interactive: false, pane: "route" };
  const dot = { ...common, radius: 6, weight: 3, fillOpacity: 1 };
  return [
    L.polyline(line, { ...common, color: "#fff", weight: 8 }),
    L.polyline(line, { ...common, color: ROUTE_COLOUR, weight: 4, className: "route-line" }),
    L.circleMarker(line.at(-1), { ...dot, color: "#fff", fillColor: ROUTE_COLOUR }),
    L.circleMarker(line[0], { ...dot, color: ROUTE_COLOUR, fillColor: "#fff" }),
  ];
}

/** Arrowheads at even steps along a line of [north, east] points. */
function routeArrows(line, pixelsPerM) {
  const lengthsM = line.slice(1).map(([y, x], at) => Math.hypot(y - line[at][0], x - line[at][1]));
  const totalM = totals(lengthsM).at(-1);
  const stepM = Math.min(Math.max(ARROW_PIXELS / pixelsPerM, totalM / MAX_ARROWS), totalM);
  const arrows = [];
  let alongM = stepM / 2;
  lengthsM.forEach((lengthM, at) => {
    const [[y, x], [toY, toX]] = [line[at], line[at + 1]];
    for (; alongM < lengthM; alongM += stepM) {
      const html = element("i");
      html.style.rotate = `${Math.atan2(toX - x, toY - y)}rad`;
      const icon = L.divIcon({ html, className: "route-arrow", iconSize: [16, 16] });
      const place = [y + ((toY - y) * alongM) / lengthM, x + ((toX - x) * alongM) / lengthM];
      arrows.push(L.marker(place, { icon, pane: "route", interactive: false, keyboard: false, zIndexOffset: 10_000 }));
    }
    alongM -= lengthM;
  });
  return arrows;
}

function queueShape({ x, y }) {
  return L.circleMarker([y, x], { interactive: false, pane: "route", radius: 10, color: "#fff", fillColor: ROUTE_COLOUR, fillOpacity: 1 });
}
