// A route as the instructions that advice/directions.py gives, from its signs and its words. A test holds the two equal.

const turnDeg = (leavesDeg, entersDeg) => ((((entersDeg - leavesDeg + 180) % 360) + 360) % 360) - 180;

function spokenDistance(metres) {
  return metres < 995 ? `${Math.max(Math.round(metres / 10), 1) * 10} m` : `${(metres / 1000).toFixed(1)} km`;
}

class Directions {
  constructor(signs, phrasebook, roads) {
    Object.assign(this, signs, phrasebook, { roads });
  }

  /** For each manoeuvre its `instruction`, and the `metres` to the next. */
  steps(route) {
    const { names, street, leadsTo } = this;
    const last = route.at(-1);
    const goal = [street[last], leadsTo[last]].filter(Boolean).map((name) => names[name]).join(" at ");
    let from = 0;
    const steps = this.legs(route).map(({ first, changeDeg, metres }) => {
      const road = route[first];
      const own = street[road];
      const next = route.slice(first).find((one) => street[one] && street[one] !== from);
      const towards = names[street[next] ?? leadsTo[road]];
      const heading = this.heading(this.entersDeg[road]);
      let instruction;
      if (first) {
        const { verb, isUTurn } = this.manoeuvre(route[first - 1], road, changeDeg);
        if (own) instruction = `${verb} ${own === from && !isUTurn ? "to stay on" : "onto"} ${names[own]}`;
        else instruction = towards ? `${verb} towards ${towards}` : `${verb}, heading ${heading}`;
      } else {
        const where = own ? ` on ${names[own]}` : towards && ` towards ${towards}`;
        instruction = `Head ${heading}${where}, bound for ${goal || this.farEnd(route)}`;
      }
      from = own;
      return { instruction, metres };
    });
    return [...steps, { instruction: `Ask for a new route${goal && ` on ${goal}`}`, metres: 0 }];
  }

  legs(route) {
    const { street, kind, entersDeg } = this;
    let leg = { first: 0, changeDeg: 0, metres: this.lengthDm[route[0]] / 10 };
    let on = street[route[0]];
    const legs = [leg];
    for (let first = 1; first < route.length; first++) {
      const [before, road] = [route[first - 1], route[first]];
      const changeDeg = turnDeg(this.leavesDeg[before], entersDeg[road]);
      let isTold = road !== this.onward[before] || (street[road] && street[road] !== on) || this.kindChange(before, road);
      if (isTold && kind[before] === this.streetKind && kind[road] === this.streetKind && on && street[road] === on) {
        isTold = Math.abs(changeDeg) > this.straightDeg;
      }
      if (isTold) {
        on = street[road];
        if (leg.first && leg.metres < this.sameJunctionM && Math.abs(leg.changeDeg) <= this.uTurnDeg) {
          Object.assign(leg, { first, changeDeg: turnDeg(entersDeg[route[leg.first]] - leg.changeDeg, entersDeg[road]) });
        } else legs.push((leg = { first, changeDeg, metres: 0 }));
      }
      leg.metres += this.lengthDm[road] / 10;
    }
    return legs;
  }

  manoeuvre(before, road, changeDeg) {
    const [, shape] = this.modifiers.find(([limitDeg]) => Math.abs(changeDeg) <= limitDeg);
    const [isOnward, isUTurn] = [road === this.onward[before], shape === "uturn"];
    const forks = Math.abs(changeDeg) <= this.aheadDeg && this.forkDeg[before] !== this.noFork && !isOnward;
    const side = changeDeg < (forks ? this.forkDeg[before] : 0) ? "left" : "right";
    const change = isUTurn ? undefined : this.kindChange(before, road);
    if (isOnward && change?.endsWith("ramp")) return { verb: "Take the ramp ahead", isUTurn };
    return { verb: this.verbs[change ?? (forks ? "fork" : shape)].replace("{}", side), isUTurn };
  }

  kindChange(before, road) {
    return this.kindChanges[`${this.kind[before]} ${this.kind[road]}`];
  }

  heading(bearingDeg) {
    return this.compass.at(Math.floor(bearingDeg / 45 + 0.5) % 8);
  }

  farEnd(route) {
    const [[fromY, fromX], [toY, toX]] = [this.roads.line(route[0])[0], this.roads.line(route.at(-1)).at(-1)];
    const [eastM, northM] = [toX - fromX, toY - fromY];
    return `a point ${spokenDistance(Math.hypot(eastM, northM))} to the ${this.heading((Math.atan2(eastM, northM) * 180) / Math.PI)}`;
  }
}
