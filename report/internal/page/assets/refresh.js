// The report's age

const readAt = () => Number(byId("summary").dataset.read);

// How far the server's clock is ahead of the reader's.
let clockOffset = 0;

function showAge() {
  const seconds = Math.max(0, (Date.now() + clockOffset - readAt()) / 1000);
  const [size, unit] = [[86400, "days"], [3600, "hours"], [60, "minutes"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  for (const age of all(".age")) patchChildren(age, [new Text(`${Math.floor(seconds / size)} ${unit} ago`)]);
}

// Keeping a served page current

const refreshMilliseconds = Number(document.body.dataset.refresh);

// A server that sends nothing for this long may be frozen. The request goes on, in case it is only slow.
const silenceMilliseconds = 5000;

const policyOf = (source) => source.querySelector("meta[http-equiv]").content;
let shownVersion = null;
let shownTitle = document.title;

function showReport(source) {
  // A newer ibsweep has another script, which this page's Content-Security-Policy would block.
  if (policyOf(source) !== policyOf(document)) return location.reload();
  const place = placeInPage();
  const focused = document.activeElement;
  const inPanel = panel.contains(focused);
  const opened = all("#work li:not(.later) .anchor").map((anchor) => anchor.id);
  highlight([]);
  shownTitle = source.title;
  for (const id of ["summary", "drawing", "finding-list", "job-list"]) patch(byId(id), source.getElementById(id));
  for (const id of opened) byId(id)?.closest("li").classList.remove("later");
  loadModel(source);
  listFindings();
  forgetTicks();
  showAge();
  rove(tiles, tiles.includes(focused) ? focused : tiles[0]);
  showStaleness(true);
  restorePanel(chosen);
  const successor = focused.isConnected ? focused : inPanel && byId("ports").querySelector("[tabindex='0']");
  if (successor && successor !== document.activeElement) successor.focus({ preventScroll: true });
  returnTo(place);
}

// A stale page says so above all else, whether the server has lost the fabric or the page its server.
function showStaleness(answers) {
  const cause = answers ? byId("summary").dataset.stale : "The server does not answer.";
  const changed = isStale() !== Boolean(cause);
  document.title = answers ? shownTitle : "ibsweep: stale";
  document.body.classList.toggle("stale", Boolean(cause));
  if (cause) patchChildren(byId("stale-cause"), [new Text(cause)]);
  if (changed) restorePanel(chosen);
}

// Returns the text of a newer page, or nothing. It calls onProgress for each part that arrives.
async function fetchPage(onProgress) {
  const response = await fetch(location.origin + location.pathname, {
    cache: "no-store",
    headers: shownVersion ? { "If-None-Match": shownVersion } : {},
    signal: AbortSignal.timeout(60000),
  });
  // The header has whole seconds, so a small difference means nothing.
  const offset = Date.parse(response.headers.get("Date")) - Date.now();
  clockOffset = Math.abs(offset) > 2000 ? offset : 0;
  if (response.status === 304) return {};
  if (!response.ok) throw new Error(response.statusText);
  const watched = response.body.pipeThrough(new TransformStream({
    transform(part, stream) {
      onProgress();
      stream.enqueue(part);
    },
  }));
  return { text: await new Response(watched).text(), version: response.headers.get("ETag") };
}

async function refresh() {
  let silence;
  const wait = () => {
    clearTimeout(silence);
    silence = setTimeout(showStaleness, silenceMilliseconds, false);
  };
  try {
    wait();
    const { text, version = shownVersion } = await fetchPage(wait);
    if (text !== undefined) showReport(new DOMParser().parseFromString(text, "text/html"));
    shownVersion = version;
    showStaleness(true);
  } catch {
    showStaleness(false);
  }
  clearTimeout(silence);
  setTimeout(refresh, refreshMilliseconds);
}
