// The map

const tileOf = (node) => byId("node-" + nodes[node].seat);

// A host that has no tile is shown by the switch that this cable leads to.
function tileOfEnd(p) {
  const folded = nodes[p.node].seat !== p.node;
  return tileOf(folded && p.peer >= 0 ? p.peer : p.node);
}

function boxOf(tile) {
  const { x, y, width, height } = tile.querySelector("rect");
  const [left, top, w, h] = [x, y, width, height].map((length) => length.baseVal.value);
  return { left, top, w, h, x: left + w / 2 };
}

function lineBetween(first, second) {
  const [a, b] = [boxOf(first), boxOf(second)].sort((p, q) => p.top - q.top);
  if (a.top < b.top) return `M${a.x} ${a.top + a.h}L${b.x} ${b.top}`;
  return `M${a.x} ${a.top}Q${(a.x + b.x) / 2} ${a.top - Math.min(40 + Math.abs(a.x - b.x) / 8, 90)} ${b.x} ${b.top}`;
}

function ring(tile) {
  const { left, top, w, h } = boxOf(tile);
  return shape("rect", { x: left - 3, y: top - 3, width: w + 6, height: h + 6, rx: 5 });
}

let highlighted = [];

function highlight(elements) {
  for (const e of highlighted) e.classList.remove("chosen");
  for (const e of elements) e.classList.add("chosen");
  highlighted = elements;
}

function markOnMap(node, port, found) {
  const tile = port ? tileOfEnd(port) : tileOf(node);
  const others = new Set(portsOf(node).filter((p) => p.peer >= 0 && p.look !== "absent").map((p) => tileOf(p.peer)));
  others.delete(tile);
  const cables = port ? [] : [...others];
  byId("chosen-cables").replaceChildren(...cables.map((other) => shape("path", { d: lineBetween(tile, other) })));

  const jobs = new Set(found.map(jobOf));
  const marked = all("[data-job]", map).filter((e) => jobs.has(e.dataset.job));
  highlight([...marked, ...found]);

  const marks = [ring(tile)];
  const far = port && farEnd(port) ? tileOfEnd(farEnd(port)) : tile;
  if (far !== tile) {
    const drawn = map.querySelector(".cable.chosen path")?.getAttribute("d");
    marks.push(ring(far), shape("path", { d: drawn ?? lineBetween(tile, far) }));
  }
  byId("chosen").replaceChildren(...marks);
  rove(tiles, tile);
}

// Scrolls a box sideways until something in it is in the middle, unless it shows already.
function bringIntoView(box, target) {
  const outer = box.getBoundingClientRect();
  const inner = target.getBoundingClientRect();
  const margin = Math.min(60, outer.width / 5);
  if (inner.left >= outer.left + margin && inner.right <= outer.right - margin) return;
  box.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
}

// The front panel

const panel = byId("panel");

// What the panel shows, as {guid, port}: a node's index changes from report to report.
let chosen = null;

function portButton(p, kind, text) {
  const severity = severityOfCable(p);
  const button = element("button", `port ${p.look} ${severity}`, ...text);
  const peer = farEnd(p) && `to ${portName(farEnd(p))}`;
  button.title = [portName(p), peer, p.link, p.look === "unread" && "not read", severity].filter(Boolean).join(", ");
  button.ariaLabel = button.title;
  Object.assign(button.dataset, { node: p.node, port: p.number, key: [nodes[p.node].guid, p.number, kind] });
  return button;
}

function switchButton(p) {
  // The label's first part is the ASIC, which is the same for all.
  const label = p.label && element("small", "", p.label.replace(/^1\/(?=.*\/)/, ""));
  const button = portButton(p, "switch", [p.number, label]);
  button.style.gridArea = `${2 - (p.number % 2)} / ${Math.ceil(p.number / 2)}`; // odd ports above even ones
  return button;
}

