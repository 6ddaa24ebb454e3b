// Ticks on the work list, which the browser keeps
//
// A tick is on the ends of a cable or on the part of a device, not on a finding: while a cable is being
// reseated, its findings change or go. It ends once a report shows the place to be well, or after a day.

const tickStore = "ibsweep ticks: " + document.body.dataset.run;
const tickMilliseconds = 24 * 3600 * 1000;
const tickBoxes = () => all("#work input[type=checkbox]");
const subjectsOf = (box) => box.value.split(" ");

// For each subject, the time of the report in which it was ticked.
let ticks = new Map();

function showTicks() {
  for (const box of tickBoxes()) box.checked = subjectsOf(box).some((subject) => ticks.has(subject));
}

function loadTicks() {
  try {
    ticks = new Map(JSON.parse(localStorage.getItem(tickStore)));
  } catch {
    // Storage is turned off, so ticks last as long as the page.
  }
  showTicks();
}

function saveTicks() {
  try {
    if (ticks.size > 0) localStorage.setItem(tickStore, JSON.stringify([...ticks]));
    else localStorage.removeItem(tickStore);
  } catch {
    // As above.
  }
  showTicks();
}

// Whether a subject that has no job was seen. One that is unplugged or switched off has none either.
function wasSeen(subject) {
  const [, guid, number] = subject.match(/^at-(0x[0-9a-f]{16})-(\d+)?/) ?? [];
  if (!guid) return true;
  const node = nodeWithGuid.get(guid);
  if (node === undefined || nodes[node].absent) return false;
  const p = number && portOf(node, Number(number));
  return !p || endsOf(p).every((end) => end.look === "read");
}

// A fault that was mended and returns is not done.
function forgetTicks() {
  const open = new Set(tickBoxes().flatMap(subjectsOf));
  for (const [subject, time] of ticks) {
    if (readAt() - time > tickMilliseconds || (!open.has(subject) && wasSeen(subject))) ticks.delete(subject);
  }
  saveTicks();
}

byId("work").addEventListener("change", ({ target }) => {
  for (const subject of subjectsOf(target)) {
    if (target.checked) ticks.set(subject, readAt());
    else ticks.delete(subject);
  }
  saveTicks();
});
addEventListener("storage", loadTicks);
