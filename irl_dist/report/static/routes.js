// The likeliest route from a road, as advice/routes.py finds it. A test holds the two equal.

class Advisor {
  constructor(advice, { entersDeg, leavesDeg }, { reverse }) {
    Object.assign(this, advice, { entersDeg, leavesDeg, reverse });
    this.turnStart = Int32Array.from(totals(advice.turnCounts));
  }

  /** `isCut` says that the route goes on over roads that the page leaves out. */
  route(first, slot, mayTurnRound = false) {
    const [tried, passed] = [new Set(), new Set()];
    const [roads, unlucky, elapsed] = [[], [1], [0]];
    let [road, length, longest, isCut] = [first, 0, 0, false];
    while (road >= 0) {
      roads[length] = road;
      tried.add(road);
      passed.add(this.head[road]);
      unlucky[length + 1] = unlucky[length] * (1 - this.chance[slot][road]);
      elapsed[length + 1] = elapsed[length] + this.minutes[slot][road];
      longest = ++length;
      const enough = unlucky[length] <= 1 - this.evenChance || elapsed[length] >= this.maxMinutes;
      if (length === this.maxRoads || (enough && length >= this.minRoads)) break;
      if ((isCut = !this.hasTurns[road])) break;
      // Step back from a road whose every way on has been tried.
      while (length && (road = this.bestTurn(roads, length, slot, tried, passed, mayTurnRound)) < 0) length--;
    }
    if (!length && !mayTurnRound) return this.route(first, slot, true);
    length ||= longest;
    return { roads: roads.slice(0, length), chance: 1 - unlucky[length], isCut };
  }

  bestTurn(roads, length, slot, tried, passed, mayTurnRound) {
    const from = roads[length - 1];
    let [road, best] = [-1, 0];
    for (let turn = this.turnStart[from]; turn < this.turnStart[from + 1]; turn++) {
      const to = this.turnTo[turn];
      const rank = this.ranks[slot][passed.has(this.head[to]) * this.turnTo.length + turn];
      if (tried.has(to) || rank <= best) continue;
      if (mayTurnRound || !this.turnsRound(roads, length, to)) [road, best] = [to, rank];
    }
    return road;
  }

  /** Whether `to` ends a U-turn across a divided road or at its tip. */
  turnsRound(roads, length, to) {
    for (let betweenM = 0; length-- > 0 && betweenM < this.medianM && this.reverse[roads[length]] !== to; ) {
      const apartDeg = Math.abs(this.entersDeg[to] - this.leavesDeg[roads[length]]);
      if (apartDeg > this.uTurnDeg && apartDeg < 360 - this.uTurnDeg) return true;
      betweenM += this.lengthM[roads[length]];
    }
    return false;
  }
}
