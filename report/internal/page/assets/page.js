// The scroll position: the element at the top of the window, by a name that survives a new report

function landmarkName(e) {
  if (e.matches("li")) return e.querySelector(".anchor").id;
  if (!e.matches("tr")) return e.id;
  const [, , at, peer, check] = [...e.cells].map((cell) => cell.textContent);
  return [at, peer, check, messageOf(e).split(" ")[0]].join();
}

const landmarks = () => all("#findings tbody tr, #work li, section").filter((e) => e.offsetHeight > 0);

function placeInPage() {
  if (scrollY === 0) return [];
  const inView = landmarks().map((e) => [e, e.getBoundingClientRect()]).filter(([, box]) => box.bottom > 0 && box.top < innerHeight);
  const nearestFirst = inView.sort(([, a], [, b]) => Math.abs(a.top) - Math.abs(b.top));
  return nearestFirst.map(([e, box]) => ({ name: landmarkName(e), top: box.top }));
}

function returnTo(place) {
  const present = groupBy(landmarks(), landmarkName);
  const known = place.find(({ name }) => present.has(name));
  if (known) scrollBy(0, present.get(known.name)[0].getBoundingClientRect().top - known.top);
  else if (place.length === 0) scrollTo(0, 0);
}

// Links, and the Back button

// Where the focus returns to when the panel closes.
let opener = null;

const address = () => (chosen ? `#map-${chosen.guid}-${chosen.port}` : location.pathname + location.search);
const rememberPlace = () => history.replaceState({ chosen, place: placeInPage() }, "");

// A jump from elsewhere on the page is a step that Back undoes.
function jumpTo(place, from) {
  const step = !map.contains(from) && !panel.contains(from) && !(chosen && from === opener && from === byId("wanted"));
  if (step) rememberPlace();
  if (!panel.contains(from)) opener = from;
  const current = choose(...place);
  if (step) history.pushState({ chosen }, "", address());
  else history.replaceState({ chosen }, "", address());
  if (from !== byId("wanted")) current.focus({ preventScroll: true });
  if (!from.matches(".port")) reveal();
}

function closePanel() {
  hidePanel();
  history.replaceState({ chosen }, "", address());
  opener?.focus();
}

// Opens what the address names. A job that is no longer there leads to its cable.
function followAddress() {
  const name = location.hash.slice(1);
  const job = byId(name)?.closest("#work li");
  const [, guid, port] = name.match(/^(?:map|at)-(0x[0-9a-f]{16})-(\d+)$/) ?? [];
  if (job) {
    job.classList.remove("later");
    job.scrollIntoView();
  } else if (nodeWithGuid.has(guid)) {
    choose(nodeWithGuid.get(guid), Number(port));
    reveal();
  }
}

addEventListener("popstate", ({ state }) => {
  if (!state) return followAddress();
  restorePanel(state.chosen);
  if (!chosen) opener?.focus({ preventScroll: true });
  // The browser scrolls next, by a position that the panel may have shifted.
  if (state.place) setTimeout(() => returnTo(state.place));
});

function activate(target) {
  const source = target.closest("[data-node]");
  const link = target.closest("a");
  if (!source || placeOf(source)[0] < 0) return false;
  const onRow = !link && source.matches("tr") && getSelection().isCollapsed;
  if (!map.contains(target) && !panel.contains(source) && link?.getAttribute("href") !== "#fabric" && !onRow) return false;
  jumpTo(placeOf(source), link ?? source.querySelector("a[href='#fabric']") ?? source);
  return true;
}

const buttonActions = {
  "panel-close": closePanel,
  "print": () => print(),
  "more-jobs": () => byId("work").classList.add("all"),
  "more-findings": () => {
    view.limit *= 4;
    listFindings();
  },
};

document.addEventListener("click", (event) => {
  const { target } = event;
  if (activate(target)) event.preventDefault();
  else if (target.closest("a")) rememberPlace();
  else if (target.closest("th")) sortBy(target.closest("th").cellIndex);
  else buttonActions[target.id]?.();
});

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
    jumpTo(placeOf(neighbour([...byId("ports").children], target, directions[key])), target);
  } else return;
  event.preventDefault();
});

// Ticks on the work list, which the browser keeps

const tickStore = "ibsweep ticks: " + document.body.dataset.run;
const tickBoxes = () => all("#work input[type=checkbox]");

