// Draws all cabs and routes on one canvas. Thousands of markers would each be an element of the page.

const LAYERED = ["silent", "occupied", "off_map", "vacant"]; // Later ones cover earlier ones.
const ARROW_PIXELS = 4; // A smaller cab is a dot, which shows no heading.

class CabLayer {
  constructor(streets) {
    this.streets = streets;
    this.canvas = element("canvas", "", "cabs leaflet-zoom-hide");
    streets.view.createPane("cabs").append(this.canvas);
    streets.view.getPane("cabs").style.zIndex = 620;
    // While the map is dragged, the finished picture moves with it.
    streets.view.on("moveend resize", () => this.draw());
    this.show([]);
  }

  /** Each cab has `x`, `y`, `heading`, `status` and `route`, which lists numbers of roads. */
  show(cabs, chosen) {
    Object.assign(this, { cabs, chosen });
    this.streets.view.whenReady(() => this.draw());
  }

  /** The nearest cab within so many pixels of a place. */
  near({ lat: y, lng: x }, pixels) {
    let [found, leastM] = [undefined, pixels / 2 ** this.streets.view.getZoom()];
    for (const cab of this.cabs) {
      const gapM = Math.hypot(cab.x - x, cab.y - y);
      if (gapM < leastM) [found, leastM] = [cab, gapM];
    }
    return found;
  }

  draw() {
    const { canvas, chosen, streets: { view } } = this;
    const [size, bounds, density] = [view.getSize(), view.getBounds(), Math.min(devicePixelRatio, 2)];
    L.DomUtil.setPosition(canvas, view.containerPointToLayerPoint([0, 0]));
    Object.assign(canvas, { width: size.x * density, height: size.y * density });
    Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
    const [west, north, perM] = [bounds.getWest(), bounds.getNorth(), 2 ** view.getZoom()];
    this.pixel = (x, y) => [(x - west) * perM, (north - y) * perM];
    const pen = (this.pen = canvas.getContext("2d"));
    pen.scale(density, density);
    pen.lineJoin = pen.lineCap = "round";

    // A cab just out of view may have a route within it.
    const around = bounds.pad(0.5);
    const nearby = this.cabs.filter((cab) => around.contains([cab.y, cab.x]));
    const radius = Math.min(Math.max(Math.sqrt((size.x * size.y) / nearby.length) / 7, 1.6), 7);
    Object.assign(pen, { strokeStyle: colour("route"), lineWidth: Math.max(radius / 2.2, 1), globalAlpha: chosen ? 0.2 : 0.5 });
    for (const cab of nearby) this.route(cab);
    Object.assign(pen, { strokeStyle: colour("paper"), lineWidth: 2, globalAlpha: 1 });
    for (const status of LAYERED) {
      pen.fillStyle = colour(status);
      for (const cab of nearby) if (cab.status === status) this.mark(cab, status === "occupied" ? 0.75 * radius : radius);
    }
    if (!chosen) return;
    for (const [name, lineWidth] of [["paper", 9], ["route", 5]]) {
      Object.assign(pen, { strokeStyle: colour(name), lineWidth });
      this.route(chosen);
    }
    Object.assign(pen, { strokeStyle: colour("ink"), fillStyle: colour(chosen.status), lineWidth: 4 });
    this.mark(chosen, 11);
  }

  route(cab) {
    if (!cab.route.length) return;
    const { pen, streets: { roads } } = this;
    const [first, ...rest] = cab.route.map((road) => roads.line(road));
    pen.beginPath();
    for (const line of [aheadOf([cab.y, cab.x], first), ...rest]) for (const [y, x] of line) pen.lineTo(...this.pixel(x, y));
    pen.stroke();
  }

  mark(cab, radius) {
    const [{ pen }, [x, y]] = [this, this.pixel(cab.x, cab.y)];
    pen.beginPath();
    if (cab.heading === null || radius < ARROW_PIXELS) {
      pen.arc(x, y, Math.min(radius, 0.6 * radius + 1), 0, 2 * Math.PI);
    } else {
      for (const [turn, reach] of [[0, 1.4], [2.5, 1.3], [Math.PI, 0.5], [-2.5, 1.3]]) {
        const angle = turn + (cab.heading * Math.PI) / 180;
        pen.lineTo(x + reach * radius * Math.sin(angle), y - reach * radius * Math.cos(angle));
      }
      pen.closePath();
    }
    if (radius >= ARROW_PIXELS) pen.stroke();
    pen.fill();
  }
}
