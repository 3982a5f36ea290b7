// What lies over the roads: regions, gaps in the map, and a route.

const ROUTE_COLOUR = "#d6246e";
const GAP_COLOURS = ["#f3d2a6", "#e79d4b", "#c2610f", "#753104"];
const GAP_BREAKS = [20, 100, 500]; // stops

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
    return L.polygon(corners, style).bindTooltip(() => tip(`Margin ${margin.toPrecision(2)}`, detail), { sticky: true });
  });
  return {
    shapes,
    about: "Each H3 region learns its own reward. A wider margin sets the best shifts further apart from the worst.",
    unit: "margin, in units of scaled visits",
    colours: colours.map((colour) => `${colour}99`),
    ticks: colours.slice(1).map((_, at) => ((widest * (at + 1)) / colours.length).toPrecision(2)),
    blank: "clear: no margin",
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

function routeShapes(roads, route) {
  const line = route.roads.flatMap((road) => roads.line(road));
  const common = { interactive: false, pane: "route" };
  const dot = { ...common, radius: 6, weight: 3, fillOpacity: 1 };
  return [
    L.polyline(line, { ...common, color: "#fff", weight: 8 }),
    L.polyline(line, { ...common, color: ROUTE_COLOUR, weight: 4, className: "route-line" }),
    L.circleMarker(line.at(-1), { ...dot, color: "#fff", fillColor: ROUTE_COLOUR }),
    L.circleMarker(line[0], { ...dot, color: ROUTE_COLOUR, fillColor: "#fff" }),
  ];
}
