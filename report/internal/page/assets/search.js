// Finding a place on the map

// An exact name hides those that merely contain it. Several words are a list only if they are nothing else.
function placesToFind(text) {
  const exact = placesNamed(text, named);
  const printed = labelled(text);
  if (exact || printed.length > 0) return exact ?? printed;
  const partial = containing(text);
  if (partial.length > 0 && !/(port ?|\/)\d+$/.test(text)) return partial;
  const list = text.split(" ").map((word) => placesNamed(word, named));
  return placesNamed(text, containing) ?? (list.includes(null) ? partial : list.flat());
}

// The places on one host are one match, and so are the two ends of a cable.
function findMatches(text) {
  const seen = new Set();
  const places = placesToFind(text).filter(([node, number]) => {
    const p = portOf(node, number);
    const isNew = !seen.has(`${node},${number}`);
    seen.add(`${node},${number}`);
    if (p) seen.add(`${p.peer},${p.peerPort}`);
    return isNew;
  });
  return [...groupBy(places, ([node, number]) => (nodes[node].host ? siblingsOf(node)[0] : `${node},${number}`)).values()];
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
    opener = byId("wanted");
    closePanel(); // or the last answer would pass for this one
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
let rowTexts = new WeakMap();

function textOf(row) {
  if (!rowTexts.has(row)) {
    const ends = [placeOf(row), farPlaceOf(row)].flatMap(([node, port]) => [nodes[node]?.guid, ...tagsAt(node, port).filter((tag) => !tag.startsWith("lid "))]);
    rowTexts.set(row, tidy([...[...row.cells].map((cell) => cell.textContent), ...ends, row.dataset.guid, row.dataset.where].join(" | ")));
  }
  return rowTexts.get(row);
}

// A finding about a whole node bears on each of its ports, and one about the fabric on what it names.
function isAbout(places) {
  const keys = new Set(places.map((place) => place.join()));
  const wanted = new Set(places.map(([node]) => node));
  const wordsOf = (text) => text.match(/[\w-]+/g) ?? [];
  // By their first words, since a hostlist may stand for thousands.
  const phrases = groupBy(places.map(([node, port]) => tidy(nodes[node].name + (port ? ` port ${port}` : ""))), (phrase) => wordsOf(phrase)[0]);
  const mentions = (text) => wordsOf(text).some((word) => phrases.get(word)?.some((phrase) => hasWords(text, phrase)));
  const isWanted = ([node, port]) => wanted.has(node) && (port === 0 || keys.has(`${node},0`) || keys.has(`${node},${port}`));
  return (row) => isWanted(placeOf(row)) || isWanted(farPlaceOf(row)) || mentions(textOf(row));
}

// Consumes the longest run of leading words that means one thing, and returns a filter for it.
function takeTest(terms) {
  for (let length = Math.min(terms.length, 8); length > 0; length--) {
    const phrase = terms.slice(0, length).join(" ");
    const places = placesNamed(phrase, named);
    // A rack may be known only from a finding, if what stood in it is gone.
    const isPhrase = length === 2 && /^(port \d+$|rack |cable \S*\d|lid )/.test(phrase);
    if (!places && !isPhrase) continue;
    terms.splice(0, length);
    const isAtPlace = isAbout(places ?? []);
    return (row) => isAtPlace(row) || (isPhrase && hasWords(textOf(row), phrase));
  }
  const term = terms.shift();
  const partly = term.includes("/") && placesNamed(term, containing);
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
  for (const row of shown) row.hidden = false;
  arrange(body, shown);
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

