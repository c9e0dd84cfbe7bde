// Reads the pages of witness check --html as a person would. cmd/testdata/interop/checker.txt makes them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { assertReadable, desktop, openTab, phone } from "./reader.mjs";

const [screenshots, absentID] = process.argv.slice(2);
const { browser, page, strays } = await openTab();
page.on("request", (request) => request.isNavigationRequest() || strays.push(request.url()));

/**
 * Opens a report on a phone, and returns what its first screen says of the outcome.
 * @param {string} name
 */
async function open(name) {
  await page.goto(pathToFileURL(`${name}.html`).href);
  await assertReadable(page);
  const box = await page.locator("#outcome header").boundingBox();
  assert(box && box.y + box.height < phone.height / 2, `${name}: the outcome is not at the top`);
  await page.screenshot({ path: `${screenshots}/report-${name}.png`, fullPage: true });
  return page.innerText("#outcome");
}

/** Returns what tells an outcome apart when there is no colour and no background. */
const shape = () =>
  page.locator("#outcome").evaluate((e) => [getComputedStyle(e).borderTopStyle + getComputedStyle(e).borderTopWidth, e.querySelector(".mark")?.innerHTML]);
const shapes = [];

assert.match(await open("passed"), /^Requirements met\s+All that was required was shown/);
assert.match(await page.title(), /^Requirements met/);
shapes.push(...(await shape()));
assert.match(await page.innerText("#established"), /your data matches/);
assert.match(await page.innerText("#cautions"), /covers only chosen parts of each step/);
assert.match(await page.innerText("#unproven"), /that anything happened in the world/);
/** @param {string} list */
const looks = (list) => page.locator(`${list} li`).first().evaluate((e) => [getComputedStyle(e).font, getComputedStyle(e).color]);
assert.deepEqual(await looks("#unproven"), await looks("#established"));

assert.match(await open("unmet"), /^Not settled\s+This was required, and could not be shown: that it existed by a known time/);
assert.match(await page.innerText("#findings li"), /time, required and not met/);
shapes.push(...(await shape()));

assert.match(await open("unreached"), new RegExp(`No relay could be reached.*${absentID}`, "s"));
assert.match(await open("absent"), new RegExp(`^FAILED\\s+No anchor was found.*${absentID}`, "s"));

assert.match(await open("receipt"), /^FAILED\s+The content of at least one step is wrong/);
assert.deepEqual(await page.locator("#steps .badge").allInnerTexts(), ["Wrong content", "Content erased", "Anchored"]);

assert.match(await open("series"), /^FAILED.*<img src=x onerror=alert\(1\)>/s);
assert.deepEqual(await page.locator("#heads li > :first-child").allInnerTexts(), ["Passed", "Failed"]);

assert.match(await open("failed"), /^FAILED.*The data does not match what was anchored/s);
assert.match(await page.title(), /^Failed/);
shapes.push(...(await shape()));
assert.equal(new Set(shapes).size, shapes.length, "two outcomes differ only in colour");

await page.emulateMedia({ colorScheme: "dark" });
await page.screenshot({ path: `${screenshots}/report-failed-dark.png` });
await page.emulateMedia({ colorScheme: "light" });
await page.setViewportSize(desktop);
await page.screenshot({ path: `${screenshots}/report-failed-desktop.png`, fullPage: true });

// Pages of several heights put the breaks in different places.
const headings = await page.locator("h2, .lead").allInnerTexts();
for (const height of ["150mm", "170mm", "195mm", "220mm", "297mm"]) {
  const input = await page.pdf({ width: "210mm", height, path: `${screenshots}/report-failed.pdf` });
  const sheets = execFileSync("pdftotext", ["-layout", "-", "-"], { input }).toString().split("\f").slice(0, -1);
  assert.match(sheets[0], /The data does not match what was anchored/);
  for (const sheet of sheets) {
    const lastLine = sheet.trim().split("\n").at(-1)?.trim().replace(/ +/g, " ") ?? "";
    assert(!headings.some((heading) => heading.endsWith(lastLine)), `at ${height}, a page ends with "${lastLine}"`);
  }
}

assert.deepEqual(strays, []);
await browser.close();