function adapterButton(p) {
  const { name, short, ports, planes } = nodes[p.node];
  const part = planes?.flat().includes(p.number) ? "plane" : "port";
  const device = name.startsWith(short + " ") ? name.slice(short.length + 1) : name;
  const rate = p.look === "read" ? p.link.replace(/ Active|,.*/g, "") : { unread: "not read", absent: "missing", empty: "no link" }[p.look];
  return portButton(p, "adapter", [ports.length > 1 ? `${device} ${part} ${p.number}` : device, element("small", "", rate ?? "not swept")]);
}

// Shows a switch's ports, or those of all the adapters of a host, worst first.
function showPorts(node) {
  const { name, short, full, guid, model, subnet, lid, host, absent } = nodes[node];
  const siblings = siblingsOf(node);
  const several = siblings.length > 1;
  const ports = siblings.flatMap(portsOf);
  const facts = [
    several ? `${siblings.length} adapters, worst first · ${name}` : full,
    words[model], guid, lid && `LID ${lid}`, subnet && `subnet of ${words[subnet]}`, absent && "expected, but not found",
  ];
  patchChildren(byId("panel-name"), [new Text(several ? short : name)]);
  patchChildren(byId("panel-facts"), [new Text(facts.filter(Boolean).join(" · "))]);
  const asList = host && ports.length > 1;
  patchChildren(byId("ports"), asList ? portsWorstFirst(ports).map(adapterButton) : ports.map(switchButton));
  byId("ports").className = asList ? "adapters" : ports.some((p) => p.label) ? "labelled" : "";
  byId("ports").hidden = ports.length === 0;
  panel.hidden = false;
}

// Each line is a node of its own, so that a counter that rises disturbs no other.
const linesOf = (text) => element("p", "", ...text.split(/(?<=\n)/));

function describeEnd(p) {
  const link = element("a", "", portName(p));
  link.href = "#fabric";
  Object.assign(link.dataset, { node: p.node, port: p.number });
  const planned = tagsAt(p.node, p.number).filter((tag) => /^(rack|cable) /.test(tag));
  return element("div", "end", element("b", "", link), element("p", "hint", [p.link, ...planned].join(" · ")), linesOf(p.readings));
}

function describeChassis(node) {
  const lines = nodes[node].chassis?.map((line) => words[line]);
  return lines ? [element("div", "end chassis", linesOf(lines.join("\n")))] : [];
}

const statusLine = (severity, word, text) => element("p", severity, element("span", "status", word), text);

// Gives the findings, each job's with its cause and what to do.
function describeFindings(found, inFull) {
  const lines = [];
  for (const [number, own] of groupBy(found, jobOf)) {
    lines.push(...own.map((row) => statusLine(severityOf(row), severityOf(row), messageOf(row))));
    const job = byId("job-" + number);
    if (!job) continue;
    if (inFull) lines.push(...all(".where, .modules, .cause, .do", job).map((line) => line.cloneNode(true)));
    lines.at(-1).append(" ", Object.assign(element("a", "", `Job ${number}`), { href: "#" + job.id }));
  }
  return lines;
}

const isStale = () => document.body.matches(".stale");

// A cable is called healthy only if both ends were read and no finding bears on it.
function describeCable(p) {
  const found = findingsOfCable(p);
  const around = findingsAround(p);
  const ends = endsOf(p);
  const lines = describeFindings(found, true);
  const bothRead = ends.length === 2 && ends.every((end) => end.look === "read");
  if (found.some(isAlarm)) {
    // The findings need no status line above them.
  } else if (isStale()) {
    lines.unshift(statusLine("unknown", "unknown", "This report is stale."));
  } else if (ends.some((end) => end.look === "unread")) {
    lines.unshift(statusLine("unknown", "unknown", "Not all of this cable was read."));
  } else if (!bothRead) {
    if (p.look !== "empty") lines.unshift(element("p", "hint", "Nothing is known about the health of this cable."));
  } else if (around.length === 0 && found.every((row) => checkOf(row) === "congestion")) {
    lines.unshift(statusLine("ok", "healthy", "Both ends were read, and all is within its limits."));
  } else if (found.length === 0) {
    lines.unshift(element("p", "", "No finding is about this cable alone."));
  }
  if (around.length > 0) lines.push(element("h4", "", "Possibly related"), ...describeFindings(around.slice(0, 5), false));
  return lines;
}

