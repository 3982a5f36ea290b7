// Finds a street, or the corner of two, by what a person types.

const plainText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();

class StreetSearch {
  constructor(roads, signs, advised) {
    Object.assign(this, { roads, signs, advised });
    this.plainNames = signs.names.map(plainText);
  }

  /** The busiest road that fits, or -1. A street's own name may hold "and", so the whole is tried first. */
  find(text) {
    const whole = this.busiest(this.streets(text));
    const [one, other] = text.split(/\s+(?:and|at)\s+|[&/,]/i).map((part) => this.streets(part));
    if (whole >= 0 || !other) return whole;
    return Math.max(this.busiest(one, other), this.busiest(other, one));
  }

  /** The names that equal the text; else those that begin with it; else those that hold it. */
  streets(text) {
    const wanted = plainText(text);
    for (const fits of [(name) => name === wanted, (name) => name.startsWith(wanted), (name) => name.includes(wanted)]) {
      const found = new Set(this.plainNames.flatMap((name, number) => (wanted && fits(name) ? [number] : [])));
      if (found.size) return found;
    }
    return new Set();
  }

  /** Of these streets' roads, and of those only the ones that end at one of the `crossing` streets. */
  busiest(streets, crossing) {
    const { roads, signs, advised } = this;
    const ends = (road) => [roads.start[road], roads.start[road + 1] - 1].map((point) => `${roads.x[point]} ${roads.y[point]}`);
    const every = [...signs.street.keys()];
    const corners = crossing && new Set(every.filter((road) => crossing.has(signs.street[road])).flatMap(ends));
    return every
      .filter((road) => advised[road] && streets.has(signs.street[road]) && (!corners || corners.has(ends(road)[1])))
      .reduce((best, road) => (best < 0 || roads.fame[road] > roads.fame[best] ? road : best), -1);
  }
}
