// The page can be read without this script, which adds the front panel, searching and sorting.
// Names come from the fabric, so they are only ever set as text.
"use strict";

const byId = (id) => document.getElementById(id);
const { words, nodes } = JSON.parse(byId("data").textContent);
const map = byId("map");
const panel = byId("panel");
const tiles = [...map.querySelectorAll(".tile")];
const rows = [...document.querySelectorAll("#findings tbody tr")];
const severities = ["critical", "unknown", "warning", "info"];

function element(tag, className, ...children) {
  const e = Object.assign(document.createElement(tag), { className });
  e.append(...children);
  return e;
}

function shape(tag, attributes) {
  const e = document.createElementNS(map.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) e.setAttribute(name, value);
  return e;
}

function portsOf(node) {
  return nodes[node].ports.map(([number, peer, peerPort, look, link, ...counters]) => ({
    node, number, peer, peerPort,
    look: words[look],
    link: words[link],
    counters: counters.map((i) => words[i]).join(""),
  }));
}

const portOf = (node, number) => portsOf(node).find((p) => p.number === number);

// Findings

const rowsAt = new Map();
const placeOf = (e) => [Number(e.dataset.node), Number(e.dataset.port ?? 0)];
for (const row of rows) {
  const key = placeOf(row).join();
  if (!rowsAt.has(key)) rowsAt.set(key, []);
  rowsAt.get(key).push(row);
}
const findingsAt = (node, port) => rowsAt.get([node, port].join()) ?? [];
const rank = (row) => severities.indexOf(row.classList[0]);
const worstFirst = (found) => found.sort((a, b) => rank(a) - rank(b));

// Those of both ends of the cable, and of a host at the far end.
function findingsOfCable(p) {
  const host = p.peer >= 0 && nodes[p.peer].ports.length === 1;
  const far = p.peer < 0 ? [] : [...findingsAt(p.peer, p.peerPort), ...(host ? findingsAt(p.peer, 0) : [])];
  return worstFirst([...findingsAt(p.node, p.number), ...far]);
}

// The map

const tileOf = (node) => byId("node-" + nodes[node].seat);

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
  const tile = tileOf(node);
  const others = new Set(portsOf(node).filter((p) => p.peer >= 0 && p.look !== "absent").map((p) => tileOf(p.peer)));
  others.delete(tile);
  byId("chosen-cables").replaceChildren(...(port ? [] : [...others]).map((other) => shape("path", { d: lineBetween(tile, other) })));

  const jobs = new Set(found.map((row) => row.cells[0].textContent));
  const marked = [...map.querySelectorAll("[data-job]")].filter((e) => jobs.has(e.dataset.job));
  highlight([...marked, ...found]);

  const marks = [ring(tile)];
  const far = port?.peer >= 0 ? tileOf(port.peer) : tile;
  if (far !== tile) {
    const drawn = map.querySelector(".cable.chosen path")?.getAttribute("d");
    marks.push(ring(far), shape("path", { d: drawn ?? lineBetween(tile, far) }));
  }
  byId("chosen").replaceChildren(...marks);
}

// The front panel

let opener = null;
let shownNode = -1;

function showPanel(node) {
  const { name, guid, model, lid, absent } = nodes[node];
  shownNode = node;
  byId("panel-name").textContent = name;
  byId("panel-facts").textContent = [words[model], guid, lid && `LID ${lid}`, absent && "expected, but not found"].filter(Boolean).join(" · ");
  byId("ports").replaceChildren(...portsOf(node).map((p) => {
    const severity = findingsOfCable(p)[0]?.classList[0] ?? "";
    const button = element("button", `port ${p.look} ${severity}`, p.number);
    const peer = p.peer >= 0 && `to ${nodes[p.peer].name} port ${p.peerPort}`;
    button.title = [`Port ${p.number}`, peer, p.link, p.look === "unread" && "not read", severity].filter(Boolean).join(", ");
    button.ariaLabel = button.title;
    button.style.gridArea = `${2 - (p.number % 2)} / ${Math.ceil(p.number / 2)}`; // odd ports above even ones
    Object.assign(button.dataset, { node, port: p.number });
    return button;
  }));
  byId("ports").hidden = nodes[node].ports.length === 0;
  panel.hidden = false;
}

function describeEnd(p) {
  const link = element("a", "", `${nodes[p.node].name} port ${p.number}`);
  link.href = "#fabric";
  Object.assign(link.dataset, { node: p.node, port: p.number });
  return element("div", "", element("b", "", link), element("p", "hint", p.link), element("p", "", p.counters));
}

function describeFindings(found) {
  const lines = found.map((row) =>
    element("p", row.classList[0], element("span", "status", row.classList[0]), row.cells[5].textContent.trim()));
  const job = found[0]?.cells[0].querySelector("a");
  if (job) {
    const link = Object.assign(element("a", "", `Job ${job.textContent}`), { href: job.hash });
    const action = document.querySelector(`${job.hash} .do`).cloneNode(true);
    action.append(" ", link);
    lines.push(action);
  }
  return element("div", "", ...lines);
}

