// Names, as people type them and other tools print them. A place is [node, port], with port 0 for a whole node.

// The places that answer to each name and each tag, in lower case. They are listed when first needed.
let directory = null;

// "lid:24" and "LID 24" are the same.
const tidy = (text) => text.toLowerCase().trim().replace(/(?<![\w-])(lid|rack|serial|cable):/g, "$1 ").replace(/\s+/g, " ");

const tagsAt = (node, port) => (nodes[node]?.tags ?? []).filter(([at]) => at === 0 || at === port).map(([, tag]) => words[tag]);

function namesOf({ name, full, short, host }) {
  const names = [name, full, short];
  if (host && short) {
    const device = name.slice(short.length).trim().split(" ")[0];
    for (const hostName of [short, short.split(".")[0]]) names.push(hostName, `${hostName}:${device}`, `${hostName} ${device}`);
  }
  return new Set(names.filter(Boolean).map(tidy));
}

function listNames() {
  const [names, tags] = [new Map(), new Map()];
  nodes.forEach((node, i) => {
    for (const name of namesOf(node)) addTo(names, name, [i, 0]);
    addTo(tags, node.guid, [i, 0]);
    for (const [port, tag] of node.tags ?? []) addTo(tags, tidy(words[tag]), [i, port]);
  });
  return { names, tags };
}

// A GUID may lack its 0x or its leading zeros, or have colons as in sysfs. A LID may be hexadecimal.
function asTag(text) {
  const lid = text.match(/^lid ?(\d+|0x[0-9a-f]+)$/)?.[1];
  if (lid) return `lid ${Number(lid)}`;
  const digits = text.replace(/^0x|^[sh]-/, "").replaceAll(":", "");
  const isGuid = /^[0-9a-f]{1,16}$/.test(digits) && (text.startsWith("0x") || digits.length >= 12);
  return isGuid ? "0x" + digits.padStart(16, "0") : text;
}

// Returns a test for a text with wildcards or a hostlist's ranges, or nothing if it has none or they are wrong.
function patternOf(text) {
  const mostNumbers = 20000;
  if (!/[*?[]/.test(text)) return undefined;
  let count = 0;
  const numbersIn = (range) => {
    const [from, to = from] = range.split("-");
    count += to < Number(from) ? Infinity : to - from + 1;
    return count > mostNumbers ? [] : Array.from({ length: to - from + 1 }, (_, i) => String(Number(from) + i).padStart(from.length, "0"));
  };
  const source = text.replace(/\[(\d+(?:-\d+)?(?:, ?\d+(?:-\d+)?)*)\]|\*+|\W/g, (part, ranges) => {
    if (ranges) return `(?:${ranges.split(/, ?/).flatMap(numbersIn).join("|")})`;
    return part[0] === "*" ? ".*" : part === "?" ? "." : "\\" + part;
  });
  return count > mostNumbers ? undefined : new RegExp(`^${source}$`);
}

function withName(text) {
  const pattern = !directory.names.has(text) && patternOf(text);
  if (!pattern) return directory.names.get(text) ?? [];
  return [...directory.names].flatMap(([name, places]) => (pattern.test(name) ? places : []));
}

// Finds "node01.example.org" among the nodes that give less of their domain. One that gives another is another host.
function withoutDomain(text) {
  const [, stem, device] = text.match(/^([^ :/]+)\.[a-z][\w-]*([ :][^ /]+)?$/) ?? [];
  if (!stem) return [];
  const shorter = stem + (device ?? "");
  const found = withName(shorter).filter(([node]) => stem.includes(".") || !nodes[node].short?.includes("."));
  return found.length > 0 ? found : withoutDomain(shorter);
}

// Addresses come first, since any host can describe itself as another's GUID.
function named(text) {
  directory ??= listNames();
  const bare = text.replace(/^(["'])(.*)\1$/, "$2");
  const found = directory.tags.get(asTag(bare)) ?? directory.names.get(text) ?? withName(bare);
  return found.length > 0 ? found : withoutDomain(bare);
}

// What is printed on a module, a cable or a rack does not say which it is.
const labelled = (text) => ["serial", "cable", "rack"].flatMap((kind) => named(`${kind} ${text}`));

function containing(text) {
  const terms = text.split(" ");
  return nodes.flatMap(({ name, full = "", guid }, node) => {
    const names = `${name} ${full} ${guid}`.toLowerCase();
    return terms.every((term) => names.includes(term)) ? [[node, 0]] : [];
  });
}

// Returns the places that text names, or null if it names no node. A port is "leaf01/35",
// "leaf01 port 35", "leaf01 35", "leaf01[35]" or a label, and may be a range.
function placesOfOne(text, lookUp) {
  const whole = named(text);
  if (whole.length > 0) return whole;
  for (const separator of text.matchAll(/,? port ?| ?\/ ?|[ :]p?|(?=\[)/g)) {
    const port = text.slice(separator.index + separator[0].length).match(/^(\d+(?:\/\d+)*|\[[\d, -]+\])(?: \([\d/]+\))?$/)?.[1];
    const owners = port && separator.index > 0 ? lookUp(text.slice(0, separator.index)) : [];
    if (owners.length === 0) continue;
    const range = patternOf(port.replace(/\b0+\B/g, ""));
    const isMeant = (p) => p.number === Number(port) || p.label === port || p.label === "1/" + port || range?.test(p.number);
    return [...new Set(owners.map(([node]) => node))].flatMap(portsOf).filter(isMeant).map((p) => [p.node, p.number]);
  }
  return null;
}

// The same for a text that may be a list with commas. As in a job's hostlist, some of its hosts may be unknown.
function placesNamed(text, lookUp) {
  const whole = placesOfOne(text, lookUp);
  if (whole || !text.includes(",")) return whole;
  const parts = text.split(/ ?, ?(?![^[]*\])/).filter(Boolean);
  const lists = parts.map((part) => placesOfOne(part, lookUp));
  const isList = lists.some(Boolean) && parts.every((part, i) => lists[i] || !part.includes(" "));
  return isList ? lists.filter(Boolean).flat() : null;
}
