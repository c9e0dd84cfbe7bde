// Keeps the page up to date. The daemon renders everything, so no text is ever turned
// into markup here. Idiomorph changes only what differs, so focus and scrolling stay.
import { Idiomorph } from "./idiomorph.js";

const pause = { inView: 2000, hidden: 15_000 };
const patience = 10_000;

/**
 * @param {string} selector
 * @param {Document} page
 */
function element(selector, page = document) {
  const found = page.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * Lets a node go, unless it is a row or a card that has the focus or an end of the
 * selection. That stays, marked as out of date, until the reader leaves it.
 * @param {Node} node
 */
function mayRemove(node) {
  const selection = getSelection();
  const selected = selection && !selection.isCollapsed ? [selection.anchorNode, selection.focusNode] : [];
  const isInUse = [document.activeElement, ...selected].some((used) => node.contains(used));
  if (!isInUse || !(node instanceof Element) || !node.id) return true;
  node.classList.add("outdated");
  return false;
}

/**
 * Puts the selection back if a change has moved its ends.
 * @param {() => void} change
 */
function keepingSelection(change) {
  const selection = getSelection();
  if (!selection?.anchorNode || !selection.focusNode || selection.isCollapsed) return change();
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  change();
  const hasMoved =
    selection.anchorNode !== anchorNode ||
    selection.anchorOffset !== anchorOffset ||
    selection.focusNode !== focusNode ||
    selection.focusOffset !== focusOffset;
  if (hasMoved && anchorNode.isConnected && focusNode.isConnected) {
    selection.setBaseAndExtent(anchorNode, within(anchorNode, anchorOffset), focusNode, within(focusNode, focusOffset));
  }
}

/**
 * @param {Node} node
 * @param {number} offset
 */
function within(node, offset) {
  return Math.min(offset, node instanceof Text ? node.length : node.childNodes.length);
}

const callbacks = {
  beforeNodeRemoved: mayRemove,
  // A form holds what the reader is typing.
  beforeNodeMorphed: (/** @type {Node} */ node) => !(node instanceof HTMLFormElement),
};

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(patience) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  keepingSelection(() => {
    for (const part of ["main", "#health"]) {
      void Idiomorph.morph(element(part), element(part, page), { callbacks });
    }
  });
  document.title = page.title;
}

/** @param {boolean} answered */
function showContact(answered) {
  element("#stale").hidden = answered;
  if (answered) return;
  element("#stale time").textContent = element("main").dataset.at ?? "";
  document.title = "No answer · anchord";
}

/**
 * Waits for a time, or until the tab is shown or hidden.
 * @param {number} milliseconds
 * @returns {Promise<void>}
 */
function rest(milliseconds) {
  return new Promise((resolve) => {
    const timer = setTimeout(wake, milliseconds);
    document.addEventListener("visibilitychange", wake);
    function wake() {
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", wake);
      resolve();
    }
  });
}

// A new row may push a link from under the pointer between press and release. With the
// pointer captured, the click still goes to the link that was pressed.
document.addEventListener("pointerdown", (event) => {
  if (event.target instanceof Element) event.target.closest("a")?.setPointerCapture(event.pointerId);
});

async function keepUp() {
  // A hidden tab goes on, more slowly, since its title says whether all is well.
  await rest(document.hidden ? pause.hidden : pause.inView);
  showContact(await refresh().then(() => true, () => false));
  void keepUp();
}

void keepUp();
