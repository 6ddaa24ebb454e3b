// Changing the page in place. What stays the same is not touched, so it keeps the
// focus, the selected text and its scroll position.

// A name for a node among its siblings, which survives a new report. Numbers do not.
function keyOf(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data.replace(/[\d.]+/g, "");
  if (node.matches("tbody > tr, #job-list li")) return landmarkName(node);
  if (node.matches("#map .tile")) return node.firstChild.textContent;
  return node.dataset.key ?? [node.localName, node.id, node.matches(".status") || severities.includes(node.classList[0]) ? "" : node.classList[0]].join();
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return old;
  if (old.nodeType === Node.TEXT_NODE) return patchText(old, fresh.data);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  patchChildren(old, [...fresh.childNodes]);
  return old;
}

function patchText(old, text) {
  const shortest = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old.data[head] === text[head]) head++;
  while (head + tail < shortest && old.data.at(-1 - tail) === text.at(-1 - tail)) tail++;
  old.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
  return old;
}

function patchChildren(parent, children) {
  const spare = groupBy([...parent.childNodes].reverse(), keyOf);
  arrange(parent, children.map((fresh) => {
    const old = spare.get(keyOf(fresh))?.pop();
    return old?.nodeType === fresh.nodeType ? patch(old, fresh) : fresh;
  }));
}

// Gives parent these children. A node that is moved loses its selection, so the others move around the reader's.
function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  const held = [getSelection().anchorNode, document.activeElement];
  let next = parent.firstChild;
  for (const child of children) {
    const stays = child === next || (held.some((node) => child.contains(node)) && next?.compareDocumentPosition(child) === Node.DOCUMENT_POSITION_FOLLOWING);
    if (stays) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}