function choose(node, number) {
  if (node !== shownNode) showPanel(node);
  const ports = portsOf(node);
  const port = ports.find((p) => p.number === number) ?? (ports.length === 1 ? ports[0] : undefined);
  const found = worstFirst([...(port ? findingsOfCable(port) : []), ...findingsAt(node, 0)]);
  const ends = [port, port?.peer >= 0 && portOf(port.peer, port.peerPort)].filter(Boolean).map(describeEnd);
  if (!port && ports.length > 0) ends.push(element("div", "hint", "Choose a port to see its cable and its counters."));
  byId("detail").replaceChildren(...ends, describeFindings(found));
  markOnMap(node, port, found);

  const buttons = [...byId("ports").children];
  const current = buttons[ports.indexOf(port)];
  for (const button of buttons) button.ariaPressed = button === current;
  rove(buttons, current ?? buttons[0]);
  rove(tiles, tileOf(node));
  return current ?? buttons[0] ?? byId("panel-close");
}

// Scrolls until the chosen node is in view above the panel.
function reveal() {
  const tile = tileOf(shownNode);
  tile.scrollIntoView({ block: "nearest", inline: "nearest" });
  scrollBy(0, Math.min(0, byId("fabric").getBoundingClientRect().top));
  scrollBy(0, Math.max(0, tile.getBoundingClientRect().bottom + 16 - (innerHeight - panel.offsetHeight)));
}

function closePanel() {
  panel.hidden = true;
  shownNode = -1;
  highlight([]);
  byId("chosen").replaceChildren();
  byId("chosen-cables").replaceChildren();
  opener?.focus();
}

function activate(target) {
  const source = target.closest("[data-node]");
  const link = target.closest("a");
  const leadsToMap = map.contains(target) || panel.contains(source) || link?.hash === "#fabric" || (!link && source?.matches("tr") && getSelection().isCollapsed);
  if (!source || !leadsToMap || placeOf(source)[0] < 0) return false;
  if (!panel.contains(source)) opener = link ?? source.querySelector("a[href='#fabric']") ?? source;
  const onPanel = source.matches(".port");
  choose(...placeOf(source)).focus({ preventScroll: true });
  if (!onPanel) reveal();
  return true;
}

document.addEventListener("click", (event) => {
  if (activate(event.target)) event.preventDefault();
  else if (event.target.closest("a")?.hash?.startsWith("#job-")) showJob(event.target.closest("a").hash);
});
byId("panel-close").addEventListener("click", closePanel);

// The keyboard: the map and the panel are one tab stop each, and arrows move within them.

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

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (key === "Escape" && !panel.hidden) closePanel();
  else if (target.matches(".tile") && (key === "Enter" || key === " ")) activate(target);
  else if (target.matches(".tile") && directions[key]) {
    const next = neighbour(tiles, target, directions[key]);
    rove(tiles, next);
    next.focus();
  } else if (target.matches(".port") && directions[key]) {
    choose(...placeOf(neighbour([...byId("ports").children], target, directions[key]))).focus();
  } else return;
  event.preventDefault();
});
rove(tiles, tiles[0]);

// Searching and sorting

const termsOf = (input) => input.value.toLowerCase().split(/\s+/).filter(Boolean);

byId("wanted").addEventListener("input", () => (byId("found").value = ""));
byId("find").addEventListener("submit", (event) => {
  event.preventDefault();
  const terms = termsOf(byId("wanted"));
  const hits = [...nodes.keys()].filter((i) => terms.every((term) => `${nodes[i].name} ${nodes[i].guid}`.toLowerCase().includes(term)));
  const next = (hits.indexOf(shownNode) + 1) % hits.length;
  byId("found").value = hits.length > 0 ? `${next + 1} of ${hits.length}` : "No match";
  if (hits.length === 0) return;
  opener = byId("wanted");
  choose(hits[next], 0);
  reveal();
});

if (rows.length > 0) {
  const pageSize = rows.filter((row) => !row.hidden).length;
  const collator = new Intl.Collator("en", { numeric: true });
  let cells = null;
  let order = [...rows.keys()];
  let limit = pageSize;
  const cellsOf = (i) => (cells ??= rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim().toLowerCase())))[i];

  // Only the rows that show are in the document, so that thousands stay quick.
  const list = () => {
    const terms = termsOf(byId("search"));
    const hits = order.filter((i) => terms.every((term) => cellsOf(i).some((cell) => cell.includes(term))));
    const shown = hits.slice(0, limit).map((i) => Object.assign(rows[i], { hidden: false }));
    const body = document.querySelector("#findings tbody");
    body.replaceChildren();
    for (const row of shown) body.append(row);
    byId("matches").value = shown.length < rows.length ? `${shown.length} of ${terms.length > 0 ? `${hits.length} matching` : rows.length}` : "";
    byId("more-findings").hidden = hits.length <= limit;
  };
  byId("search").addEventListener("input", () => {
    limit = pageSize;
    list();
  });
  byId("more-findings").addEventListener("click", () => {
    limit *= 4;
    list();
  });

  const headings = [...document.querySelectorAll("#findings th")];
  const job = (i) => Number(cellsOf(i)[0]) || rows.length + 1;
  const comparisons = [(a, b) => job(a) - job(b), (a, b) => rank(rows[a]) - rank(rows[b])];
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    const compare = comparisons[column] ?? ((a, b) => collator.compare(cellsOf(a)[column], cellsOf(b)[column]));
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    order = [...rows.keys()].sort((a, b) => sign * compare(a, b));
    list();
  }));
  list();
}

// The work list

function showJob(hash) {
  document.querySelector(hash).classList.remove("later");
}

byId("print")?.addEventListener("click", () => print());
byId("more-jobs")?.addEventListener("click", (event) => {
  byId("work").classList.add("all");
  event.target.hidden = true;
});