function loadTicks() {
  try {
    const ticked = new Set(JSON.parse(localStorage.getItem(tickStore)));
    for (const box of tickBoxes()) box.checked = ticked.has(box.value);
  } catch {
    // Storage is turned off, so ticks last as long as the page.
  }
}

function saveTicks() {
  const ticked = tickBoxes().filter((box) => box.checked).map((box) => box.value);
  try {
    if (ticked.length > 0) localStorage.setItem(tickStore, JSON.stringify(ticked));
    else localStorage.removeItem(tickStore);
  } catch {
    // As above.
  }
}

byId("work").addEventListener("change", saveTicks);
addEventListener("storage", loadTicks);

// Keeping a served page current

// The parts that a new report replaces, as they were sent. One that is the same stays as it is.
const parts = new Map(["summary", "drawing", "finding-list", "job-list"].map((id) => [id, byId(id).outerHTML]));
const refreshMilliseconds = Number(document.body.dataset.refresh);
const policyOf = (source) => source.querySelector("meta[http-equiv]").content;
let shownVersion = null;

function replaceParts(source) {
  for (const [id, sent] of parts) {
    const fresh = source.getElementById(id);
    if (fresh.outerHTML === sent) continue;
    parts.set(id, fresh.outerHTML);
    const offsets = all(".scroll", byId(id)).map((box) => box.scrollLeft);
    byId(id).replaceWith(fresh);
    all(".scroll", fresh).forEach((box, i) => (box.scrollLeft = offsets[i] ?? 0));
    if (id === "finding-list") rows = all("tbody tr", fresh);
  }
}

// Returns a function that gives the focus back to what has it, or to its successor.
function holdFocus() {
  const held = document.activeElement;
  const inPanel = panel.contains(held);
  const landmark = held.closest("tr, li");
  const name = landmark?.closest("tbody, #work") && landmarkName(landmark);
  const guid = held.matches(".tile") && nodes[placeOf(held)[0]].guid;
  return () => {
    let successor = held;
    if (held.isConnected) {
      // Sorting the rows takes the focus even from one that stays.
    } else if (inPanel) successor = byId("ports").querySelector("[tabindex='0']");
    else if (nodeWithGuid.has(guid)) successor = tileOf(nodeWithGuid.get(guid));
    else successor = landmarks().find((e) => landmarkName(e) === name)?.querySelector(held.localName);
    if (successor !== document.activeElement) successor?.focus({ preventScroll: true });
  };
}

function showReport(source) {
  // A newer ibsweep has another script, which this page's Content-Security-Policy would block.
  if (policyOf(source) !== policyOf(document)) return location.reload();
  const place = placeInPage();
  const panelOffset = panel.scrollTop;
  const restoreFocus = holdFocus();
  const opened = all("#work li:not(.later) .anchor").map((anchor) => anchor.id);
  replaceParts(source);
  loadModel(source);
  nodesByName = null;
  for (const id of opened) byId(id)?.closest("li").classList.remove("later");
  listFindings();
  loadTicks();
  saveTicks(); // A job that has gone loses its tick, in case it returns.
  rove(tiles, tiles[0]);
  restorePanel(chosen);
  restoreFocus();
  panel.scrollTop = panelOffset;
  returnTo(place);
}

async function refresh() {
  try {
    const response = await fetch(location.origin + location.pathname, {
      cache: "no-store",
      headers: shownVersion ? { "If-None-Match": shownVersion } : {},
      signal: AbortSignal.timeout(60000),
    });
    if (response.status !== 304) {
      if (!response.ok) throw new Error(response.statusText);
      const source = new DOMParser().parseFromString(await response.text(), "text/html");
      shownTitle = source.title;
      showReport(source);
      shownVersion = response.headers.get("ETag");
    }
    setReachable(true);
  } catch {
    setReachable(false);
  }
  setTimeout(refresh, refreshMilliseconds);
}

let shownTitle = document.title;

// Without its server, the page must not go on saying that all is well.
function setReachable(reachable) {
  document.title = reachable ? shownTitle : "ibsweep: stale";
  if (byId("unreachable").hidden === reachable) return;
  byId("unreachable").hidden = reachable;
  document.body.classList.toggle("stale", !reachable);
  restorePanel(chosen);
}

// The start

rows = all("#findings tbody tr");
loadModel(document);
listFindings();
loadTicks();
rove(tiles, tiles[0]);
const worstBadge = map.querySelector(".badge use");
if (worstBadge) bringIntoView(map.parentElement, worstBadge);
followAddress();
if (refreshMilliseconds > 0) setTimeout(refresh, refreshMilliseconds);
