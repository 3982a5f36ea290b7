// The roads' shapes, in metres east (x) and north (y) of the network's centre.

class Roads {
  constructor({ count, ids, names, reverse, fame, pointCounts, xSteps, ySteps, stepM }) {
    Object.assign(this, { count, ids, names, reverse, fame });
    this.start = Int32Array.from(totals(pointCounts));
    this.x = totals(xSteps, stepM).subarray(1);
    this.y = totals(ySteps, stepM).subarray(1);
    const extreme = (axis, pick) =>
      Float64Array.from(pointCounts, (_, road) =>
        axis.subarray(this.start[road], this.start[road + 1]).reduce((one, other) => pick(one, other)),
      );
    [this.west, this.east] = [extreme(this.x, Math.min), extreme(this.x, Math.max)];
    [this.south, this.north] = [extreme(this.y, Math.min), extreme(this.y, Math.max)];
  }

  /** The roads whose bounding boxes meet a box. The page holds few enough roads to look at each. */
  within(west, south, east, north) {
    const found = [];
    for (let road = 0; road < this.count; road++) {
      if (this.west[road] <= east && this.east[road] >= west && this.south[road] <= north && this.north[road] >= south) {
        found.push(road);
      }
    }
    return found;
  }

  /** The nearest allowed road within reach, or -1. */
  nearest(x, y, reachM, allowed) {
    let found = -1;
    let least = reachM;
    for (const road of this.within(x - reachM, y - reachM, x + reachM, y + reachM)) {
      if (allowed && !allowed[road]) continue;
      for (let point = this.start[road]; point < this.start[road + 1] - 1; point++) {
        const [from, to] = [point, point + 1].map((one) => L.point(this.x[one], this.y[one]));
        const distance = L.LineUtil.pointToSegmentDistance(L.point(x, y), from, to);
        if (distance < least) [found, least] = [road, distance];
      }
    }
    return found;
  }

  /** A road's points as Leaflet takes them: north first. */
  line(road) {
    const points = [];
    for (let point = this.start[road]; point < this.start[road + 1]; point++) points.push([this.y[point], this.x[point]]);
    return points;
  }
}