function describeHistory(places) {
  const events = new Set(places.flatMap((place) => past[place.join()] ?? []));
  if (events.size === 0) return [];
  const newestFirst = [...events].sort((a, b) => b.slice(0, 16).localeCompare(a.slice(0, 16)));
  return [element("h4", "", "Recent history"), element("ul", "history", ...newestFirst.map((text) => element("li", "", text)))];
}

// Shows a node, and one of its ports unless number is 0. It returns what should have the focus.
// Quietly, it scrolls nothing.
function choose(node, number, quietly = false) {
  const ports = portsOf(node);
  let port = ports.find((p) => p.number === number);
  if (!port && (nodes[node].host || ports.length === 1)) port = portsWorstFirst(ports)[0];
  chosen = { guid: nodes[node].guid, port: port?.number ?? 0 };
  showPorts(node);

  const found = port ? findingsOfCable(port) : worstFirst(findingsAt(node, 0));
  if (port) {
    const history = describeHistory(endsOf(port).map((end) => [end.node, end.number]));
    patchChildren(byId("detail"), [element("div", "verdict", ...describeCable(port), ...history), ...endsOf(port).map(describeEnd)]);
  } else {
    const hint = ports.length > 0 ? [element("p", "hint", "Choose a port to see its cable and its counters.")] : [];
    patchChildren(byId("detail"), [element("div", "verdict", ...describeFindings(found, true), ...describeHistory([[node, 0]]), ...hint), ...describeChassis(node)]);
  }
  markOnMap(node, port, found);

  const buttons = [...byId("ports").children];
  const current = buttons.find((button) => placeOf(button).join() === [node, chosen.port].join());
  for (const button of buttons) button.ariaPressed = button === current;
  rove(buttons, current ?? buttons[0]);
  const notable = current ?? byId("ports").querySelector(".critical, .unknown, .warning");
  if (notable && !quietly) bringIntoView(byId("ports"), notable);
  return current ?? buttons[0] ?? byId("panel-close");
}

// Scrolls until what was chosen is in view above the panel: its badge, or else its tile.
function reveal() {
  const tile = byId("chosen").firstElementChild;
  const badge = map.querySelector(".badge.chosen use");
  const marks = [tile, badge].filter(Boolean);
  const edge = (side, pick) => pick(...marks.map((mark) => mark.getBoundingClientRect()[side]));
  panel.scrollTop = 0;
  bringIntoView(map.parentElement, tile);
  if (badge) bringIntoView(map.parentElement, badge);
  scrollBy(0, Math.min(0, byId("fabric").getBoundingClientRect().top));
  scrollBy(0, Math.max(0, edge("bottom", Math.max) + 16 - (innerHeight - panel.offsetHeight)));
  scrollBy(0, Math.min(0, edge("top", Math.min) - 8));
}

function hidePanel() {
  panel.hidden = true;
  chosen = null;
  highlight([]);
  byId("chosen").replaceChildren();
  byId("chosen-cables").replaceChildren();
}

// Shows a place that was chosen before, if it is still there, and else nothing.
function restorePanel(place) {
  const node = nodeWithGuid.get(place?.guid);
  if (node === undefined) hidePanel();
  else choose(node, place.port, place === chosen);
}

// The map and the panel are one tab stop each, and arrows move within them.

function rove(items, current) {
  for (const item of items) {
    const index = item === current ? "0" : "-1";
    if (item.getAttribute("tabindex") !== index) item.setAttribute("tabindex", index);
  }
}

const directions = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function neighbour(items, from, [dx, dy]) {
  const centre = (e) => {
    const { x, y, width, height } = (e.querySelector("rect") ?? e).getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  };
  const [x0, y0] = centre(from);
  let best = from;
  let least = Infinity;
  for (const item of items) {
    const [x, y] = centre(item);
    const along = (x - x0) * dx + (y - y0) * dy;
    const across = Math.abs((x - x0) * dy + (y - y0) * dx);
    const cost = along + across * (dx ? 100 : 0.1); // keep to a line, and skip none
    if (along > 2 && cost < least) [best, least] = [item, cost];
  }
  return best;
}

