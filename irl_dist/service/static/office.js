// The office's page: every cab and its route on a live map, and each driver's link.

const STATUS_NAMES = { vacant: "Vacant", occupied: "Hired", off_map: "Off map", silent: "Silent" };
const MAX_LISTED = 50; // Past that, one types.
const MAP_TIMEOUT_MS = 120_000; // A large city's roads take some megabytes.
const CLICK_PIXELS = 22;
const CLOSE_ZOOM = -2;
const OUTLIERS = 0.08; // the share of cabs on each side that the first view may leave out, such as an airport's

const inOrder = new Intl.Collator("en", { numeric: true }).compare; // cab-9 before cab-10

function dotted(status, text) {
  const label = element("span", text, "dot");
  label.style.setProperty("--dot", `var(--${status})`);
  return label;
}

class OfficePage {
  constructor() {
    this.streets = new StreetMap({ minZoom: -9 });
    this.layer = new CabLayer(this.streets);
    this.cabs = [];
    this.filters = Object.fromEntries(Object.keys(STATUS_NAMES).map((status) => [status, this.addFilter(status)]));
    this.takeTokenFromAddress();
    const lookNow = keepLooking(() => this.look(), (error) => this.fail(error));
    addEventListener("hashchange", () => (this.takeTokenFromAddress(), lookNow()));
    byId("entry").onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.token = byId("token").value.trim();
      byId("entry").reset();
      lookNow();
    };
    byId("search").oninput = () => this.list();
    byId("search").onkeydown = ({ key }) => key === "Enter" && byId("list").firstChild?.click();
    byId("close").onclick = () => this.choose(undefined);
    byId("copy").onclick = () => this.copyLink();
    this.streets.view.on("click", ({ latlng }) => this.choose(this.layer.near(latlng, CLICK_PIXELS)?.vehicle));
  }

  takeTokenFromAddress() {
    if (location.hash.startsWith("#token=")) sessionStorage.token = decodeURIComponent(location.hash.slice(7));
    history.replaceState(null, "", location.pathname);
  }

  addFilter(status) {
    const button = Object.assign(element("button"), { ariaPressed: true });
    button.dataset.status = status;
    button.append(element("b", "–"), dotted(status, STATUS_NAMES[status]));
    button.onclick = () => {
      button.ariaPressed = button.ariaPressed !== "true";
      this.show();
    };
    byId("filters").append(button);
    return button;
  }

  async look() {
    const fleet = await ask("v1/fleet", sessionStorage.token ?? "");
    [byId("entry").hidden, byId("fleet").hidden] = [true, false];
    if (fleet.network !== this.streets.network) {
      warn("Loading the map…");
      const packed = await ask("v1/map", sessionStorage.token, MAP_TIMEOUT_MS);
      this.layer.show((this.cabs = [])); // Their routes number the old map's roads.
      await this.streets.load(packed);
      this.isFramed = false;
      if (fleet.network !== this.streets.network) return;
    }
    this.cabs = fleet.vehicle.map((vehicle, at) => {
      const [y, x] = this.streets.place(fleet.lat[at], fleet.lon[at]);
      const route = fleet.roads.slice(fleet.route_start[at], fleet.route_start[at + 1]);
      return { vehicle, x, y, route, status: fleet.status[at], heading: fleet.heading[at], ageS: fleet.age_s[at] + fleet.feedAgeS };
    });
    this.cabs.sort((one, other) => inOrder(one.vehicle, other.vehicle));
    if (!this.isFramed) this.frame();
    this.describe(fleet);
    this.show();
  }

  fail(error) {
    if (!(error instanceof Refused)) {
      warn("No connection to the service. The map is not live. Trying again…", true);
      return;
    }
    if (sessionStorage.token) setText("refusal", "The service does not take this token.");
    sessionStorage.removeItem("token");
    warn();
    setText("clock", "");
    [byId("entry").hidden, byId("fleet").hidden] = [false, true];
  }

  /** Shows most of the cabs, or the roads until there are any. */
  frame() {
    const { cabs, streets: { view, roads } } = this;
    const axes = cabs.length ? ["y", "x"].map((axis) => cabs.map((cab) => cab[axis])) : [roads.south, roads.west];
    const sorted = axes.map((axis) => Float64Array.from(axis).sort());
    const spare = Math.floor(OUTLIERS * sorted[0].length);
    view.invalidateSize();
    const corners = [spare, -1 - spare].map((at) => sorted.map((axis) => axis.at(at)));
    view.fitBounds(L.latLngBounds(corners).pad(0.05), { maxZoom: CLOSE_ZOOM, animate: false });
    this.isFramed = cabs.length > 0;
  }

  describe({ time, timezone, version, notice, stale, replay, feedAgeS }) {
    if (time === null) warn("No positions yet. The dispatch system sends them to /v1/positions.");
    else if (replay === "ended") warn("The replay has ended.");
    else warn(feedAgeS > STALE_S ? `Out of date: no position has arrived for ${duration(feedAgeS)}.` : "");
    const detail = replay ? { day: "numeric", month: "short" } : { second: "2-digit" };
    const parts = { timeZone: timezone, weekday: "short", hour: "2-digit", minute: "2-digit", ...detail };
    const clock = time === null ? "" : new Date(1000 * time).toLocaleString("en-GB", parts);
    setText("clock", replay ? `Replay: ${clock}` : clock);
    setText("notice", notice ?? (stale ? "The model is stale. Train it on newer logs." : ""));
    setText("version", `Version ${version}`);
  }

  show() {
    for (const [status, button] of Object.entries(this.filters)) {
      button.firstChild.textContent = this.cabs.filter((cab) => cab.status === status).length.toLocaleString("en");
    }
    const chosen = this.cabs.find((cab) => cab.vehicle === this.chosen);
    this.shown = this.cabs.filter((cab) => this.filters[cab.status].ariaPressed === "true");
    this.layer.show(this.shown, chosen);
    [byId("browse").hidden, byId("chosen").hidden] = [Boolean(this.chosen), !this.chosen];
    if (this.chosen) this.detail(chosen);
    else this.list();
  }

  /** Rows are kept and rewritten, so that a look neither takes the focus nor swallows a click. */
  list() {
    const [typed, list] = [byId("search").value.trim(), byId("list")];
    const found = typed ? this.cabs.filter((cab) => cab.vehicle.toLowerCase().includes(typed.toLowerCase())) : (this.shown ?? []);
    const rows = [...found.filter((cab) => cab.vehicle === typed), ...found.filter((cab) => cab.vehicle !== typed)].slice(0, MAX_LISTED);
    while (list.children.length > rows.length) list.lastChild.remove();
    rows.forEach(({ vehicle, status }, at) => {
      const row = list.children[at] ?? list.appendChild(element("button"));
      if (row.textContent === vehicle + STATUS_NAMES[status]) return;
      row.replaceChildren(dotted(status, vehicle), element("span", STATUS_NAMES[status], "note"));
      row.onclick = () => this.choose(vehicle, true);
    });
    const more = found.length - rows.length;
    setText("more", more ? `And ${more.toLocaleString("en")} more. Type to find one.` : typed && !rows.length ? "No cab matches." : "");
  }

  detail(cab) {
    setText("name", this.chosen);
    setText("state", cab ? `${STATUS_NAMES[cab.status]}, seen ${duration(cab.ageS)} ago` : "No longer known to the service");
    const names = (cab?.route ?? []).map((road) => this.streets.roads.names[road]).filter(Boolean);
    const noRoute = cab?.status === "vacant" && !cab.route.length ? "No route now. A cab gets one when its advice is asked for." : "";
    setText("streets", names.filter((name, at) => name !== names[at - 1]).join(" → ") || noRoute);
  }

  async choose(vehicle, goesThere = false) {
    this.chosen = vehicle;
    this.setLink("");
    this.show();
    if (!vehicle) return;
    const [{ view }, cab] = [this.streets, this.layer.chosen];
    if (goesThere && cab) view.setView([cab.y, cab.x], Math.max(view.getZoom(), CLOSE_ZOOM), { animate: false });
    const link = await ask(`v1/links?vehicle=${encodeURIComponent(vehicle)}`, sessionStorage.token).catch((error) => this.fail(error));
    // Behind a proxy, this page knows its own address better than the service does.
    if (link && vehicle === this.chosen) this.setLink(new URL(`driver#${link.key}`, location).href);
  }

  setLink(address) {
    byId("link").value = byId("open").href = address;
    byId("copy").textContent = "Copy its link";
    for (const id of ["link", "open", "copy"]) byId(id).hidden = !address;
  }

  async copyLink() {
    byId("link").select(); // Without HTTPS there is no clipboard, and the link is left ready to be copied by hand.
    await navigator.clipboard?.writeText(byId("link").value);
    if (navigator.clipboard) byId("copy").textContent = "Copied";
  }
}

const office = new OfficePage();
