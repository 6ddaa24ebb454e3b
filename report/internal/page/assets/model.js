// The page can be read without this script, which adds the front panel, searching and sorting.
// Names come from the fabric, so they are only ever set as text.
"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const severities = ["critical", "unknown", "warning", "info"];

// These describe the report that shows. A served page loads them again for each new one.
let words, nodes, past, map, tiles, rows, placeInVerdict, rowsAt, nodeWithGuid, adaptersOfHost;

function loadModel(source) {
  ({ words, nodes, past } = JSON.parse(source.getElementById("data").textContent));
  directory = null;
  rowTexts = new WeakMap();
  rows = all("#findings tbody tr");
  map = byId("map");
  tiles = all(".tile", map);
  placeInVerdict = new Map(rows.map((row, i) => [row, i]));
  rowsAt = groupBy(rows, (row) => placeOf(row).join());
  nodeWithGuid = new Map(nodes.map((node, i) => [node.guid, i]));
  adaptersOfHost = groupBy([...nodes.keys()].filter((i) => nodes[i].host && nodes[i].short), (i) => nodes[i].short);
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) addTo(groups, keyOf(item), item);
  return groups;
}

function addTo(groups, key, item) {
  if (!groups.has(key)) groups.set(key, []);
  groups.get(key).push(item);
}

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

// Ports

function decodePort(node, [number, peer, peerPort, look, link, label, ...readings]) {
  return {
    node, number, peer, peerPort,
    look: words[look],
    link: words[link],
    label: words[label],
    readings: readings.map((i) => words[i]).join(""),
  };
}

function portOf(node, number) {
  const encoded = nodes[node].ports.find((port) => port[0] === number);
  return encoded && decodePort(node, encoded);
}

const portsOf = (node) => nodes[node].ports.map((encoded) => decodePort(node, encoded));
const farEnd = (p) => (p.peer < 0 ? undefined : portOf(p.peer, p.peerPort));
const endsOf = (p) => [p, farEnd(p)].filter(Boolean);
const portName = (p) => `${nodes[p.node].name} port ${p.number}` + (p.label && ` (${p.label})`);

// All the adapters of a host, or else the node alone.
const siblingsOf = (node) => (nodes[node].host && adaptersOfHost.get(nodes[node].short)) || [node];

// Findings, which are the rows of the table

const placeOf = (e) => [Number(e.dataset.node), Number(e.dataset.port ?? 0)];
const farPlaceOf = (row) => [Number(row.dataset.peer ?? -1), Number(row.dataset.peerPort ?? 0)];
const findingsAt = (node, port) => rowsAt.get([node, port].join()) ?? [];
const severityOf = (row) => row.classList[0];
const isAlarm = (row) => severityOf(row) !== "info";
const jobOf = (row) => row.cells[0].textContent;
const checkOf = (row) => row.cells[4].textContent;
const messageOf = (row) => row.cells[5].textContent.trim();
const worstFirst = (found) => [...new Set(found)].sort((a, b) => placeInVerdict.get(a) - placeInVerdict.get(b));

// Returns the findings at either end, and those of a whole node that say why an end was not read.
function findingsOfCable(p) {
  const found = [];
  for (const end of endsOf(p)) {
    found.push(...findingsAt(end.node, end.number));
    const ofNode = findingsAt(end.node, 0);
    if (nodes[end.node].host && nodes[end.node].ports.length === 1) found.push(...ofNode);
    if (end.look === "unread" || end.look === "absent") {
      const explains = (row) => ["unread", "unreachable", "missing"].includes(checkOf(row));
      const own = [...findingsAt(end.node, end.number), ...ofNode].filter(explains);
      const general = end.look === "unread" ? findingsAt(-1, 0).filter(explains) : [];
      found.push(...(own.length > 0 || found.some(explains) ? own : general));
    }
  }
  return worstFirst(found);
}

// Returns the findings that may concern the cable indirectly: those on its devices or
// its other planes, any that name one of its ends, and unknown ones without a place.
function findingsAround(p) {
  const found = findingsAt(-1, 0).filter((row) => severityOf(row) === "unknown" && checkOf(row) === "unread");
  for (const end of endsOf(p)) {
    const planes = nodes[end.node].planes?.find((ports) => ports.includes(end.number)) ?? [];
    const name = `${nodes[end.node].name} port ${end.number}`.toLowerCase();
    found.push(
      ...findingsAt(end.node, 0),
      ...planes.flatMap((plane) => findingsOfCable(portOf(end.node, plane))),
      ...rows.filter((row) => hasWords(messageOf(row).toLowerCase(), name)),
    );
  }
  const own = findingsOfCable(p);
  return worstFirst(found.filter((row) => isAlarm(row) && !own.includes(row)));
}

function severityOfCable(p) {
  const worst = findingsOfCable(p)[0];
  if (worst && isAlarm(worst)) return severityOf(worst);
  if (endsOf(p).some((end) => end.look === "unread")) return "unknown";
  return worst ? severityOf(worst) : "";
}

function portsWorstFirst(ports) {
  const ranks = new Map(ports.map((p) => [p, [...severities, ""].indexOf(severityOfCable(p))]));
  return [...ports].sort((a, b) => ranks.get(a) - ranks.get(b));
}

// Whether text has phrase in it, other than as a part of a longer name or number.
function hasWords(text, phrase) {
  const continues = (character) => /[\w-]/.test(character ?? "");
  for (let at = text.indexOf(phrase); at >= 0; at = text.indexOf(phrase, at + 1)) {
    if (!continues(text[at - 1]) && !continues(text[at + phrase.length])) return true;
  }
  return false;
}

