// Draws the roads on canvas tiles. Panning then moves finished tiles, and draws only those that come into view.

const BLANK_ROAD = { colour: "#d5d8dc", width: 0.8 };
const BASE_ROAD = { colour: "#a9afb8", width: 0.9 }; // under shapes, which would hide a paler one
const ZOOMS = { minZoom: -10, maxZoom: 2 }; // At zoom 0 a pixel is a metre.
const MAX_LABELS = 28;

/** An element that holds text, never markup. */
function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function spell(steps, decimals) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return (steps / 10 ** decimals).toLocaleString("en", digits).replace("-", "−");
}

/** One layer in one slot. Without a layer, the roads are only a base map. */
class Paint {
  constructor(roads, layer, slot) {
    this.layer = layer;
    this.pens = [layer ? BLANK_ROAD : BASE_ROAD];
    this.pen = new Uint8Array(roads.count);
    if (!layer) return;
    const column = layer.breaks.length > 1 ? slot : 0;
    this.breaks = layer.breaks[column];
    this.values = layer.values[column];
    this.unit = layer.units[column];
    const classes = layer.colours.map((colour, at) => ({ colour, width: layer.widths[at] }));
    // Wide pens draw last, so a street shows the more notable of its two directions.
    this.pens.push(...[...classes].sort((one, other) => one.width - other.width));
    const penOfClass = classes.map((one) => this.pens.indexOf(one));
    this.values.forEach((value, road) => {
      if (value === layer.blankValue) return;
      let number = 0;
      while (value >= this.breaks[number]) number++;
      this.pen[road] = penOfClass[number];
    });
  }

  describe(road) {
    const { layer, values } = this;
    if (!layer) return "";
    return values[road] === layer.blankValue ? layer.blank : `${spell(values[road], layer.decimals)} ${this.unit}`;
  }
}

const RoadTiles = L.GridLayer.extend({
  options: { ...ZOOMS, keepBuffer: 4, updateWhenIdle: false, updateWhenZooming: false, updateInterval: 50 },

  initialize(roads) {
    this.roads = roads;
  },

  createTile({ x: column, y: row, z: zoom }) {
    const { roads, paint } = this;
    const size = this.getTileSize().x;
    const perM = 2 ** zoom;
    const [west, north, sideM] = [(column * size) / perM, (-row * size) / perM, size / perM];
    const thickness = Math.min(Math.max(2 ** ((zoom + 3.2) / 2), 0.6), 4);
    const marginM = (2 * thickness) / perM;
    const byPen = paint.pens.map(() => []);
    for (const road of roads.within(west - marginM, north - sideM - marginM, west + sideM + marginM, north + marginM)) {
      const other = roads.reverse[road];
      const isCovered = other >= 0 && (paint.pen[other] - paint.pen[road] || other - road) > 0;
      if (!isCovered) byPen[paint.pen[road]].push(road);
    }
    const tile = element("canvas");
    tile.width = tile.height = Math.round(size * Math.min(devicePixelRatio, 2));
    const canvas = tile.getContext("2d");
    canvas.scale(tile.width / size, tile.width / size);
    canvas.lineCap = canvas.lineJoin = "round";
    paint.pens.forEach(({ colour, width }, pen) => {
      canvas.strokeStyle = colour;
      canvas.lineWidth = width * thickness;
      for (const road of byPen[pen]) {
        canvas.beginPath();
        for (let point = roads.start[road]; point < roads.start[road + 1]; point++) {
          canvas.lineTo((roads.x[point] - west) * perM, (north - roads.y[point]) * perM);
        }
        canvas.stroke();
      }
    });
    return tile;
  },
});

/** The names of the busiest streets in view, each once and clear of the others. */
function streetLabels(map, roads) {
  const view = map.getBounds().pad(-0.06);
  const named = roads.within(view.getWest(), view.getSouth(), view.getEast(), view.getNorth()).filter((road) => roads.names[road]);
  const [seen, boxes, labels] = [new Set(), [], []];
  for (const road of named.sort((one, other) => roads.fame[other] - roads.fame[one])) {
    const name = roads.names[road];
    if (seen.has(name)) continue;
    const [first, last] = [roads.start[road], roads.start[road + 1] - 1];
    const middle = [(first + last) >> 1, (first + last + 1) >> 1];
    const place = L.latLng([roads.y, roads.x].map((axis) => (axis[middle[0]] + axis[middle[1]]) / 2));
    const angle = Math.atan((roads.y[first] - roads.y[last]) / (roads.x[last] - roads.x[first])) || 0;
    const reach = L.point(Math.cos(angle), Math.abs(Math.sin(angle))).multiplyBy(3.2 * name.length).add([28, 28]);
    const centre = map.latLngToContainerPoint(place);
    const box = L.bounds(centre.subtract(reach), centre.add(reach));
    if (!view.contains(place) || boxes.some((other) => other.intersects(box))) continue;
    const html = element("span", name);
    html.style.transform = `translate(-50%, -50%) rotate(${angle}rad)`;
    const icon = L.divIcon({ html, className: "street-label", iconSize: [0, 0] });
    seen.add(name);
    boxes.push(box);
    if (labels.push(L.marker(place, { icon, interactive: false, keyboard: false })) === MAX_LABELS) break;
  }
  return labels;
}
