// Keeps the page up to date while someone looks at it. The daemon renders
// everything, so no text is ever turned into markup here.
"use strict";

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(10_000) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const next = page.querySelector("main");
  const shown = document.querySelector("main");
  // A reader who is copying an id must not have it pulled away.
  const selecting = !getSelection().isCollapsed && shown.contains(getSelection().anchorNode);
  if (next.innerHTML === shown.innerHTML || selecting) return;

  const focused = [...shown.querySelectorAll("a")].indexOf(document.activeElement);
  const scrolled = [...shown.querySelectorAll(".wide")].map((table) => table.scrollLeft);
  shown.replaceWith(next);
  next.querySelectorAll("a")[focused]?.focus({ preventScroll: true });
  next.querySelectorAll(".wide").forEach((table, i) => (table.scrollLeft = scrolled[i] ?? 0));
}

async function keepUp() {
  if (!document.hidden) {
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepUp, 2000);
}

setTimeout(keepUp, 2000);
