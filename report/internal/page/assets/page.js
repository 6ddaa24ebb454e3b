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

// The start

loadModel(document);
listFindings();
loadTicks();
forgetTicks();
showAge();
setInterval(showAge, 1000);
rove(tiles, tiles[0]);
const worstBadge = map.querySelector(".badge use");
if (worstBadge) bringIntoView(map.parentElement, worstBadge);
followAddress();
if (refreshMilliseconds > 0) setTimeout(refresh, refreshMilliseconds);
