// Names, as people type them

// The nodes that answer to each name, in lower case. It is made when first needed.
let nodesByName = null;

const tidy = (text) => text.toLowerCase().trim().replace(/\s+/g, " ");

function namesOf({ name, full, short, guid, portGuids = [], lid, host }) {
  const names = [name, full, short, guid, ...portGuids, lid && `lid:${lid}`];
  if (host && short) {
    const device = name.slice(short.length).trim().split(" ")[0];
    for (const hostName of [short, short.split(".")[0]]) names.push(hostName, `${hostName}:${device}`, `${hostName} ${device}`);
  }
  return new Set(names.filter(Boolean).map(tidy));
}

// A GUID may lack its 0x or its leading zeros, or have colons as in sysfs.
function asGuid(text) {
  const digits = text.replace(/^0x|^[sh]-/, "").replaceAll(":", "");
  const isGuid = /^[0-9a-f]{1,16}$/.test(digits) && (text.startsWith("0x") || digits.length >= 12);
  return isGuid ? "0x" + digits.padStart(16, "0") : undefined;
}

function nodesNamed(text) {
  if (!nodesByName) {
    nodesByName = new Map();
    nodes.forEach((node, i) => namesOf(node).forEach((name) => addTo(nodesByName, name, i)));
  }
  return nodesByName.get(text) ?? nodesByName.get(asGuid(text)) ?? [];
}

function nodesContaining(text) {
  const terms = text.split(" ");
  return [...nodes.keys()].filter((i) => {
    const { name, full = "", guid } = nodes[i];
    const names = `${name} ${full} ${guid}`.toLowerCase();
    return terms.every((term) => names.includes(term));
  });
}

// Returns the [node, port] that text names, with port 0 for a whole node, or null if it
// names no node. A port is "leaf01/35", "leaf01 port 35", "leaf01 35" or a label.
function placesNamed(text, lookUp) {
  const whole = nodesNamed(text);
  if (whole.length > 0) return whole.map((node) => [node, 0]);
  for (const separator of text.matchAll(/,? port ?| ?\/ ?|[ :]p?/g)) {
    const port = text.slice(separator.index + separator[0].length).match(/^(\d+(?:\/\d+)*)(?: \([\d/]+\))?$/)?.[1];
    const named = port && separator.index > 0 ? lookUp(text.slice(0, separator.index)) : [];
    if (named.length === 0) continue;
    const isMeant = (p) => p.number === Number(port) || p.label === port || p.label === "1/" + port;
    return named.flatMap(portsOf).filter(isMeant).map((p) => [p.node, p.number]);
  }
  return null;
}

// Finding a place on the map

// An exact name hides those that merely contain it. The places on one host are one match.
function findMatches(text) {
  let places = placesNamed(text, nodesNamed);
  if (!places) {
    places = nodesContaining(text).map((node) => [node, 0]);
    if (places.length === 0 || /(port ?|\/)\d+$/.test(text)) places = placesNamed(text, nodesContaining) ?? places;
  }
  return [...groupBy(places, ([node]) => siblingsOf(node)[0]).values()];
}

function worstOf(places) {
  const ports = places.flatMap(([node, number]) => portsOf(node).filter((p) => number === 0 || p.number === number));
  if (places.length === 1 || ports.length === 0) return places[0];
  const [worst] = portsWorstFirst(ports);
  return [worst.node, worst.number];
}

// Enter goes to the next match, until the text changes.
let nextMatch = 0;

byId("wanted").addEventListener("input", () => {
  nextMatch = 0;
  byId("found").value = "";
});

byId("find").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = tidy(byId("wanted").value);
  if (!text) return;
  const matches = findMatches(text);
  if (matches.length === 0) {
    byId("found").value = "No match";
    return;
  }
  const match = nextMatch++ % matches.length;
  byId("found").value = `${match + 1} of ${matches.length}`;
  jumpTo(worstOf(matches[match]), byId("wanted"));
});

// Searching and sorting the findings

const pageSize = Number(document.body.dataset.rows);
const collator = new Intl.Collator("en", { numeric: true });
const view = { limit: pageSize, column: 1, sign: 1 };
const rowTexts = new WeakMap();

function textOf(row) {
  if (!rowTexts.has(row)) {
    const guids = [placeOf(row), farPlaceOf(row)].map(([node]) => nodes[node]?.guid ?? "");
    rowTexts.set(row, tidy([...[...row.cells].map((cell) => cell.textContent), ...guids, row.dataset.guid ?? ""].join(" | ")));
  }
  return rowTexts.get(row);
}

// A finding about a whole node bears on each of its ports, and one about the fabric on what it names.
function isAbout(places) {
  const keys = new Set(places.map((place) => place.join()));
  const wanted = new Set(places.map(([node]) => node));
  const phrases = places.map(([node, port]) => tidy(nodes[node].name + (port ? ` port ${port}` : "")));
  const isWanted = ([node, port]) => wanted.has(node) && (port === 0 || keys.has(`${node},0`) || keys.has(`${node},${port}`));
  return (row) => isWanted(placeOf(row)) || isWanted(farPlaceOf(row)) || phrases.some((phrase) => hasWords(textOf(row), phrase));
}

// Consumes the longest run of leading words that means one thing, and returns a filter for it.
function takeTest(terms) {
  for (let length = Math.min(terms.length, 8); length > 0; length--) {
    const places = placesNamed(terms.slice(0, length).join(" "), nodesNamed);
    if (places) {
      terms.splice(0, length);
      return isAbout(places);
    }
  }
  if (terms[0] === "port" && /^\d+$/.test(terms[1] ?? "")) {
    const phrase = terms.splice(0, 2).join(" ");
    return (row) => hasWords(textOf(row), phrase);
  }
  const term = terms.shift();
  const partly = term.includes("/") && placesNamed(term, nodesContaining);
  const isPartlyNamed = partly ? isAbout(partly) : () => false;
  return (row) => textOf(row).includes(term) || isPartlyNamed(row);
}

function compareRows(a, b) {
  const job = (row) => Number(jobOf(row)) || rows.length + 1;
  if (view.column === 0) return job(a) - job(b);
  if (view.column === 1) return placeInVerdict.get(a) - placeInVerdict.get(b);
  return collator.compare(a.cells[view.column].textContent.trim(), b.cells[view.column].textContent.trim());
}

// Only the rows that show are in the document, so that thousands stay quick.
function listFindings() {
  const body = document.querySelector("#findings tbody");
  byId("search").hidden = !body && !byId("search").value;
  byId("matches").value = "";
  if (!body) return;
  const terms = tidy(byId("search").value).split(" ").filter(Boolean);
  const tests = [];
  while (terms.length > 0) tests.push(takeTest(terms));
  const hits = rows.filter((row) => tests.every((test) => test(row))).sort((a, b) => view.sign * compareRows(a, b));
  const shown = hits.slice(0, view.limit);
  body.replaceChildren();
  for (const row of shown) {
    row.hidden = false;
    body.append(row);
  }
  if (hits.length === 0) byId("matches").value = "No finding matches";
  else if (shown.length < rows.length) byId("matches").value = `${shown.length} of ${tests.length > 0 ? `${hits.length} matching` : rows.length}`;
  byId("more-findings").hidden = hits.length <= view.limit;
  all("#findings th").forEach((heading, column) => {
    heading.ariaSort = column !== view.column ? null : view.sign > 0 ? "ascending" : "descending";
  });
}

function sortBy(column) {
  view.sign = column === view.column ? -view.sign : 1;
  view.column = column;
  listFindings();
}

byId("search").addEventListener("input", () => {
  view.limit = pageSize;
  listFindings();
});

