// What the tests of the report and of the checker share.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

export const phone = { width: 390, height: 760 };
export const desktop = { width: 1100, height: 800 };

/** Opens a tab. Its `strays` collect what no page of ours may cause. */
export async function openTab() {
  // Without a locale of UTF-8, Chromium cannot open a file whose name is not ASCII.
  const env = { ...process.env, LC_ALL: "C.UTF-8" };
  const browser = await chromium.launch({ executablePath: execSync("command -v chromium").toString().trim(), env });
  const page = await browser.newPage({ viewport: phone });
  page.setDefaultTimeout(180_000);
  /** @type {string[]} */
  const strays = [];
  page.on("dialog", (dialog) => strays.push(dialog.message()));
  page.on("pageerror", (error) => strays.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security Policy") && strays.push(message.text()));
  return { browser, page, strays };
}

/**
 * Requires that the page does not scroll sideways, and has no text that is hidden or tiny.
 * @param {Page} page
 */
export async function assertReadable(page) {
  const faults = await page.evaluate(() => {
    const found = document.documentElement.scrollWidth > innerWidth ? ["the page overflows"] : [];
    for (const e of document.querySelectorAll("#findings *, #chart *, #drawing text, #steps *, #heads *")) {
      if (e.children.length > 0 || !e.textContent || e.tagName === "title") continue;
      const scale = e instanceof SVGTextElement ? (e.getScreenCTM()?.a ?? 0) : 1;
      if (!e.checkVisibility() || scale * parseFloat(getComputedStyle(e).fontSize) < 12) found.push(`cannot be read: ${e.textContent}`);
    }
    for (const e of document.querySelectorAll("#findings p")) {
      if (e.clientWidth < 300) found.push(`too narrow: ${e.textContent}`);
    }
    return found;
  });
  assert.deepEqual(faults, []);
}
